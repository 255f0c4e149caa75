"""The SQLite store: its parts, and the two ways of becoming a run's owner."""

import sqlite3
from collections.abc import Collection
from pathlib import Path

from workbench.records.enums import Status
from workbench.records.listings import Spending
from workbench.records.payloads import RunHeader
from workbench.records.periods import Period
from workbench.records.steps import ROOT
from workbench.records.views import Listener
from workbench.store.log import RunLog
from workbench.store.protocol import KeyTaken, PrunedRuns, Store
from workbench.store.sql import charges
from workbench.store.sql.actions import SqliteActions
from workbench.store.sql.autonomy import SqliteEvidence
from workbench.store.sql.blobs import SqliteBlobs
from workbench.store.sql.cache import SqliteCache
from workbench.store.sql.conversations import SqliteConversations, take_turn
from workbench.store.sql.history import KEYED, SqliteHistory, status_if_unowned
from workbench.store.sql.inbox import SqliteInbox
from workbench.store.sql.notes import SqliteNotes
from workbench.store.sql.outbox import SqliteOutbox
from workbench.store.sql.projections import SqliteRunWriter
from workbench.store.sql.pruning import prune
from workbench.store.sql.tokens import SqliteTokens
from workbench.store.sql.triggers import SqliteTriggerEvents, start_event
from workbench.store.sqlite.database import Database, still_there


class SqliteStore(Store):
    """A store in one file, `runs.db`, which the processes of one machine share."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._history = SqliteHistory(database)
        self.history = self._history
        self.inbox = SqliteInbox(database)
        self.actions = SqliteActions(database)
        self.conversations = SqliteConversations(database)
        self.notes = SqliteNotes(database)
        self.cache = SqliteCache(database)
        self.blobs = SqliteBlobs(database)
        self.tokens = SqliteTokens(database)
        self.evidence = SqliteEvidence(database)
        self.trigger_events = SqliteTriggerEvents(database)
        self.outbox = SqliteOutbox(database)

    @classmethod
    async def open(cls, home: Path) -> "SqliteStore":
        """Open the store in a state folder, making or migrating it if need be."""
        database = Database(home)
        await database.open()
        return cls(database)

    async def close(self) -> None:
        await self._database.close()

    async def require_sound(self) -> None:
        await self._database.require_sound()

    async def prune(self, before: int, statuses: Collection[str], *, cache: bool, dry_run: bool) -> PrunedRuns:
        return await prune(self._database, before, statuses, cache=cache, dry_run=dry_run)

    async def create(self, run_id: str, header: RunHeader, plan: str, listener: Listener | None) -> RunLog:
        person, key, conversation = header["person"], header["key"], header["conversation_id"]
        writer = SqliteRunWriter(self._database, run_id)
        log = RunLog(writer, run_id)
        log.listen(listener)
        first = log.first_entry(header)

        def insert(db: sqlite3.Connection) -> None:
            if key is not None and db.execute(KEYED, (person, key)).fetchone():
                raise KeyTaken
            if fork := header.get("forked_from"):
                still_there(db.execute("SELECT 1 FROM runs WHERE id = ?", (fork["run_id"],)))
            if "trigger" in header:  # Its conversation is a new one, so nothing after this can refuse it.
                start_event(db, header)
            if conversation is not None and not header.get("queued"):
                take_turn(db, self._database.owner, person, conversation, run_id, ROOT, header["agent"])
            writer.create(db, header, first.row, plan)

        await self._database.write(insert)
        log.confirm(first)
        return log

    async def claim(self, run_id: str, statuses: Collection[Status], *, rejoin: bool = False) -> RunLog | None:
        owner = self._database.owner

        def take(db: sqlite3.Connection) -> int | None:
            """Return the length of the run's journal if it is now ours."""
            sql = "SELECT status, owner, length FROM runs WHERE id = ?"
            status, holder, length = still_there(db.execute(sql, (run_id,)))
            if owner.is_alive(holder) or status_if_unowned(status) not in statuses:
                return None
            sql = "SELECT person, conversation, run_id, path, agent FROM turns WHERE run_id = ? AND path = ?"
            if rejoin and (turn := db.execute(sql, (run_id, ROOT)).fetchone()):
                take_turn(db, owner, *turn)
            db.execute("UPDATE runs SET status = 'running', owner = ? WHERE id = ?", (owner.id, run_id))
            return int(length)

        # Read first, so that a damaged record is refused before anything changes.
        log = await self._read_log(run_id)
        length = await self._database.write(take)
        if length is None:
            return None
        if length != log.state.seq:  # Another process ran it between the read and the claim.
            return await self._read_log(run_id)
        return log

    async def spending(self, period: Period) -> list[Spending]:
        return await charges.spending(self._database, period)

    async def _read_log(self, run_id: str) -> RunLog:
        history, head = await self._history.verified_chain(run_id)
        return RunLog(SqliteRunWriter(self._database, run_id), run_id, history, head)
