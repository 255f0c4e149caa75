"""Writes the log of a command that runs for a long time."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from queue import Full, Queue

_LINES_HELD = 10_000
_FLUSH_SECONDS = 1


@contextlib.contextmanager
def writing_log(descriptor: int) -> Iterator[Callable[[str], None]]:
    """Give a function that writes a line. It never waits: if nobody reads the other end, lines are lost."""
    lines: Queue[str | None] = Queue(_LINES_HELD)

    def write_all() -> None:
        # Not through `sys.stdout`, whose lock a thread that is stuck would keep as the process exits.
        with contextlib.suppress(OSError):
            while (line := lines.get()) is not None:
                unwritten = f"{line}\n".encode(errors="replace")
                while unwritten:
                    unwritten = unwritten[os.write(descriptor, unwritten) :]

    def put(line: str | None) -> None:
        with contextlib.suppress(Full):
            lines.put_nowait(line)

    writer = threading.Thread(target=write_all, name="workbench-log", daemon=True)
    writer.start()
    try:
        yield put
    finally:
        put(None)
        writer.join(_FLUSH_SECONDS)
