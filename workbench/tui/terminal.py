"""Ends the app in good order when its terminal closes or a signal tells it to.

Textual's own thread for output dies at the first failed write. Its queue then fills, and the whole app waits on it.
"""

import asyncio
import contextlib
import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType

from textual.drivers.linux_driver import LinuxDriver

from workbench import suspension

_STDERR = 2  # where Textual draws
_MOST_WAITING = 30
_CHECK_SECONDS = 0.5
_DRAWING_SECONDS = 1
"""For how long after a signal the app still waits for a terminal that takes no output."""
_ENDING_SECONDS = 8
"""After this the process just exits, as a tool may hold up the engine for good. That is no worse than a crash."""
_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


class Terminal(LinuxDriver):
    """Textual's driver, with output that cannot hold up the end. A closed terminal counts as a SIGHUP."""

    _waiting: queue.Queue[str | None]
    _output: threading.Thread | None = None
    _is_closed = False
    _ending_since: float | None = None

    def leave_on_signals(self, leave: Callable[[int], None]) -> None:
        """Call `leave` on the event loop, with an exit code, at the first SIGTERM or SIGHUP."""
        loop = asyncio.get_running_loop()

        # A handler of the event loop's would not run while `write` waits.
        def on_signal(number: int, _frame: FrameType | None) -> None:
            if self._ending_since is not None:
                return
            self._ending_since = time.monotonic()
            last_resort = threading.Timer(_ENDING_SECONDS, os._exit, [128 + number])
            last_resort.daemon = True
            last_resort.start()
            if not loop.is_closed():
                loop.call_soon_threadsafe(leave, 128 + number)

        for number in _SIGNALS:
            signal.signal(number, on_signal)
        suspension.obey_guards()

    def start_application_mode(self) -> None:
        """Take the terminal over, at the start and after another program has had it."""
        self._waiting = queue.Queue(_MOST_WAITING)
        self._output = threading.Thread(target=self._write_out, name="workbench-output", daemon=True)
        self._output.start()
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def write(self, data: str) -> None:
        """Send text to the terminal, and wait if it has fallen behind."""
        self._put(data)

    def close(self) -> None:
        """Wait until all has been written."""
        self._put(None)
        while self._output and self._output.is_alive() and not self._is_given_up:
            self._output.join(_CHECK_SECONDS)
        super().close()

    def run_input_thread(self) -> None:
        """Read keys until the app ends, or the terminal closes."""
        try:
            super().run_input_thread()
        except OSError:
            self._hang_up()

    @property
    def _is_given_up(self) -> bool:
        is_overdue = self._ending_since is not None and time.monotonic() > self._ending_since + _DRAWING_SECONDS
        return self._is_closed or is_overdue

    def _put(self, data: str | None) -> None:
        while self._output and self._output.is_alive():
            is_given_up = self._is_given_up
            with contextlib.suppress(queue.Full):
                self._waiting.put(data, block=not is_given_up, timeout=_CHECK_SECONDS)
                return
            if is_given_up:
                return

    def _write_out(self) -> None:
        was_terminal = os.isatty(_STDERR)
        # It stops being a terminal as it closes, which tells of that even if no signal comes and nothing is drawn.
        while os.isatty(_STDERR) == was_terminal:
            try:
                text = self._waiting.get(timeout=_CHECK_SECONDS)
                if text is None:
                    return
                unwritten = text.encode(errors="replace")
                while unwritten:
                    unwritten = unwritten[os.write(_STDERR, unwritten) :]
            except queue.Empty:
                continue
            except OSError:
                break
        self._hang_up()

    def _hang_up(self) -> None:
        self._is_closed = True
        os.kill(os.getpid(), signal.SIGHUP)
