"""A transaction on PostgreSQL, where others write at the same time: its locks, and the fence around a run."""

import re
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from workbench.store.postgres.dialect import bind
from workbench.store.postgres.session import Connection
from workbench.store.protocol import TakenOver
from workbench.store.sql.database import Rows, Transaction
from workbench.values import compact

_PLAIN_INSERT = re.compile(r"(?P<start>INSERT INTO \w+ VALUES )(?P<row>\([?, ]+\))")
"""One statement can add many rows of such an insert, which saves a round trip for each."""
_ROWS_AT_ONCE = 32


class PostgresTransaction(Transaction):
    """Runs the shared statements on a connection whose transaction has begun."""

    def __init__(self, connection: Connection, owner_id: str, takeover_ms: int) -> None:
        self.connection = connection
        self._owner_id = owner_id
        self._takeover_ms = takeover_ms

    def execute(self, sql: str, parameters: Any = (), /) -> Rows:
        return self.connection.execute(*bind(sql, parameters))

    def executemany(self, sql: str, rows: Iterable[Any], /) -> None:
        # Not in a pipeline: the server does not count a process that freezes in one as idle, and so never ends it.
        plain = _PLAIN_INSERT.fullmatch(sql)
        if plain is None:
            for row in rows:
                self.execute(sql, row)
            return
        left = iter(rows)
        while some := list(islice(left, _ROWS_AT_ONCE)):
            self.execute(plain["start"] + ", ".join([plain["row"]] * len(some)), list(chain.from_iterable(some)))

    def lock_run(self, run_id: str) -> None:
        self.execute("SELECT 1 FROM runs WHERE id = ? FOR NO KEY UPDATE", (run_id,))

    def lock(self, *name: str) -> None:
        self.execute("SELECT pg_advisory_xact_lock(lock_key(?))", (compact(name),))

    def lock_out_writers(self) -> None:
        """Wait for the transactions that are under way, and let no other begin until this one ends."""
        self.execute("SELECT pg_advisory_xact_lock(lock_key('writers'))")

    def fence(self, run_id: str, epoch: int | None = None) -> None:
        row = self.execute("SELECT owner, epoch FROM runs WHERE id = ? FOR NO KEY UPDATE", (run_id,)).fetchone()
        if row is None and epoch is None:
            return
        if row is None or row[0] != self._owner_id or epoch not in (None, row[1]):
            raise TakenOver(run_id)

    def raise_epoch(self, run_id: str) -> int:
        [epoch] = self.execute("UPDATE runs SET epoch = epoch + 1 WHERE id = ? RETURNING epoch", (run_id,)).fetchone()
        return int(epoch)

    def is_alive(self, owner: str | None) -> bool:
        if owner is None or owner == self._owner_id:
            return owner is not None
        return bool(self.execute("SELECT is_alive(?, ?)", (owner, self._takeover_ms)).fetchone()[0])
