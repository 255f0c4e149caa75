"""The SQLite file: one writer that groups commits, and a reader that never waits for it."""

import asyncio
import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar, cast

import aiosqlite

from workbench.errors import NotFound, StoreError, Unavailable, WorkbenchError
from workbench.store.log import settle
from workbench.store.sqlite.locks import Owner, WriteLock
from workbench.store.sqlite.migrations import migrate, version_of
from workbench.values import clean_text

T = TypeVar("T")

Operation: TypeAlias = Callable[[sqlite3.Connection], T]
"""Runs inside a transaction that others share. It may raise WorkbenchError, but only before it writes."""

Done: TypeAlias = Callable[[Any, Exception | None], None]
_Outcome: TypeAlias = tuple[Any, Exception | None]

NO_LIMIT = -1
"""What SQLite takes after LIMIT to mean every row."""

_BUSY_SECONDS = 30
_LINGER_SECONDS = 0.002


class Database:
    """Two connections to `runs.db`: a writer on a thread of its own, and a reader.

    Writes queue up while a transaction is under way, and then all share the next one. So many runs at once cost little
    more syncing than one.
    """

    owner: Owner
    _lock: WriteLock
    _writer: sqlite3.Connection
    _reader: aiosqlite.Connection

    def __init__(self, home: Path) -> None:
        self.home = home
        self.file = home / "runs.db"
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._queued: list[tuple[Callable[[], Operation[Any]], Done]] = []
        self._lingering: list[Callable[[], None]] = []
        self._writing = False
        self._cleanup = contextlib.ExitStack()

    async def open(self) -> None:
        """Connect, making or migrating the file if need be."""
        # The writer has a thread of its own, so that lock, statements and sync cost one round trip together.
        threading.Thread(target=self._work, name="workbench-writer", daemon=True).start()
        try:
            await self._on_thread(self._connect)
        except BaseException:
            await self._stop()
            raise
        self._reader = await aiosqlite.connect(self.file, timeout=_BUSY_SECONDS, isolation_level=None)
        # Text that was tampered with must still reach `verify`.
        self._reader.text_factory = partial(str, encoding="utf-8", errors="replace")

    async def close(self) -> None:
        """Wait for the queued writes, and disconnect."""
        if self._writing:
            with contextlib.suppress(StoreError):
                await self.write(lambda _: None)
        # The last connection to close checkpoints, so that must be the writer, under the lock.
        await self._reader.close()
        await self._stop()

    async def read(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Return the rows of a query."""
        parameters = [clean_text(value) if isinstance(value, str) else value for value in parameters]
        try:
            return list(await self._reader.execute_fetchall(sql, parameters))
        except sqlite3.Error as error:
            raise self._explain(error) from error

    async def column(self, sql: str, parameters: Sequence[object] = ()) -> list[str]:
        """Return the values of a query that selects one column of text."""
        return [value for (value,) in await self.read(sql, parameters)]

    def write_later(self, operation: Operation[object]) -> None:
        """Queue a write whose outcome nobody needs."""
        self.submit(lambda: operation, lambda _value, _error: None)

    async def write(self, operation: Operation[T]) -> T:
        """Run an operation in a transaction, and return its result once that is on disk."""
        future = self._loop.create_future()
        self.submit(lambda: operation, lambda value, error: settle(future, value, error))
        return cast(T, await future)

    async def require_sound(self) -> None:
        """Check every page of the file. Other work meets damage only in the pages that it needs."""
        [(finding,), *_] = await self.read("PRAGMA quick_check(1)")
        if finding != "ok":
            raise self._damaged(finding.splitlines()[-1])

    async def compact(self) -> None:
        """Give the space of deleted rows back to the disk."""

        def vacuum() -> None:
            with self._lock:
                self._writer.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

        await self._on_thread(vacuum)

    def submit(self, seal: Callable[[], Operation[Any]], done: Done) -> None:
        """Queue a write. `seal` is called as its transaction begins, so the write can grow until then."""
        self._queued.append((seal, done))
        if not self._writing:
            self._writing = True
            self._loop.call_soon(self._begin)

    def linger(self, callback: Callable[[], None]) -> None:
        """Call back in a moment: long enough for a step's finish to share a commit with its successor's start."""
        if not self._lingering:
            self._loop.call_later(_LINGER_SECONDS, self._stop_lingering)
        self._lingering.append(callback)

    def _stop_lingering(self) -> None:
        callbacks, self._lingering = self._lingering, []
        for callback in callbacks:
            callback()

    def _begin(self) -> None:
        queued, self._queued = self._queued, []
        operations = [seal() for seal, _ in queued]

        def report(outcomes: list[_Outcome]) -> None:
            for (_, done), (value, error) in zip(queued, outcomes, strict=True):
                done(value, error)
            self._writing = bool(self._queued)
            if self._writing:
                self._loop.call_soon(self._begin)

        self._jobs.put(lambda: self._to_loop(report, self._transact(operations)))

    def _transact(self, operations: list[Operation[Any]]) -> list[_Outcome]:
        outcomes: list[_Outcome] = []
        try:
            with self._lock, self._writer as db:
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
        if not self.home.is_dir():
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.home / ".gitignore").write_text("*\n")
        self._lock = WriteLock(self.home)
        self._cleanup.callback(self._lock.close)
        with self._lock:
            if not self.file.exists():
                os.close(os.open(self.file, os.O_CREAT | os.O_WRONLY, 0o600))
            self._writer = db = sqlite3.connect(self.file, timeout=_BUSY_SECONDS, isolation_level=None)
            self._cleanup.callback(self._disconnect)
            version = version_of(db, self.file)
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            migrate(db, version)
            self.owner = Owner(self.home)
            self._cleanup.callback(self.owner.close)

    def _disconnect(self) -> None:
        with self._lock:
            self._writer.close()

    async def _stop(self) -> None:
        try:
            await self._on_thread(self._cleanup.close)
        finally:
            self._jobs.put(None)

    async def _on_thread(self, function: Callable[[], object]) -> None:
        future = self._loop.create_future()

        def job() -> None:
            try:
                self._to_loop(settle, future, function(), None)
            except Exception as error:
                self._to_loop(settle, future, None, self._explain(error))

        self._jobs.put(job)
        await future

    def _work(self) -> None:
        while job := self._jobs.get():
            job()

    def _to_loop(self, callback: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(callback, *arguments)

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


def still_there(found: sqlite3.Cursor) -> Any:
    """Return the row of a run that was looked up a moment before this transaction. Raises NotFound if it is gone."""
    if (row := found.fetchone()) is None:
        raise NotFound("That run has just been pruned.")
    return row
