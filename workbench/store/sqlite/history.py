"""Reading runs: lists, results, events, and the check of their chains."""

import hashlib
import json
from typing import NamedTuple

from workbench.errors import NotFound, WorkbenchError
from workbench.records import events
from workbench.records.events import Event, Row
from workbench.records.results import Error, Question, Result, Usage
from workbench.records.state import FINISHED, RunState
from workbench.store.sqlite.database import Database
from workbench.store.sqlite.words import UNSPACED, spaced
from workbench.values import JsonObject, compact

STATUSES = ("done", "failed", "stopped", "cancelled", "paused", "interrupted", "running")
LAST_CHARACTER = "\U0010ffff"
KEYED = "SELECT id FROM runs WHERE person = ? AND key = ?"

_SUMMARY = (
    "number, id, agent, person, scripted, preview, status, started_at, updated_at, length, cost_micros,"
    " forked_from, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, owner"
)
_INDEXED_PREFIX = 3  # as run_words was made
_FEW_WORDS, _FEW_RUNS = 16, 200
_VOCABULARY = "CREATE VIRTUAL TABLE IF NOT EXISTS temp.run_terms USING fts5vocab(main, run_words, instance)"
# From each word to the next, without reading where it occurs.
_NEXT_WORDS = """
WITH RECURSIVE found(word) AS (
    SELECT (SELECT term FROM run_terms WHERE term >= ?1 LIMIT 1)
    UNION ALL SELECT (SELECT term FROM run_terms WHERE term >= word || ' ' LIMIT 1) FROM found WHERE word GLOB ?1 || '*'
)
SELECT word FROM found WHERE word GLOB ?1 || '*' LIMIT ?2
"""


class RunSummary(NamedTuple):
    """A line in a list of runs. It is read without touching the run's events."""

    number: int
    run_id: str
    agent: str
    person: str
    scripted: bool
    preview: str
    status: str
    started_at: int
    updated_at: int
    length: int
    cost_micros: int | None
    forked_from: str | None
    usage: Usage


class Verification(NamedTuple):
    run_id: str
    length: int
    head: str
    problem: str | None

    def to_dict(self) -> JsonObject:
        ok = self.problem is None
        return {"run_id": self.run_id, "ok": ok, "events": self.length, "head": self.head, "problem": self.problem}


