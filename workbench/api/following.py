"""Follows a run on a server. A dropped connection is made again, and nothing is lost or told twice."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Literal

from workbench.api.codec import decode, decode_news
from workbench.api.connection import Connection
from workbench.api.server_errors import Disconnected
from workbench.errors import Aborted
from workbench.records import events
from workbench.records.enums import TextKind
from workbench.records.news import News, StreamedText
from workbench.records.results import Result
from workbench.values import JsonObject

PATIENCE_SECONDS = 300
_FIRST_DELAY_SECONDS = 0.1
_LAST_DELAY_SECONDS = 2.0


class Follower:
    """One reader's place in one run on a server."""

    result: Result
    """Where the run came to rest. It is there once `follow` has ended."""

    def __init__(self, connection: Connection, run_id: str, after: int = 0) -> None:
        self._connection = connection
        self._run_id = run_id
        self._seq = after
        self._given: dict[tuple[str, TextKind], int] = {}
        """How many characters of each unfinished text the reader has had."""
        self._received: dict[tuple[str, TextKind], int] = {}
        """How many have come over this connection. Each new one sends such a text from its start."""

    async def follow(
        self, method: Literal["watch", "wait"], begun: AsyncGenerator[JsonObject, None] | None = None
    ) -> AsyncGenerator[list[News], None]:
        """Yield news until the run is at rest, first from a stream that has `begun`. `wait` asks for no news."""
        heard_at = time.monotonic()
        delay = _FIRST_DELAY_SECONDS
        while True:
            place = {"run": self._run_id, "after": self._seq} if method == "watch" else {"run": self._run_id}
            try:
                async with aclosing(begun or self._connection.stream(method, place)) as lines:
                    async for line in lines:
                        heard_at, delay = time.monotonic(), _FIRST_DELAY_SECONDS
                        if "end" in line:
                            self.result = decode(Result, line["end"])
                        elif news := list(self._unseen(line.get("news", []))):
                            yield news
                return
            except Disconnected as error:
                if time.monotonic() - heard_at > PATIENCE_SECONDS:
                    raise Aborted(f"{error} Run {self._run_id} is kept, and goes on there.") from None
            begun = None
            self._received.clear()
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LAST_DELAY_SECONDS)

    def _unseen(self, sent: list[JsonObject]) -> Iterator[News]:
        for news in map(decode_news, sent):
            if isinstance(news, StreamedText):
                stream = (news.path, news.kind)
                start, given = self._received.get(stream, 0), self._given.get(stream, 0)
                self._received[stream] = start + len(news.text)
                if rest := news.text[given - start :]:
                    self._given[stream] = given + len(rest)
                    yield news._replace(text=rest)
                continue
            if isinstance(news, events.BaseEvent):
                self._seq = news.seq
                self._forget_void_text(news)
            yield news

    def _forget_void_text(self, event: events.Event) -> None:
        for counts in (self._given, self._received):
            if isinstance(event, events.RunResumed):
                counts.clear()
            elif isinstance(event, events.Retried | events.StepFinished):
                counts.pop((event.path, "text"), None)
                counts.pop((event.path, "reasoning"), None)
