"""When Python looks for garbage. A full collection halts every thread, for tenths of a second if a long run is open."""

import gc
import time

_NEVER = 10**9
_DUE_AFTER = 50
"""How many collections of the middle generation make a full one worth its time."""
_AWAY_SECONDS = 60


def resume_collecting() -> None:
    """Collect only young garbage from now on, and leave alone all that was made at the start."""
    gc.freeze()
    gc.set_threshold(2000, 10, _NEVER)
    gc.enable()


class Sweeper:
    """Makes the full collections, at moments when no key waits for the screen."""

    def __init__(self) -> None:
        self._used_at = time.monotonic()

    def postpone(self) -> None:
        """Note that the user is at the keys."""
        self._used_at = time.monotonic()

    def sweep_if_due(self) -> None:
        """Collect all garbage, if much has been made and the user is away."""
        if gc.get_count()[2] >= _DUE_AFTER and time.monotonic() - self._used_at >= _AWAY_SECONDS:
            gc.collect()
