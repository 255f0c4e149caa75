"""The real process on a real pseudo-terminal, ended from outside."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import time

import pytest

from tests.tui.driving import PATIENCE_SECONDS, run_headless, write
from workbench import Workbench
from workbench.tui.preferences import preferences_file

OPEN = """
import pathlib, sys
from workbench.tui import run_tui
run_tui(pathlib.Path(sys.argv[1]), person="ines", demo=True, agent="desk")
"""


def press(screen, keys, then):
    os.write(screen, keys)
    seen = b""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while then not in seen:
        assert time.monotonic() < deadline, f"{then} never showed"
        if select.select([screen], [], [], 0.1)[0]:
            seen += os.read(screen, 1 << 16)


@pytest.mark.parametrize("how", ["closed", "stalled, then SIGTERM", "SIGHUP"])
async def test_the_process_ends_with_its_run_resumable_and_its_held_answer_sent(folder, how):
    write(preferences_file().parent, {"tui.toml": "undo = 600"})
    [paused] = await run_headless(folder, "desk", "It looks odd")
    screen, inner = pty.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", 36, 120, 0, 0))
    streams = {"stdin": inner, "stdout": inner, "stderr": inner}
    process = subprocess.Popen([sys.executable, "-c", OPEN, folder], **streams, start_new_session=True)
    try:
        press(screen, b"", b"1 waiting")
        press(screen, b"a", b"Too vague")
        press(screen, b"2", b"undo")
        press(screen, b"n", b"The script knows")
        press(screen, b"slow\r", b"Opening")
        if how == "closed":  # It is not the process's controlling terminal, so no signal tells of this.
            os.close(screen)
        elif how == "SIGHUP":
            process.send_signal(signal.SIGHUP)
            press(screen, b"", b"\x1b[?1049l")  # The terminal is put back.
        else:
            termios.tcflow(inner, termios.TCOOFF)
            process.terminate()
        assert process.wait(PATIENCE_SECONDS) == 128 + (signal.SIGTERM if "SIGTERM" in how else signal.SIGHUP)
    finally:
        process.kill()
        process.wait()
        os.close(inner)
        if how != "closed":
            os.close(screen)
    async with Workbench.open(folder, person="ines") as bench:
        [cut] = await bench.runs(limit=1)
        assert cut.status == "interrupted"
        assert (await bench.resume(cut.run_id, wait=False)).status == "running"
        assert await bench.pending() == []
        assert (await bench.resume(paused.run_id)).output == "Thank you."
