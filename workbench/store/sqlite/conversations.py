"""Which agent steps make up each conversation. The messages themselves are in those steps."""

import sqlite3
from typing import NamedTuple

from workbench.errors import Conflict
from workbench.records.events import now
from workbench.records.state import ROOT
from workbench.store.sqlite.database import Database


class Turn(NamedTuple):
    """One message to an agent, and all that it did about it."""

    run_id: str
    path: str
    agent: str
    at: int


class Conversation(NamedTuple):
    id: str
    person: str
    agent: str
    messages: int
    updated_at: int


class Busy(Conflict):
    """An earlier message is being answered right now. Wait, and try again."""

    def __init__(self, conversation: str, run_id: str, path: str) -> None:
        super().__init__(f"Conversation {conversation!r} is busy with run {run_id}.")
        self.run_id, self.path = run_id, path


class Stalled(Conflict):
    """The run that has the conversation was interrupted."""


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def join(self, person: str, conversation: str, run_id: str, path: str, agent: str) -> None:
        await self._database.write(lambda db: self.take_turn(db, person, conversation, run_id, path, agent))

    def take_turn(
        self, db: sqlite3.Connection, person: str, conversation: str, run_id: str, path: str, agent: str
    ) -> None:
        """Make this step the conversation's one writer, until it finishes."""
        last = db.execute(
            "SELECT turns.number, run_id, path, open, status, owner FROM turns JOIN runs ON runs.id = run_id"
            " WHERE turns.person = ? AND conversation = ? ORDER BY turns.number DESC LIMIT 1",
            (person, conversation),
        ).fetchone()
        number, last_run, last_path, is_open, status, owner = last or (0, None, None, False, None, None)
        if (last_run, last_path) == (run_id, path):
            db.execute("UPDATE turns SET open = 1 WHERE run_id = ? AND path = ?", (run_id, path))
            return
        if last and db.execute("SELECT 1 FROM turns WHERE run_id = ? AND path = ?", (run_id, path)).fetchone():
            raise Conflict(
                f"Conversation {conversation!r} has had later messages, so this one cannot be taken up again. "
                "Send it as a new message."
            )
        if is_open and self._database.owner.is_alive(owner):
            raise Busy(conversation, str(last_run), str(last_path))
        if is_open:
            waiting, cancel = (
                f"Conversation {conversation!r} is waiting on run {last_run}",
                f"`workbench cancel {last_run}`",
            )
            if status == "paused":
                raise Conflict(f"{waiting}, which is paused.").advising(f"Answer its question, or {cancel}.")
            raise Stalled(f"{waiting}, which is interrupted.").advising(f"`workbench resume {last_run}`, or {cancel}.")
        if last:
            self._require_first_in_queue(db, person, conversation, run_id)
        turn = (person, conversation, number + 1, run_id, path, agent, now())
        db.execute("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, 1)", turn)

    def _require_first_in_queue(self, db: sqlite3.Connection, person: str, conversation: str, run_id: str) -> None:
        """Runs that were recorded while the conversation was busy get their turns in the order of their arrival."""
        ahead = db.execute(
            "SELECT id, owner FROM runs WHERE status = 'running' AND +person = ?1"
            " AND number < coalesce((SELECT number FROM runs WHERE id = ?3), number + 1)"
            " AND NOT EXISTS (SELECT 1 FROM turns WHERE run_id = runs.id)"
            " AND (SELECT json_extract(data, '$.conversation_id') FROM events WHERE run_id = runs.id AND seq = 1) = ?2",
            (person, conversation, run_id),
        )
        for earlier, owner in ahead.fetchall():
            if self._database.owner.is_alive(owner):
                raise Busy(conversation, earlier, ROOT)

    async def turns(self, person: str, conversation: str) -> list[Turn]:
        sql = "SELECT run_id, path, agent, at FROM turns WHERE person = ? AND conversation = ? ORDER BY number"
        return [Turn._make(row) for row in await self._database.read(sql, (person, conversation))]

    async def latest(self, person: str, agent: str | None, limit: int) -> list[Conversation]:
        rows = await self._database.read(
            "SELECT conversation, person, agent, count(*), max(at) FROM turns WHERE person = ?1"
            " GROUP BY conversation HAVING ?2 IS NULL OR agent = ?2 ORDER BY 5 DESC LIMIT ?3",
            (person, agent, limit),
        )
        return [Conversation._make(row) for row in rows]
