"""Keeps the session in step with the store, whichever process writes to it."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from workbench.errors import WorkbenchError
from workbench.records import events
from workbench.records.events import Event
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.tui.state.backend import Backend
from workbench.tui.state.run_list import PAGE, Query
from workbench.tui.state.session import Session
from workbench.tui.state.timeline import Streams, Timeline

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench
    from workbench.records.listings import RunSummary, Verification
    from workbench.records.plan import Plan

_BUSY_SECONDS, _IDLE_SECONDS = 0.1, 0.25
_REREAD_SECONDS = 20  # for ages such as "2m", and for runs whose resume was refused


class _Lists(NamedTuple):
    pages: dict[int | None, list["RunSummary"]]
    pending: list[Question]
    due: list[str]


class _News(NamedTuple):
    summary: "RunSummary"
    streams: Streams
    events: list[Event]
    forks: list[str]
    plan: "Plan | None"


class Feed:
    def __init__(
        self,
        session: Session,
        backend: Backend,
        on_questions: Callable[[list[Question]], None],
        on_due: Callable[[list[str]], None],
        on_error: Callable[[str], None],
    ) -> None:
        self._session, self._backend = session, backend
        self._on_questions, self._on_due, self._on_error = on_questions, on_due, on_error
        self._version: object = None
        self._read_at = 0.0

    async def follow(self) -> None:
        session, complaint = self._session, None
        while True:
            busy = session.status == "running" or any(run.status == "running" for run in session.runs.rows[:PAGE])
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_BUSY_SECONDS if busy else _IDLE_SECONDS):
                    await session.stale.wait()
            try:
                if await self.read() or busy:
                    session.on_change()
                complaint = None
            except WorkbenchError as error:
                if complaint != (complaint := str(error)):
                    self._on_error(complaint)

    async def verify(self) -> None:
        """Check the record of the run on show, whenever it has come to rest. A long one takes a while."""
        while True:
            await asyncio.sleep(_IDLE_SECONDS)
            timeline = self._session.timeline
            if timeline and timeline.verdict is None and timeline.head.status != "running":
                with contextlib.suppress(WorkbenchError):  # `follow` reports a store that cannot be read
                    timeline.verdict = await self._backend.call(partial(_verify, timeline.run_id))
                    self._session.on_change()

    async def read(self) -> bool:
        """False if there was no need."""
        session = self._session
        asked = session.stale.is_set()
        session.stale.clear()
        version, now = await self._backend.call(_version), events.timestamp(events.now())
        overdue = any(question.deadline and question.deadline <= now for question in session.inbox.questions)
        if not (asked or overdue or version != self._version or time.monotonic() - self._read_at > _REREAD_SECONDS):
            return False
        self._version, self._read_at = version, time.monotonic()

        query = session.runs.query
        lists = await self._backend.call(partial(_read_lists, query, session.runs.pages_wanted()))
        for before, page in lists.pages.items():
            session.runs.merge(query, before, page)
        self._on_questions(session.inbox.update(lists.pending))
        self._on_due(lists.due)
        if session.run_id:
            await self._read_run(session.run_id)
        return True

    async def _read_run(self, run_id: str) -> None:
        session = self._session
        known = session.timeline if session.timeline and session.timeline.run_id == run_id else None
        try:
            news = await self._backend.call(partial(_read_news, run_id, known.head.seq if known else 0))
            if session.run_id != run_id:
                return
            timeline = Timeline(run_id, news.plan) if news.plan else known
            assert timeline
            timeline.extend(news.events)
        except WorkbenchError as error:
            if session.run_id == run_id:
                session.refuse(str(error))
            return
        timeline.streams, timeline.forks = news.streams, news.forks
        if news.events:
            timeline.verdict = None
        if news.summary.status == "interrupted" and news.summary.length == timeline.head.seq:
            timeline.head.status = "interrupted"  # its process died without a word
        if timeline is not session.timeline:
            session.open(timeline)
        elif news.events:
            session.advance()


async def _version(bench: "Workbench") -> object:
    return await (await bench.inspector.history()).version()


async def _verify(run_id: str, bench: "Workbench") -> "Verification":
    return (await bench.verify(run_id))[0]


async def _read_lists(query: Query, pages: list[int | None], bench: "Workbench") -> _Lists:
    history = await bench.inspector.history()
    read = {before: await history.summaries(**query._asdict(), before=before, limit=PAGE) for before in pages}
    return _Lists(read, await bench.pending(), await bench.inspector.due())


async def _read_news(run_id: str, after: int, bench: "Workbench") -> _News:
    history = await bench.inspector.history()
    # Streams before events, so that text which has just been recorded is never missing from both.
    summary, streams = await history.summary(run_id), await history.live(run_id)
    fresh, forks = await history.events(run_id, after), await history.forks(run_id)
    if after:
        return _News(summary, streams, fresh, forks, None)
    if not fresh or "plan" not in fresh[0].data:
        raise events.damaged(run_id, "its first event is missing")
    return _News(summary, streams, fresh, forks, await bench.inspector.plan(RunState.of(run_id, fresh[:1])))
