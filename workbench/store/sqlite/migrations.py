"""The store's format, as named steps in order. A released step is never edited: add another."""

import sqlite3
from pathlib import Path

from workbench.errors import StoreError

APPLICATION_ID = 0x574B4243  # "WKBC"

_JOURNAL = """
CREATE TABLE events (
    run_id TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, path TEXT NOT NULL, at INTEGER NOT NULL,
    data TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (run_id, seq)
);
CREATE TABLE plans (hash TEXT PRIMARY KEY, data TEXT NOT NULL);

CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, agent TEXT NOT NULL, person TEXT NOT NULL,
    key TEXT, plan TEXT NOT NULL, scripted INTEGER NOT NULL, preview TEXT NOT NULL, status TEXT NOT NULL, owner TEXT,
    started_at INTEGER NOT NULL, updated_at INTEGER NOT NULL, length INTEGER NOT NULL, head TEXT NOT NULL,
    input_tokens INTEGER NOT NULL DEFAULT 0, output_tokens INTEGER NOT NULL DEFAULT 0,
    cache_read_tokens INTEGER NOT NULL DEFAULT 0, cache_write_tokens INTEGER NOT NULL DEFAULT 0,
    cost_micros INTEGER DEFAULT 0, forked_from TEXT
);
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_by_original ON runs (forked_from) WHERE forked_from IS NOT NULL;
CREATE INDEX runs_by_person ON runs (person);
CREATE INDEX runs_by_agent ON runs (agent);
CREATE UNIQUE INDEX runs_by_key ON runs (person, key) WHERE key IS NOT NULL;
CREATE VIRTUAL TABLE run_words USING fts5(words, content='', detail=none, columnsize=0, prefix='1 2 3');

CREATE TABLE questions (
    token TEXT PRIMARY KEY, run_id TEXT NOT NULL, path TEXT NOT NULL, asked_at INTEGER NOT NULL, deadline INTEGER,
    data TEXT NOT NULL, reply TEXT
);
CREATE INDEX open_questions ON questions (run_id) WHERE reply IS NULL;
CREATE TABLE inbox (run_id TEXT NOT NULL, key TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (run_id, key));
CREATE TABLE live (run_id TEXT NOT NULL, path TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL);

CREATE TABLE turns (
    person TEXT NOT NULL, conversation TEXT NOT NULL, number INTEGER NOT NULL, run_id TEXT NOT NULL,
    path TEXT NOT NULL, agent TEXT NOT NULL, at INTEGER NOT NULL, open INTEGER NOT NULL,
    PRIMARY KEY (person, conversation, number), UNIQUE (run_id, path)
);

CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, text TEXT NOT NULL, at INTEGER NOT NULL,
    run_id TEXT NOT NULL, path TEXT NOT NULL, UNIQUE (run_id, path)
);
CREATE INDEX notes_by_scope ON notes (scope);
CREATE VIRTUAL TABLE note_words USING fts5(text, content=notes, content_rowid=id, tokenize='porter unicode61');

CREATE TABLE tokens (hash TEXT PRIMARY KEY, person TEXT NOT NULL, listed INTEGER NOT NULL, at INTEGER NOT NULL);

CREATE TABLE cache (key TEXT PRIMARY KEY, data TEXT NOT NULL, at INTEGER NOT NULL)
"""

