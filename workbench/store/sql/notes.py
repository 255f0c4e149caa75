"""Dated notes that agents keep, each in one scope."""

import re

from workbench.errors import NotFound
from workbench.records.events import now
from workbench.records.listings import Note
from workbench.store.protocol import Notes
from workbench.store.sql.database import Database, Transaction
from workbench.store.sql.search import Search
from workbench.values import compact

_MAX_QUERY_WORDS = 64
_MAX_QUERY_CHARACTERS = 20_000
_COLUMNS = "notes.id, scope, notes.text, at, run_id"


class SqlNotes(Notes):
    """Reads and writes the table `notes`, and its index `note_words`."""

    def __init__(self, database: Database, search: Search) -> None:
        self._database = database
        self._search = search

    async def add(self, scope: str, text: str, run_id: str, path: str) -> Note:
        def insert(db: Transaction) -> Note:
            db.fence(run_id)
            sql = "INSERT INTO notes (scope, text, at, run_id, path) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
            is_new = db.execute(sql, (scope, text, now(), run_id, path)).rowcount
            sql = f"SELECT {_COLUMNS} FROM notes WHERE run_id = ? AND path = ?"
            note = Note(*db.execute(sql, (run_id, path)).fetchone())
            if is_new:
                self._search.add_note(db, note.id, text)
            return note

        return await self._database.write(insert)

    async def latest(self, scope: str | None, limit: int) -> list[Note]:
        # Two forms, because a test that allows for NULL could not use the index of scopes.
        in_scope = "CAST(?1 AS TEXT) IS NULL" if scope is None else "scope = ?1"
        sql = f"SELECT {_COLUMNS} FROM notes WHERE {in_scope} ORDER BY id DESC LIMIT ?2"
        return [Note(*row) for row in await self._database.read(sql, (scope, limit))]

    async def search(self, scope: str | None, query: str, limit: int) -> list[Note]:
        words = list(dict.fromkeys(re.findall(r"[^\W_]+", query[:_MAX_QUERY_CHARACTERS].lower())))
        words = sorted(words, key=len, reverse=True)[:_MAX_QUERY_WORDS]
        if not words:
            return []
        return [Note(*row) for row in await self._search.notes(_COLUMNS, scope, words, limit)]

    async def forget(self, ids: list[int]) -> int:
        def delete(db: Transaction) -> int:
            db.lock("notes")
            chosen = "FROM notes WHERE id IN (SELECT CAST(value AS BIGINT) FROM json_each(?))"
            if unknown := set(ids) - {id for (id,) in db.execute(f"SELECT id {chosen}", (compact(ids),))}:
                raise NotFound(
                    f"There is no note {min(unknown)}, so none was forgotten. `workbench memory` lists them."
                )
            self._search.remove_notes(db, ids)
            return db.execute(f"DELETE {chosen}", (compact(ids),)).rowcount

        return await self._database.write(delete)
