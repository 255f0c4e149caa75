"""The notices that have yet to be sent, and the questions that people are to be reminded of."""

import json
from collections.abc import Collection, Sequence

from workbench.records.events import now
from workbench.records.notices import Backlog, ChannelStatus, Delivery, Notice
from workbench.store.protocol import Outbox
from workbench.store.sql.database import Database, Transaction
from workbench.values import clean_text, compact

_HELD = "channel = :channel AND sender = :sender"


class SqlOutbox(Outbox):
    """Reads and writes the table `outbox`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, deliveries: Sequence[Delivery]) -> None:
        await self._database.write(lambda db: enqueue(db, deliveries))

    async def backlogs(self) -> list[Backlog]:
        sql = "SELECT channel, min(due_at), max(due_at) FROM outbox WHERE due_at <= ? GROUP BY channel"
        return [Backlog(*row) for row in await self._database.read(sql, (now(),))]

    async def take(self, channel: str) -> dict[int, Delivery]:
        values = {"channel": channel, "sender": self._database.owner_id, "now": now()}

        def hold(db: Transaction) -> dict[int, Delivery]:
            db.lock("channel", channel)
            due = "channel = :channel AND due_at <= :now"
            for (holder,) in db.execute(f"SELECT DISTINCT sender FROM outbox WHERE {due}", values).fetchall():
                if holder and not db.is_alive(holder):
                    db.execute("UPDATE outbox SET sender = NULL WHERE sender = ?", (holder,))
            db.execute(f"UPDATE outbox SET sender = :sender WHERE {due} AND sender IS NULL", values)
            sql = f"SELECT number, notice, remind_ms, times_sent FROM outbox WHERE {_HELD} ORDER BY number"
            return {
                number: Delivery(channel, Notice(**json.loads(notice)), remind_ms, times_sent)
                for number, notice, remind_ms, times_sent in db.execute(sql, values)
            }

        return await self._database.write(hold)

    async def drop(self, numbers: Collection[int]) -> None:
        sql = "DELETE FROM outbox WHERE number IN (SELECT CAST(value AS BIGINT) FROM json_each(?))"
        await self._database.write(lambda db: db.execute(sql, (compact(list(numbers)),)).rowcount)

    async def mark_sent(self, channel: str) -> None:
        values = {"channel": channel, "sender": self._database.owner_id, "now": now()}

        def update(db: Transaction) -> None:
            db.execute(f"DELETE FROM outbox WHERE {_HELD} AND remind_ms IS NULL", values)
            db.execute(
                "UPDATE outbox SET sender = NULL, error = NULL, times_sent = times_sent + 1,"
                f" due_at = :now + remind_ms WHERE {_HELD}",
                values,
            )

        await self._database.write(update)

    async def put_back(self, channel: str, error: str) -> None:
        values = {"channel": channel, "sender": self._database.owner_id, "error": error}
        sql = f"UPDATE outbox SET sender = NULL, error = :error WHERE {_HELD}"
        await self._database.write(lambda db: db.execute(sql, values).rowcount)

    async def status(self, channel: str) -> ChannelStatus:
        sql = "SELECT count(*), max(error) FROM outbox WHERE channel = ? AND due_at <= ?"
        [(waiting, error)] = await self._database.read(sql, (channel, now()))
        return {"url_env": channel, "waiting": waiting, "error": error}


def enqueue(db: Transaction, deliveries: Sequence[Delivery]) -> None:
    """Add deliveries, in the transaction that records what they tell of."""
    rows = [
        (each.channel, each.notice.run_id, clean_text(compact(each.notice._asdict())), each.remind_ms, now())
        for each in deliveries
    ]
    db.executemany("INSERT INTO outbox (channel, run_id, notice, remind_ms, due_at) VALUES (?, ?, ?, ?, ?)", rows)
