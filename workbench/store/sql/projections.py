"""Writes a run's events, and in the same transaction the tables that are derived from them."""

import contextlib
from collections.abc import Callable
from functools import partial

from workbench.errors import StoreError
from workbench.records import events
from workbench.records.listings import subject_first
from workbench.records.payloads import RunHeader
from workbench.records.steps import ROOT, Step
from workbench.store.chain import Row
from workbench.store.log import Batch, Entry, RunWriter, joined
from workbench.store.protocol import TakenOver
from workbench.store.sql import autonomy, charges
from workbench.store.sql.database import Database, Transaction
from workbench.store.sql.outbox import enqueue
from workbench.store.sql.queue import leave_in_queue
from workbench.store.sql.search import Search
from workbench.values import as_text, compact

CANCEL = "cancel"
"""The inbox key of a request to cancel. Every other key is a question's token."""

_PROJECTED = {events.QuestionAsked, events.QuestionClosed, events.StepHalted, events.RunResumed}
"""The events that `_project` has work for. Most are none of these, and the writer holds the lock while it looks."""
_PREVIEW_CHARACTERS = 500
_INSERT_EVENT = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)"
_DELETE_MESSAGE = "DELETE FROM inbox WHERE run_id = ? AND key = ?"


class SqlRunWriter(RunWriter):
    """Writes one run, for as long as the claim with that epoch holds."""

    def __init__(self, database: Database, run_id: str, epoch: int) -> None:
        self._database = database
        self._run_id = run_id
        self._epoch = epoch
        self._owner = database.owner_id

    def submit(self, seal: Callable[[], Batch], done: Callable[[bool, Exception | None], None]) -> None:
        self._database.submit(lambda: partial(self._write, seal()), done)

    def linger(self, callback: Callable[[], None]) -> None:
        self._database.linger(callback)

    async def release(self) -> None:
        def let_go(db: Transaction) -> None:
            db.fence(self._run_id, self._epoch)
            db.execute("UPDATE runs SET owner = NULL WHERE id = ? AND owner = ?", (self._run_id, self._owner))

        with contextlib.suppress(StoreError):  # Then it is another's, or is released when this process ends.
            await self._database.write(let_go)

    def create(self, db: Transaction, search: Search, header: RunHeader, row: Row, plan: str) -> None:
        """Insert a new run with its first event."""
        preview = as_text(subject_first(header["input"]))[:_PREVIEW_CHARACTERS]
        fork = header.get("forked_from")
        db.execute("INSERT INTO plans VALUES (?, ?) ON CONFLICT DO NOTHING", (header["plan"], plan))
        db.execute(
            "INSERT INTO runs (id, agent, person, key, plan, scripted, preview, status, owner, started_at, updated_at,"
            " length, head, forked_from, shared_with) VALUES (:id, :agent, :person, :key, :plan, :scripted, :preview,"
            " 'running', :owner, :at, :at, 1, :head, :original, :shared_with)",
            {
                **header,
                "id": self._run_id,
                "preview": preview,
                "owner": self._owner,
                "at": row.at,
                "head": row.hash,
                "shared_with": header.get("shared_with"),
                "original": fork["run_id"] if fork else None,
            },
        )
        search.add_run(db, self._run_id, header["agent"], preview)
        db.execute(_INSERT_EVENT, row)

    def _write(self, batch: Batch, db: Transaction) -> bool:
        """Write a batch, and return whether it gave the run up."""
        db.fence(self._run_id, self._epoch)
        if batch.rows:
            self._append(db, batch.rows)
        for classified in batch.classified:
            autonomy.count(db, classified, events.now())
        was_charged = False
        for event, row in zip(batch.events, batch.rows, strict=True):
            if type(event) in _PROJECTED:
                self._project(db, batch, event, row)
            was_charged = was_charged or type(event) is events.Charged
        if was_charged and batch.root:
            self._update_totals(db, batch.root)
        if batch.charges:
            charges.insert(db, self._run_id, batch.charges)
        for path in batch.closed_turns:
            db.execute("UPDATE turns SET open = 0 WHERE run_id = ? AND path = ?", (self._run_id, path))
        for path in batch.ended_streams:
            db.execute("DELETE FROM live WHERE run_id = ? AND path = ?", (self._run_id, path))
        if batch.live:
            for (path, kind), text in joined(batch.live).items():
                db.execute("INSERT INTO live VALUES (?, ?, ?, ?)", (self._run_id, path, kind, text))
        if batch.to_queue:
            leave_in_queue(db, self._run_id)
        was_given_up = batch.last is not None and self._give_up(db, batch.last)
        if batch.deliveries:
            enqueue(db, batch.deliveries)
        if was_given_up and batch.last_deliveries:
            enqueue(db, batch.last_deliveries)
        return was_given_up

    def _append(self, db: Transaction, rows: list[Row]) -> None:
        last = rows[-1]
        moved = db.execute(
            "UPDATE runs SET length = ?, head = ?, updated_at = ? WHERE id = ? AND owner = ? AND length = ?",
            (last.seq, last.hash, last.at, self._run_id, self._owner, rows[0].seq - 1),
        )
        if not moved.rowcount:
            raise TakenOver(self._run_id)
        db.executemany(_INSERT_EVENT, rows)

    def _project(self, db: Transaction, batch: Batch, event: events.Event, row: Row) -> None:
        run_id = self._run_id
        match event:
            case events.QuestionAsked():
                asked = event.data
                question = (asked["token"], run_id, event.path, event.at, asked["deadline"], compact(asked))
                db.execute("INSERT INTO questions VALUES (?, ?, ?, ?, ?, ?, NULL)", question)
                if "audit" in asked:
                    autonomy.open_audit(db, run_id, asked["token"], asked["audit"])
            case events.QuestionClosed():
                token = event.data["token"]
                db.execute("UPDATE questions SET reply = ? WHERE token = ? AND reply IS NULL", (row.data, token))
                if (drifted := autonomy.close_audit(db, event.data)) and batch.route_alert:
                    enqueue(db, batch.route_alert(drifted.drift_alert))
                # An answer that came just before a withdrawal stays in the inbox, and is recorded next.
                if event.data["outcome"] != "withdrawn":
                    db.execute(_DELETE_MESSAGE, (run_id, token))
            case events.StepHalted() if event.path == ROOT and event.data["status"] == "cancelled":
                db.execute(_DELETE_MESSAGE, (run_id, CANCEL))
            case events.RunResumed():
                db.execute("DELETE FROM live WHERE run_id = ?", (run_id,))

    def _update_totals(self, db: Transaction, root: Step) -> None:
        db.execute(
            "UPDATE runs SET input_tokens = :input_tokens, output_tokens = :output_tokens,"
            " cache_read_tokens = :cache_read_tokens, cache_write_tokens = :cache_write_tokens, cost_micros = :cost"
            " WHERE id = :id",
            {**root.usage.to_dict(), "cost": root.cost_micros, "id": self._run_id},
        )

    def _give_up(self, db: Transaction, last: Entry) -> bool:
        """Pause or end the run, unless something came for it meanwhile. That is why no answer is ever stranded."""
        assert isinstance(last.event, events.LastEvent)
        unread = db.execute("SELECT 1 FROM inbox WHERE run_id = ?", (self._run_id,)).fetchone()
        if unread and not isinstance(last.event, events.RunInterrupted):
            return False
        self._append(db, [last.row])
        db.execute("UPDATE runs SET status = ?, owner = NULL WHERE id = ?", (last.event.data["status"], self._run_id))
        return True
