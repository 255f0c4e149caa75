"""The sessions that one process has with PostgreSQL: a writer, a reader, and one that shows it to be alive."""

import contextlib
import math
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import psycopg

from workbench.errors import Unavailable, WorkbenchError
from workbench.records import events
from workbench.store.postgres import schema
from workbench.store.postgres.dialect import bind
from workbench.store.postgres.listening import Listener
from workbench.store.postgres.server import Server
from workbench.store.postgres.session import Connection, Session
from workbench.store.postgres.transaction import PostgresTransaction
from workbench.store.protocol import Wait
from workbench.store.sql.database import Database, JobThread, Operation, Outcome
from workbench.values import compact

T = TypeVar("T")

_HURRIED_SECONDS = 2.0
_SHARED_LOCK_TIMEOUT = "SET LOCAL lock_timeout = '100ms'"
"""A transaction of several runs takes their locks in no order. So it gives up early, rather than in a deadlock."""


class PostgresDatabase(Database):
    """Reads and writes the schema `workbench`. Both wait out an outage."""

    def __init__(self, server: Server) -> None:
        super().__init__()
        self.server = server
        self.owner_id = secrets.token_hex(8)
        self._writer = Session(server)
        self._reader = Session(server)
        self._reader_thread = JobThread("workbench-reader")
        self._presence = Listener(server, schema.INBOX_CHANNEL, self._show_alive)
        self._run_news = Listener(server, schema.RUN_CHANNEL)
        self._transactions = 0
        self._clock_ahead_ms = 0

    async def open(self) -> None:
        """Connect. Unlike later work, this fails at once if the database is not there, or is not prepared."""
        try:
            await self.inspect(lambda connection: schema.require_current(connection, self.server))
            await self._presence.connect()
        except BaseException as error:
            await self.close()
            if isinstance(error, psycopg.Error):
                raise self.server.unreachable(error) from None
            raise
        self._writer.waits_until = self._reader.waits_until = math.inf

    def hurry(self) -> None:
        """Stop waiting for a database that is down."""
        for session in (self._writer, self._reader):
            session.waits_until = min(session.waits_until, time.monotonic() + _HURRIED_SECONDS)

    async def close(self) -> None:
        """Wait for the queued writes, and disconnect."""
        self.hurry()
        await self._finish_writes()
        await self._thread.run(self._sign_off)
        self._thread.stop()
        self._reader_thread.put(self._reader.close, lambda _value, _error: None)
        self._reader_thread.stop()
        await self._run_news.close()
        await self._presence.close()

    async def read(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        statement = bind(sql, parameters)
        return await self.inspect(lambda connection: connection.execute(*statement).fetchall())

    async def inspect(self, work: Callable[[Connection], T]) -> T:
        """Do work on the reader's connection."""
        try:
            return await self._reader_thread.run(lambda: self._reader.run(work))
        except psycopg.Error as error:
            raise self.server.explain(error) from None

    async def dead_among(self, owners: list[str]) -> list[str]:
        others = [owner for owner in owners if owner != self.owner_id]
        sql = "SELECT value FROM json_each(?) WHERE NOT is_alive(value, ?)"
        return await self.column(sql, (compact(others), self.server.takeover_ms)) if others else []

    async def version(self) -> list[Any]:
        return await self.read("SELECT sum(transactions) FROM owners")

    def following(self, run_id: str | None) -> AbstractContextManager[Wait]:
        return self._presence.following("") if run_id is None else self._run_news.following(run_id)

    def indexed_by(self, index: str) -> str:
        return ""

    def now(self) -> int:
        return events.now() + self._clock_ahead_ms

    def _transact(self, operations: list[Operation[Any]]) -> list[Outcome]:
        try:
            return self._commit(operations)
        except Unavailable:
            raise
        except Exception as error:
            if len(operations) > 1:  # One run's fault or wait must not be another's.
                return [outcome for operation in operations for outcome in self._transact_alone(operation)]
            if isinstance(error, psycopg.Error):
                raise self.server.explain(error) from None
            raise

    def _transact_alone(self, operation: Operation[Any]) -> list[Outcome]:
        try:
            return self._transact([operation])
        except Exception as error:
            return [(None, error)]

    def _commit(self, operations: list[Operation[Any]]) -> list[Outcome]:
        """Commit the operations exactly once, even if the connection is lost on the way.

        Each transaction writes its number in this process's row of `owners`. If the reply to COMMIT is lost, that row
        tells whether it took effect. This holds for an answer or a claim just as for events.
        """
        self._transactions += 1
        number = self._transactions
        begin = f"BEGIN; SELECT begin_writing('{self.owner_id}', {number})"
        if len(operations) > 1:
            begin += f"; {_SHARED_LOCK_TIMEOUT}"
        sent: list[Outcome] | None = None

        def attempt(connection: Connection) -> list[Outcome]:
            nonlocal sent
            if sent is not None and self._last_committed(connection) == number:
                return sent
            connection.execute(begin, prepare=False)
            db = PostgresTransaction(connection, self.owner_id, self.server.takeover_ms)
            sent = [_outcome_of(operation, db) for operation in operations]
            connection.commit()
            return sent

        return self._writer.run(attempt)

    def _last_committed(self, connection: Connection) -> int:
        # Unlike a SELECT, this waits for a transaction that the server has not finished with yet.
        sql = "INSERT INTO owners VALUES ($1, 0) ON CONFLICT (id) DO UPDATE SET id = $1 RETURNING transactions"
        [(number,)] = connection.execute(sql, (self.owner_id,))
        return int(number)

    def _sign_off(self) -> None:
        if self._transactions:
            self._writer.waits_until = 0
            with contextlib.suppress(Unavailable, psycopg.Error):  # Then `prune` deletes the row.
                self._writer.run(lambda connection: connection.execute("SELECT sign_off($1)", (self.owner_id,)))
        self._writer.close()

    async def _show_alive(self, connection: psycopg.AsyncConnection[Any]) -> None:
        """Hold this owner's lock, which the server drops when the session ends. Also compare the clocks."""
        await connection.execute("SELECT pg_advisory_lock(lock_key($1))", (self.owner_id,))
        asked_at = events.now()
        cursor = await connection.execute("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint")
        [(its_time,)] = await cursor.fetchall()
        # It was read between the question and the reply, so only what lies outside those is surely a difference.
        self._clock_ahead_ms = its_time - min(max(its_time, asked_at), events.now())


def _outcome_of(operation: Operation[Any], db: PostgresTransaction) -> Outcome:
    try:
        return operation(db), None
    except WorkbenchError as refusal:
        return None, refusal
