"""The events of triggers. An event's row outlives its run, so that a repeat is still known after `prune`."""

import json
import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from workbench.records.attachments import Attachment
from workbench.records.events import now, timestamp
from workbench.records.notices import Delivery
from workbench.records.payloads import RunHeader
from workbench.records.triggers import Arrival, EventState, Judgement, TriggerEvent
from workbench.store.protocol import DailyBudgetUsed, EventTaken, Mark, MarkKind, TriggerEvents
from workbench.store.sql.database import NO_LIMIT, Database, Transaction
from workbench.store.sql.outbox import enqueue
from workbench.store.sql.prefixes import expand
from workbench.values import Json, clean_text, compact, to_json

_TITLE_CHARACTERS = 200
_SELECT = "SELECT id, trigger_name, title, received_at, state, reason FROM trigger_events"
# A run holds its whole budget until it has ended. One that is stopped goes on holding it, as it may be resumed.
_USED_SINCE = """
SELECT coalesce(sum(CASE
    WHEN runs.id IS NULL THEN micros
    WHEN status IN ('done', 'failed', 'cancelled') THEN cost_micros
    WHEN cost_micros > micros THEN cost_micros
    ELSE micros
END), 0) FROM trigger_events AS event LEFT JOIN runs ON runs.id = event.id
WHERE trigger_name = ? AND event.started_at >= ?
"""


class SqlTriggerEvents(TriggerEvents):
    """Reads and writes the tables `trigger_events`, `trigger_files` and `trigger_marks`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(
        self, trigger: str, arrival: Arrival, judgement: Judgement, *, revive: bool, tell: Sequence[Delivery] = ()
    ) -> TriggerEvent:
        row = {
            "trigger": trigger,
            "key": judgement.key,
            "title": clean_text(arrival.title[:_TITLE_CHARACTERS]),
            "at": now(),
            "state": judgement.state,
            "reason": to_json(judgement.reason),
            "data": clean_text(compact({"identity": arrival.identity, "data": arrival.data})),
        }

        def insert(db: Transaction) -> TriggerEvent:
            db.lock("trigger", trigger)
            with_key = f"{_SELECT} WHERE trigger_name = :trigger AND key = :key"
            id = secrets.token_hex(8)
            if found := db.execute(with_key, row).fetchone():
                earlier = _event(*found)
                if not revive or earlier["state"] in ("waiting", "started"):
                    return earlier
                id = earlier["id"]
                _drop_content(db, id)
                db.execute("DELETE FROM trigger_events WHERE id = ?", (id,))  # so that it goes to the back of the line
            else:
                enqueue(db, tell)
            db.execute(
                "INSERT INTO trigger_events (id, trigger_name, key, title, received_at, state, reason, data)"
                " VALUES (:id, :trigger, :key, :title, :at, :state, :reason, :data)",
                row | {"id": id},
            )
            files = [(id, clean_text(file.name), file.data) for file in arrival.files]
            db.executemany("INSERT INTO trigger_files (event_id, name, data) VALUES (?, ?, ?)", files)
            return _event(*db.execute(with_key, row).fetchone())

        return await self._database.write(insert)

    async def find(self, prefix: str) -> TriggerEvent:
        hint = "`workbench triggers NAME` lists a trigger's events."
        id = await expand(self._database, "trigger_events", "id", prefix, noun="event", hint=hint)
        [row] = await self._database.read(f"{_SELECT} WHERE id = ?", (id,))
        return _event(*row)

    async def arrival(self, id: str) -> Arrival | None:
        # The files are read first: if the event's data is still there afterwards, none of them had been dropped.
        sql = "SELECT name, data FROM trigger_files WHERE event_id = ? ORDER BY number"
        files = [Attachment(name, data) for name, data in await self._database.read(sql, (id,))]
        sql = "SELECT title, data FROM trigger_events WHERE id = ? AND data IS NOT NULL"
        for title, data in await self._database.read(sql, (id,)):
            return Arrival(title=title, files=files, **json.loads(data))
        return None

    async def set_aside(self, id: str, state: Literal["ignored", "failed"], reason: str) -> None:
        sql = "UPDATE trigger_events SET state = ?, reason = ? WHERE id = ? AND state != 'started'"
        await self._database.write(lambda db: db.execute(sql, (state, clean_text(reason), id)).rowcount)

    async def latest(self, trigger: str, state: EventState | None, limit: int | None) -> list[TriggerEvent]:
        # Two forms, because a test that allows for NULL could not use the index of states.
        in_state = "CAST(?2 AS TEXT) IS NULL" if state is None else "state = ?2"
        sql = f"{_SELECT} WHERE trigger_name = ?1 AND {in_state} ORDER BY number DESC LIMIT ?3"
        rows = await self._database.read(sql, (trigger, state, NO_LIMIT if limit is None else limit))
        return [_event(*row) for row in rows]

    async def next_waiting(self, trigger: str) -> str | None:
        sql = "SELECT id FROM trigger_events WHERE trigger_name = ? AND state = 'waiting' ORDER BY number LIMIT 1"
        return next(iter(await self._database.column(sql, (trigger,))), None)

    async def count(self, trigger: str, state: EventState) -> int:
        sql = "SELECT count(*) FROM trigger_events WHERE trigger_name = ? AND state = ?"
        [(count,)] = await self._database.read(sql, (trigger, state))
        return int(count)

    async def used_today(self, trigger: str) -> int:
        [(micros,)] = await self._database.read(_USED_SINCE, (trigger, _midnight()))
        return int(micros)

    async def mark(self, trigger: str, kind: MarkKind, value: Json) -> None:
        row = (trigger, kind, clean_text(compact(value)), now())
        sql = (
            "INSERT INTO trigger_marks VALUES (?, ?, ?, ?)"
            " ON CONFLICT (trigger_name, kind) DO UPDATE SET value = excluded.value, at = excluded.at"
        )
        await self._database.write(lambda db: db.execute(sql, row).rowcount)

    async def marked(self, trigger: str, kind: MarkKind) -> Mark | None:
        sql = "SELECT value, at FROM trigger_marks WHERE trigger_name = ? AND kind = ?"
        for value, at in await self._database.read(sql, (trigger, kind)):
            return Mark(json.loads(value), at)
        return None


def start_event(db: Transaction, header: RunHeader) -> None:
    """Mark a new run's event as started, and reserve the run's budget from the day's. A refusal writes nothing."""
    link = header["trigger"]
    db.lock("trigger", link["name"])  # Its events and its daily budget.
    if not db.execute("SELECT 1 FROM trigger_events WHERE id = ? AND state = 'waiting'", (link["event"],)).fetchone():
        raise EventTaken
    reserved = header["budget_micros"] or 0
    if "daily_budget_micros" in link:
        [used] = db.execute(_USED_SINCE, (link["name"], _midnight())).fetchone()
        if used + reserved > link["daily_budget_micros"]:
            raise DailyBudgetUsed
    sql = "UPDATE trigger_events SET state = 'started', started_at = ?, micros = ? WHERE id = ?"
    db.execute(sql, (now(), reserved, link["event"]))
    _drop_content(db, link["event"])


