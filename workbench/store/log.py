"""Appending to the journal of a run that this process owns.

An appended event changes the run's state at once, and waits in a `Batch`. The batch is written when someone asks for a
commit, or a moment later, so that many events share one sync of the disk. Only then does anyone outside hear of them.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol, TypeAlias, TypeVar, cast

from workbench.records import events
from workbench.records.autonomy import Classified
from workbench.records.enums import TextKind
from workbench.records.events import BaseEvent, Event, LastEvent
from workbench.records.news import StreamedText
from workbench.records.notices import Delivery, Notice, notice_of
from workbench.records.payloads import RunHeader
from workbench.records.results import Usage
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.records.views import Listener, StreamEvent, event_view
from workbench.store.chain import Encoder, Row, link
from workbench.store.listeners import Listeners

DataT = TypeVar("DataT", bound=Mapping[str, object])

LiveText: TypeAlias = dict[tuple[str, TextKind], str]
"""What the model calls in flight have streamed so far, by path and kind."""
Watcher: TypeAlias = Callable[[Event | StreamedText], None]

_LIVE_SECONDS = 0.1


class Entry(NamedTuple):
    """An event, and the row that stores it."""

    event: Event
    row: Row


class Charge(NamedTuple):
    """What a real run paid for one try of a model call or, with no `model`, for a remote run's progress."""

    seq: int
    at: int
    model: str | None
    usage: Usage
    cost_micros: int | None


@dataclass(slots=True)
class Batch:
    """What one run adds to the store in one transaction."""

    events: list[Event] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    """The row of each of those events."""
    last: Entry | None = None
    """An event that gives the run up. Unless it is an interruption, it is written only if the run's inbox is empty."""
    to_queue: bool = False
    """Whether the run is given up to the queue after these events."""
    root: Step | None = None
    """The root step after these events, which holds the run's totals."""
    charges: list[Charge] = field(default_factory=list)
    classified: list[Classified] = field(default_factory=list)
    closed_turns: list[str] = field(default_factory=list)
    """The paths of the steps that have finished their turn in a conversation."""
    ended_streams: list[str] = field(default_factory=list)
    """The paths whose live text is to be deleted, before `live` is added."""
    live: list[StreamedText] = field(default_factory=list)
    deliveries: Sequence[Delivery] = ()
    """What to add to the outbox."""
    last_deliveries: Sequence[Delivery] = ()
    """What to add to it only if `last` is written."""
    route_alert: Callable[[str], list[Delivery]] | None = None
    """Says where to send word of something that only the write itself finds out."""


class RunWriter(Protocol):
    """What a store gives a `RunLog` to write one run with."""

    def submit(self, seal: Callable[[], Batch], done: Callable[[bool, Exception | None], None]) -> None:
        """Queue a write. `seal` is called as its transaction begins, so the batch can grow until then.

        `done` is told whether the batch's last event was written, or else why nothing was.
        """

    def linger(self, callback: Callable[[], None]) -> None:
        """Call back in a moment: long enough for a step's end to share a commit with the next step's start."""

    async def release(self) -> None:
        """Stop owning the run, without writing an event."""


