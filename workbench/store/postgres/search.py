"""Finds runs and notes with `tsvector`. Text is split into words here, so that the same is found as on SQLite."""

import unicodedata
from typing import Any

from workbench.records.listings import RunQuery
from workbench.records.periods import ALL_TIME
from workbench.store.sql.database import NO_LIMIT, Database, Transaction
from workbench.store.sql.listing import COLUMNS, Conditions
from workbench.store.sql.search import UNSPACED, Search, spaced, words_of

_WORD_CHARACTERS = 200
"""Only so much of a word is indexed: a lexeme may have 2,046 bytes."""
_NOTE_WORDS = 20_000
"""Only so many different words of a note are indexed: a `tsvector` may have a megabyte."""

_STEMS = "ARRAY(SELECT DISTINCT unnest(ts_lexize('stems', word)) FROM string_to_table({words}, ' ') AS word)"
# As in BM25, a word counts for more the fewer notes have it, and a note for less the longer it is.
_BEST_NOTES = f"""
WITH hits AS (
    SELECT note, length(words) AS size, count(*) OVER (PARTITION BY stem) AS notes_with_it
    FROM unnest({_STEMS.format(words="?1")}) AS stem JOIN note_words ON words @@ quote_literal(stem)::tsquery
), totals AS (
    SELECT (SELECT count(*) FROM notes) AS all_notes, (SELECT avg(size) FROM hits) AS usual_size
), scores AS (
    SELECT note, sum(
        ln(1 + (all_notes - notes_with_it + 0.5) / (notes_with_it + 0.5))::float8 / (1.3 + 0.9 * size / usual_size)
    )::float4 AS score
    FROM hits, totals GROUP BY note
)
SELECT {{columns}} FROM scores JOIN notes ON id = note WHERE scope = ?2 OR ?2 IS NULL
ORDER BY score DESC, id DESC LIMIT ?3
"""


class PostgresSearch(Search):
    """Keeps two tables of words, whose rows go when their run or note does."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add_run(self, db: Transaction, run_id: str, agent: str, preview: str) -> None:
        index_run(db, run_id, agent, preview)

    def remove_runs(self, db: Transaction, run_ids: list[str]) -> None:
        pass

    async def runs(self, query: RunQuery, where: Conditions) -> list[Any]:
        if prefixes := _plain_words(spaced(query.words)):
            search = " & ".join(f"'{prefix}':*" for prefix in prefixes)
            where.add("number IN (SELECT number FROM run_words WHERE words @@ ?::tsquery)", search)
        # The index has Chinese and Japanese characters one by one, and does not know their order.
        for characters in UNSPACED.findall(query.words):
            where.add("strpos(agent || ' ' || preview, ?) > 0", characters)
        where.add("number < ?", query.before)
        if query.started != ALL_TIME:
            where.add("started_at >= ?", query.started.since)
            where.add("started_at < ?", query.started.until)
        return await self._database.read(
            f"SELECT {COLUMNS} FROM runs WHERE {where} ORDER BY number DESC LIMIT ?",
            (*where.parameters, NO_LIMIT if query.limit is None else query.limit),
        )

    def add_note(self, db: Transaction, id: int, text: str) -> None:
        index_note(db, id, text)

    def remove_notes(self, db: Transaction, ids: list[int]) -> None:
        pass

    async def notes(self, columns: str, scope: str | None, words: list[str], limit: int) -> list[Any]:
        wanted = " ".join(_plain_words(" ".join(words)))
        return await self._database.read(_BEST_NOTES.format(columns=columns), (wanted, scope, limit))


def index_run(db: Transaction, run_id: str, agent: str, preview: str) -> None:
    """Index a run that has its row."""
    sql = "INSERT INTO run_words SELECT number, array_to_tsvector(string_to_array(?, ' ')) FROM runs WHERE id = ?"
    db.execute(sql, (" ".join(_plain_words(spaced(f"{run_id} {agent} {preview}"))), run_id))


def index_note(db: Transaction, id: int, text: str) -> None:
    """Index a note that has its row."""
    sql = f"INSERT INTO note_words VALUES (?1, array_to_tsvector({_STEMS.format(words='?2')}))"
    db.execute(sql, (id, " ".join(_plain_words(text)[:_NOTE_WORDS])))


def _plain_words(text: str) -> list[str]:
    """Return the different words of a text, in lower case and with no accents on Latin letters."""
    if not text.isascii():
        text = "".join(map(_unaccented, unicodedata.normalize("NFC", text)))
    return list(dict.fromkeys(word[:_WORD_CHARACTERS] for word in words_of(text)))


def _unaccented(character: str) -> str:
    letter = unicodedata.normalize("NFD", character)[0]
    return letter if letter.isascii() else character
