"""How many runs may work at once in this process. A run that only waits for another run gives its place up."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Places:
    """Shares out a number of places. Runs that had one and want it back come before any other."""

    def __init__(self) -> None:
        self.limit: int | None = None
        self.holders: set[Place] = set()
        self.aside: dict[Place, str] = {}
        """The runs that have given their place up, each with the id of the run that it last began to wait for."""
        self.changed = asyncio.Event()
        """Set when there may be a place for a queued run."""
        self._returning: dict[Place, asyncio.Event] = {}

    @property
    def free(self) -> int:
        """How many places nobody holds. Without a limit there is always one more."""
        return 1 if self.limit is None else max(0, self.limit - len(self.holders))

    def take(self) -> "Place":
        """Take a place, even if none is free."""
        place = Place(self)
        self.holders.add(place)
        return place

    def release(self, place: "Place") -> None:
        """Free a place, if it is held, and hand it to the run that has longest wanted its own back."""
        self.holders.discard(place)
        if given := self._returning.pop(place, None):
            given.set()
        if self._returning and self.free:
            first = next(iter(self._returning))
            self.holders.add(first)
            self._returning.pop(first).set()
        self.changed.set()

    async def take_back(self, place: "Place") -> None:
        """Wait until the place is held again, or is released meanwhile."""
        if self.free:
            self.holders.add(place)
        else:
            await self._returning.setdefault(place, asyncio.Event()).wait()


class Place:
    """One run's place."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._waiting_steps = 0

    def release(self) -> None:
        """Give the place up for good."""
        self._places.release(self)

    @asynccontextmanager
    async def given_up_for(self, run_id: str) -> AsyncIterator[None]:
        """Do without the place while a step waits for that run.

        One such step is enough, as the run's other steps may in turn be waiting for that one.
        """
        places = self._places
        self._waiting_steps += 1
        places.aside[self] = run_id
        places.release(self)
        try:
            yield
        except BaseException:
            if self._stop_waiting():
                places.holders.add(self)  # A step that is being ended cannot wait.
            raise
        if self._stop_waiting():
            await places.take_back(self)

    def _stop_waiting(self) -> bool:
        """Return whether that was the last step to wait."""
        self._waiting_steps -= 1
        if self._waiting_steps:
            return False
        del self._places.aside[self]
        return True
