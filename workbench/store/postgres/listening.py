"""Hears what other processes have written, so that followers need not ask often."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeAlias

import psycopg

from workbench.store.postgres.server import Server
from workbench.store.postgres.session import RETRY_SECONDS
from workbench.store.protocol import Wait

Greeting: TypeAlias = Callable[[psycopg.AsyncConnection[Any]], Awaitable[None]]

POLL_SECONDS = 0.5
"""A NOTIFY is lost while a connection is down, and a process that dies sends none. So followers also poll."""
_GREET_SECONDS = 60


class Listener:
    """Listens to one channel on a connection of its own, which it opens again whenever it is lost."""

    def __init__(self, server: Server, channel: str, greet: Greeting | None = None) -> None:
        """`greet` is called with each new connection, and every minute after that."""
        self._server = server
        self._channel = channel
        self._greet = greet
        self._followers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._task: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        """Start listening now, and not only with the first follower. Raises what the first connection raises."""
        self._task = asyncio.create_task(self._listen(await self._open()))
        await asyncio.sleep(0)  # Only once the task has begun does cancelling it close the connection.

    @contextlib.contextmanager
    def following(self, topic: str) -> Iterator[Wait]:
        """Give a function that waits for a NOTIFY of this topic. One that came since its last call counts."""
        self._task = self._task or asyncio.create_task(self._listen(None))
        heard = asyncio.Event()

        async def wait() -> None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await heard.wait()
            heard.clear()

        self._followers[topic].add(heard)
        try:
            yield wait
        finally:
            self._followers[topic].remove(heard)
            if not self._followers[topic]:
                del self._followers[topic]

    async def close(self) -> None:
        """Stop listening, and disconnect."""
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _open(self) -> psycopg.AsyncConnection[Any]:
        connection = await self._server.connect_async()
        try:
            await connection.execute(f"LISTEN {self._channel}")
            if self._greet:
                await self._greet(connection)
        except BaseException:
            await connection.close()
            raise
        return connection

    async def _listen(self, connection: psycopg.AsyncConnection[Any] | None) -> None:
        while True:
            try:
                connection = connection or await self._open()
                # Whatever was sent while nobody listened is lost.
                for topic in self._followers:
                    self._wake(topic)
                await self._hear(connection)
            except psycopg.Error:
                if connection is None:
                    await asyncio.sleep(RETRY_SECONDS)
            finally:
                if connection:
                    await connection.close()
                connection = None

    async def _hear(self, connection: psycopg.AsyncConnection[Any]) -> None:
        while True:
            async for notice in connection.notifies(timeout=_GREET_SECONDS):
                self._wake(notice.payload)
            if self._greet:
                await self._greet(connection)

    def _wake(self, topic: str) -> None:
        for heard in self._followers.get(topic, ()):
            heard.set()
