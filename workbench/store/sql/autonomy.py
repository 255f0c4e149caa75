"""Keeps the evidence of each `min_confidence: auto` node, in the transactions that write the events behind it."""

import json
from dataclasses import asdict

from workbench.records.autonomy import Classified, Evidence, Subject, Trial, Verdict
from workbench.records.payloads import AuditData, ReplyData
from workbench.store.protocol import EvidenceStore
from workbench.store.sql.database import Database, Transaction
from workbench.values import compact

_FIGURES = "SELECT figures FROM evidence WHERE key = ?"


class SqlEvidence(EvidenceStore):
    """Reads the tables `evidence` and `audits`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, subject: Subject) -> Evidence:
        found = await self._database.column(_FIGURES, (subject.key,))
        return _decoded(found[0]) if found else Evidence(subject.max_error)

    async def held_back(self, subject: Subject) -> int:
        sql = "SELECT count(verdict) FROM audits WHERE evidence = ?"
        [held] = await self._database.column(sql, (subject.key,))
        return int(held)

    async def latest(self) -> dict[Subject, Evidence]:
        rows = await self._database.read(
            "SELECT key, graph, node, figures FROM evidence AS mine"
            " WHERE used_at = (SELECT max(used_at) FROM evidence WHERE graph = mine.graph AND node = mine.node)"
        )
        decoded = [(names, _decoded(figures)) for *names, figures in rows]
        return {Subject(key, graph, node, each.max_error): each for (key, graph, node), each in decoded}


def count(db: Transaction, classified: Classified, at: int) -> None:
    """Count a message that has been through a node."""
    subject = classified.subject
    db.lock("evidence", subject.key)
    row = db.execute(_FIGURES, (subject.key,)).fetchone()
    evidence = _decoded(row[0]) if row else Evidence(subject.max_error)
    evidence.count(went_unasked=classified.went_unasked)
    db.execute(
        "INSERT INTO evidence VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (key) DO UPDATE SET figures = excluded.figures, used_at = excluded.used_at",
        (subject.key, subject.graph, subject.node, compact(asdict(evidence)), at),
    )


def open_audit(db: Transaction, run_id: str, token: str, audit: AuditData) -> None:
    """Give a drawn message its place in the queue."""
    db.lock("evidence", audit["evidence"])
    sql = "INSERT INTO audits (evidence, run_id, token, data) VALUES (?, ?, ?, ?)"
    db.execute(sql, (audit["evidence"], run_id, token, compact(audit)))


def close_audit(db: Transaction, reply: ReplyData) -> Subject | None:
    """If the question was an audit, weigh all that its reply lets through. Returns the node if that reset it."""
    row = db.execute("SELECT data FROM audits WHERE token = ? AND verdict IS NULL", (reply["token"],)).fetchone()
    if row is None:
        return None
    audit: AuditData = json.loads(row[0])
    db.lock("evidence", audit["evidence"])
    db.execute("UPDATE audits SET verdict = ? WHERE token = ?", (Verdict.of(audit, reply), reply["token"]))
    return _weigh_queue(db, audit["evidence"])


def abandon_audits(db: Transaction, run_ids: list[str]) -> None:
    """Close the open audits of runs that are being deleted, which would otherwise hold the rest back for ever."""
    db.execute(
        "UPDATE audits SET verdict = ? WHERE verdict IS NULL AND run_id IN (SELECT value FROM json_each(?))",
        (Verdict.UNANSWERED, compact(run_ids)),
    )


def _weigh_queue(db: Transaction, key: str) -> Subject | None:
    """Weigh the closed audits up to the first open one. People clear the easy ones first, so the order matters."""
    ready = []
    queue = db.execute("SELECT number, data, verdict FROM audits WHERE evidence = ? ORDER BY number", (key,))
    for number, data, verdict in queue:
        if verdict is None:
            break
        ready.append((number, json.loads(data)["confidence"], Verdict(verdict)))
    queue.close()
    if not ready:
        return None
    graph, node, figures = db.execute("SELECT graph, node, figures FROM evidence WHERE key = ?", (key,)).fetchone()
    evidence = _decoded(figures)
    resets = [evidence.weigh(confidence, verdict) for _, confidence, verdict in ready]
    db.execute("UPDATE evidence SET figures = ? WHERE key = ?", (compact(asdict(evidence)), key))
    db.execute("DELETE FROM audits WHERE evidence = ? AND number <= ?", (key, ready[-1][0]))
    return Subject(key, graph, node, evidence.max_error) if any(resets) else None


def _decoded(figures: str) -> Evidence:
    fields = json.loads(figures)
    return Evidence(**fields | {"trial": Trial(**fields["trial"])})
