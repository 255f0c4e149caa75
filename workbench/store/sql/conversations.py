"""Which agent steps make up each conversation, and whose turn it is to write to it."""

from itertools import islice
from typing import NamedTuple

from workbench.errors import Conflict
from workbench.records.enums import Status
from workbench.records.events import now, timestamp
from workbench.records.listings import ConversationSummary, Turn
from workbench.records.steps import ROOT
from workbench.store.protocol import ConversationBusy, Conversations, ConversationStalled
from workbench.store.sql.database import NO_LIMIT, Database, Transaction
from workbench.store.sql.queue import QUEUED


class SqlConversations(Conversations):
    """Reads and writes the table `turns`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def join(self, person: str, conversation: str, run_id: str, path: str, agent: str) -> None:
        def record(db: Transaction) -> None:
            db.fence(run_id)
            take_turn(db, person, conversation, run_id, path, agent)

        await self._database.write(record)

    async def is_ahead(self, run_id: str, path: str) -> bool:
        rows = await self._database.read(
            "SELECT status, owner FROM runs WHERE id = ?1 AND status IN ('queued', 'running')"
            " AND coalesce((SELECT max(open) FROM turns WHERE run_id = ?1 AND path = ?2), 1) = 1",
            (run_id, path),
        )
        if not rows:
            return False
        [(status, owner)] = rows
        return status == QUEUED or not await self._database.dead_among([owner or ""])

    async def turns(self, person: str, conversation: str) -> list[Turn]:
        sql = "SELECT run_id, path, agent, at FROM turns WHERE person = ? AND conversation = ? ORDER BY number"
        return [Turn(*row) for row in await self._database.read(sql, (person, conversation))]

    async def latest(self, person: str, agent: str | None, limit: int) -> list[ConversationSummary]:
        rows = await self._database.read(
            "SELECT conversation, agent, messages, at FROM (SELECT conversation AS id, count(*) AS messages,"
            " max(number) AS latest FROM turns WHERE person = ?1 GROUP BY conversation) AS totals CROSS JOIN turns"
            " WHERE person = ?1 AND conversation = id AND number = latest AND (agent = ?2 OR ?2 IS NULL)"
            " ORDER BY at DESC LIMIT ?3",
            (person, agent, limit),
        )
        return [
            {"id": id, "person": person, "agent": last_agent, "messages": messages, "updated_at": timestamp(at)}
            for id, last_agent, messages, at in rows
        ]


class _LastTurn(NamedTuple):
    number: int
    run_id: str
    path: str
    is_open: bool
    run_status: str
    run_owner: str | None


def take_turn(db: Transaction, person: str, conversation: str, run_id: str, path: str, agent: str) -> None:
    """Do `Conversations.join` inside a transaction that is already open."""
    db.lock("conversation", person, conversation)
    row = db.execute(
        "SELECT turns.number, run_id, path, open, status, owner FROM turns JOIN runs ON runs.id = run_id"
        " WHERE turns.person = ? AND conversation = ? ORDER BY turns.number DESC LIMIT 1",
        (person, conversation),
    ).fetchone()
    number = 1
    if row:
        last = _LastTurn(*row)
        if last.run_id == run_id and last.path == path:
            db.execute("UPDATE turns SET open = 1 WHERE run_id = ? AND path = ?", (run_id, path))
            return
        if db.execute("SELECT 1 FROM turns WHERE run_id = ? AND path = ?", (run_id, path)).fetchone():
            raise Conflict(
                f"Conversation {conversation!r} has had later messages, so this one cannot be taken up again. "
                "Send it as a new message."
            )
        if last.is_open and not _goes_on(db, last.run_status, last.run_owner):
            raise _why_stuck(conversation, last)
        if not (last.is_open and last.run_id == run_id):
            _require_first_in_line(db, person, conversation, run_id)
        if last.is_open:
            raise ConversationBusy(conversation, last.run_id, last.path)
        number = last.number + 1
    db.execute(
        "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, 1)", (person, conversation, number, run_id, path, agent, now())
    )


def _goes_on(db: Transaction, status: str, owner: str | None) -> bool:
    return status == QUEUED or db.is_alive(owner)


def _why_stuck(conversation: str, last: _LastTurn) -> Conflict:
    cancel = f"`workbench cancel {last.run_id}`"
    if last.run_status == Status.PAUSED:
        paused = Conflict(f"Conversation {conversation!r} is waiting on run {last.run_id}, which is paused.")
        return paused.advising(f"Answer its question, or {cancel}.")
    stalled = ConversationStalled(conversation, last.run_id)
    return stalled.advising(f"`workbench resume {last.run_id}`, or {cancel}.")


def _require_first_in_line(db: Transaction, person: str, conversation: str, run_id: str) -> None:
    """Runs that were recorded while the conversation was busy get their turns in the order of their arrival.

    Each is told of the one just before it, so that the end of a turn wakes one run and not all.
    """
    for_each_status = (
        "SELECT number, id, status, owner FROM runs WHERE status = ?4"
        # The `||` keeps the planner off the index of persons: few runs are running, and many may be this person's.
        " AND person || '' = ?1 AND number < coalesce((SELECT number FROM runs WHERE id = ?3), ?5)"
        " AND NOT EXISTS (SELECT 1 FROM turns WHERE run_id = runs.id)"
        " AND (SELECT json_extract(data, '$.conversation_id') FROM events WHERE run_id = runs.id AND seq = 1) = ?2"
        " ORDER BY number DESC"
    )
    nearest: list[tuple[int, str]] = []
    for status in (Status.RUNNING.value, QUEUED):
        rows = db.execute(for_each_status, (person, conversation, run_id, status, NO_LIMIT))
        nearest += islice(((number, id) for number, id, status, owner in rows if _goes_on(db, status, owner)), 1)
        rows.close()
    if nearest:
        raise ConversationBusy(conversation, max(nearest)[1], ROOT)
