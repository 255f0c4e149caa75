"""Counts the tasks that can make progress, so that the engine knows when all that remain wait for a person.

Theory of operation
-------------------

An `Activity` is a counter. A task adds one to it while it is able to work, which includes waiting for a model or a
tool. It takes that one away while it waits on a `Signal`: for an answer, or for tasks of its own.

Activities form a tree, in which a child counts as one in its parent for as long as its own count is above zero. Each
tells its owner when its count reaches or leaves zero. At zero, the driver pauses the run, a time-out stops its clock,
and a fan-out gives the item's place to the next item.

A count must therefore never touch zero while work passes from one task to another. So whoever starts or wakes a task
counts that task in at once, before the event loop has run it and before counting themselves out.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Activity:
    """Counts the tasks of one part of a run that can make progress.

    `on_change` is called with True when the count leaves zero, and with False when it reaches zero. `is_item` marks the
    activity of one item of a fan-out.
    """

    __slots__ = ("_count", "_is_item", "_on_change", "_parent")

    def __init__(self, parent: "Activity | None", on_change: Callable[[bool], None], *, is_item: bool = False) -> None:
        self._is_item = is_item
        self._parent = parent
        self._on_change = on_change
        self._count = 0

    @property
    def parked(self) -> bool:
        """Whether no task here can make progress."""
        return self._count == 0

    def enter(self) -> None:
        """Count one task in."""
        self._count += 1
        if self._count == 1:
            if self._parent:
                self._parent.enter()
            self._on_change(True)

    def leave(self) -> None:
        """Count one task out."""
        self._count -= 1
        if self._count == 0:
            self._on_change(False)
            if self._parent:
                self._parent.leave()

    def waiting_for_person(self) -> AbstractContextManager[None]:
        """Count a task out everywhere but at the root, while it polls for something that waits for a person.

        Its time-outs stop and its place in a fan-out is freed, but the run does not pause.
        """
        root = self
        while root._parent:
            root = root._parent
        return self._counted_only_in(root)

    def waiting_for_provider(self, *, frees_place: bool) -> AbstractContextManager[None]:
        """Stop the time-outs within the nearest item of a fan-out, if there is one, and perhaps free its place.

        Otherwise an outage would time out one item after another, until none was left.
        """
        item: Activity | None = self
        while item and not item._is_item:
            item = item._parent
        if item and frees_place:
            item = item._parent
        return self._counted_only_in(item or self)

    @contextmanager
    def _counted_only_in(self, ancestor: "Activity") -> Iterator[None]:
        ancestor.enter()
        self.leave()
        try:
            yield
        finally:
            self.enter()
            ancestor.leave()


class Signal:
    """Parks one task until another wakes it."""

    __slots__ = ("_activity", "_future")

    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._future: asyncio.Future[None] | None = None

    async def wait(self) -> None:
        """Count this task out until `wake` is called."""
        self._future = asyncio.get_running_loop().create_future()
        future = self._future
        self._activity.leave()
        try:
            await future
        finally:
            self.wake()  # A task that was cancelled has not been counted back in yet.

    def wake(self) -> None:
        """Count the waiting task back in and let it go on. Does nothing if no task is waiting."""
        if future := self._future:
            self._future = None
            self._activity.enter()
            if not future.done():
                future.set_result(None)


class Group(Generic[T]):
    """Runs tasks side by side and collects their outcomes. Leaving the block cancels those that are still running."""

    def __init__(self, activity: Activity) -> None:
        self.signal = Signal(activity)
        self.finished: deque[T | Exception] = deque()
        self._activity = activity
        self._tasks: dict[object, tuple[asyncio.Task[None], Activity]] = {}

    def __bool__(self) -> bool:
        """Tell whether any task is running, or has an outcome that is still to be taken."""
        return bool(self._tasks or self.finished)

    def spawn(self, work: Callable[[], Awaitable[T]], activity: Activity | None = None) -> None:
        """Start a task, which is counted in `activity` or else in the group's own."""
        activity = activity or self._activity
        activity.enter()
        key = object()
        self._tasks[key] = asyncio.create_task(self._run(key, work)), activity

    async def next(self) -> T | Exception:
        """Wait for a task to finish, and return its result or its exception."""
        while not self.finished:
            await self.signal.wait()
        return self.finished.popleft()

    async def _run(self, key: object, work: Callable[[], Awaitable[T]]) -> None:
        try:
            self.finished.append(await work())
        except Exception as error:
            self.finished.append(error)
        self.signal.wake()
        _task, activity = self._tasks.pop(key)
        activity.leave()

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
