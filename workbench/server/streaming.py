"""A run's stream, for a reader who may be slow or gone. The run never waits for it."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator

from workbench.api.workbench import Workbench
from workbench.errors import WorkbenchError
from workbench.values import JsonObject

KEEPALIVE_SECONDS = 10.0
MAX_BACKLOG = 10_000
_LOOK_SECONDS = 0.25


class Feed:
    """Past `MAX_BACKLOG` unread objects it keeps none, and the reader catches up from the journal instead."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._backlog: deque[JsonObject] = deque()
        self._arrived = asyncio.Event()
        self._hearing = self._overflowed = False
        self._seq = 0

    def hear(self, event: JsonObject) -> None:
        self._hearing = True
        if len(self._backlog) >= MAX_BACKLOG:
            self._backlog.clear()
            self._overflowed = True
        if not self._overflowed:
            self._backlog.append(event)
        self._arrived.set()

    async def follow(self, run_id: str) -> AsyncIterator[JsonObject]:
        head, clock = {"run_id": run_id, "path": ""}, asyncio.get_running_loop().time
        ending = asyncio.create_task(self._bench.wait(run_id))
        ending.add_done_callback(lambda _: self._arrived.set())
        spoke_at = clock()
        try:
            while True:
                self._arrived.clear()
                ended = ending.done()
                async for event in self._news(run_id, ended):
                    yield event
                    spoke_at = clock()
                if ended:
                    yield {"type": "result"} | head | ending.result().to_dict()
                    return
                if clock() - spoke_at >= KEEPALIVE_SECONDS:
                    yield {"type": "keepalive"} | head
                    spoke_at = clock()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await self._arrived.wait()
        except WorkbenchError as error:
            yield {"type": "error"} | head | {"error": str(error)}
        finally:
            ending.cancel()
            self._backlog.clear()
            self._overflowed = True

    async def _news(self, run_id: str, ended: bool) -> AsyncIterator[JsonObject]:
        while self._backlog and self._backlog[0].get("seq", 0) <= self._seq + 1:
            event = self._backlog.popleft()
            if event.get("seq", self._seq + 1) > self._seq:
                self._seq = event.get("seq", self._seq)
                yield event
        # Otherwise the next event is missing here: it was dropped, or it is of a run that this request did not start.
        if self._hearing and not (ended or self._overflowed or self._backlog):
            return
        if self._overflowed:
            yield {"type": "lagged", "run_id": run_id, "path": ""}
            self._overflowed = False
        if (await (await self._bench.inspector.history()).summary(run_id)).length > self._seq:
            for event in await self._bench.events(run_id, after=self._seq):
                self._seq = event["seq"]
                yield event