_VERSION_2 = """
CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE blob_holders (
    run_id TEXT NOT NULL, sha256 TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (run_id, sha256)
);

ALTER TABLE runs ADD COLUMN shared_with TEXT;
CREATE INDEX runs_by_role ON runs (shared_with) WHERE shared_with IS NOT NULL;

CREATE INDEX questions_by_deadline ON questions (deadline) WHERE reply IS NULL AND deadline IS NOT NULL;

CREATE INDEX runs_by_start ON runs (started_at);
CREATE TABLE charges (
    run_id TEXT NOT NULL, seq INTEGER NOT NULL, at INTEGER NOT NULL, model TEXT, input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL, cache_read_tokens INTEGER NOT NULL, cache_write_tokens INTEGER NOT NULL,
    cost_micros INTEGER, PRIMARY KEY (run_id, seq)
) WITHOUT ROWID;
CREATE INDEX charges_by_time ON charges (at);
-- A charge's model is named by its step's start. A damaged event is passed over: `verify` is what reports it.
INSERT OR IGNORE INTO charges
SELECT run_id, seq, at, model, json_extract(usage, '$.input_tokens'), json_extract(usage, '$.output_tokens'),
    json_extract(usage, '$.cache_read_tokens'), json_extract(usage, '$.cache_write_tokens'), cost_micros
FROM (
    SELECT run_id, seq, at, type, json_quote(json_extract(data, '$.usage')) AS usage,
        json_extract(data, '$.cost_micros') AS cost_micros,
        max(json_extract(data, '$.detail.model')) OVER (PARTITION BY run_id, path) AS model
    FROM events
    WHERE type IN ('step_started', 'charged') AND json_valid(data)
        AND run_id IN (SELECT id FROM runs WHERE NOT scripted)
)
WHERE type = 'charged' AND (cost_micros > 0 OR usage GLOB '*[1-9]*');

CREATE TABLE trigger_events (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, trigger_name TEXT NOT NULL, key TEXT NOT NULL,
    title TEXT NOT NULL, received_at INTEGER NOT NULL, state TEXT NOT NULL, reason TEXT, started_at INTEGER,
    micros INTEGER, data TEXT, UNIQUE (trigger_name, key)
);
CREATE INDEX trigger_events_by_trigger ON trigger_events (trigger_name);
CREATE INDEX trigger_events_by_state ON trigger_events (trigger_name, state);
CREATE INDEX trigger_events_by_start ON trigger_events (trigger_name, started_at);
CREATE TABLE trigger_files (number INTEGER PRIMARY KEY, event_id TEXT NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX trigger_files_by_event ON trigger_files (event_id);
CREATE TABLE trigger_marks (
    trigger_name TEXT NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL, at INTEGER NOT NULL,
    PRIMARY KEY (trigger_name, kind)
);

CREATE TABLE evidence (
    key TEXT PRIMARY KEY, graph TEXT NOT NULL, node TEXT NOT NULL, figures TEXT NOT NULL, used_at INTEGER NOT NULL
);
CREATE TABLE audits (
    number INTEGER PRIMARY KEY, evidence TEXT NOT NULL, run_id TEXT NOT NULL, token TEXT NOT NULL UNIQUE,
    data TEXT NOT NULL, verdict TEXT
);
CREATE INDEX audits_in_order ON audits (evidence, number);

CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT, channel TEXT NOT NULL, run_id TEXT NOT NULL, notice TEXT NOT NULL,
    remind_ms INTEGER, times_sent INTEGER NOT NULL DEFAULT 0, due_at INTEGER NOT NULL, sender TEXT, error TEXT
);
CREATE INDEX outbox_by_time ON outbox (due_at);

CREATE TABLE actions (
    family TEXT NOT NULL, path TEXT NOT NULL, tool TEXT NOT NULL, run_id TEXT NOT NULL, arguments TEXT NOT NULL,
    PRIMARY KEY (family, path, tool, run_id, arguments)
) WITHOUT ROWID;
CREATE INDEX actions_by_arguments ON actions (family, tool, arguments);
-- What the members of older families did is known by its path. A call was begun by a note with `tries`, and is known
-- not to have acted if a note without `tries` cleared `in_flight` after that.
WITH RECURSIVE members(id, family) AS (
    SELECT id, id FROM runs WHERE forked_from IS NULL AND id IN (SELECT forked_from FROM runs)
    UNION SELECT runs.id, family FROM runs JOIN members ON runs.forked_from = members.id
)
INSERT INTO actions
SELECT family, path, coalesce(max(json_extract(data, '$.name')), ''), run_id, ''
FROM members CROSS JOIN events ON run_id = members.id
WHERE type IN ('step_started', 'step_noted') AND json_valid(data)
GROUP BY family, run_id, path
HAVING max(CASE WHEN json_extract(data, '$.in_flight') IS NOT NULL AND json_extract(data, '$.tries') > 0 THEN seq END)
> max(CASE WHEN json_extract(data, '$.in_flight') = 0 AND json_extract(data, '$.tries') IS NULL THEN seq ELSE 0 END);
"""

MIGRATIONS = (("journal", _JOURNAL), ("version 2", _VERSION_2))
VERSION = len(MIGRATIONS)


def version_of(db: sqlite3.Connection, file: Path) -> int:
    """Return the format of an existing file. This only reads, so that a file which is refused stays as it was."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise StoreError(f"{file} is not a workbench store. Move it away, or set WORKBENCH_HOME to another folder.")
    if version > VERSION:
        raise StoreError(
            f"{file} was written by a newer workbench (store format {version}; this one reads up to {VERSION}). "
            "Upgrade workbench, or set WORKBENCH_HOME to another folder."
        )
    return int(version)


def migrate(db: sqlite3.Connection, version: int) -> None:
    """Bring a store up to date. Each step is one transaction, so a crash leaves it at a whole version."""
    for number, (_, script) in enumerate(MIGRATIONS[version:], version + 1):
        stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
        db.executescript(f"BEGIN IMMEDIATE; {script}; {stamp}; COMMIT")
