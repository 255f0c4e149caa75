"""Keeps the session in step with the store and the workspace, whichever process changes them.

The lists are read again whenever the client's revision changes. The open run is followed with `Client.watch`.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable

from workbench.api.client import Client
from workbench.api.families import finished_by
from workbench.api.server_errors import Disconnected, NotAllowed
from workbench.display.formatting import SHORT
from workbench.errors import NotFound, WorkbenchError, suggest
from workbench.records import events
from workbench.records.enums import Status
from workbench.records.listings import RunSummary
from workbench.records.news import News
from workbench.records.past import run_and_item
from workbench.records.results import Question
from workbench.threads import in_thread
from workbench.tui.state.run_list import PAGE
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.state.timeline import Timeline

_BUSY_SECONDS = 0.1
_IDLE_SECONDS = 0.25
_IDLE_SECONDS_ON_A_SERVER = 1
_TRIGGER_SECONDS = 3
_NEWS_AT_ONCE = 500
_REREAD_SECONDS = 20
"""The lists are read this often even if nothing has changed, so that times of day stay true."""


class _Watcher:
    """Watches one run, and holds its news until the feed takes them, so that all panes move on together."""

    def __init__(self, client: Client, timeline: Timeline) -> None:
        self.timeline = timeline
        self.has_ended = False
        self._stream = client.watch(timeline.run_id, after=timeline.head.seq)
        self._next = asyncio.create_task(self._fetch())

    @property
    def has_news(self) -> bool:
        return self._next.done()

    async def take(self, length: int) -> list[News]:
        """Return what has come. If the run is known to have `length` events by now, wait for the missing ones."""
        taken: list[News] = []
        seq = self.timeline.head.seq
        while self.has_news or seq < length:
            news = await self._next
            if news is None:
                self.has_ended = True
                break
            taken += news
            seq = max((each.seq for each in news if isinstance(each, events.BaseEvent)), default=seq)
            self._next = asyncio.create_task(self._fetch())
        return taken

    async def close(self) -> None:
        self._next.cancel()
        await asyncio.gather(self._next, return_exceptions=True)
        await self._stream.aclose()

    async def _fetch(self) -> list[News] | None:
        return await anext(self._stream, None)


async def _take_in(timeline: Timeline, news: list[News]) -> None:
    """Extend a timeline that may be on the screen. A fork brings thousands of events at once, so let keys through."""
    for start in range(0, len(news), _NEWS_AT_ONCE):
        if start:
            await asyncio.sleep(0)
        timeline.extend(news[start : start + _NEWS_AT_ONCE])


class Feed:
    """Reads from the client into the session: the workspace, the list of runs, the questions and the open run."""

    def __init__(
        self,
        session: Session,
        client: Client,
        on_questions: Callable[[list[Question]], None],
        on_error: Callable[[str], None],
    ) -> None:
        """`on_questions` is called after each reading of the open questions, with those that are new."""
        self._session = session
        self._client = client
        self._on_questions = on_questions
        self._on_error = on_error
        self._revision: str | None = None
        self._read_at = 0.0
        self._watcher: _Watcher | None = None
        self._held_up: str | None = None

    async def load(self, agent: str | None, replay: str | None) -> None:
        """Fill the session for the first frame. Raises WorkbenchError if the workbench cannot be opened."""
        session = self._session
        session.snapshot = await self._client.workspace()
        listed = session.snapshot.listed
        if agent is not None and agent not in listed:
            raise NotFound(f"There is no agent {agent!r}.{suggest(agent, listed)}")
        session.select_agent(agent or next(iter(listed), None))
        await self._read()
        if replay:
            run_id, item = run_and_item(replay)
            session.select_run(RunSelection(run_id, item, from_start=item is None))
        elif agent is None and session.runs.rows:
            # The question that has waited longest comes before the newest run.
            first = session.inbox.current or session.runs.rows[0]
            session.select_run(RunSelection(first.run_id))
        await self._read()

    async def follow_runs(self) -> None:
        """Keep the lists and the open run up to date, until cancelled. An error that lasts is told once."""
        session = self._session
        last_error = None
        idle_seconds = _IDLE_SECONDS_ON_A_SERVER if session.is_remote else _IDLE_SECONDS
        while True:
            is_busy = session.status == Status.RUNNING or any(
                run.status == Status.RUNNING for run in session.runs.rows[:PAGE]
            )
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_BUSY_SECONDS if is_busy and not session.is_offline else idle_seconds):
                    await session.stale.wait()
            try:
                if await self._read() or is_busy:  # the clocks of running runs move even without news
                    session.on_change()
                last_error = None
            except Disconnected:  # The header shows it. All is read again once the server is back.
                self._revision = None
                await self.stop_watching()
            except WorkbenchError as error:
                if str(error) != last_error:
                    last_error = str(error)
                    self._on_error(last_error)

    async def follow_files(self) -> None:
        """Keep the list of agents up to date with the workspace's files, until cancelled."""
        session = self._session
        async with contextlib.aclosing(self._client.watch_workspace()) as snapshots:
            async for snapshot in snapshots:
                session.snapshot = snapshot
                if session.selection is None and session.agent not in snapshot.listed:
                    session.select_agent(next(iter(snapshot.listed), None))
                session.on_change()

    async def follow_triggers(self) -> None:
        """Keep what is known of the triggers up to date, until cancelled."""
        session = self._session
        while True:
            try:
                triggers = await self._client.triggers()
            except NotAllowed:
                return
            except WorkbenchError:
                pass  # Errors in the settings and the store are shown elsewhere.
            else:
                if triggers != session.triggers:
                    session.triggers = triggers
                    session.on_change()
            await asyncio.sleep(_TRIGGER_SECONDS)

    async def keep_verifying(self) -> None:
        """Check the open run's hash chain and count its files whenever it has come to rest. Both can be slow."""
        while True:
            await asyncio.sleep(_IDLE_SECONDS)
            timeline = self._session.timeline
            if timeline and timeline.verification is None and timeline.head.status != Status.RUNNING:
                with contextlib.suppress(WorkbenchError):  # `follow_runs` reports a store that cannot be read
                    [verification] = await self._client.verify(timeline.run_id)
                    with contextlib.suppress(WorkbenchError):  # The files of a damaged run cannot be listed.
                        timeline.files = len(await self._client.files(timeline.run_id))
                    timeline.verification = verification
                    self._session.on_change()

    async def stop_watching(self) -> None:
        """Stop watching the open run, if it is being watched."""
        if watcher := self._watcher:
            self._watcher = None
            await watcher.close()

    async def _read(self) -> bool:
        """Read the lists and the open run, if anything may have changed. Returns whether it did."""
        session = self._session
        was_asked = session.stale.is_set()
        session.stale.clear()
        revision = await self._client.revision()
        if not was_asked and not self._is_out_of_date(revision):
            return False
        self._revision = revision
        self._read_at = time.monotonic()

        await self._read_lists()
        if self._watcher and self._watcher.timeline is not session.timeline:
            await self.stop_watching()
        if run_id := session.run_id:
            try:
                await self._read_run(run_id)
            except Disconnected:
                raise
            except WorkbenchError as error:
                await self.stop_watching()
                if session.run_id == run_id:
                    session.refuse(str(error))
        return True

    def _is_out_of_date(self, revision: str) -> bool:
        if revision != self._revision or time.monotonic() - self._read_at > _REREAD_SECONDS:
            return True
        if self._watcher and self._watcher.has_news:
            return True
        now = events.timestamp(events.now())
        return any(question.deadline and question.deadline <= now for question in self._session.inbox.questions)

    async def _read_lists(self) -> None:
        runs = self._session.runs
        query = runs.query
        pages = {before: await self._client.summaries(query.page(before)) for before in runs.pages_wanted()}
        pending = await self._client.pending()
        for before, page in pages.items():
            runs.merge(query, before, page)
        self._on_questions(self._session.inbox.update(pending))

    async def _read_run(self, run_id: str) -> None:
        """Open the selected run, or take in its news. The user may select another during any of the waits."""
        session = self._session
        summary = await self._client.summary(run_id)
        forks = await self._client.forks(run_id)
        finisher = await finished_by(self._client, run_id) if forks or summary.forked_from else None
        timeline = session.timeline
        if timeline is None or timeline.run_id != run_id:
            await self.stop_watching()
            timeline = Timeline(run_id, await self._client.plan(run_id))
            await in_thread(timeline.extend, await self._client.journal(run_id))  # nothing else has it yet

        seq_before = timeline.head.seq
        await self._catch_up(timeline, summary)
        timeline.forks = forks
        timeline.finished_by = finisher
        if summary.status == Status.INTERRUPTED and summary.length == timeline.head.seq:
            timeline.head.status = Status.INTERRUPTED  # a process that is killed leaves no event

        if timeline is session.timeline:
            if timeline.head.seq > seq_before:
                session.advance()
        elif session.run_id == run_id:
            session.open(timeline)
        await self._tell_if_held_up(summary)

    async def _tell_if_held_up(self, summary: RunSummary) -> None:
        """Say once why a cluster is not going on with the open run."""
        told, self._held_up = self._held_up, None
        may_be_held_up = summary.queued or summary.status == Status.INTERRUPTED
        if may_be_held_up and (reason := (await self._client.result(summary.run_id)).held_up):
            self._held_up = f"Run {summary.run_id[:SHORT]} is held up. {reason}"
            if self._held_up != told:
                self._on_error(self._held_up)

    async def _catch_up(self, timeline: Timeline, summary: RunSummary) -> None:
        """Bring the timeline as far as the summary. A watch ends when its run rests, so it may have to begin again."""
        if self._watcher and self._watcher.timeline is timeline:
            watcher = self._watcher
            await _take_in(timeline, await watcher.take(summary.length))
            if not watcher.has_ended:
                return
        await self.stop_watching()
        if summary.status == Status.RUNNING or summary.length > timeline.head.seq:
            timeline.streams = {}  # a new watch gives the unfinished text from its start
            self._watcher = _Watcher(self._client, timeline)
            await _take_in(timeline, await self._watcher.take(summary.length))
