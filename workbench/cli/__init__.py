"""The `workbench` command. Its modules load the engine only when a command runs, so that `--help` is quick."""

import atexit
import gc
import os
import sys
import threading


def main() -> None:
    """Run the command line, and exit with its code."""
    # Imports make no garbage, so looking for some only delays the start. `with_client` and the TUI resume it.
    gc.disable()
    try:
        from workbench.cli.app import run_command

        code = run_command()
    except KeyboardInterrupt:
        code = 130
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
        # Python would wait for these, and one may be stuck in a tool that was abandoned.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(code)
    sys.exit(code)
