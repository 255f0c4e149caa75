"""Puts off a Ctrl-Z until this process holds no lock that others need."""

import signal
import threading
from collections.abc import Callable
from weakref import WeakSet

_LONGEST_DELAY_SECONDS = 3

_guards: "WeakSet[threading.Lock]" = WeakSet()


def new_guard() -> threading.Lock:
    """Return a lock for which Ctrl-Z waits. Hold it on any thread but the main one."""
    guard = threading.Lock()
    _guards.add(guard)
    return guard


def obey_guards() -> None:
    """Put guards into effect, ahead of any handler that Ctrl-Z has. Only the command does: a host keeps its own."""
    handler = signal.getsignal(signal.SIGTSTP)
    if handler is signal.SIG_IGN:
        return
    stop: Callable[[int, None], object] = handler if callable(handler) else _stop_as_usual

    def stop_when_safe(number: int, _frame: object) -> None:
        taken = [guard for guard in list(_guards) if guard.acquire(timeout=_LONGEST_DELAY_SECONDS)]
        try:
            stop(number, None)
        finally:
            for guard in taken:
                guard.release()

    signal.signal(signal.SIGTSTP, stop_when_safe)


def _stop_as_usual(number: int, _frame: None) -> None:
    handler = signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)  # This returns when the process is continued.
    signal.signal(number, handler)
