"""Where the database is, how a session is set up, and what to say when it fails, which is never the password."""

import os
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.conninfo import conninfo_to_dict

from workbench.definitions.settings import Cluster
from workbench.errors import StoreError, Unavailable, WorkbenchError
from workbench.store.postgres.dialect import ADAPTERS

SCHEMA = "workbench"

_EXAMPLE = "postgresql://USER:PASSWORD@HOST:5432/DATABASE"
_PROBES = 3
"""How many keepalive probes go unanswered before either end drops a connection."""

_connections: WeakSet[psycopg.BaseConnection[Any]] = WeakSet()
"""Every connection of this process. It is global because a fork copies them all."""


def _drop_inherited() -> None:
    """A process that a tool forks must not keep its dead parent's sessions, and so their locks, alive."""
    for connection in list(_connections):
        if not connection.closed:
            os.close(connection.fileno())  # `connection.close` would end the session for the parent too.
    _connections.clear()


os.register_at_fork(after_in_child=_drop_inherited)


class Server:
    """The PostgreSQL database that `[cluster]` names."""

    def __init__(self, cluster: Cluster) -> None:
        """Read the URL from the environment. Raises WorkbenchError if it is missing or malformed."""
        self.takeover_ms = round(cluster.takeover * 1000)
        self._variable = cluster.database_env
        self._given = _parse(cluster.database_env)
        self._probe_seconds = max(1, round(cluster.takeover / (_PROBES + 1)))

    def __str__(self) -> str:
        database = self._given.get("dbname") or self._given.get("user", "")
        return f"{self._given.get('host', 'localhost')}:{self._given.get('port', 5432)}/{database}"

    def connect(self) -> psycopg.Connection[Any]:
        """Open a session that takes `$1` placeholders."""
        connection = psycopg.Connection.connect(**self._options(), cursor_factory=psycopg.RawCursor)
        _connections.add(connection)
        try:
            connection.execute(self._session_settings())
        except BaseException:
            connection.close()
            raise
        return connection

    async def connect_async(self) -> psycopg.AsyncConnection[Any]:
        """Open the same kind of session for the event loop."""
        connection = await psycopg.AsyncConnection.connect(**self._options(), cursor_factory=psycopg.AsyncRawCursor)
        _connections.add(connection)
        try:
            await connection.execute(self._session_settings())
        except BaseException:
            await connection.close()
            raise
        return connection

    def unreachable(self, error: psycopg.Error) -> StoreError:
        """Explain why no session could be had, or kept."""
        way_out = (
            f"Check that PostgreSQL is running, that the database exists, and the URL in {self._variable}. "
            "What was already recorded is kept."
        )
        return Unavailable(f"Cannot reach the database {self}: {self._cause(error)}. {way_out}")

    def explain(self, error: psycopg.Error) -> StoreError:
        """Explain why a statement failed."""
        message = f"Cannot use the database {self}: {self._cause(error)}."
        match error:
            case psycopg.errors.InsufficientPrivilege():
                return Unavailable(f"{message} The user in {self._variable} must own the database.")
            case psycopg.errors.DataCorrupted() | psycopg.errors.IndexCorrupted():
                return StoreError(f"{message} It is damaged. Restore it from a backup.")
            case psycopg.errors.ProgramLimitExceeded():
                return StoreError(
                    f"{message} A name, key or id is too long for PostgreSQL to index. Use a shorter one."
                )
            case psycopg.OperationalError():
                return Unavailable(f"{message} What was already recorded is kept.")
        return StoreError(message)

    def _cause(self, error: psycopg.Error) -> str:
        text = error.diag.message_primary or str(error).partition("\n")[0]
        cause = " ".join(text.rpartition("failed: ")[2].removeprefix("FATAL:").split()).rstrip(".")
        password = self._given.get("password")
        return cause.replace(password, "***") if password else cause

    def _options(self) -> dict[str, Any]:
        defaults = {
            "application_name": "workbench",
            "connect_timeout": 10,
            "keepalives_idle": self._probe_seconds,
            "keepalives_interval": self._probe_seconds,
            "keepalives_count": _PROBES,
            "tcp_user_timeout": self.takeover_ms,
        }
        return defaults | self._given | {"client_encoding": "utf8", "autocommit": True, "context": ADAPTERS}

    def _session_settings(self) -> str:
        settings = {
            "search_path": SCHEMA,
            "default_transaction_isolation": "'read committed'",
            # A process that freezes in a transaction loses its locks before its successor needs them.
            "idle_in_transaction_session_timeout": max(1, self.takeover_ms // 2),
            "idle_session_timeout": 0,
            # A machine that vanishes says nothing, so only silence can tell that its runs are free.
            "tcp_keepalives_idle": self._probe_seconds,
            "tcp_keepalives_interval": self._probe_seconds,
            "tcp_keepalives_count": _PROBES,
            "jit": "off",
        }
        # A step is paid for only once its start is on disk, whatever the server's own default.
        durable = (
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        )
        return "".join(f"SET {name} = {value}; " for name, value in settings.items()) + durable


def _parse(variable: str) -> dict[str, str]:
    url = os.environ.get(variable, "").strip()
    if not url:
        raise WorkbenchError(
            f"[cluster] reads the database's URL from {variable}, which is not set. Set it to {_EXAMPLE}"
        )
    malformed = WorkbenchError(
        f"{variable} is not a PostgreSQL URL. Write it as {_EXAMPLE}, with any @, / or % in the password as %40, %2F "
        "or %25."
    )
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):  # The library's message quotes the URL.
        raise malformed from None
    # An unescaped @ or / moves part of the password into fields that messages show.
    ports = given.get("port", "").replace(",", "")
    if "@" in given.get("host", "") + given.get("dbname", "") or (ports and not ports.isdecimal()):
        raise malformed
    return given
