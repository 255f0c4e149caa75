"""The `on_event` functions that follow one run. Each may be plain or async, and the run waits for neither."""

import asyncio
from collections import deque
from collections.abc import Coroutine
from contextvars import ContextVar
from inspect import iscoroutine

from workbench.records.views import Listener, StreamEvent

_in_listener = ContextVar("in_listener", default=False)


class Listeners:
    """Gives each listener every event in order. An async one has its next event once it has dealt with the last."""

    def __init__(self) -> None:
        self._all: list[_Follower] = []

    def __bool__(self) -> bool:
        return bool(self._all)

    def add(self, listener: Listener | None) -> None:
        """Add a listener, unless it is there already."""
        if listener and all(each.listener != listener for each in self._all):
            self._all = [*self._all, _Follower(listener)]

    def tell(self, event: StreamEvent) -> None:
        """Pass an event on."""
        for follower in self._all:
            follower.tell(event)

    def busy(self) -> "list[asyncio.Task[None]]":
        """Return the task of each async listener that still has events to deal with."""
        return [each.task for each in self._all if each.task]

    async def caught_up(self) -> None:
        """Wait until every event so far has been dealt with."""
        # A listener that answers a question comes here too, and would wait for itself.
        if (tasks := self.busy()) and not _in_listener.get():
            await asyncio.wait(tasks)


class _Follower:
    """One listener, and the events that wait for it."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.task: asyncio.Task[None] | None = None
        self._waiting: deque[StreamEvent] = deque()
        self._has_failed = False

    def tell(self, event: StreamEvent) -> None:
        if self._has_failed:
            return
        if self.task:
            self._waiting.append(event)
            return
        try:
            outcome = self.listener(event)
        except Exception as error:
            self._give_up(error)
            return
        if iscoroutine(outcome):
            self.task = asyncio.create_task(self._work_through(outcome))

    async def _work_through(self, first: Coroutine[object, object, object]) -> None:
        _in_listener.set(True)
        try:
            await first
            while self._waiting:
                if iscoroutine(outcome := self.listener(self._waiting.popleft())):
                    await outcome
        except Exception as error:
            self._give_up(error)
        finally:
            self._waiting.clear()
            self.task = None

    def _give_up(self, error: Exception) -> None:
        """A faulty listener hears no more, and the run goes on."""
        self._has_failed = True
        asyncio.get_running_loop().call_exception_handler({"message": "A run's listener failed", "exception": error})