async def expand(database: Database, table: str, column: str, prefix: str, noun: str, hint: str) -> str:
    """The one id that starts with the prefix."""
    sql = f"SELECT {column} FROM {table} WHERE {column} >= ? AND {column} < ? LIMIT 6"
    rows = await database.read(sql, (prefix, prefix + LAST_CHARACTER)) if prefix else []
    found: list[str] = [row[0] for row in rows]
    if not found:
        raise NotFound(f"There is no {noun} {prefix!r}. {hint}")
    if len(found) > 1:
        raise WorkbenchError(f"More than one {noun} starts with {prefix!r}: {', '.join(found)}. Type more of it.")
    return found[0]


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def expand(self, prefix: str) -> str:
        return await expand(self._database, "runs", "id", prefix, "run", "`workbench runs` lists them.")

    async def runs_starting(self, prefix: str, person: str | None) -> list[str]:
        """At most two ids, among that person's runs or, for None, among all."""
        sql = "SELECT id FROM runs WHERE id >= ?1 AND id < ?2 AND (?3 IS NULL OR person = ?3) LIMIT 2"
        return [id for (id,) in await self._database.read(sql, (prefix, prefix + LAST_CHARACTER, person))]

    async def keyed(self, person: str, key: str) -> str | None:
        """The id of the run that the person started with that key."""
        return next((id for (id,) in await self._database.read(KEYED, (person, key))), None)

    async def version(self) -> object:
        """Differs whenever any process has written to the store, or a run's process has died."""
        return await self._database.read("PRAGMA data_version"), await self._dead_owners()

    async def summaries(
        self,
        *,
        run_id: str | None = None,
        agent: str | None = None,
        status: str | None = None,
        person: str | None = None,
        words: str = "",
        before: int | None = None,
        limit: int = 50,
    ) -> list[RunSummary]:
        """Newest first. Each of `words` must start a word of the run's id, agent or input."""
        dead = await self._dead_owners()
        orphaned = "coalesce(owner, '') IN (SELECT value FROM json_each(?))"
        tests: dict[str, object] = {"id = ?": run_id, "agent = ?": agent, "person = ?": person}
        if status == "interrupted":
            tests[f"status IN ('interrupted', 'running') AND (status = 'interrupted' OR {orphaned})"] = compact(dead)
        elif status == "running":
            tests[f"status = 'running' AND NOT {orphaned}"] = compact(dead)
        else:
            tests["status = ?"] = status

        terms = "".join(c if c.isalnum() else " " for c in spaced(words)).split()
        indexed = " AND ".join([await self._words_starting(term.lower()) for term in terms])
        source, order, leading = "runs", "number", []
        if (indexed or (status and agent)) and (index := await self._narrow_index(status, agent)):
            source = f"runs INDEXED BY {index}"
            tests["EXISTS (SELECT 1 FROM run_words(?) WHERE rowid = number)"] = indexed or None
        elif indexed:
            source, order = "(SELECT rowid AS hit FROM run_words(?)) CROSS JOIN runs ON number = hit", "hit"
            leading = [indexed]
        # The index has these characters one by one, and does not know their order.
        tests |= {f"instr(agent || ' ' || preview, ?) /* {n} */": run for n, run in enumerate(UNSPACED.findall(words))}
        tests[f"{order} < ?"] = before

        tests = {test: value for test, value in tests.items() if value is not None}
        sql = f"SELECT {_SUMMARY} FROM {source} WHERE {' AND '.join(tests) or 1} ORDER BY {order} DESC LIMIT ?"
        rows = await self._database.read(sql, (*leading, *tests.values(), limit))
        found = [RunSummary._make((*row[:12], Usage(*row[12:16]))) for row in rows]
        return [
            run._replace(status="interrupted") if run.status == "running" and (row[-1] or "") in dead else run
            for run, row in zip(found, rows, strict=True)
        ]

    async def summary(self, run_id: str) -> RunSummary:
        for found in await self.summaries(run_id=run_id):
            return found
        raise NotFound(f"There is no run {run_id!r}. `workbench runs` lists them.")

    async def result(self, run: RunSummary, pending: list[Question]) -> Result:
        header = await self.header(run.run_id)
        ending = (await self._event(run.run_id, run.length)).data if run.status in FINISHED else {}
        return Result(
            run_id=run.run_id,
            agent=run.agent,
            status=run.status,
            output=ending.get("output"),
            error=Error(**ending["error"]) if ending.get("error") else None,
            pending=pending,
            usage=run.usage,
            cost_micros=run.cost_micros,
            duration_ms=(events.now() if run.status in ("running", "paused") else run.updated_at) - run.started_at,
            started_at=events.timestamp(run.started_at),
            input=header.get("input"),
            person=run.person,
            conversation_id=header.get("conversation_id"),
            scripted=bool(run.scripted),
            forked_from=run.forked_from,
        )

    async def forks(self, run_id: str) -> list[str]:
        return [row[0] for row in await self._database.read("SELECT id FROM runs WHERE forked_from = ?", (run_id,))]

    async def header(self, run_id: str) -> JsonObject:
        return (await self._event(run_id, 1)).data

    async def events(self, run_id: str, after: int = 0, limit: int = -1) -> list[Event]:
        return await self._decode(await self._rows(run_id, after, limit))

    async def state(self, run_id: str) -> RunState:
        summary = await self.summary(run_id)
        state = RunState.of(run_id, await self.events(run_id))
        if summary.status == "interrupted" and state.seq == summary.length:
            state.status = "interrupted"
        return state

    async def sound_events(self, run_id: str) -> tuple[list[Event], str]:
        """All of a run's events and its head hash. A record that does not verify is refused."""
        verdict, rows = await self._verify(run_id)
        if verdict.problem:
            raise events.damaged(run_id, verdict.problem)
        return await self._decode(rows), verdict.head

    async def plan(self, hash: str) -> str:
        for (data,) in await self._database.read("SELECT data FROM plans WHERE hash = ?", (hash,)):
            return str(data)
        return ""

    async def live(self, run_id: str) -> dict[tuple[str, str], str]:
        """What each model call in flight has streamed so far, by path and kind (`text` or `reasoning`)."""
        parts: dict[tuple[str, str], list[str]] = {}
        sql = "SELECT path, kind, text FROM live WHERE run_id = ? ORDER BY rowid"
        for path, kind, text in await self._database.read(sql, (run_id,)):
            parts.setdefault((path, kind), []).append(text)
        return {key: "".join(texts) for key, texts in parts.items()}

    async def require_sound_file(self) -> None:
        await self._database.require_sound()

    async def recorded_ids(self) -> list[str]:
        """Every run that has a row or an event."""
        return [row[0] for row in await self._database.read("SELECT id FROM runs UNION SELECT run_id FROM events")]

    async def verify(self, run_id: str) -> Verification:
        return (await self._verify(run_id))[0]

    async def _verify(self, run_id: str) -> tuple[Verification, list[Row]]:
        # One statement, so that the head and the events are of the same moment even while the run goes on.
        found = await self._database.read(
            "SELECT 0, id, length, '', '', 0, plan, head FROM runs WHERE id = ?1"
            " UNION ALL SELECT 1, run_id, seq, type, path, at, data, hash FROM events WHERE run_id = ?1 ORDER BY 1, 3",
            (run_id,),
        )
        rows = [Row._make(row[1:]) for row in found if row[0]]
        if len(rows) == len(found):
            return Verification(run_id, len(rows), "", "its events are there, but its row in `runs` is missing"), rows
        length, head = found[0][2], found[0][-1]
        problem = _break_in(rows, length, head)
        if problem is None:
            plan = json.loads(rows[0].data)["plan"]
            if hashlib.sha256((await self.plan(plan)).encode()).hexdigest() != plan:
                problem = "the definitions that it started with were changed or removed"
        return Verification(run_id, length, head, problem), rows

    async def _words_starting(self, prefix: str) -> str:
        """A search for them. One for a long prefix reads all its matches at once; one for whole words, a page."""
        if len(prefix) > _INDEXED_PREFIX and prefix.isascii():
            await self._database.read(_VOCABULARY)
            found = await self._database.read(_NEXT_WORDS, (prefix, _FEW_WORDS))
            if len(found) < _FEW_WORDS:
                return "({})".format(" OR ".join(f'"{word}"' for (word,) in found or [(prefix,)]))
        return f'"{prefix}"*'

    async def _narrow_index(self, status: str | None, agent: str | None) -> str | None:
        """One that leaves so few runs that it is quickest to test each."""
        statuses = ("interrupted", "running") if status == "interrupted" else (status, status)
        for column, values in (("status", statuses), ("agent", (agent, agent))):
            sql = f"SELECT 1 FROM runs WHERE {column} IN (?, ?) LIMIT 1 OFFSET {_FEW_RUNS}"
            if values[0] is not None and not await self._database.read(sql, values):
                return f"runs_by_{column}"
        return None

    async def _dead_owners(self) -> list[str]:
        """An owner never comes back to life, so this stays true while the caller goes on to read runs."""
        owners = await self._database.read("SELECT DISTINCT owner FROM runs WHERE status = 'running'")
        return [owner or "" for (owner,) in owners if not self._database.owner.is_alive(owner)]

    async def _rows(self, run_id: str, after: int, limit: int) -> list[Row]:
        sql = "SELECT run_id, seq, type, path, at, data, hash FROM events WHERE run_id = ? AND seq > ? ORDER BY seq"
        return [Row._make(row) for row in await self._database.read(sql + " LIMIT ?", (run_id, after, limit))]

    async def _event(self, run_id: str, seq: int) -> Event:
        for event in await self.events(run_id, seq - 1, 1):
            return event
        raise events.damaged(run_id, f"event {seq} is missing")

    async def _decode(self, rows: list[Row]) -> list[Event]:
        data = {row.seq: events.parse(row) for row in rows}
        for row in rows:
            for seq, _ in data[row.seq].get("same_as", {}).values():
                if seq not in data and seq < row.seq:
                    data[seq] = (await self._event(row.run_id, seq)).data
        return [events.decode(row, data[row.seq], data.__getitem__) for row in rows]


def _break_in(rows: list[Row], length: int, head: str) -> str | None:
    previous = ""
    for seq, row in enumerate(rows, 1):
        if row.seq != seq:
            return f"event {seq} is missing" if seq <= length else f"event {row.seq} was added"
        if events.link(previous, *row[:6]) != row.hash:
            return f"event {seq} was {'changed or moved' if seq <= length else 'added'}"
        previous = row.hash
    if len(rows) != length or not rows:
        return f"it should have {length} events, but has {len(rows)}"
    return None if previous == head else "its last event is not the one that was recorded"