class RunLog:
    """The journal and the state of one run, while this process runs it. A resumed batch has only its outline."""

    def __init__(self, writer: RunWriter, run_id: str, history: Sequence[Event] = (), head: str = "") -> None:
        self.state = RunState.of(run_id, history)
        self.committed = self.state.seq
        """The number of the last event that is on disk."""
        self.watchers: list[Watcher] = []
        """Each is told of every event once it is on disk, and of streamed text at once."""
        self.route_notice: Callable[[Notice], list[Delivery]] | None = None
        """Says where a notice goes. Without it, nobody is notified of this run."""
        self.listeners = Listeners()
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._head = head
        self._encoder = Encoder()
        for event in history:
            self._encoder.encode(event.seq, event.data)
        self._batch = Batch()
        self._views: list[StreamEvent] = []
        self._waiters: list[asyncio.Future[bool]] = []
        self._submitted = False
        self._lingering = False
        self._streams: dict[str, list[StreamedText]] = {}
        self._broken: Exception | None = None

    def listen(self, listener: Listener | None) -> None:
        """Add a caller's `on_event`. It hears what watchers hear, as JSON objects."""
        self.listeners.add(listener)

    def append(self, type: type[BaseEvent[DataT]], path: str, data: DataT) -> None:
        """Record an event about the step at `path`."""
        event, row = self._chain(type, path, data, is_last=False)
        self._apply(event, row)  # first, so that an event which cannot be applied is never written
        self._batch.events.append(event)
        self._batch.rows.append(row)
        if isinstance(event, events.Charged) and not self.state.header["scripted"]:
            self._add_charge(event)
        ends_step = type is events.StepFinished and not data.get("will_retry")
        if ends_step and "conversation" in self.state.steps[path].detail:
            self._batch.closed_turns.append(path)
        if self.route_notice and (notice := notice_of(self.state, event)):
            self.notify(notice)
        if not (self._lingering or self._submitted):
            self._lingering = True
            self._writer.linger(self._submit_lingering)

    def count(self, classified: Classified) -> None:
        """Count a message towards a node's evidence. It is written with the event that is appended next."""
        self._batch.classified.append(classified)

    def notify(self, notice: Notice) -> None:
        """Tell whoever `[[notify]]` names. The notice is stored in one transaction with the next commit's events.

        A resume runs from the top, so call this straight after recording the cause, where that is done only once.
        """
        if self.route_notice:
            self._batch.deliveries = [*self._batch.deliveries, *self.route_notice(notice)]

    def commit(self) -> "asyncio.Future[bool]":
        """Return a future that is done when everything appended so far is on disk."""
        waiter: asyncio.Future[bool] = self._loop.create_future()
        self._waiters.append(waiter)
        self._submit()
        return waiter

    def first_entry(self, header: RunHeader) -> Entry:
        """Make the entry that starts a run. The store writes it together with the run's row, then calls `confirm`."""
        return Entry(*self._chain(events.RunStarted, ROOT, header, is_last=False))

    def confirm(self, entry: Entry) -> None:
        """Take in an entry that is already on disk, and tell everyone of it."""
        self._apply(entry.event, entry.row)
        views, self._views = self._views, []
        self._announce([entry.event], views)

    async def end(self, type: type[BaseEvent[DataT]], data: DataT) -> bool:
        """Append a last event and give the run up. Returns False if its inbox must be read first."""
        entry = self._batch.last = Entry(*self._chain(type, ROOT, data, is_last=True))
        assert isinstance(entry.event, LastEvent)
        if self.route_notice and (notice := notice_of(self.state, entry.event)):
            self._batch.last_deliveries = self.route_notice(notice)
        if not await self.commit():
            return False
        self.confirm(entry)
        return True

    async def leave_in_queue(self) -> None:
        """Write what has been appended, and in the same transaction give the run up to the queue."""
        self._batch.to_queue = True
        await self.commit()

    async def abandon(self) -> None:
        """Give up a run that can no longer be written, so that it shows as interrupted."""
        await self._writer.release()

    def stream(self, path: str, kind: TextKind, delta: str) -> None:
        """Pass on a model's text as it arrives: at once in this process, and to others through the store."""
        piece = StreamedText(path, kind, delta)
        for watcher in self.watchers:
            watcher(piece)
        self.listeners.tell(piece.view(self.state.run_id))
        if not self._batch.live:
            self._loop.call_later(_LIVE_SECONDS, self._submit_live)
        self._streams.setdefault(path, []).append(piece)
        self._batch.live.append(piece)

    def end_stream(self, path: str) -> None:
        """Forget what the model call at `path` has streamed."""
        if self._streams.pop(path, None):
            self._batch.live = [piece for piece in self._batch.live if piece.path != path]
            self._batch.ended_streams.append(path)

    def live(self) -> LiveText:
        """Return what the model calls in flight have streamed so far."""
        return joined([piece for pieces in self._streams.values() for piece in pieces])

    def _chain(self, type: type[BaseEvent[DataT]], path: str, data: DataT, *, is_last: bool) -> tuple[Event, Row]:
        run_id, seq, at = self.state.run_id, self.state.seq + 1, events.now()
        text = self._encoder.encode(seq, data, remember=not is_last)
        hash = link(self._head, run_id, seq, type.type, path, at, text)
        event = cast(Event, type(run_id, seq, path, at, data))
        return event, Row(run_id, seq, type.type, path, at, text, hash)

    def _apply(self, event: Event, row: Row) -> None:
        self.state.apply(event)
        self._head = row.hash
        if self.listeners:  # A view shows its step as it is now, so it cannot be made later.
            self._views.append(event_view(self.state, event))

    def _route_alert(self, text: str) -> list[Delivery]:
        notice = Notice("alert", self.state.run_id, self.state.header["agent"], text)
        return self.route_notice(notice) if self.route_notice else []

    def _add_charge(self, event: events.Charged) -> None:
        usage, cost_micros = Usage(**event.data["usage"]), event.data["cost_micros"]
        if usage.total or cost_micros:  # A try that the provider turned away is no call.
            model = self.state.steps[event.path].detail.get("model")
            self._batch.charges.append(Charge(event.seq, event.at, model, usage, cost_micros))

    def _submit_live(self) -> None:
        if self._batch.live:
            self._submit()

    def _submit_lingering(self) -> None:
        self._lingering = False
        if self._batch.rows:
            self._submit()

    def _submit(self) -> None:
        if not self._submitted:
            self._submitted = True
            self._writer.submit(self._seal, partial(self._written, self._batch, self._views, self._waiters))

    def _seal(self) -> Batch:
        batch = self._batch
        batch.root = self.state.steps.get(ROOT)
        batch.route_alert = self._route_alert
        self._batch = Batch()
        self._views = []
        self._waiters = []
        self._submitted = False
        # After a lost write the chain has a gap, so nothing later may be written either.
        return Batch() if self._broken else batch

    def _written(
        self,
        batch: Batch,
        views: list[StreamEvent],
        waiters: "list[asyncio.Future[bool]]",
        ended: bool,
        error: Exception | None,
    ) -> None:
        self._broken = self._broken or error
        if not self._broken:
            self._announce(batch.events, views)
        for waiter in waiters:
            settle(waiter, ended, self._broken)

    def _announce(self, written: list[Event], views: list[StreamEvent]) -> None:
        if written:
            self.committed = written[-1].seq
        for watcher in self.watchers:
            for event in written:
                watcher(event)
        for view in views:
            self.listeners.tell(view)


def joined(pieces: Sequence[StreamedText]) -> LiveText:
    """Join pieces of streamed text into one text for each path and kind."""
    parts: dict[tuple[str, TextKind], list[str]] = {}
    for piece in pieces:
        parts.setdefault((piece.path, piece.kind), []).append(piece.text)
    return {key: "".join(texts) for key, texts in parts.items()}


T = TypeVar("T")


def settle(future: "asyncio.Future[T]", value: T, error: Exception | None) -> None:
    """Give a future its result or its error, unless its waiter has gone."""
    if future.done():
        return
    if error is None:
        future.set_result(value)
    else:
        future.set_exception(error)
