"""Dated notes that agents keep, each in one scope."""

import re
import sqlite3
from typing import NamedTuple

from workbench.errors import NotFound
from workbench.records.events import now, timestamp
from workbench.store.sqlite.database import Database
from workbench.values import JsonObject, compact

_MAX_QUERY_WORDS = 64


class Note(NamedTuple):
    id: int
    scope: str
    text: str
    at: int
    run_id: str

    def to_dict(self) -> JsonObject:
        return {"id": self.id, "scope": self.scope, "text": self.text, "at": timestamp(self.at), "run_id": self.run_id}


_COLUMNS = "notes.id, scope, notes.text, at, run_id"


class Notes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, scope: str, text: str, run_id: str, path: str) -> Note:
        """A step that is repeated after a crash finds its own note, and adds no second one."""

        def insert(db: sqlite3.Connection) -> Note:
            sql = "INSERT OR IGNORE INTO notes (scope, text, at, run_id, path) VALUES (?, ?, ?, ?, ?)"
            if (added := db.execute(sql, (scope, text, now(), run_id, path))).rowcount:
                db.execute("INSERT INTO note_words (rowid, text) VALUES (?, ?)", (added.lastrowid, text))
            sql = f"SELECT {_COLUMNS} FROM notes WHERE run_id = ? AND path = ?"
            return Note._make(db.execute(sql, (run_id, path)).fetchone())

        return await self._database.write(insert)

    async def latest(self, scope: str | None, limit: int) -> list[Note]:
        """Newest first, from every scope if `scope` is None."""
        where, parameters = ("", ()) if scope is None else ("WHERE scope = ?", (scope,))
        sql = f"SELECT {_COLUMNS} FROM notes {where} ORDER BY id DESC LIMIT ?"
        return [Note._make(row) for row in await self._database.read(sql, (*parameters, limit))]

    async def search(self, scope: str | None, query: str, limit: int) -> list[Note]:
        """Notes that share a word with the query, best first. The query is only words, never FTS syntax."""
        words = list(dict.fromkeys(re.findall(r"[^\W_]+", query[:20_000].lower())))
        words = sorted(words, key=len, reverse=True)[:_MAX_QUERY_WORDS]
        if not words:
            return []
        rows = await self._database.read(
            f"SELECT {_COLUMNS} FROM note_words(?1) JOIN notes ON notes.id = note_words.rowid"
            " WHERE ?2 IS NULL OR scope = ?2 ORDER BY rank, notes.id DESC LIMIT ?3",
            (" OR ".join(f'"{word}"' for word in words), scope, limit),
        )
        return [Note._make(row) for row in rows]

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
