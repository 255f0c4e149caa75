"""The workbench, on a thread and event loop of its own, so that neither it nor the screen waits for the other."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench

T = TypeVar("T")


class Backend:
    _loop: asyncio.AbstractEventLoop
    _bench: "Workbench"

    def __init__(self, folder: Path, person: str | None) -> None:
        self._folder, self._person = folder, person
        self.closing = asyncio.Event()
        """For work on the engine's loop that lasts until the end."""
        self._opened: Future[None] = Future()
        self._opened.set_running_or_notify_cancel()  # so that a waiter which gives up cannot cancel it
        self._calls: set[asyncio.Task[object] | None] = set()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name="workbench-engine", daemon=True)

    def start(self) -> None:
        self._thread.start()

    async def call(self, work: Callable[["Workbench"], Awaitable[T]]) -> T:
        """Do the work on the engine's loop. It must take and give only values that nobody changes."""

        async def tracked() -> T:
            self._calls.add(task := asyncio.current_task())
            try:
                return await work(self._bench)
            finally:
                self._calls.discard(task)

        await asyncio.wrap_future(self._opened)
        return await asyncio.shield(asyncio.wrap_future(asyncio.run_coroutine_threadsafe(tracked(), self._loop)))

    async def close(self) -> None:
        """Runs that are still going are interrupted, and can be resumed."""
        if self._thread.is_alive():
            if await asyncio.to_thread(self._opened.exception) is None:
                self._loop.call_soon_threadsafe(self.closing.set)
            await asyncio.to_thread(self._thread.join)

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            from workbench.api.workbench import Workbench

            async with Workbench.open(self._folder, person=self._person) as self._bench:
                await self._bench.inspector.history()
                self._opened.set_result(None)
                await self.closing.wait()
                # An answer given just before quitting must still be recorded.
                if calls := [call for call in self._calls if call]:
                    await asyncio.wait(calls, timeout=5)
        except Exception as error:
            if self._opened.done():
                raise
            self._opened.set_exception(error)
