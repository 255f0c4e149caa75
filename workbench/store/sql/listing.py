"""Lists and searches runs. A page should cost the same however many runs are stored, so the index is chosen by hand."""

from typing import Any

from workbench.records.enums import Status
from workbench.records.listings import RunQuery, RunSummary
from workbench.records.periods import ALL_TIME
from workbench.records.results import Usage
from workbench.store.sqlite.database import NO_LIMIT, Database
from workbench.store.sqlite.words import UNSPACED, spaced
from workbench.values import compact

_COLUMNS = (
    "number, id, agent, person, scripted, preview, status, owner, started_at, updated_at, length, cost_micros,"
    " forked_from, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens"
)
_IS_ORPHANED = "coalesce(owner, '') IN (SELECT value FROM json_each(?))"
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


class _Conditions:
    """The WHERE clause of a query, with its parameters."""

    def __init__(self) -> None:
        self.tests: list[str] = []
        self.parameters: list[object] = []

    def add(self, test: str, parameter: object) -> None:
        """Add a test of one parameter, unless that is None."""
        if parameter is not None:
            self.tests.append(test)
            self.parameters.append(parameter)

    def __str__(self) -> str:
        return " AND ".join(self.tests) or "1"


async def list_runs(database: Database, query: RunQuery, dead_owners: list[str]) -> list[RunSummary]:
    """Return the runs that match, newest first. Those of `dead_owners` are interrupted, though stored as running."""
    where = _plain_conditions(query, dead_owners)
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
        # A clock that was set back can leave other runs within that range. The `+` keeps the planner off that index.
        where.add("+started_at >= ?", query.started.since)
        where.add("+started_at < ?", query.started.until)

    rows = await database.read(
        f"SELECT {_COLUMNS} FROM {source} WHERE {where} ORDER BY {order} DESC LIMIT ?",
        (*source_parameters, *where.parameters, NO_LIMIT if query.limit is None else query.limit),
    )
    return [_summary(row, dead_owners) for row in rows]


def _plain_conditions(query: RunQuery, dead_owners: list[str]) -> _Conditions:
    where = _Conditions()
    where.add("id = ?", query.run_id)
    where.add("agent = ?", query.agent)
    where.add("person = ?", query.person)
    if query.status == Status.INTERRUPTED:
        test = f"status IN ('interrupted', 'running') AND (status = 'interrupted' OR {_IS_ORPHANED})"
        where.add(test, compact(dead_owners))
    elif query.status == Status.RUNNING:
        where.add(f"status = 'running' AND NOT {_IS_ORPHANED}", compact(dead_owners))
    else:
        where.add("status = ?", query.status)
    # The index has Chinese and Japanese characters one by one, and does not know their order.
    for characters in UNSPACED.findall(query.words):
        where.add("instr(agent || ' ' || preview, ?)", characters)
    return where


async def _full_text_search(database: Database, words: str) -> str | None:
    """Return the FTS5 query for runs that have a word starting with each of these."""
    prefixes = "".join(character if character.isalnum() else " " for character in spaced(words)).split()
    return " AND ".join([await _words_starting(database, prefix.lower()) for prefix in prefixes]) or None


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


def _summary(row: tuple[Any, ...], dead_owners: list[str]) -> RunSummary:
    number, run_id, agent, person, scripted, preview, status, owner, *rest = row
    started_at, updated_at, length, cost_micros, forked_from, *tokens = rest
    is_orphaned = status == Status.RUNNING and (owner or "") in dead_owners
    return RunSummary(
        number=number,
        run_id=run_id,
        agent=agent,
        person=person,
        scripted=bool(scripted),
        preview=preview,
        status=Status.INTERRUPTED if is_orphaned else Status(status),
        started_at=started_at,
        updated_at=updated_at,
        length=length,
        cost_micros=cost_micros,
        forked_from=forked_from,
        usage=Usage(*tokens),
    )
