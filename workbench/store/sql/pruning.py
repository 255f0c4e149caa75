"""Deleting old runs, without breaking anything that is kept. Nobody else may write meanwhile."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeAlias

from workbench.store.protocol import PrunedRuns
from workbench.store.sql import autonomy, blobs, triggers
from workbench.store.sql.database import Transaction
from workbench.store.sql.history import status_if_unowned
from workbench.store.sql.search import Search
from workbench.values import compact

Node: TypeAlias = str | tuple[str, str]
"""A run's id, or the person and id of a conversation."""

_OUTPUT_FOLDER = re.compile(r"/output/([0-9a-f]+)")
_CHOSEN = "IN (SELECT value FROM json_each(?1))"


def choose(db: Transaction, before: int, statuses: Collection[str], among: list[str] | None = None) -> PrunedRuns:
    """Return the runs last changed before that time that have one of these statuses, and that no kept run needs."""
    narrowed = "CAST(?1 AS TEXT) IS NULL" if among is None else f"id {_CHOSEN}"
    rows = db.execute(
        f"SELECT id, status, owner FROM runs WHERE {narrowed} AND updated_at <= ?2 ORDER BY number",
        (None if among is None else compact(among), before),
    )
    old = [
        run_id
        for run_id, status, owner in rows.fetchall()
        if status_if_unowned(status) in statuses and not db.is_alive(owner)
    ]
    links, old_ids = needs(db, old), set(old)
    needed = reachable(links, [kept for kept in links if isinstance(kept, str) and kept not in old_ids])
    doomed = [run_id for run_id in old if run_id not in needed]
    return PrunedRuns(doomed, len(old) - len(doomed))


def needs(db: Transaction, run_ids: list[str]) -> defaultdict[Node, list[Node]]:
    """Return what needs these runs, as a graph: a fork needs its original, and a turn its whole conversation."""
    chosen = (compact(run_ids),)
    links: defaultdict[Node, list[Node]] = defaultdict(list)
    for fork, original in db.execute(f"SELECT id, forked_from FROM runs WHERE forked_from {_CHOSEN}", chosen):
        links[fork].append(original)
    turns = db.execute(
        "SELECT person, conversation, run_id FROM turns"
        f" WHERE (person, conversation) IN (SELECT person, conversation FROM turns WHERE run_id {_CHOSEN})",
        chosen,
    )
    for person, conversation, run_id in turns:
        links[run_id].append((person, conversation))
        links[person, conversation].append(run_id)
    return links


def reachable(links: dict[Node, list[Node]], starts: Iterable[Node]) -> set[Node]:
    """Return the starts and all that they lead to. The links that are followed are used up."""
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        for other in links.pop(waiting.pop(), ()):
            reached.add(other)
            waiting.append(other)
    return reached


def delete_runs(db: Transaction, search: Search, run_ids: list[str]) -> None:
    """Delete runs, and every row that is theirs alone."""
    chosen = (compact(run_ids),)
    triggers.prune_started(db, run_ids)
    search.remove_runs(db, run_ids)
    for table in ("events", "questions", "inbox", "live", "outbox", "turns", "charges", "blob_holders"):
        db.execute(f"DELETE FROM {table} WHERE run_id {_CHOSEN}", chosen)
    db.execute(f"DELETE FROM actions WHERE family {_CHOSEN}", chosen)
    db.execute(f"DELETE FROM runs WHERE id {_CHOSEN}", chosen)
    autonomy.abandon_audits(db, run_ids)

    # A cached result stands by itself, unless it names a file in an output folder that is going.
    gone = set(run_ids)
    entries = db.execute("SELECT key, data FROM cache WHERE data LIKE '%/output/%'").fetchall()
    stale = [(key,) for key, data in entries if not gone.isdisjoint(_OUTPUT_FOLDER.findall(data))]
    db.executemany("DELETE FROM cache WHERE key = ?", stale)


def sweep(db: Transaction, before: int, *, cache: bool) -> None:
    """Delete what the remaining runs do not share, and what belongs to no run and is old."""
    triggers.prune_ignored(db, before)
    blobs.delete_unheld(db)
    db.execute("DELETE FROM plans WHERE hash IN (SELECT hash FROM plans EXCEPT SELECT plan FROM runs)")
    if cache:
        db.execute("DELETE FROM cache WHERE at <= ?", (before,))
