"""Who has which question open. It is only a hint between colleagues, so it is kept in memory and soon forgotten."""

import time
from collections.abc import Callable

_REMEMBERED_SECONDS = 8


class Presence:
    """Remembers the questions that people have lately said that they have open."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._open: dict[str, tuple[str, float]] = {}
        """Each person's question, and when they last said so."""

    def note(self, person: str, token: str | None) -> None:
        """Note the question that a person has open now, or that they have none."""
        if token is None:
            self._open.pop(person, None)
        else:
            self._open[person] = token, self._clock()

    def others(self, person: str) -> dict[str, list[str]]:
        """Return everyone else who has a question open, by its token."""
        oldest = self._clock() - _REMEMBERED_SECONDS
        found: dict[str, list[str]] = {}
        for other, (token, at) in sorted(self._open.items()):
            if other != person and at >= oldest:
                found.setdefault(token, []).append(other)
        return found
