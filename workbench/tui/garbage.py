"""When Python looks for garbage. A full collection halts every thread, for tenths of a second if a long run is open."""

import gc
import time
from collections.abc import Callable
from typing import NamedTuple

_NEVER = 10**9


class _Occasion(NamedTuple):
    """A moment for a full collection."""

    backlog: int
    """How many collections of the middle generation there have been since the last full one."""
    pause_seconds: float
    """How long ago the last key was pressed."""


# The more garbage there may be, the shorter the pause that will do. Else it would pile up for as long as someone works.
_OCCASIONS = (_Occasion(50, 60), _Occasion(150, 3), _Occasion(600, 0))


def resume_collecting() -> None:
    """Collect only young garbage from now on, and leave alone all that was made at the start."""
    gc.freeze()
    gc.set_threshold(2000, 10, _NEVER)
    gc.enable()


class Sweeper:
    """Makes the full collections, if it can at moments when no key waits for the screen."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._used_at = clock()

    def postpone(self) -> None:
        """Note that the user is at the keys."""
        self._used_at = self._clock()

    def sweep_if_due(self) -> None:
        """Collect all garbage, if enough has been made for the time that the user has been away."""
        backlog, pause = gc.get_count()[2], self._clock() - self._used_at
        if any(backlog >= each.backlog and pause >= each.pause_seconds for each in _OCCASIONS):
            gc.collect()
