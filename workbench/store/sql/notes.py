"""Dated notes that agents keep, each in one scope."""

import re
import sqlite3

from workbench.errors import NotFound
from workbench.records.events import now
from workbench.records.listings import Note
from workbench.store.protocol import Notes
from workbench.store.sqlite.database import Database
from workbench.values import compact

_MAX_QUERY_WORDS = 64
_MAX_QUERY_CHARACTERS = 20_000
_COLUMNS = "notes.id, scope, notes.text, at, run_id"


class SqliteNotes(Notes):
    """Reads and writes the table `notes`, and its index `note_words`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, scope: str, text: str, run_id: str, path: str) -> Note:
        def insert(db: sqlite3.Connection) -> Note:
            sql = "INSERT OR IGNORE INTO notes (scope, text, at, run_id, path) VALUES (?, ?, ?, ?, ?)"
            if (added := db.execute(sql, (scope, text, now(), run_id, path))).rowcount:
                db.execute("INSERT INTO note_words (rowid, text) VALUES (?, ?)", (added.lastrowid, text))
            sql = f"SELECT {_COLUMNS} FROM notes WHERE run_id = ? AND path = ?"
            return Note(*db.execute(sql, (run_id, path)).fetchone())

        return await self._database.write(insert)

    async def latest(self, scope: str | None, limit: int) -> list[Note]:
        # Two forms, because a test that allows for NULL could not use the index of scopes.
        in_scope = "?1 IS NULL" if scope is None else "scope = ?1"
        sql = f"SELECT {_COLUMNS} FROM notes WHERE {in_scope} ORDER BY id DESC LIMIT ?2"
        return [Note(*row) for row in await self._database.read(sql, (scope, limit))]

    async def search(self, scope: str | None, query: str, limit: int) -> list[Note]:
        words = list(dict.fromkeys(re.findall(r"[^\W_]+", query[:_MAX_QUERY_CHARACTERS].lower())))
        words = sorted(words, key=len, reverse=True)[:_MAX_QUERY_WORDS]
        if not words:
            return []
        rows = await self._database.read(
            f"SELECT {_COLUMNS} FROM note_words(?1) JOIN notes ON notes.id = note_words.rowid"
            " WHERE ?2 IS NULL OR scope = ?2 ORDER BY rank, notes.id DESC LIMIT ?3",
            (" OR ".join(f'"{word}"' for word in words), scope, limit),
        )
        return [Note(*row) for row in rows]

    async def forget(self, ids: list[int]) -> int:
        def delete(db: sqlite3.Connection) -> int:
            chosen = "FROM notes WHERE id IN (SELECT value FROM json_each(?))"
            if unknown := set(ids) - {id for (id,) in db.execute(f"SELECT id {chosen}", (compact(ids),))}:
                raise NotFound(
                    f"There is no note {min(unknown)}, so none was forgotten. `workbench memory` lists them."
                )
            sql = f"INSERT INTO note_words (note_words, rowid, text) SELECT 'delete', id, text {chosen}"
            db.execute(sql, (compact(ids),))
            return db.execute(f"DELETE {chosen}", (compact(ids),)).rowcount

        return await self._database.write(delete)
