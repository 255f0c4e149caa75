"""Knowing, at every instant, whether any work below a step can still move without a person.

Every task holds one unit of its `Activity` while it can make progress. Whoever wakes a task gives it its unit
back before letting go of their own, so the count never touches zero during a hand-over.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Activity:
    __slots__ = ("_count", "_on_change", "_parent")

    def __init__(self, parent: "Activity | None", on_change: Callable[[bool], None]) -> None:
        self._parent = parent
        self._on_change = on_change
        self._count = 0

    @property
    def parked(self) -> bool:
        return self._count == 0

    def enter(self) -> None:
        self._count += 1
        if self._count == 1:
            if self._parent:
                self._parent.enter()
            self._on_change(True)

    def leave(self) -> None:
        self._count -= 1
        if self._count == 0:
            self._on_change(False)
            if self._parent:
                self._parent.leave()

    @contextmanager
    def stepped_aside(self) -> Iterator[None]:
        """For a task that waits for a person but must keep looking: clocks and places let go, and the run stays up."""
        root = self
        while root._parent:
            root = root._parent
        root.enter()
        self.leave()
        try:
            yield
        finally:
            self.enter()
            root.leave()


class Signal:
    """Parks one task until another wakes it."""

    __slots__ = ("_activity", "_future")

    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._future: asyncio.Future[None] | None = None

    async def wait(self) -> None:
        future = self._future = asyncio.get_running_loop().create_future()
        self._activity.leave()
        try:
            await future
        finally:
            self.wake()

    def wake(self) -> None:
        if future := self._future:
            self._future = None
            self._activity.enter()
            if not future.done():
                future.set_result(None)


class Group(Generic[T]):
    """Tasks side by side. Leaving the block ends those that are still going."""

    def __init__(self, activity: Activity) -> None:
        self.signal = Signal(activity)
        self.finished: deque[T | Exception] = deque()
        self._activity = activity
        self._tasks: dict[object, tuple[asyncio.Task[None], Activity]] = {}

    def __bool__(self) -> bool:
        """Whether any outcome is still to be taken."""
        return bool(self._tasks or self.finished)

    def spawn(self, work: Callable[[], Awaitable[T]], activity: Activity | None = None) -> None:
        activity = activity or self._activity
        activity.enter()
        key = object()
        self._tasks[key] = asyncio.create_task(self._run(key, work)), activity

    async def next(self) -> T | Exception:
        while not self.finished:
            await self.signal.wait()
        return self.finished.popleft()

    async def _run(self, key: object, work: Callable[[], Awaitable[T]]) -> None:
        try:
            self.finished.append(await work())
        except Exception as error:
            self.finished.append(error)
        self.signal.wake()
        self._tasks.pop(key)[1].leave()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if not self._tasks:
            return
        tasks = [task for task, _ in self._tasks.values()]
        for task in tasks:
            task.cancel()
        try:
            await asyncio.gather(*tasks, return_exceptions=True)
        finally:
            for _task, activity in self._tasks.values():
                activity.leave()
