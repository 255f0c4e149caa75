"""How anyone reaches a run: answers, expiries and cancels wait here until the run's owner records them."""

import json
import sqlite3
from collections.abc import Iterable

from workbench.errors import Conflict
from workbench.records.answers import AnsweredQuestion
from workbench.records.enums import Status
from workbench.records.events import now, timestamp
from workbench.records.payloads import AnswerData, ReplyData
from workbench.records.results import Question
from workbench.store.protocol import CancelMessage, Inbox, ReplyMessage
from workbench.store.sql.prefixes import expand, prefix_range
from workbench.store.sql.projections import CANCEL
from workbench.store.sqlite.database import Database, still_there
from workbench.values import as_text, compact


class SqliteInbox(Inbox):
    """Reads and writes the tables `questions` and `inbox`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def pending(self, *, run_id: str | None = None, agent: str | None = None) -> list[Question]:
        sql = (
            "SELECT run_id, path, asked_at, data FROM questions INDEXED BY open_questions"
            " CROSS JOIN runs ON runs.id = run_id WHERE reply IS NULL AND (deadline IS NULL OR deadline > ?)"
        )
        parameters: list[object] = [now()]
        for column, value in (("run_id", run_id), ("agent", agent)):
            if value:
                sql += f" AND {column} = ?"
                parameters.append(value)
        rows = await self._database.read(f"{sql} ORDER BY questions.rowid", parameters)
        return [Question.asked(run, path, at, json.loads(data)) for run, path, at, data in rows]

    async def question(self, prefix: str) -> Question:
        hint = "`workbench pending` lists the open ones."
        token = await expand(self._database, "questions", "token", prefix, noun="question", hint=hint)
        sql = "SELECT run_id, path, asked_at, data, deadline, reply FROM questions WHERE token = ?"
        [(run_id, path, at, data, deadline, reply)] = await self._database.read(sql, (token,))
        _refuse_if_closed(token, run_id, deadline, reply)
        return Question.asked(run_id, path, at, json.loads(data))

    async def questions_starting(self, prefix: str, addressees: Iterable[str]) -> list[Question]:
        rows = await self._database.read(
            "SELECT run_id, path, asked_at, data FROM questions WHERE token >= ? AND token < ?"
            " AND json_extract(data, '$.to') IN (SELECT value FROM json_each(?)) LIMIT 2",
            (*prefix_range(prefix), compact(list(addressees))),
        )
        return [Question.asked(run_id, path, at, json.loads(data)) for run_id, path, at, data in rows]

    async def answered(self, by: str | None, limit: int) -> list[AnsweredQuestion]:
        rows = await self._database.read(
            "SELECT run_id, path, asked_at, data, reply FROM questions WHERE json_extract(reply, '$.answered_at') > 0"
            " AND json_extract(reply, '$.by') = coalesce(?, json_extract(reply, '$.by'))"
            " ORDER BY json_extract(reply, '$.answered_at') DESC, rowid DESC LIMIT ?",
            (by, limit),
        )
        return [
            AnsweredQuestion(Question.asked(run_id, path, at, json.loads(data)), json.loads(reply))
            for run_id, path, at, data, reply in rows
        ]

    async def answer(self, token: str, given: AnswerData, person: str) -> None:
        def record(db: sqlite3.Connection) -> None:
            sql = "SELECT run_id, deadline, reply FROM questions WHERE token = ?"
            _refuse_if_closed(token, *still_there(db.execute(sql, (token,))))
            _close(db, {"token": token, "outcome": "answered", **given, "by": person, "answered_at": now()})

        await self._database.write(record)

    async def expire(self, token: str) -> None:
        await self._database.write(lambda db: _close(db, {"token": token, "outcome": "expired"}))

    async def cancel(self, run_id: str, person: str) -> None:
        def record(db: sqlite3.Connection) -> None:
            (status,) = still_there(db.execute("SELECT status FROM runs WHERE id = ?", (run_id,)))
            if status in (Status.DONE, Status.CANCELLED):
                raise Conflict(f"Run {run_id} has already ended ({status}), so there is nothing to cancel.")
            db.execute("INSERT OR IGNORE INTO inbox VALUES (?, ?, ?)", (run_id, CANCEL, compact({"by": person})))

        await self._database.write(record)

    async def messages(self, run_id: str) -> list[ReplyMessage | CancelMessage]:
        rows = await self._database.read(
            "SELECT key, path, inbox.data FROM inbox LEFT JOIN questions ON token = key"
            " WHERE inbox.run_id = ? ORDER BY inbox.rowid",
            (run_id,),
        )
        messages: list[ReplyMessage | CancelMessage] = []
        for key, path, data in rows:
            if key == CANCEL:
                messages.append(CancelMessage(json.loads(data)["by"]))
            else:
                messages.append(ReplyMessage(path, json.loads(data)))
        return messages

    async def runs_with_messages(self) -> list[str]:
        return await self._database.column("SELECT DISTINCT run_id FROM inbox")

    async def due(self) -> list[str]:
        return await self._database.column(
            "SELECT id FROM runs WHERE status = 'paused' AND id IN (SELECT run_id FROM inbox"
            " UNION SELECT run_id FROM questions WHERE reply IS NULL AND deadline <= ?) ORDER BY number",
            (now(),),
        )


def _close(db: sqlite3.Connection, reply: ReplyData) -> None:
    token, data = reply["token"], compact(reply)
    if db.execute("UPDATE questions SET reply = ? WHERE token = ? AND reply IS NULL", (data, token)).rowcount:
        db.execute("INSERT INTO inbox SELECT run_id, token, reply FROM questions WHERE token = ?", (token,))


def _refuse_if_closed(token: str, run_id: str, deadline: int | None, stored: str | None) -> None:
    reply: ReplyData | None = json.loads(stored) if stored else None
    see_run = f"See `workbench show {run_id}`."
    if reply and reply["outcome"] == "answered":
        raise Conflict(
            f"Question {token} was already answered: {reply['by']} said {as_text(reply['answer'])!r} "
            f"at {timestamp(reply['answered_at'])}."
        )
    if reply and reply["outcome"] == "withdrawn":
        raise Conflict(f"Question {token} was withdrawn when its step ended.").advising(see_run)
    if deadline is not None and (reply or deadline <= now()):
        way_out = see_run if reply else f"`workbench resume {run_id}` goes on without it."
        late = Conflict(f"Question {token} timed out at {timestamp(deadline)}, so the answer is too late.")
        raise late.advising(way_out)
