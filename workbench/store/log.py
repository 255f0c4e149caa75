"""Appending to the chain of a run that this process owns."""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from workbench.errors import StoreError
from workbench.records import events
from workbench.records.events import Encoder, Event, Row
from workbench.records.state import ROOT, RunState
from workbench.records.views import event_view
from workbench.store.sqlite import projections
from workbench.store.sqlite.database import Database, Operation, settle
from workbench.store.sqlite.projections import Batch
from workbench.values import JsonObject

Listener: TypeAlias = Callable[[JsonObject], None]

_LIVE_SECONDS = 0.1


class RunLog:
    """Events change `state` at once. They reach the disk, and then the listeners, within moments or at `commit`."""

    def __init__(self, database: Database, run_id: str, history: Sequence[Event] = (), head: str = "") -> None:
        self.state = RunState.of(run_id, history)
        self.listeners: list[Listener] = []
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._head = head
        self._encoder = Encoder()
        for event in history:
            self._encoder.encode(event.seq, event.data)
        self._batch = Batch(run_id, database.owner.id)
        self._views: list[JsonObject] = []
        self._waiters: list[asyncio.Future[Any]] = []
        self._submitted = False
        self._lingering = False
        self._streaming: set[str] = set()
        self._broken: Exception | None = None

    def listen(self, listener: Listener | None) -> None:
        if listener and listener not in self.listeners:
            self.listeners = [*self.listeners, listener]

    def append(self, type: str, path: str, data: JsonObject) -> None:
        event, row = self._chain(type, path, data)
        self._take(event, row)  # first, so that an event which cannot be applied is never written
        self._batch.add(event, row, self.state)
        if not (self._lingering or self._submitted):
            self._lingering = True
            self._database.linger(self._submit_lingering)

    def commit(self) -> "asyncio.Future[bool]":
        """Done when everything appended so far is on disk."""
        waiter = self._loop.create_future()
        self._waiters.append(waiter)
        self._submit()
        return waiter

    async def begin(self, header: JsonObject, plan: str, guard: Operation[None]) -> None:
        """Record a new run, unless `guard` refuses it."""
        event, row = self._chain(events.RUN_STARTED, ROOT, header)
        self._take(event, row)

        def create(db: sqlite3.Connection) -> None:
            guard(db)
            projections.create(db, event, row, self._database.owner.id, plan)

        await self._database.write(create)
        self._announce()

    async def end(self, type: str, data: JsonObject) -> bool:
        """Append a last event and give up the run. Only an interruption may leave something in the inbox."""
        event, row = self._chain(type, ROOT, data)
        self._batch.last = event, row
        if not await self.commit():
            return False
        self._take(event, row)
        self._announce()
        return True

    def stream(self, path: str, kind: str, delta: str) -> None:
        """Pass on text as it arrives: at once in this process, and to others through the `live` table."""
        self._tell({"type": kind, "run_id": self.state.run_id, "path": path, "delta": delta})
        if not self._batch.live:
            self._loop.call_later(_LIVE_SECONDS, self._submit_live)
        self._streaming.add(path)
        self._batch.live.setdefault((path, kind), []).append(delta)

    def end_stream(self, path: str) -> None:
        if path in self._streaming:
            self._streaming.remove(path)
            self._batch.forget_live(path)

    def _chain(self, type: str, path: str, data: JsonObject) -> tuple[Event, Row]:
        run_id, seq, at = self.state.run_id, self.state.seq + 1, events.now()
        text = self._encoder.encode(seq, data, remember=type not in projections.LAST_EVENTS)
        hash = events.link(self._head, run_id, seq, type, path, at, text)
        return Event(run_id, seq, type, path, at, data), Row(run_id, seq, type, path, at, text, hash)

    def _take(self, event: Event, row: Row) -> None:
        self.state.apply(event)
        self._head = row.hash
        if self.listeners:
            self._views.append(event_view(self.state, event))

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
            self._database.submit(self._seal, partial(self._written, self._views, self._waiters))

    def _seal(self) -> Operation[bool]:
        batch, self._batch = self._batch, Batch(self.state.run_id, self._database.owner.id)
        self._views, self._waiters, self._submitted = [], [], False
        batch.root = self.state.steps.get(ROOT)
        # After a lost write the chain has a gap, so nothing later may be written either.
        return (lambda _: False) if self._broken else batch.write

    def _written(
        self, views: list[JsonObject], waiters: "list[asyncio.Future[Any]]", ended: bool, error: Exception | None
    ) -> None:
        self._broken = self._broken or error
        if not self._broken:
            for view in views:
                self._tell(view)
        for waiter in waiters:
            settle(waiter, ended, self._broken)

    def _announce(self) -> None:
        views, self._views = self._views, []
        for view in views:
            self._tell(view)

    def _tell(self, view: JsonObject) -> None:
        for listener in self.listeners:
            try:
                listener(view)
            except Exception as error:
                # A faulty listener loses its view; the run goes on.
                self.listeners = [other for other in self.listeners if other is not listener]
                self._loop.call_exception_handler({"message": "A run's listener failed", "exception": error})

    async def abandon(self) -> None:
        """Give up a run that can no longer be written, so that it shows as interrupted."""
        try:
            await self._database.write(lambda db: projections.release(db, self.state.run_id, self._database.owner.id))
        except StoreError:
            return  # It is released when this process ends.
