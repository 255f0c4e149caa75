"""A client on a thread and event loop of its own. The TUI and `Workbench.open_sync` both work through one."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from typing import TypeVar

from workbench.api.client import LocalClient
from workbench.errors import WorkbenchError

T = TypeVar("T")

_CLOSING_SECONDS = 5


class ClientThread:
    """The background thread on which a client is opened, used and closed."""

    _loop: asyncio.AbstractEventLoop

    def __init__(self, open_client: Callable[[], AbstractAsyncContextManager[LocalClient]]) -> None:
        self.opened: Future[LocalClient] = Future()
        """The real client, or why it could not be opened."""
        self.opened.set_running_or_notify_cancel()  # so that a waiter which gives up cannot cancel it
        self.is_closing = False
        self._open_client = open_client
        self._stop = asyncio.Event()
        self._tasks: set[asyncio.Future[object]] = set()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name="workbench-engine", daemon=True)

    def start(self) -> None:
        """Begin to open the client."""
        self._thread.start()

    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do work on this thread, once the client is open. Cancelling the caller cancels the work."""
        if threading.current_thread() is self._thread:
            return await work()
        await asyncio.wrap_future(self.opened)
        return await asyncio.wrap_future(self._submit(work))

    def wait_for(self, work: Callable[[], Awaitable[T]]) -> T:
        """Like `run`, but block until the work is done. Ctrl-C cancels it."""
        if threading.current_thread() is self._thread:
            raise WorkbenchError("An async tool cannot wait for the workbench that runs it. Make it a plain function.")
        self.opened.result()
        future = self._submit(work)
        try:
            return future.result()
        finally:
            future.cancel()

    def run_blocking(self, work: Callable[[], T]) -> T:
        """Call a quick function on this thread, and block until it returns."""
        if threading.current_thread() is self._thread:
            return work()

        async def call() -> T:
            return work()

        return self.wait_for(call)

    async def close(self) -> None:
        """Close the client and end the thread. Runs that are still going are interrupted, and can be resumed."""
        await asyncio.to_thread(self.close_blocking)

    def close_blocking(self) -> None:
        """Like `close`, for code that is not async."""
        if not self._thread.is_alive():
            return
        if self.opened.exception() is None and not self.is_closing:
            self.is_closing = True
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def _submit(self, work: Callable[[], Awaitable[T]]) -> Future[T]:
        if self.is_closing:
            raise WorkbenchError("The workbench is closing." if self._thread.is_alive() else "The workbench is closed.")
        return asyncio.run_coroutine_threadsafe(self._tracked(work), self._loop)

    async def _tracked(self, work: Callable[[], Awaitable[T]]) -> T:
        task = asyncio.current_task()
        assert task
        self._tasks.add(task)
        try:
            return await work()
        finally:
            self._tasks.discard(task)

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            async with self._open_client() as client:
                self.opened.set_result(client)
                await self._stop.wait()
                # An answer given just before quitting must still be recorded.
                if self._tasks:
                    await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS)
        except Exception as error:
            if self.opened.done():
                raise
            self.opened.set_exception(error)
