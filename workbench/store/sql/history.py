"""Reading runs: their summaries, their events, and the check of their chains."""

import hashlib
import json
from collections.abc import Collection
from contextlib import AbstractContextManager

from workbench.errors import NotFound
from workbench.records import events
from workbench.records.attachments import hashes_of
from workbench.records.enums import Status
from workbench.records.events import Event, make_event
from workbench.records.listings import RunQuery, RunSummary, Verification, Viewer
from workbench.records.news import StreamedText
from workbench.records.payloads import RunHeader
from workbench.records.state import RunState
from workbench.store import chain
from workbench.store.chain import Row
from workbench.store.folds import Folds
from workbench.store.log import LiveText, joined
from workbench.store.outline import outline_of
from workbench.store.protocol import History, Wait
from workbench.store.sql.blobs import SqlBlobs
from workbench.store.sql.database import NO_LIMIT, Database
from workbench.store.sql.listing import plain_conditions, runs_starting, summary_of
from workbench.store.sql.prefixes import expand
from workbench.store.sql.queue import QUEUED
from workbench.store.sql.search import Search
from workbench.values import JsonObject, compact

KEYED = "SELECT id FROM runs WHERE person = ? AND key = ?"


def status_if_unowned(stored: str) -> Status:
    """Return the status of a run that no live process has. A killed process leaves its runs stored as running."""
    if stored == QUEUED:
        return Status.RUNNING
    return Status.INTERRUPTED if stored == Status.RUNNING else Status(stored)


