"""Puts off a Ctrl-Z until this process holds no lock that others need."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LONGEST_DELAY_SECONDS = 3

_changed = threading.Condition()
_holders = 0


@contextmanager
def postponed() -> Iterator[None]:
    """Keep Ctrl-Z from stopping the process within this block. Use it on any thread but the main one."""
    global _holders
    with _changed:
        _holders += 1
    try:
        yield
    finally:
        with _changed:
            _holders -= 1
            _changed.notify_all()


def obey_postponements() -> None:
    """Put that into effect, ahead of any handler that Ctrl-Z has now. Only the command does: a host keeps its own."""
    handler = signal.getsignal(signal.SIGTSTP)
    if handler is signal.SIG_IGN:
        return
    stop: Callable[[int, None], object] = handler if callable(handler) else _stop_as_usual

    def stop_when_safe(number: int, _frame: object) -> None:
        # The condition's lock is held while the process is stopped, so no block can begin in between.
        with _changed:
            _changed.wait_for(lambda: not _holders, _LONGEST_DELAY_SECONDS)
            stop(number, None)

    signal.signal(signal.SIGTSTP, stop_when_safe)


def _stop_as_usual(number: int, _frame: None) -> None:
    handler = signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)  # This returns when the process is continued.
    signal.signal(number, handler)
