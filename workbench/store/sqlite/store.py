"""The one way into the store. Nothing outside this package knows that it is SQLite."""

import sqlite3
from collections.abc import Collection
from pathlib import Path

from workbench.errors import Conflict
from workbench.records.state import ROOT
from workbench.store.log import Listener, RunLog
from workbench.store.sqlite.cache import Cache
from workbench.store.sqlite.conversations import Conversations
from workbench.store.sqlite.database import Database, still_there
from workbench.store.sqlite.history import KEYED, History
from workbench.store.sqlite.inbox import Inbox
from workbench.store.sqlite.notes import Notes
from workbench.store.sqlite.pruning import Pruned, prune
from workbench.store.sqlite.tokens import Tokens
from workbench.values import JsonObject


class Repeated(Conflict):
    """The person has already started a run with this key."""


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.history = History(database)
        self.inbox = Inbox(database)
        self.conversations = Conversations(database)
        self.notes = Notes(database)
        self.cache = Cache(database)
        self.tokens = Tokens(database)

    @classmethod
    async def open(cls, home: Path) -> "Store":
        database = Database(home)
        await database.open()
        return cls(database)

    async def close(self) -> None:
        await self._database.close()

    async def prune(self, before: int, statuses: Collection[str], *, cache: bool, dry_run: bool) -> Pruned:
        return await prune(self._database, before, statuses, cache=cache, dry_run=dry_run)

    async def create(self, run_id: str, header: JsonObject, plan: str, listener: Listener | None) -> RunLog:
        """Start a run that this process owns. Raises Repeated, or whatever its conversation refuses it with."""
        person, key, conversation = header["person"], header["key"], header["conversation_id"]

        def guard(db: sqlite3.Connection) -> None:
            if key is not None and db.execute(KEYED, (person, key)).fetchone():
                raise Repeated
            if fork := header.get("forked_from"):
                still_there(db.execute("SELECT 1 FROM runs WHERE id = ?", (fork["run_id"],)))
            if conversation is not None and not header.get("queued"):
                self.conversations.take_turn(db, person, conversation, run_id, ROOT, header["agent"])

        log = RunLog(self._database, run_id)
        log.listen(listener)
        await log.begin(header, plan, guard)
        return log

    async def claim(self, run_id: str, statuses: tuple[str, ...], *, rejoin: bool = False) -> RunLog | None:
        """Become the run's owner, if it has one of these statuses and no live process (this one included) has it.

        With `rejoin`, the run must also be able to take up its conversation again.
        """
        owner = self._database.owner

        async def read() -> tuple[RunLog, int]:
            history, head = await self.history.sound_events(run_id)
            return RunLog(self._database, run_id, history, head), len(history)

        def take(db: sqlite3.Connection) -> int | None:
            sql = "SELECT status, owner, length FROM runs WHERE id = ?"
            status, holder, length = still_there(db.execute(sql, (run_id,)))
            if owner.is_alive(holder) or ("interrupted" if status == "running" else status) not in statuses:
                return None
            sql = "SELECT person, conversation, run_id, path, agent FROM turns WHERE run_id = ? AND path = ?"
            if rejoin and (turn := db.execute(sql, (run_id, ROOT)).fetchone()):
                self.conversations.take_turn(db, *turn)
            db.execute("UPDATE runs SET status = 'running', owner = ? WHERE id = ?", (owner.id, run_id))
            return int(length)

        # Read first, so that a damaged record is refused before anything changes.
        log, length = await read()
        claimed = await self._database.write(take)
        if claimed is None:
            return None
        return log if claimed == length else (await read())[0]
