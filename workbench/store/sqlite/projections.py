"""Writes events together with the tables that are derived from them."""

import sqlite3
from dataclasses import astuple

from workbench.errors import StoreError
from workbench.records import events
from workbench.records.events import Event, Row
from workbench.records.state import ROOT, RunState, Step
from workbench.store.sqlite import words
from workbench.values import as_text, compact

CANCEL = "cancel"
"""The inbox key of a request to cancel. Every other key is a question's token."""
LAST_EVENTS = (events.RUN_PAUSED, events.RUN_FINISHED, events.RUN_INTERRUPTED)

_PREVIEW_CHARACTERS = 500
_INSERT_EVENT = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)"


def create(db: sqlite3.Connection, event: Event, row: Row, owner: str, plan: str) -> None:
    header = event.data
    preview = as_text(header["input"])[:_PREVIEW_CHARACTERS]
    db.execute("INSERT OR IGNORE INTO plans VALUES (?, ?)", (header["plan"], plan))
    number = db.execute(
        "INSERT INTO runs (id, agent, person, key, plan, scripted, preview, status, owner, started_at, updated_at,"
        " length, head, forked_from) VALUES (?, ?, ?, ?, ?, ?, ?, 'running', ?, ?, ?, 1, ?, ?)",
        (
            row.run_id,
            *(header[key] for key in ("agent", "person", "key", "plan", "scripted")),
            *(preview, owner, row.at, row.at, row.hash, header.get("forked_from", {}).get("run_id")),
        ),
    ).lastrowid
    db.execute(words.INSERT, words.entry(number, row.run_id, header["agent"], preview))
    db.execute(_INSERT_EVENT, row)


def release(db: sqlite3.Connection, run_id: str, owner: str) -> None:
    db.execute("UPDATE runs SET owner = NULL WHERE id = ? AND owner = ?", (run_id, owner))


class Batch:
    """What one run adds in one transaction."""

    def __init__(self, run_id: str, owner: str) -> None:
        self.run_id, self.owner = run_id, owner
        self.live: dict[tuple[str, str], list[str]] = {}
        self.last: tuple[Event, Row] | None = None
        self.root: Step | None = None
        self.rows: list[Row] = []
        self._statements: list[tuple[str, tuple[object, ...]]] = []
        self._charged = False

    def add(self, event: Event, row: Row, state: RunState) -> None:
        """`state` is the run just after the event."""
        self.rows.append(row)
        run_id, _, type, path, at, data = event
        if type == events.STEP_FINISHED:
            if "conversation" in state.steps[path].detail and not data.get("will_retry"):
                self._later("UPDATE turns SET open = 0 WHERE run_id = ? AND path = ?", run_id, path)
        elif type == events.CHARGED:
            self._charged = True
        elif type == events.QUESTION_ASKED:
            question = (data["token"], run_id, path, at, data["deadline"], compact(data))
            self._later("INSERT INTO questions VALUES (?, ?, ?, ?, ?, ?, NULL)", *question)
        elif type == events.QUESTION_CLOSED:
            self._later("UPDATE questions SET reply = ? WHERE token = ? AND reply IS NULL", row.data, data["token"])
            # An answer that came just before a withdrawal stays in the inbox, and is recorded next.
            if data["outcome"] != "withdrawn":
                self._later("DELETE FROM inbox WHERE run_id = ? AND key = ?", run_id, data["token"])
        elif type == events.HALTED and path == ROOT and data["status"] == "cancelled":
            self._later("DELETE FROM inbox WHERE run_id = ? AND key = ?", run_id, CANCEL)
        elif type == events.RUN_RESUMED:
            self._later("DELETE FROM live WHERE run_id = ?", run_id)

    def forget_live(self, path: str) -> None:
        self.live = {key: parts for key, parts in self.live.items() if key[0] != path}
        self._later("DELETE FROM live WHERE run_id = ? AND path = ?", self.run_id, path)

    def write(self, db: sqlite3.Connection) -> bool:
        """Returns whether the run was given up."""
        if self.rows:
            self._append(db, self.rows)
        for statement in self._statements:
            db.execute(*statement)
        for (path, kind), parts in self.live.items():
            db.execute("INSERT INTO live VALUES (?, ?, ?, ?)", (self.run_id, path, kind, "".join(parts)))
        if self._charged and self.root:
            db.execute(
                "UPDATE runs SET input_tokens = ?, output_tokens = ?, cache_read_tokens = ?, cache_write_tokens = ?,"
                " cost_micros = ? WHERE id = ?",
                (*astuple(self.root.usage), self.root.cost_micros, self.run_id),
            )
        if self.last is None:
            return False
        event, row = self.last
        unread = db.execute("SELECT 1 FROM inbox WHERE run_id = ?", (self.run_id,)).fetchone()
        if unread and event.type != events.RUN_INTERRUPTED:
            return False
        self._append(db, [row])
        db.execute("UPDATE runs SET status = ?, owner = NULL WHERE id = ?", (event.data["status"], self.run_id))
        return True

    def _append(self, db: sqlite3.Connection, rows: list[Row]) -> None:
        last = rows[-1]
        moved = db.execute(
            "UPDATE runs SET length = ?, head = ?, updated_at = ? WHERE id = ? AND owner = ? AND length = ?",
            (last.seq, last.hash, last.at, self.run_id, self.owner, rows[0].seq - 1),
        )
        if not moved.rowcount:
            raise StoreError(f"Run {self.run_id} was taken over or deleted while this process was running it.")
        db.executemany(_INSERT_EVENT, rows)

    def _later(self, sql: str, *parameters: object) -> None:
        self._statements.append((sql, parameters))
