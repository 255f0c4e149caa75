"""Takes runs from the store's queue as places come free."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from workbench.api.places import Place, Places
from workbench.errors import StoreError, Unavailable
from workbench.store.protocol import RunQueue

_LOOK_SECONDS = 0.5
"""How often the queue is read for runs that another process has left there."""


class Dispatcher:
    """Starts the oldest queued runs, after any that a run of this process is waiting for."""

    def __init__(self, queue: RunQueue, places: Places, start: Callable[[str, Place], Awaitable[object]]) -> None:
        self.has_backlog = True
        """Whether runs may be waiting, so that a newcomer must not take a free place before them."""
        self._queue = queue
        self._places = places
        self._start = start
        self._asked_for: set[str] = set()

    def wake(self) -> None:
        """Say that a run has been queued."""
        self.has_backlog = True
        self._places.changed.set()

    async def run(self) -> None:
        """Work until cancelled."""
        while True:
            self._places.changed.clear()
            try:
                await self.fill_places()
            except StoreError:  # The runs stay queued.
                await asyncio.sleep(_LOOK_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    await self._places.changed.wait()

    async def fill_places(self) -> None:
        """Start as many queued runs as there are free places."""
        if not (free := self._places.free):
            return
        awaited = await self._newly_awaited()
        oldest = await self._queue.first(free + 1)
        waiting = list(dict.fromkeys([*awaited, *oldest]))
        chosen = waiting[: self._places.free]
        self._asked_for -= set(waiting[len(chosen) :])
        self.has_backlog = len(waiting) > len(chosen)
        starts = [self._start_or_drop(run_id, self._places.take()) for run_id in chosen]
        for outcome in await asyncio.gather(*starts, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    async def _newly_awaited(self) -> list[str]:
        """Were these to wait their turn, every queued caller would be started first, only to wait as well."""
        awaited = list(self._places.aside.values())
        fresh = [run_id for run_id in awaited if run_id not in self._asked_for]
        self._asked_for = set(awaited)
        return [run_id for run_id in fresh if await self._queue.holds(run_id)]

    async def _start_or_drop(self, run_id: str, place: Place) -> None:
        try:
            await self._start(run_id, place)
        except Unavailable:
            raise
        except Exception:  # It must not block the queue. Whoever resumes it is told what is wrong.
            await self._queue.remove(run_id)
