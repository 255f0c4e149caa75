"""The `workbench` command. Its modules load the engine only when a command runs, so that `--help` is quick."""

import atexit
import contextlib
import gc
import io
import os
import resource
import sys
import threading

_OPEN_FILES = 10_240
"""The most that macOS grants."""


def main() -> None:
    """Run the command line, and exit with its code."""
    # Imports make no garbage, so looking for some only delays the start. `with_client` and the TUI resume it.
    gc.disable()
    _allow_more_open_files()
    try:
        from workbench.cli.app import run_command

        code = run_command()
    except KeyboardInterrupt:
        code = 130
    _flush_open_files()
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
        # Python would wait for these, and one may be stuck in a tool that was abandoned.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(code)
    gc.freeze()  # or Python would search all that is loaded for garbage, several times, on its way out
    sys.exit(code)


def _flush_open_files() -> None:
    """Write out the files that tools have left open. Python's own exit may close one before it has flushed it."""
    for each in gc.get_objects():
        if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                if each.seekable():  # A pipe could block.
                    each.flush()


def _allow_more_open_files() -> None:
    """macOS starts a process with 256, which a few hundred calls or callers at once use up."""
    current, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if ceiling == resource.RLIM_INFINITY else min(ceiling, _OPEN_FILES)
    if current != resource.RLIM_INFINITY and current < wanted:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
