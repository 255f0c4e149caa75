"""Deleting old runs, without breaking anything that is kept."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection

from workbench.store.protocol import PrunedRuns
from workbench.store.sql import autonomy, blobs
from workbench.store.sql.history import status_if_unowned
from workbench.store.sql.triggers import prune_events
from workbench.store.sqlite import words
from workbench.store.sqlite.database import Database
from workbench.values import compact

_OUTPUT_FOLDER = re.compile(r"/output/([0-9a-f]+)")
_CHOSEN = "IN (SELECT value FROM json_each(?))"


async def prune(
    database: Database, before: int, statuses: Collection[str], *, cache: bool, dry_run: bool
) -> PrunedRuns:
    """Delete the runs last changed before that time that have one of these statuses."""

    def delete(db: sqlite3.Connection) -> PrunedRuns:
        rows = db.execute("SELECT id, status, owner FROM runs WHERE updated_at <= ? ORDER BY number", (before,))
        old = [
            run_id
            for run_id, status, owner in rows
            if status_if_unowned(status) in statuses and not database.owner.is_alive(owner)
        ]
        needed = _needed(db, set(old))
        doomed = [run_id for run_id in old if run_id not in needed]
        if not dry_run:
            prune_events(db, doomed, before)
            _delete(db, doomed)
            if cache:
                db.execute("DELETE FROM cache WHERE at <= ?", (before,))
        return PrunedRuns(doomed, len(needed))

    pruned = await database.write(delete)
    if not dry_run and (pruned.run_ids or cache):
        await database.compact()
    return pruned


def _needed(db: sqlite3.Connection, old: set[str]) -> set[str]:
    """Return the old runs that a kept one needs: its original if it is a fork, and the rest of its conversation."""
    # A graph whose nodes are run ids and (person, conversation) pairs, walked from every run that is kept.
    needs: defaultdict[object, list[object]] = defaultdict(list)
    for fork, original in db.execute("SELECT id, forked_from FROM runs WHERE forked_from IS NOT NULL"):
        needs[fork].append(original)
    for person, conversation, run_id in db.execute("SELECT person, conversation, run_id FROM turns"):
        needs[run_id].append((person, conversation))
        needs[person, conversation].append(run_id)
    reached: list[object] = [kept for kept in needs if isinstance(kept, str) and kept not in old]
    needed = set()
    while reached:
        for other in needs.pop(reached.pop(), ()):
            needed.add(other)
            reached.append(other)
    return {run_id for run_id in old if run_id in needed}


def _delete(db: sqlite3.Connection, run_ids: list[str]) -> None:
    chosen = (compact(run_ids),)
    indexed = db.execute(f"SELECT number, id, agent, preview FROM runs WHERE id {_CHOSEN}", chosen).fetchall()
    db.executemany(words.DELETE, (words.entry(*run) for run in indexed))
    db.execute("INSERT INTO run_words (run_words) VALUES ('optimize')")
    for table in ("events", "questions", "inbox", "live", "outbox", "turns", "charges"):
        db.execute(f"DELETE FROM {table} WHERE run_id {_CHOSEN}", chosen)
    db.execute(f"DELETE FROM actions WHERE family {_CHOSEN}", chosen)
    db.execute(f"DELETE FROM runs WHERE id {_CHOSEN}", chosen)
    autonomy.abandon_audits(db, run_ids)
    blobs.release(db, run_ids)
    db.execute("DELETE FROM plans WHERE hash NOT IN (SELECT plan FROM runs)")

    # A cached result stands by itself, unless it names a file in an output folder that is going.
    gone = set(run_ids)
    entries = db.execute("SELECT key, data FROM cache WHERE instr(data, '/output/')").fetchall()
    stale = [(key,) for key, data in entries if not gone.isdisjoint(_OUTPUT_FOLDER.findall(data))]
    db.executemany("DELETE FROM cache WHERE key = ?", stale)
