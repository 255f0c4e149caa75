"""How anyone reaches a run: answers, expiries and cancels wait here until the run's owner records them."""

import json
from collections.abc import Iterable
from contextlib import AbstractContextManager

from workbench.errors import Conflict
from workbench.records.answers import AnsweredQuestion
from workbench.records.enums import Status
from workbench.records.events import timestamp
from workbench.records.payloads import AnswerData, ReplyData
from workbench.records.results import Question
from workbench.store.protocol import CancelMessage, Inbox, ReplyMessage, Wait
from workbench.store.sql.database import Database, Transaction, still_there
from workbench.store.sql.prefixes import expand, prefix_range
from workbench.store.sql.projections import CANCEL
from workbench.values import as_text, compact


class SqlInbox(Inbox):
    """Reads and writes the tables `questions` and `inbox`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def pending(self, *, run_id: str | None = None, agent: str | None = None) -> list[Question]:
        sql = (
            f"SELECT run_id, path, asked_at, data FROM questions {self._database.indexed_by('open_questions')}"
            " CROSS JOIN runs WHERE runs.id = run_id AND reply IS NULL AND (deadline IS NULL OR deadline > ?)"
        )
        parameters: list[object] = [self._database.now()]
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
        _refuse_if_closed(token, run_id, deadline, reply, self._database.now())
        return Question.asked(run_id, path, at, json.loads(data))

    async def questions_starting(self, prefix: str, addressees: Iterable[str]) -> list[Question]:
        rows = await self._database.read(
            "SELECT run_id, path, asked_at, data FROM questions WHERE token >= ? AND token < ?"
            " AND json_extract(data, '$.to') IN (SELECT value FROM json_each(?)) LIMIT 2",
            (*prefix_range(prefix), compact(list(addressees))),
        )
        return [Question.asked(run_id, path, at, json.loads(data)) for run_id, path, at, data in rows]

    async def answered(self, by: str | None, limit: int) -> list[AnsweredQuestion]:
        answered_at = "CAST(json_extract(reply, '$.answered_at') AS BIGINT)"
        rows = await self._database.read(
            f"SELECT run_id, path, asked_at, data, reply FROM questions WHERE {answered_at} > 0"
            " AND json_extract(reply, '$.by') = coalesce(?, json_extract(reply, '$.by'))"
            f" ORDER BY {answered_at} DESC, rowid DESC LIMIT ?",
            (by, limit),
        )
        return [
            AnsweredQuestion(Question.asked(run_id, path, at, json.loads(data)), json.loads(reply))
            for run_id, path, at, data, reply in rows
        ]

    async def answer(self, token: str, given: AnswerData, person: str) -> None:
        def record(db: Transaction) -> None:
            _lock_run_of(db, token)
            sql = "SELECT run_id, deadline, reply FROM questions WHERE token = ?"
            run_id, deadline, reply = still_there(db.execute(sql, (token,)))
            now = self._database.now()
            _refuse_if_closed(token, run_id, deadline, reply, now)
            _close(db, {"token": token, "outcome": "answered", **given, "by": person, "answered_at": now})

        await self._database.write(record)

    async def expire(self, token: str) -> None:
        def record(db: Transaction) -> None:
            _lock_run_of(db, token)
            _close(db, {"token": token, "outcome": "expired"})

        await self._database.write(record)

    async def cancel(self, run_id: str, person: str) -> None:
        def record(db: Transaction) -> None:
            db.lock_run(run_id)
            (status,) = still_there(db.execute("SELECT status FROM runs WHERE id = ?", (run_id,)))
            if status in (Status.DONE, Status.CANCELLED):
                raise Conflict(f"Run {run_id} has already ended ({status}), so there is nothing to cancel.")
            sql = "INSERT INTO inbox VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
            db.execute(sql, (run_id, CANCEL, compact({"by": person})))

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

    def following(self) -> AbstractContextManager[Wait]:
        return self._database.following(None)

    async def due(self) -> list[str]:
        return await self._database.column(
            "SELECT id FROM (SELECT run_id FROM inbox UNION SELECT run_id FROM questions WHERE reply IS NULL"
            " AND deadline <= ?) AS due CROSS JOIN runs WHERE id = run_id AND status = 'paused' ORDER BY number",
            (self._database.now(),),
        )


def _lock_run_of(db: Transaction, token: str) -> None:
    """The owner looks at the inbox under the same lock before it pauses, so the two cannot miss each other."""
    for (run_id,) in db.execute("SELECT run_id FROM questions WHERE token = ?", (token,)).fetchall():
        db.lock_run(run_id)


def _close(db: Transaction, reply: ReplyData) -> None:
    token, data = reply["token"], compact(reply)
    if db.execute("UPDATE questions SET reply = ? WHERE token = ? AND reply IS NULL", (data, token)).rowcount:
        db.execute("INSERT INTO inbox SELECT run_id, token, reply FROM questions WHERE token = ?", (token,))


def _refuse_if_closed(token: str, run_id: str, deadline: int | None, stored: str | None, now: int) -> None:
    reply: ReplyData | None = json.loads(stored) if stored else None
    see_run = f"See `workbench show {run_id}`."
    if reply and reply["outcome"] == "answered":
        raise Conflict(
            f"Question {token} was already answered: {reply['by']} said {as_text(reply['answer'])!r} "
            f"at {timestamp(reply['answered_at'])}."
        )
    if reply and reply["outcome"] == "withdrawn":
        raise Conflict(f"Question {token} was withdrawn when its step ended.").advising(see_run)
    if deadline is not None and (reply or deadline <= now):
        way_out = see_run if reply else f"`workbench resume {run_id}` goes on without it."
        late = Conflict(f"Question {token} timed out at {timestamp(deadline)}, so the answer is too late.")
        raise late.advising(way_out)
