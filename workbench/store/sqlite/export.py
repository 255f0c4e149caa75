"""Reads every row of a SQLite store as it stood at one moment, in order to move it to another database."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.errors import StoreError


class Export:
    """The tables of a store, less its indexes of words."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def tables(self) -> list[str]:
        """Return the names of the tables, in the order in which they were made."""
        names = self._db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        return [name for (name,) in names if not name.startswith(("sqlite_", "run_words", "note_words"))]

    def columns(self, table: str) -> list[str]:
        """Return the names of a table's columns."""
        return [name for (name,) in self._db.execute("SELECT name FROM pragma_table_info(?)", (table,))]

    def rows(self, table: str, columns: list[str]) -> Iterator[Any]:
        """Yield these columns of every row."""
        return self._db.execute(f"SELECT {', '.join(columns)} FROM {table}")


@contextlib.contextmanager
def exporting(home: Path) -> Iterator[Export]:
    """Read the store in a state folder, which is of the current format."""
    file = home / "runs.db"
    try:
        with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, isolation_level=None)) as db:
            db.execute("BEGIN")
            yield Export(db)
    except sqlite3.Error as error:
        raise StoreError(f"Cannot read the store {file}: {error}. Nothing was imported.") from None