class SqlHistory(History):
    """Reads the tables `runs`, `events`, `plans` and `live`."""

    def __init__(self, database: Database, search: Search) -> None:
        self._database = database
        self._search = search
        self._folds = Folds()

    async def expand(self, prefix: str) -> str:
        return await expand(self._database, "runs", "id", prefix, noun="run", hint="`workbench runs` lists them.")

    async def runs_starting(self, prefix: str, viewer: Viewer | None) -> list[str]:
        return await runs_starting(self._database, prefix, viewer)

    async def keyed(self, person: str, key: str) -> str | None:
        found = await self._database.column(KEYED, (person, key))
        return found[0] if found else None

    async def revision(self) -> str:
        return compact([await self._database.version(), await self._dead_owners()])

    async def summaries(self, query: RunQuery) -> list[RunSummary]:
        dead_owners = await self._dead_owners()
        rows = await self._search.runs(query, plain_conditions(query, dead_owners))
        return [summary_of(row, dead_owners) for row in rows]

    async def summary(self, run_id: str) -> RunSummary:
        found = await self.summaries(RunQuery(run_id=run_id))
        if not found:
            raise NotFound(f"There is no run {run_id!r}. `workbench runs` lists them.")
        return found[0]

    async def forks(self, run_id: str) -> list[str]:
        return await self._database.column("SELECT id FROM runs WHERE forked_from = ?", (run_id,))

    async def header(self, run_id: str) -> RunHeader:
        [first] = await self._decode([await self._row(run_id, 1)])
        if not isinstance(first, events.RunStarted) or "plan" not in first.data:
            raise events.damaged(run_id, "its first event is missing")
        return first.data

    async def events(self, run_id: str, after: int = 0, limit: int | None = None) -> list[Event]:
        return await self._decode(await self._rows(run_id, after, limit))

    async def state(self, run_id: str, *, outline: bool = False) -> RunState:
        summary = await self.summary(run_id)
        state = RunState.of(run_id, await self._decode(await self._rows(run_id), outline=outline))
        if state.seq == 0:
            raise events.damaged(run_id, "its first event is missing")
        if summary.status == Status.INTERRUPTED and state.seq == summary.length:
            state.status = Status.INTERRUPTED  # A process that is killed leaves no event to say so.
        return state

    async def states(self, run_ids: Collection[str]) -> dict[str, RunState]:
        sql = "SELECT id, head FROM runs WHERE id IN (SELECT value FROM json_each(?))"
        heads = dict(await self._database.read(sql, (compact(list(run_ids)),)))
        states = {}
        for run_id in run_ids:
            state = self._folds.get(heads.get(run_id, ""))
            if state is None:
                if not (rows := await self._rows(run_id)):
                    await self.state(run_id)  # This says whether it is gone or damaged.
                state = RunState.of(run_id, await self._decode(rows))
                self._folds.put(rows, state)
            states[run_id] = state
        return states

    async def verified_events(self, run_id: str) -> list[Event]:
        history, _head = await self.verified_chain(run_id)
        return history

    async def verified_chain(self, run_id: str, *, outline: bool = False) -> tuple[list[Event], str]:
        """Return a run's events, or their outline, and its last hash. Refuses unless the whole chain verifies."""
        verification, rows = await self._verify(run_id)
        if verification["problem"]:
            raise events.damaged(run_id, verification["problem"])
        return await self._decode(rows, outline=outline), verification["head"]

    async def plan(self, hash: str) -> str:
        found = await self._database.column("SELECT data FROM plans WHERE hash = ?", (hash,))
        return found[0] if found else ""

    async def live(self, run_id: str) -> LiveText:
        sql = "SELECT path, kind, text FROM live WHERE run_id = ? ORDER BY rowid"
        return joined([StreamedText(*row) for row in await self._database.read(sql, (run_id,))])

    def following(self, run_id: str) -> AbstractContextManager[Wait]:
        return self._database.following(run_id)

    async def recorded_ids(self) -> list[str]:
        return await self._database.column("SELECT id FROM runs UNION SELECT run_id FROM events")

    async def verify(self, run_id: str) -> Verification:
        verification, rows = await self._verify(run_id)
        if verification["ok"] and (problem := await self._problem_with_files(rows)):
            return _verification(run_id, len(rows), rows[-1].hash, problem)
        return verification

    async def _problem_with_files(self, rows: list[Row]) -> str | None:
        blobs = SqlBlobs(self._database)
        names = {sha256: file["name"] for file in chain.attachments_in(rows) for sha256 in hashes_of([file])}
        for sha256, name in names.items():
            if await blobs.get(sha256) is None:
                return f"its attachment {name!r} was changed or removed"
        return None

    async def _verify(self, run_id: str) -> tuple[Verification, list[Row]]:
        # One statement, so that the head and the events are of the same moment even while the run goes on. The run's
        # own row comes in the shape of an event's with no type, with its length as `at` and its head as `hash`.
        found = await self._database.read(
            "SELECT id, 0 AS seq, NULL, '', length, '', head FROM runs WHERE id = ?1"
            " UNION ALL SELECT run_id, seq, type, path, at, data, hash FROM events WHERE run_id = ?1 ORDER BY seq",
            (run_id,),
        )
        rows = list(map(Row._make, found))
        place = next((place for place, row in enumerate(rows) if row.type is None), None)
        if place is None:
            problem = "its events are there, but its row in `runs` is missing"
            return _verification(run_id, len(rows), "", problem), rows
        run = rows.pop(place)
        found_problem = chain.find_break(rows, run.at, run.hash) or await self._problem_with_plan(rows[0])
        return _verification(run_id, run.at, run.hash, found_problem), rows

    async def _rows(self, run_id: str, after: int = 0, limit: int | None = None) -> list[Row]:
        found = await self._database.read(
            "SELECT run_id, seq, type, path, at, data, hash FROM events WHERE run_id = ? AND seq > ?"
            " ORDER BY seq LIMIT ?",
            (run_id, after, NO_LIMIT if limit is None else limit),
        )
        return list(map(Row._make, found))

    async def _problem_with_plan(self, first: Row) -> str | None:
        hash = json.loads(first.data)["plan"]
        if hashlib.sha256((await self.plan(hash)).encode()).hexdigest() != hash:
            return "the definitions that it started with were changed or removed"
        return None

    async def _dead_owners(self) -> list[str]:
        """Return the owners of runs that are stored as running, but that no process is running."""
        owners = await self._database.column("SELECT DISTINCT owner FROM runs WHERE status = 'running'")
        return await self._database.dead_among([owner or "" for owner in owners])

    async def _row(self, run_id: str, seq: int) -> Row:
        found = await self._rows(run_id, after=seq - 1, limit=1)
        if not found:
            raise events.damaged(run_id, f"event {seq} is missing")
        return found[0]

    async def _decode(self, rows: list[Row], *, outline: bool = False) -> list[Event]:
        """Build the events of these rows, or of their outline. The rows to which they point are read as needed."""
        at_hand = {row.seq: row for row in rows}
        data_by_seq: dict[int, JsonObject] = {}

        async def restore_shared(row: Row, data: JsonObject) -> None:
            for seq in chain.sources_of(data):
                if seq not in data_by_seq and seq < row.seq:
                    source = at_hand.get(seq) or await self._row(row.run_id, seq)
                    data_by_seq[seq] = chain.parse(source)
                    await restore_shared(source, data_by_seq[seq])
            chain.restore_shared(row, data, data_by_seq)

        decoded = []
        for row in outline_of(rows) if outline else rows:
            data = data_by_seq[row.seq] = chain.parse(row)
            if "same_as" in data:
                await restore_shared(row, data)
            decoded.append(make_event(row.run_id, row.seq, row.type, row.path, row.at, data))
        return decoded


def _verification(run_id: str, length: int, head: str, problem: str | None) -> Verification:
    return {"run_id": run_id, "ok": problem is None, "events": length, "head": head, "problem": problem}
