"""The tests and columns of a list of runs. How a page of them is found is up to each database's `Search`."""

from typing import Any

from workbench.records.enums import Status
from workbench.records.listings import RunQuery, RunSummary, Viewer
from workbench.records.results import Usage
from workbench.store.sql.database import Database
from workbench.store.sql.prefixes import prefix_range
from workbench.store.sql.queue import QUEUED
from workbench.values import compact

COLUMNS = (
    "number, id, agent, person, scripted, preview, status, owner, started_at, updated_at, length, cost_micros,"
    " forked_from, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens"
)
_IS_ORPHANED = "coalesce(owner, '') IN (SELECT value FROM json_each(?))"


class Conditions:
    """The WHERE clause of a query, with its parameters."""

    def __init__(self) -> None:
        self.tests: list[str] = []
        self.parameters: list[object] = []

    def add(self, test: str, parameter: object) -> None:
        """Add a test of one parameter, unless that is None."""
        if parameter is not None:
            self.tests.append(test)
            self.parameters.append(parameter)

    def confine(self, viewer: Viewer) -> None:
        """Add the test that a run is the viewer's own, or is shared with one of their roles."""
        tests = ["person = ?", *("shared_with = ?" for _ in viewer.roles)]
        self.tests.append(f"({' OR '.join(tests)})")
        self.parameters += [viewer.person, *viewer.roles]

    def __str__(self) -> str:
        return " AND ".join(self.tests) or "1 = 1"


def plain_conditions(query: RunQuery, dead_owners: list[str]) -> Conditions:
    """Test all but a query's words, period and page. Runs of `dead_owners` count as interrupted."""
    where = Conditions()
    where.add("id = ?", query.run_id)
    where.add("agent = ?", query.agent)
    where.add("person = ?", query.person)
    if query.viewer:
        where.confine(query.viewer)
    if query.status == Status.INTERRUPTED:
        test = f"status IN ('interrupted', 'running') AND (status = 'interrupted' OR {_IS_ORPHANED})"
        where.add(test, compact(dead_owners))
    elif query.status == Status.RUNNING:
        test = f"status IN ('queued', 'running') AND (status = 'queued' OR NOT {_IS_ORPHANED})"
        where.add(test, compact(dead_owners))
    else:
        where.add("status = ?", query.status)
    return where


async def runs_starting(database: Database, prefix: str, viewer: Viewer | None) -> list[str]:
    """Do `History.runs_starting`."""
    sql = "SELECT id FROM runs WHERE id >= ?1 AND id < ?2"
    if viewer is None:
        return await database.column(f"{sql} LIMIT 2", prefix_range(prefix))
    # The `||` keeps the planner on the index of ids, since one person may have most of the runs.
    sql += " AND (person || '' = ?3 OR shared_with || '' IN (SELECT value FROM json_each(?4))) LIMIT 2"
    return await database.column(sql, (*prefix_range(prefix), viewer.person, compact(list(viewer.roles))))


def summary_of(row: tuple[Any, ...], dead_owners: list[str]) -> RunSummary:
    """Make a run's summary from its `COLUMNS`."""
    number, run_id, agent, person, scripted, preview, status, owner, *rest = row
    started_at, updated_at, length, cost_micros, forked_from, *tokens = rest
    is_queued = status == QUEUED
    if is_queued:
        status = Status.RUNNING
    elif status == Status.RUNNING and (owner or "") in dead_owners:
        status = Status.INTERRUPTED
    return RunSummary(
        number=number,
        run_id=run_id,
        agent=agent,
        person=person,
        scripted=bool(scripted),
        preview=preview,
        status=Status(status),
        started_at=started_at,
        updated_at=updated_at,
        length=length,
        cost_micros=cost_micros,
        forked_from=forked_from,
        usage=Usage(*tokens),
        queued=is_queued,
    )
