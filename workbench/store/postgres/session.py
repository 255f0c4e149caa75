"""A connection that comes back after an outage."""

import logging
import time
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import psycopg
from psycopg.pq import TransactionStatus

from workbench.store.postgres.server import Server

T = TypeVar("T")
Connection: TypeAlias = psycopg.Connection[Any]

PATIENCE_SECONDS = 600.0
"""How long an outage is waited out."""
RETRY_SECONDS = 0.25

_log = logging.getLogger("workbench.store")


class Session:
    """One connection, for one thread. It is opened when it is first needed, and again whenever it is lost."""

    def __init__(self, server: Server) -> None:
        self.waits_until = 0.0
        """The monotonic time after which no outage is waited out. Any thread may change it, also during one."""
        self._server = server
        self._connection: Connection | None = None

    def run(self, work: Callable[[Connection], T]) -> T:
        """Do work, again and again while the connection is lost or it is the loser of a deadlock.

        Raises Unavailable when patience runs out. After any other error, what it left uncommitted is rolled back.
        """
        down_since = None
        while True:
            was_connected = self._connection is not None
            try:
                return self._try(work)
            except psycopg.errors.DeadlockDetected:
                continue
            except psycopg.Error as error:
                if self._connection is not None:
                    raise
                if was_connected:  # Often only this connection was lost, and a new one can be had at once.
                    continue
                now = time.monotonic()
                if now >= min(self.waits_until, (down_since or now) + PATIENCE_SECONDS):
                    raise self._server.unreachable(error) from None
            if down_since is None:
                down_since = now
                _log.warning("The database %s cannot be reached. Waiting for it to come back.", self._server)
            time.sleep(RETRY_SECONDS)

    def close(self) -> None:
        """Disconnect."""
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _try(self, work: Callable[[Connection], T]) -> T:
        connection = self._connection = self._connection or self._server.connect()
        try:
            return work(connection)
        except psycopg.errors.ReadOnlySqlTransaction:  # After a failover, a new connection may find the new primary.
            self.close()
            raise
        except Exception:
            if connection.info.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
                connection.rollback()
            raise
        finally:
            if connection.closed:
                self._connection = None
