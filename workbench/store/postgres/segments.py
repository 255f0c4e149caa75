"""The outbox of work for a cluster's workers, and the list of those workers.

A segment is a run's work from a start, an answer, a resume or a deadline until the run pauses or ends. Triggers in the
schema write its row in whichever transaction needs it, and delete it in the one that ends it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from workbench.errors import Conflict
from workbench.records.listings import Worker
from workbench.store.postgres.database import PostgresDatabase
from workbench.store.sql.database import Transaction
from workbench.values import compact

MOST_TRIES = 3
"""A run is left interrupted when this many workers in a row have lost it without finishing a step."""

_RELAYED_AT_ONCE = 100
_LONGEST_RELAY_GAP_MS = 600_000
_CURRENT = "run_id = ? AND number = ?"


class Segment(NamedTuple):
    """Names one segment of one run."""

    run_id: str
    number: int


class Attempt(NamedTuple):
    """One try at a segment. A later try compares greater, also if its workflow was lost and begun again."""

    scheduled_ms: int
    number: int


class NotYet(Conflict):
    """The segment cannot begin yet: its deadline has not come, or a process that is no worker has its run."""


class Takeover(NamedTuple):
    """What a worker found as it took a run."""

    is_ready: bool
    """The run was left in the queue in good order, so its journal needs no `run_resumed`."""
    is_hopeless: bool
    """It has used up its tries."""


class Outlook(NamedTuple):
    """Whether any worker is there to do a segment, and why the last to try could not."""

    has_workers: bool
    problem: str | None


class Segments:
    """Reads and writes the tables `segments` and `workers`."""

    def __init__(self, database: PostgresDatabase) -> None:
        self._database = database
        self._grace_ms = database.server.takeover_ms

    async def queue_name(self) -> str:
        """Return a name that no other store has, not even a copy of this one beside it."""
        [name] = await self._database.column("SELECT 'workbench-' || current_database() || '-' || id FROM store_id")
        return name

    async def waiting_of(self, run_id: str) -> dict[Segment, int]:
        """Return the run's segment with the time at which it is due, unless a worker has it."""
        sql = "SELECT run_id, number, due_at FROM segments WHERE run_id = ? AND worker IS NULL"
        return {Segment(id, number): due_at for id, number, due_at in await self._database.read(sql, (run_id,))}

    async def left_over(self) -> dict[Segment, int]:
        """Return segments that may have no workflow, each with the time at which it is due."""
        rows = await self._database.read(
            "SELECT run_id, number, due_at FROM segments WHERE relay_at <= ?"
            " AND (worker IS NULL OR NOT is_connected(worker, ?)) ORDER BY relay_at LIMIT ?",
            (self._database.now(), self._grace_ms, _RELAYED_AT_ONCE),
        )
        return {Segment(id, number): due_at for id, number, due_at in rows}

    async def mark_relayed(self, segments: Sequence[Segment]) -> None:
        """Note that these have workflows. Temporal may lose one, so each is left over again, ever less often."""
        sql = (
            "UPDATE segments SET relay_at = greatest(due_at, ?1) + least(greatest(?1 - due_at, ?2), ?3)"
            " WHERE number IN (SELECT number FROM segments"
            " WHERE number IN (SELECT CAST(value AS BIGINT) FROM json_each(?4)) FOR UPDATE SKIP LOCKED)"
        )
        numbers = compact([segment.number for segment in segments])
        values = (self._database.now(), self._grace_ms, _LONGEST_RELAY_GAP_MS, numbers)
        await self._database.write(lambda db: db.execute(sql, values).rowcount)

    async def is_current(self, segment: Segment) -> bool:
        """Tell whether the segment is still to be done."""
        return bool(await self._database.read(f"SELECT 1 FROM segments WHERE {_CURRENT}", segment))

    async def has(self, run_id: str) -> bool:
        """Tell whether this process is the run's worker."""
        sql = "SELECT worker FROM segments WHERE run_id = ?"
        return await self._database.column(sql, (run_id,)) == [self._database.owner_id]

    async def renew(self, segment: Segment, attempt: Attempt) -> bool:
        """Go on with a segment under a later attempt, if this process still has it."""
        sql = (
            "UPDATE segments SET scheduled_ms = ?3, attempt = ?4 WHERE run_id = ?1 AND number = ?2 AND worker = ?5"
            " AND (scheduled_ms, attempt) < (?3, ?4)"
        )
        values = (*segment, *attempt, self._database.owner_id)
        return bool(await self._database.write(lambda db: db.execute(sql, values).rowcount))

    def take(
        self, db: Transaction, segment: Segment, attempt: Attempt, status: str, owner: str | None
    ) -> Takeover | None:
        """Become the segment's worker, while its run's row is locked. Raises NotYet.

        Returns None if the segment is over, or if this attempt or a later one has had it.
        """
        sql = f"SELECT due_at, worker, tries, length, scheduled_ms, attempt FROM segments WHERE {_CURRENT} FOR UPDATE"
        if (row := db.execute(sql, segment).fetchone()) is None:
            return None
        due_at, worker, tries, length, *last = row
        if attempt <= Attempt(*last):
            return None
        if (status == "paused" and due_at > self._database.now()) or (owner != worker and db.is_alive(owner)):
            raise NotYet
        is_ready = status == "queued" and tries == 0
        sql = "SELECT 1 FROM events WHERE run_id = ? AND seq > ? AND type = 'step_finished' LIMIT 1"
        if tries and db.execute(sql, (segment.run_id, length)).fetchone():
            tries = 0
        db.execute(
            "UPDATE segments SET worker = ?2, scheduled_ms = ?3, attempt = ?4, tries = ?5, problem = NULL,"
            " length = (SELECT length FROM runs WHERE id = ?1) WHERE run_id = ?1",
            (segment.run_id, self._database.owner_id, *attempt, tries + 1),
        )
        return Takeover(is_ready, is_hopeless=tries >= MOST_TRIES)

    async def note_problem(self, segment: Segment, problem: str) -> bool:
        """Say why this worker cannot do a segment. Returns whether that is news."""
        sql = "UPDATE segments SET problem = ?3 WHERE run_id = ?1 AND number = ?2 AND problem IS DISTINCT FROM ?3"
        return bool(await self._database.write(lambda db: db.execute(sql, (*segment, problem)).rowcount))

    async def outlook(self, run_id: str) -> Outlook | None:
        """Say how a run's segment stands, if it has one."""
        sql = "SELECT EXISTS (SELECT FROM workers WHERE is_connected(id, ?)), problem FROM segments WHERE run_id = ?"
        return next((Outlook(*row) for row in await self._database.read(sql, (self._grace_ms, run_id))), None)

    async def problems(self) -> dict[str, int]:
        """Count the runs that each problem holds up."""
        sql = "SELECT problem, count(*) FROM segments WHERE problem IS NOT NULL GROUP BY problem ORDER BY 2 DESC"
        return dict(await self._database.read(sql))

    async def drop(self, segment: Segment) -> None:
        """Give up a segment that no worker could ever do. Its run is left interrupted, or else paused."""

        def delete(db: Transaction) -> None:
            db.lock_run(segment.run_id)
            if db.execute(f"DELETE FROM segments WHERE {_CURRENT}", segment).rowcount:
                sql = "UPDATE runs SET status = 'running', owner = NULL WHERE id = ? AND status != 'paused'"
                db.execute(sql, (segment.run_id,))

        await self._database.write(delete)

    async def requeue_if_orphaned(self, run_id: str) -> None:
        """Put a run back in the queue if its worker has gone, without waiting for another to take it over."""
        sql = (
            "UPDATE runs SET owner = NULL WHERE id = ?1 AND owner = (SELECT worker FROM segments WHERE run_id = ?1)"
            " AND NOT is_connected(owner, ?2)"
        )
        await self._database.write(lambda db: db.execute(sql, (run_id, self._grace_ms)).rowcount)

    async def count_of_trigger(self, trigger: str) -> int:
        """Count a trigger's runs that a worker has, or that wait for one."""
        [(count,)] = await self._database.read(
            "SELECT count(*) FROM runs JOIN trigger_events USING (id) JOIN segments ON run_id = id"
            " WHERE status IN ('queued', 'running') AND trigger_name = ?",
            (trigger,),
        )
        return int(count)

    async def enlist(self, name: str, max_runs: int) -> None:
        """List this process as a worker, for as long as it is connected."""

        def insert(db: Transaction) -> None:
            # A worker that has only lost its connection is still in `owners`, and stays.
            sql = "DELETE FROM workers WHERE NOT is_connected(id, ?) AND id NOT IN (SELECT id FROM owners)"
            db.execute(sql, (self._grace_ms,))
            values = (self._database.owner_id, name, max_runs, self._database.now())
            db.execute("INSERT INTO workers VALUES (?, ?, ?, ?)", values)

        await self._database.write(insert)

    async def workers(self) -> list[Worker]:
        """Return the workers that are connected, oldest first."""
        rows = await self._database.read(
            "SELECT name, (SELECT count(*) FROM segments WHERE worker = id), max_runs, started_at FROM workers"
            " WHERE is_connected(id, ?) ORDER BY started_at",
            (self._grace_ms,),
        )
        return [Worker(*row) for row in rows]
