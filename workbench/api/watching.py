"""Following a run as it goes, at a cost that depends only on what is new.

A run of this process tells its watchers directly. Any other run is read from the store, from the last event seen.
"""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncGenerator, Iterator
from contextlib import ExitStack, aclosing

from workbench.api.runner import ActiveRun, Runner
from workbench.records import events
from workbench.records.enums import Status, TextKind
from workbench.records.events import Event
from workbench.records.news import Lagged, News, StreamedText
from workbench.records.state import RunState
from workbench.records.views import EventView, event_view, event_views, needs_state
from workbench.store.log import LiveText
from workbench.store.protocol import History, Wait

MAX_BACKLOG = 10_000
"""With more unread news than this, a watcher drops it all and catches up from the store."""

_PAGE = 1_000
"""Events are read this many at a time, so that other work on the event loop gets its turn."""
_FOLDS_KEPT = 8


class Watch:
    """One reader's place in one run."""

    def __init__(self, history: History, runner: Runner, run_id: str, after: int) -> None:
        self._history = history
        self._runner = runner
        self._run_id = run_id
        self._seq = after
        self._text_given: dict[tuple[str, TextKind], int] = {}
        """How many characters of each stream the reader has had."""

    async def follow(self) -> AsyncGenerator[list[News], None]:
        """Yield news until the run is at rest. The run may move between processes meanwhile."""
        with ExitStack() as stack:
            wait: Wait | None = None
            while True:
                active = self._runner.active.get(self._run_id)
                if active and not active.task.done():
                    async with aclosing(self._listen(active)) as heard:
                        async for news in heard:
                            yield news
                    continue
                wait = wait or stack.enter_context(self._history.following(self._run_id))
                summary = await self._history.summary(self._run_id)
                async for news in self._read_up_to(summary.length):
                    yield news
                if summary.status != Status.RUNNING:
                    return
                if text := self._new_text(await self._history.live(self._run_id)):
                    yield text
                if not summary.queued:
                    await wait()
                elif not await self._runner.until_changed(summary):
                    return

    async def _listen(self, active: ActiveRun) -> AsyncGenerator[list[News], None]:
        """Hear a run of this process, until it leaves this process or the reader falls too far behind."""
        log = active.driver.run.log
        backlog: list[Event | StreamedText] = []
        arrived = asyncio.Event()
        overflowed = False

        def hear(news: Event | StreamedText) -> None:
            nonlocal overflowed
            overflowed = overflowed or len(backlog) >= MAX_BACKLOG
            if overflowed:
                backlog.clear()
            else:
                backlog.append(news)
            arrived.set()

        def on_end(_task: object) -> None:
            arrived.set()

        # With no await between these, all that the run says is in exactly one of: the store, its live text, `backlog`.
        committed, live = log.committed, log.live()
        log.watchers.append(hear)
        active.task.add_done_callback(on_end)
        try:
            async for news in self._read_up_to(committed):
                yield news
            if text := self._new_text(live):
                yield text
            while backlog or not (overflowed or active.task.done()):
                if not backlog:
                    arrived.clear()
                    await arrived.wait()
                heard = backlog.copy()
                backlog.clear()
                if fresh := list(self._unseen(heard)):
                    yield fresh
        finally:
            log.watchers.remove(hear)
            active.task.remove_done_callback(on_end)
        if overflowed:
            yield [Lagged()]
        else:
            active.task.result()  # raises Aborted if the store failed under the run

    async def _read_up_to(self, length: int) -> AsyncGenerator[list[News], None]:
        while self._seq < length:
            page = await self._history.events(self._run_id, self._seq, min(_PAGE, length - self._seq))
            if not page:  # The journal's end was cut off, which `verify` reports.
                self._seq = length
                return
            yield list(self._unseen(page))

    def _unseen(self, heard: list[Event] | list[Event | StreamedText]) -> Iterator[News]:
        """Yield what the reader has not had yet, and move its place past that."""
        for news in heard:
            if isinstance(news, StreamedText):
                stream = (news.path, news.kind)
                self._text_given[stream] = self._text_given.get(stream, 0) + len(news.text)
                yield news
            elif news.seq > self._seq:
                self._seq = news.seq
                self._forget_void_text(news)
                yield news

    def _forget_void_text(self, event: Event) -> None:
        if isinstance(event, events.RunResumed):
            self._text_given.clear()
        elif isinstance(event, events.Retried | events.StepFinished):
            self._text_given.pop((event.path, "text"), None)
            self._text_given.pop((event.path, "reasoning"), None)

    def _new_text(self, live: LiveText) -> list[News]:
        pieces: list[News] = []
        for (path, kind), text in live.items():
            if rest := text[self._text_given.get((path, kind), 0) :]:
                self._text_given[path, kind] = len(text)
                pieces.append(StreamedText(path, kind, rest))
        return pieces


class EventReader:
    """Describes a run's events from some number on.

    A step's event shows the whole step, which takes the fold of all that came before. The latest folds are kept, so a
    program that polls for new events pays for each event once.
    """

    def __init__(self) -> None:
        self._folds: OrderedDict[str, RunState] = OrderedDict()

    async def read(self, history: History, run_id: str, after: int) -> list[EventView]:
        """Describe the events that follow number `after`."""
        first_page = await history.events(run_id, after, _PAGE)
        if len(first_page) < _PAGE and not any(map(needs_state, first_page)):
            return [event_view(RunState(run_id), event) for event in first_page]

        # Taken out while it is in use, so that two readers never share one.
        state = self._folds.pop(run_id, None)
        if state is None or state.seq > after:
            state = RunState(run_id)
        while state.seq < after and (page := await history.events(run_id, state.seq, min(_PAGE, after - state.seq))):
            for event in page:
                if event.seq > after:  # Only a journal with a gap gets here.
                    raise events.damaged(run_id, f"event {state.seq + 1} is missing")
                state.apply(event)
        views = list(event_views(state, first_page))
        while page := await history.events(run_id, state.seq, _PAGE):
            views += event_views(state, page)

        self._folds[run_id] = state
        if len(self._folds) > _FOLDS_KEPT:
            self._folds.popitem(last=False)
        return views