def prune_started(db: Transaction, run_ids: list[str]) -> None:
    """Leave only the key and the cost of the events whose runs are about to go."""
    db.execute(
        "UPDATE trigger_events SET title = '', micros = (SELECT cost_micros FROM runs WHERE id = trigger_events.id)"
        " WHERE id IN (SELECT value FROM json_each(?))",
        (compact(run_ids),),
    )


def prune_ignored(db: Transaction, before: int) -> None:
    """Leave only the key of each old event that was ignored."""
    old = "state = 'ignored' AND data IS NOT NULL AND received_at <= ?"
    db.execute(f"DELETE FROM trigger_files WHERE event_id IN (SELECT id FROM trigger_events WHERE {old})", (before,))
    db.execute(f"UPDATE trigger_events SET title = '', reason = NULL, data = NULL WHERE {old}", (before,))


def _drop_content(db: Transaction, id: str) -> None:
    db.execute("UPDATE trigger_events SET data = NULL WHERE id = ?", (id,))
    db.execute("DELETE FROM trigger_files WHERE event_id = ?", (id,))


def _midnight() -> int:
    return round(datetime.now().replace(hour=0, minute=0, second=0, microsecond=0, fold=0).timestamp() * 1000)


def _event(id: str, trigger: str, title: str, received_at: int, state: EventState, reason: str | None) -> TriggerEvent:
    return {
        "id": id,
        "trigger": trigger,
        "title": title,
        "received_at": timestamp(received_at),
        "state": state,
        "reason": reason,
        "run_id": id if state == "started" else None,
    }
