"""Prepares a database, and fills it from a SQLite store."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import psycopg

from workbench.definitions.settings import Cluster
from workbench.errors import Conflict
from workbench.store.postgres import outputs, schema
from workbench.store.postgres.search import index_note, index_run
from workbench.store.postgres.server import Server
from workbench.store.postgres.session import Connection, Session
from workbench.store.postgres.transaction import PostgresTransaction
from workbench.store.sqlite.export import Export

T = TypeVar("T")


def initialise(cluster: Cluster) -> tuple[str, bool]:
    """Make the store or bring it up to date. Returns where it is, and whether anything had to be done."""
    server = Server(cluster)
    return str(server), _once(server, lambda connection: schema.migrate(connection, server))


def import_store(cluster: Cluster, source: Export, output_folder: Path) -> tuple[str, int]:
    """Copy a SQLite store and its runs' files into an empty store, whole or not at all.

    Returns where the store is, and the number of runs.
    """
    server = Server(cluster)

    def copy(connection: Connection) -> int:
        schema.require_current(connection, server)
        with connection.transaction():
            connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            db = PostgresTransaction(connection, "", server.takeover_ms)
            db.lock_out_writers()
            for table in source.tables():
                if db.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone():
                    raise Conflict(
                        f"The store in the database {server} is already in use (it has {table}), and two cannot be "
                        "merged. Import into a new database, straight after `workbench store init`."
                    )
            for table in source.tables():
                _copy_table(db, source, table)
            for id, text in source.rows("notes", ["id", "text"]):
                index_note(db, id, text)
            runs = list(source.rows("runs", ["id", "agent", "preview"]))
            for run_id, agent, preview in runs:
                index_run(db, run_id, agent, preview)
                for change in outputs.changes_in(output_folder / run_id, {}):
                    outputs.record(db, run_id, change)
            db.execute(
                "SELECT need_segment_now(id) FROM runs"
                " WHERE status = 'queued' OR (status = 'paused' AND id IN (SELECT run_id FROM inbox))"
            )
            db.execute("SELECT need_segment_at_deadline(id) FROM runs WHERE status = 'paused'")
            db.execute("UPDATE owners SET transactions = transactions + 1 WHERE id = ''")
            db.execute(f"ANALYZE {', '.join(sorted(schema.table_names()))}")
        return len(runs)

    return str(server), _once(server, copy)


def _copy_table(db: PostgresTransaction, source: Export, table: str) -> None:
    sql = "SELECT attname::text FROM pg_attribute WHERE attrelid = ?::regclass AND attidentity != ''"
    counters = [name for (name,) in db.execute(sql, (table,))]
    columns = list(dict.fromkeys([*source.columns(table), *counters]))  # which may add `rowid`
    with db.connection.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
        for row in source.rows(table, columns):
            copy.write_row(row)
    for counter in counters:
        db.execute(f"SELECT setval(pg_get_serial_sequence(?, ?), max({counter})) FROM {table}", (table, counter))


def _once(server: Server, work: Callable[[Connection], T]) -> T:
    session = Session(server)
    try:
        return session.run(work)
    except psycopg.Error as error:
        raise server.explain(error) from None
    finally:
        session.close()
