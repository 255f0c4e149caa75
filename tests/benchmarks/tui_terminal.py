"""A program on a pseudo-terminal, timed from outside as a user would see it."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

COLUMNS, ROWS = 120, 36
WORKBENCH = (sys.executable, "-c", "from workbench.cli import main; main()")
_PATIENCE_SECONDS = 60


class Terminal:
    def __init__(self, *command):
        self._screen, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self._since, self._output = time.perf_counter(), b""
        self._process = subprocess.Popen(
            command, stdin=inner, stdout=inner, stderr=inner, env=environment, start_new_session=True
        )
        os.close(inner)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._screen)

    def send(self, keys):
        self._since, self._output = time.perf_counter(), b""
        os.write(self._screen, keys.encode())

    def seconds_until(self, *texts):
        """From the start, or from the last keys sent."""
        while not all(text.encode() in self._output for text in texts):
            assert time.perf_counter() - self._since < _PATIENCE_SECONDS, f"{texts} never showed"
            self._read(1)
        return time.perf_counter() - self._since

    def rest(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)

    def rest_until_idle(self):
        while True:
            before = self.cpu_seconds()
            self.rest(1)
            if self.cpu_seconds() - before < 0.05:
                return

    def cpu_seconds(self):
        """Of all its threads. Linux only."""
        threads = Path(f"/proc/{self._process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def _read(self, seconds):
        if select.select([self._screen], [], [], seconds)[0]:
            try:
                self._output += os.read(self._screen, 1 << 16)
            except OSError:
                raise RuntimeError(f"The program ended:\n{self._output[-3000:].decode(errors='replace')}") from None
