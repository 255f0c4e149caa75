"""Finds runs and notes with FTS5. So that a page costs the same however many runs there are, it chooses the index."""

from typing import Any

from workbench.records.enums import Status
from workbench.records.listings import RunQuery
from workbench.records.periods import ALL_TIME
from workbench.store.sql.database import NO_LIMIT, Database, Transaction
from workbench.store.sql.listing import COLUMNS, Conditions
from workbench.store.sql.search import UNSPACED, Search, spaced, words_of
from workbench.values import compact

_NUMBERS_IN_PERIOD = (
    "SELECT min(number), max(number) FROM runs INDEXED BY runs_by_start WHERE started_at >= ? AND started_at < ?"
)
_INDEXED_PREFIX = 3
"""`run_words` has an index for prefixes of up to this many characters."""
_FEW_WORDS = 16
_FEW_RUNS = 200
_VOCABULARY = "CREATE VIRTUAL TABLE IF NOT EXISTS temp.run_terms USING fts5vocab(main, run_words, instance)"
# Steps from each word to the next, without reading where it occurs.
_NEXT_WORDS = """
WITH RECURSIVE found(word) AS (
    SELECT (SELECT term FROM run_terms WHERE term >= ?1 LIMIT 1)
    UNION ALL SELECT (SELECT term FROM run_terms WHERE term >= word || ' ' LIMIT 1) FROM found WHERE word GLOB ?1 || '*'
)
SELECT word FROM found WHERE word GLOB ?1 || '*' LIMIT ?2
"""


class SqliteSearch(Search):
    """Keeps two FTS5 indexes that hold no copy of their text. So an entry is deleted by giving the same text again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add_run(self, db: Transaction, run_id: str, agent: str, preview: str) -> None:
        sql = "INSERT INTO run_words (rowid, words) VALUES ((SELECT number FROM runs WHERE id = ?), ?)"
        db.execute(sql, (run_id, _indexed_text(run_id, agent, preview)))

    def remove_runs(self, db: Transaction, run_ids: list[str]) -> None:
        sql = "SELECT number, id, agent, preview FROM runs WHERE id IN (SELECT value FROM json_each(?))"
        entries = [(number, _indexed_text(*run)) for number, *run in db.execute(sql, (compact(run_ids),))]
        db.executemany("INSERT INTO run_words (run_words, rowid, words) VALUES ('delete', ?, ?)", entries)
        db.execute("INSERT INTO run_words (run_words) VALUES ('optimize')")

    async def runs(self, query: RunQuery, where: Conditions) -> list[Any]:
        database = self._database
        # The index has Chinese and Japanese characters one by one, and does not know their order.
        for characters in UNSPACED.findall(query.words):
            where.add("instr(agent || ' ' || preview, ?)", characters)
        search = await _full_text_search(database, query.words)
        narrow_index = None
        if search or (query.status and query.agent):
            narrow_index = await _narrow_index(database, query)

        source, order, source_parameters = "runs", "number", []
        if narrow_index:
            source = f"runs INDEXED BY {narrow_index}"
            where.add("EXISTS (SELECT 1 FROM run_words(?) WHERE rowid = number)", search)
        elif search:
            source = "(SELECT rowid AS hit FROM run_words(?)) CROSS JOIN runs ON number = hit"
            order = "hit"
            source_parameters.append(search)
        where.add(f"{order} < ?", query.before)
        if query.started != ALL_TIME:
            # Runs are numbered as they start, so a period is a range of numbers, which every index above can seek.
            [(first, last)] = await database.read(_NUMBERS_IN_PERIOD, tuple(query.started))
            if first is None:
                return []
            where.add(f"{order} >= ?", first)
            where.add(f"{order} <= ?", last)
            # A clock that was set back can leave other runs within that range. A `+` keeps the planner off that index.
            where.add("+started_at >= ?", query.started.since)
            where.add("+started_at < ?", query.started.until)

        return await database.read(
            f"SELECT {COLUMNS} FROM {source} WHERE {where} ORDER BY {order} DESC LIMIT ?",
            (*source_parameters, *where.parameters, NO_LIMIT if query.limit is None else query.limit),
        )

    def add_note(self, db: Transaction, id: int, text: str) -> None:
        db.execute("INSERT INTO note_words (rowid, text) VALUES (?, ?)", (id, text))

    def remove_notes(self, db: Transaction, ids: list[int]) -> None:
        db.execute(
            "INSERT INTO note_words (note_words, rowid, text) SELECT 'delete', id, text FROM notes"
            " WHERE id IN (SELECT value FROM json_each(?))",
            (compact(ids),),
        )

    async def notes(self, columns: str, scope: str | None, words: list[str], limit: int) -> list[Any]:
        return await self._database.read(
            f"SELECT {columns} FROM note_words(?1) JOIN notes ON notes.id = note_words.rowid"
            " WHERE ?2 IS NULL OR scope = ?2 ORDER BY rank, notes.id DESC LIMIT ?3",
            (" OR ".join(f'"{word}"' for word in words), scope, limit),
        )


def _indexed_text(run_id: str, agent: str, preview: str) -> str:
    return spaced(f"{run_id} {agent} {preview}")


async def _full_text_search(database: Database, words: str) -> str | None:
    """Return the FTS5 query for runs that have a word starting with each of these."""
    return " AND ".join([await _words_starting(database, prefix) for prefix in words_of(words)]) or None


async def _words_starting(database: Database, prefix: str) -> str:
    """FTS5 reads all the matches of a long prefix at once, but whole words a page at a time. So name them if few."""
    if len(prefix) > _INDEXED_PREFIX and prefix.isascii():
        await database.read(_VOCABULARY)
        found = await database.column(_NEXT_WORDS, (prefix, _FEW_WORDS))
        if len(found) < _FEW_WORDS:
            alternatives = " OR ".join(f'"{word}"' for word in found or [prefix])
            return f"({alternatives})"
    return f'"{prefix}"*'


async def _narrow_index(database: Database, query: RunQuery) -> str | None:
    """Return an index that leaves so few runs that it is quickest to test each of them."""

    async def leaves_few(column: str, values: list[str]) -> bool:
        places = ", ".join("?" for _ in values)
        sql = f"SELECT 1 FROM runs WHERE {column} IN ({places}) LIMIT 1 OFFSET {_FEW_RUNS}"
        return not await database.read(sql, values)

    if query.status is not None:
        stored_as = [query.status, Status.RUNNING] if query.status == Status.INTERRUPTED else [query.status]
        if await leaves_few("status", stored_as):
            return "runs_by_status"
    if query.agent is not None and await leaves_few("agent", [query.agent]):
        return "runs_by_agent"
    return None
