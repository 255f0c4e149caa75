"""Prunes a few runs at a time, so that the cluster's other writers never wait for long."""

from collections.abc import Collection, Iterator
from functools import partial

from workbench.store.postgres.database import PostgresDatabase
from workbench.store.postgres.transaction import PostgresTransaction
from workbench.store.protocol import PrunedRuns
from workbench.store.sql import pruning
from workbench.store.sql.database import Transaction
from workbench.store.sql.search import Search

BATCH_RUNS = 200

_FORGET_OWNERS = "SELECT sign_off(id) FROM owners WHERE id != '' AND written_at < now() - interval '1 day'"


async def prune(
    database: PostgresDatabase, search: Search, before: int, statuses: Collection[str], *, cache: bool, dry_run: bool
) -> PrunedRuns:
    """Delete the runs last changed before that time that have one of these statuses."""

    def plan(db: Transaction) -> tuple[PrunedRuns, list[list[str]]]:
        chosen = pruning.choose(db, before, statuses)
        return chosen, list(_batches(db, chosen.run_ids))

    def delete(batch: list[str], db: Transaction) -> list[str]:
        _lock_out_writers(db)
        # Since the plan was made, some may have been resumed, forked or given another message.
        run_ids = pruning.choose(db, before, statuses, among=batch).run_ids
        pruning.delete_runs(db, search, run_ids)
        return run_ids

    def sweep(db: Transaction) -> None:
        _lock_out_writers(db)
        pruning.sweep(db, before, cache=cache)
        db.execute(_FORGET_OWNERS)

    chosen, batches = await database.write(plan)
    if dry_run:
        return chosen
    deleted: set[str] = set()
    for batch in batches:
        deleted.update(await database.write(partial(delete, batch)))
    await database.write(sweep)
    return PrunedRuns([run_id for run_id in chosen.run_ids if run_id in deleted], chosen.spared)


def _lock_out_writers(db: Transaction) -> None:
    assert isinstance(db, PostgresTransaction)
    db.lock_out_writers()


def _batches(db: Transaction, run_ids: list[str]) -> Iterator[list[str]]:
    """Split runs so that a conversation or a family of forks is within one batch, and so goes whole or not at all."""
    links = pruning.needs(db, run_ids)
    for node, others in [(node, others.copy()) for node, others in links.items()]:
        for other in others:
            links[other].append(node)
    left = set(run_ids)
    batch: list[str] = []
    for run_id in run_ids:
        related = [each for each in pruning.reachable(links, [run_id]) if isinstance(each, str) and each in left]
        left.difference_update(related)
        batch += related
        if len(batch) >= BATCH_RUNS:
            yield batch
            batch = []
    if batch:
        yield batch
