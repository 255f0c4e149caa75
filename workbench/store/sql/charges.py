"""What runs have spent, kept by time so that a report reads only its own period."""

import sqlite3
from collections.abc import Iterable

from workbench.records.listings import Spending
from workbench.records.periods import Period
from workbench.records.results import Usage
from workbench.store.log import Charge
from workbench.store.sqlite.database import Database

# Every time zone is a whole number of quarter hours from UTC, so no such slice has a midnight inside it anywhere.
_SLICE_MS = 15 * 60 * 1000
_SPENDING = f"""
SELECT run_id, agent, person, model, min(at), count(model), sum(charges.input_tokens), sum(charges.output_tokens),
    sum(charges.cache_read_tokens), sum(charges.cache_write_tokens), coalesce(sum(charges.cost_micros), 0),
    count(*) - count(charges.cost_micros)
FROM charges INDEXED BY charges_by_time CROSS JOIN runs ON id = run_id WHERE at >= ?1 AND at < ?2
GROUP BY run_id, agent, person, model, at / {_SLICE_MS}
UNION ALL
SELECT id, agent, person, NULL, started_at, 0, 0, 0, 0, 0, 0, 0
FROM runs INDEXED BY runs_by_start WHERE started_at >= ?1 AND started_at < ?2 AND scripted = 0
"""


def insert(db: sqlite3.Connection, run_id: str, charges: Iterable[Charge]) -> None:
    """Keep a run's new charges, in the transaction that writes their events."""
    db.executemany(
        "INSERT INTO charges VALUES (:run_id, :seq, :at, :model, :input_tokens, :output_tokens, :cache_read_tokens,"
        " :cache_write_tokens, :cost_micros)",
        ({"run_id": run_id, **charge._asdict(), **charge.usage.to_dict()} for charge in charges),
    )


async def spending(database: Database, period: Period) -> list[Spending]:
    """Return what each run spent in the period, and an empty entry for each that started in it."""
    return [
        Spending(run_id, agent, person, model, at, calls, Usage(*tokens), cost_micros, unpriced)
        for run_id, agent, person, model, at, calls, *tokens, cost_micros, unpriced in await database.read(
            _SPENDING, tuple(period)
        )
    ]
