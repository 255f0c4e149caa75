"""The SQLite file, and the two connections to it."""

import asyncio
import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite

from workbench.definitions.workspace import make_state_folder
from workbench.errors import StoreError, Unavailable, WorkbenchError
from workbench.records.events import now
from workbench.store.protocol import Wait
from workbench.store.sql.database import Database, Operation, Outcome, Transaction
from workbench.store.sqlite.locks import Owner, WriteLock
from workbench.store.sqlite.migrations import VERSION, migrate, version_of
from workbench.values import clean_text

T = TypeVar("T")

_BUSY_SECONDS = 30
_POLL_SECONDS = 0.1
"""SQLite cannot tell one process of another's write, so followers read this often."""


class _Writer(sqlite3.Connection):
    """The `Transaction` of SQLite. It writes alone, and a live process never loses a run, so nothing needs a lock."""

    owner: Owner

    def lock_run(self, run_id: str) -> None:
        pass

    def lock(self, *name: str) -> None:
        pass

    def fence(self, run_id: str, epoch: int | None = None) -> None:
        pass

    def raise_epoch(self, run_id: str) -> int:
        return 0

    def is_alive(self, owner: str | None) -> bool:
        return self.owner.is_alive(owner)


class SqliteDatabase(Database):
    """The file `runs.db` in a state folder."""

    _lock: WriteLock
    _writer: _Writer
    _reader: aiosqlite.Connection

    def __init__(self, home: Path) -> None:
        super().__init__()
        self.home = home
        self.file = home / "runs.db"
        self._cleanup = contextlib.ExitStack()
        self._stopping = threading.Event()

    async def open(self) -> None:
        """Connect, making or migrating the file if need be."""
        try:
            await self._on_thread(self._connect)
        except BaseException:
            self.hurry()
            await self._stop()
            raise
        self._reader = await aiosqlite.connect(self.file, timeout=_BUSY_SECONDS, isolation_level=None)

    async def close(self) -> None:
        """Wait for the queued writes, and disconnect."""
        await self._finish_writes()
        # The last connection to close checkpoints, so that must be the writer, for which Ctrl-Z waits.
        await self._reader.close()
        await self._stop()

    async def read(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        parameters = [clean_text(value) if isinstance(value, str) else value for value in parameters]
        try:
            return list(await self._reader.execute_fetchall(sql, parameters))
        except sqlite3.Error as error:
            if not str(error).startswith("Could not decode"):
                raise self._explain(error) from error
        # Text that was tampered with must still reach `verify`. Reading like this takes twice as long.
        self._reader.text_factory = partial(str, encoding="utf-8", errors="replace")
        return await self.read(sql, parameters)

    async def dead_among(self, owners: list[str]) -> list[str]:
        return [owner for owner in owners if not self._writer.is_alive(owner or None)]

    async def version(self) -> list[Any]:
        return await self.read("PRAGMA data_version")

    def following(self, run_id: str | None) -> contextlib.AbstractContextManager[Wait]:
        return contextlib.nullcontext(partial(asyncio.sleep, _POLL_SECONDS))

    def indexed_by(self, index: str) -> str:
        return f"INDEXED BY {index}"

    def now(self) -> int:
        return now()

    async def require_sound(self) -> None:
        """Check every page of the file. Other work meets damage only in the pages that it needs."""
        [(finding,), *_] = await self.read("PRAGMA quick_check(1)")
        if finding != "ok":
            raise self._damaged(finding.splitlines()[-1])

    def hurry(self) -> None:
        """From now on, wait only briefly for a process that holds the lock."""
        self._stopping.set()

    async def write_at_length(self, operation: Operation[T]) -> T:
        """Like `write`, for work so long that other processes would take this one for stuck."""

        def announced(db: Transaction) -> T:
            self._lock.announce_long_work()
            return operation(db)

        return await self.write(announced)

    async def compact(self) -> None:
        """Give the space of deleted rows back to the disk."""

        def vacuum() -> None:
            with self._lock:
                self._lock.announce_long_work()
                self._writer.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

        await self._on_thread(vacuum)

    def _transact(self, operations: list[Operation[Any]]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        try:
            with self._lock, self._writer as db:
                db.owner.mark_alive()
                db.execute("BEGIN IMMEDIATE")
                for operation in operations:
                    try:
                        outcomes.append((operation(db), None))
                    except WorkbenchError as refusal:
                        outcomes.append((None, refusal))
        except Exception as error:
            return [(None, self._explain(error))] * len(operations)
        return outcomes

    def _connect(self) -> None:
        make_state_folder(self.home)
        self._lock = WriteLock(self.home, self._stopping)
        self._cleanup.callback(self._lock.close)
        if not self.file.exists():
            # Made under the lock, since closing a file drops the locks that another store of this process has on it.
            with self._lock:
                if not self.file.exists():
                    os.close(os.open(self.file, os.O_CREAT | os.O_WRONLY, 0o600))
        # Opening takes no lock of ours, so that a reader never waits for a writer. SQLite takes some, briefly.
        with self._lock.guard:
            self._writer = db = sqlite3.connect(self.file, timeout=_BUSY_SECONDS, isolation_level=None, factory=_Writer)
            self._cleanup.callback(self._disconnect)
            is_ready = version_of(db, self.file) == VERSION and db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
            # Without `fullfsync`, macOS leaves a commit in the drive's cache. Other systems ignore it.
            db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        if not is_ready:
            with self._lock:
                self._lock.announce_long_work()
                db.executescript("PRAGMA journal_mode = WAL")
                migrate(db, version_of(db, self.file))
        db.owner = Owner(self.home)
        self._cleanup.callback(db.owner.close)
        self.owner_id = db.owner.id

    def _disconnect(self) -> None:
        # This checkpoints only if no other connection is open, so it can coincide with no write.
        with self._lock.guard:
            self._writer.close()

    async def _stop(self) -> None:
        try:
            await self._on_thread(self._cleanup.close)
        finally:
            self._thread.stop()

    async def _on_thread(self, function: Callable[[], object]) -> None:
        try:
            await self._thread.run(function)
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> Exception:
        if not isinstance(error, sqlite3.Error | OSError):
            return error
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return self._damaged(error)
        if code.startswith("SQLITE_BUSY"):
            way_out = "Another program holds it. Close that program and try again."
        else:
            way_out = (
                "Check that the disk has room and that the folder can be written, or set WORKBENCH_HOME to "
                "another folder. What was already recorded is kept, and `workbench resume` goes on from there."
            )
        return Unavailable(f"Cannot use the store {self.file}: {error}. {way_out}")

    def _damaged(self, sign: object) -> StoreError:
        way_out = "It is damaged and has been left as it is. Restore it from a backup, or move it away."
        return StoreError(f"Cannot use the store {self.file}: {sign}. {way_out}")
