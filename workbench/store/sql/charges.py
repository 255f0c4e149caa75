"""What runs have spent, kept by time so that a report reads only its own period."""

from collections.abc import Iterable

from workbench.records.listings import Spending
from workbench.records.periods import Period
from workbench.records.results import Usage
from workbench.store.log import Charge
from workbench.store.sql.database import Database, Transaction

# Every time zone is a whole number of quarter hours from UTC, so no such slice has a midnight inside it anywhere.
_SLICE_MS = 15 * 60 * 1000
_SPENDING = """
SELECT run_id, agent, person, model, min(at), count(model), sum(charges.input_tokens), sum(charges.output_tokens),
    sum(charges.cache_read_tokens), sum(charges.cache_write_tokens), coalesce(sum(charges.cost_micros), 0),
    count(*) - count(charges.cost_micros)
FROM charges {by_time} CROSS JOIN runs WHERE id = run_id AND at >= ?1 AND at < ?2
GROUP BY run_id, agent, person, model, at / {slice}
UNION ALL
SELECT id, agent, person, NULL, started_at, 0, 0, 0, 0, 0, 0, 0
FROM runs {by_start} WHERE started_at >= ?1 AND started_at < ?2 AND scripted = 0
"""


def insert(db: Transaction, run_id: str, charges: Iterable[Charge]) -> None:
    """Keep a run's new charges, in the transaction that writes their events."""
    db.executemany(
        "INSERT INTO charges VALUES (:run_id, :seq, :at, :model, :input_tokens, :output_tokens, :cache_read_tokens,"
        " :cache_write_tokens, :cost_micros)",
        ({"run_id": run_id, **charge._asdict(), **charge.usage.to_dict()} for charge in charges),
    )


async def spending(database: Database, period: Period) -> list[Spending]:
    """Return what each run spent in the period, and an empty entry for each that started in it."""
    by_time, by_start = database.indexed_by("charges_by_time"), database.indexed_by("runs_by_start")
    rows = await database.read(_SPENDING.format(by_time=by_time, by_start=by_start, slice=_SLICE_MS), tuple(period))
    return [
        Spending(run_id, agent, person, model, at, calls, Usage(*tokens), cost_micros, unpriced)
        for run_id, agent, person, model, at, calls, *tokens, cost_micros, unpriced in rows
    ]
