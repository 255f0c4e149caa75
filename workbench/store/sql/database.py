"""What the shared SQL needs of a database, and the writer that groups commits for either kind.

Statements are written in the SQL that SQLite 3.34 and PostgreSQL both accept, with SQLite's placeholders (`?`, `?1`,
`:name`). They may also use `json_each`, `json_extract` and `rowid`, which the PostgreSQL schema supplies.
"""

import asyncio
import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from workbench.errors import NotFound, StoreError
from workbench.store.log import settle
from workbench.store.protocol import Wait

T = TypeVar("T")

NO_LIMIT = 2**62
"""What to give after LIMIT to mean every row."""

_LINGER_SECONDS = 0.002


class Rows(Protocol):
    """The result of a statement."""

    @property
    def rowcount(self) -> int:
        """How many rows it changed."""

    def fetchone(self) -> Any:
        """Return the next row, or None."""

    def fetchall(self) -> list[Any]:
        """Return the remaining rows."""

    def close(self) -> None:
        """Leave the remaining rows unread."""

    def __iter__(self) -> Iterator[Any]: ...


class Transaction(Protocol):
    """A transaction that writes.

    SQLite has one writer at a time, so there its locks do nothing. On PostgreSQL others write meanwhile: whatever is
    read in order to decide on a write must be locked first. A run's row is locked before anything else.
    """

    def execute(self, sql: str, parameters: Any = (), /) -> Rows:
        """Run a statement, with a sequence or a mapping of parameters."""

    def executemany(self, sql: str, rows: Iterable[Any], /) -> object:
        """Run a statement once for each set of parameters."""

    def lock_run(self, run_id: str) -> None:
        """Lock a run's row until the transaction ends."""

    def lock(self, *name: str) -> None:
        """Lock something that may have no row yet, such as a conversation or a key, until the transaction ends."""

    def fence(self, run_id: str, epoch: int | None = None) -> None:
        """Lock a run's row, and raise TakenOver unless this process holds the run's latest claim.

        With an `epoch` it must be that very claim. Without one, a run that is not recorded yet passes.
        """

    def raise_epoch(self, run_id: str) -> int:
        """Fence off every earlier claim of a run, and return the new claim's epoch. A run is created with epoch 0."""

    def is_alive(self, owner: str | None) -> bool:
        """Tell whether the process with that owner id still has the store open."""


Operation: TypeAlias = Callable[[Transaction], T]
"""Runs inside a transaction that others share. It may raise WorkbenchError, but only before it writes.

It is run again if its transaction is lost, so it must change nothing but the database.
"""

Done: TypeAlias = Callable[[Any, Exception | None], None]
Outcome: TypeAlias = tuple[Any, Exception | None]


class JobThread:
    """A thread that does jobs for the event loop, one at a time and in order."""

    def __init__(self, name: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[tuple[Callable[[], object], Done] | None] = SimpleQueue()
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def put(self, job: Callable[[], object], done: Done) -> None:
        """Queue a job. `done` is called on the event loop, with its result or its error."""
        self._jobs.put((job, done))

    async def run(self, job: Callable[[], T]) -> T:
        """Do a job, and return its result."""
        future = self._loop.create_future()
        self.put(job, lambda value, error: settle(future, value, error))
        return cast(T, await future)

    def stop(self) -> None:
        """End the thread once the queued jobs are done."""
        self._jobs.put(None)

    def _work(self) -> None:
        while queued := self._jobs.get():
            self._do(*queued)

    def _do(self, job: Callable[[], object], done: Done) -> None:
        outcome: Outcome
        try:
            outcome = job(), None
        except Exception as error:
            outcome = None, error
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(done, *outcome)


class Database(ABC):
    """A writer on a thread of its own, and a reader that never waits for it.

    Writes queue up while a transaction is under way, and then all share the next one. So many runs at once cost little
    more syncing than one.
    """

    owner_id: str
    """Names this open store in the rows that it holds."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        # The writer has a thread of its own, so that lock, statements and sync cost the loop one round trip together.
        self._thread = JobThread("workbench-writer")
        self._queued: list[tuple[Callable[[], Operation[Any]], Done]] = []
        self._lingering: list[Callable[[], None]] = []
        self._writing = False

    @abstractmethod
    async def read(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Return the rows of a query."""

    @abstractmethod
    async def dead_among(self, owners: list[str]) -> list[str]:
        """Return those of these owners that no longer have the store open."""

    @abstractmethod
    async def version(self) -> list[Any]:
        """Return something that differs whenever any process has written."""

    @abstractmethod
    def following(self, run_id: str | None) -> AbstractContextManager[Wait]:
        """Give a way to wait for news of a run or, with None, for a message in any inbox."""

    @abstractmethod
    def indexed_by(self, index: str) -> str:
        """Return what to write after a table's name where a planner without statistics would miss this index."""

    @abstractmethod
    def now(self) -> int:
        """Return the time that all who share the store go by, in milliseconds since 1970."""

    @abstractmethod
    def _transact(self, operations: list[Operation[Any]]) -> list[Outcome]:
        """Run operations in order and commit them, on the writer's thread. An error that it raises fails them all."""

    async def column(self, sql: str, parameters: Sequence[object] = ()) -> list[str]:
        """Return the values of a query that selects one column of text."""
        return [value for (value,) in await self.read(sql, parameters)]

    def write_later(self, operation: Operation[object]) -> None:
        """Queue a write whose outcome nobody needs.

        It goes first, since a run's batch that is already queued may yet give the run up, and so fence this off.
        """
        self.submit(lambda: operation, lambda _value, _error: None)
        self._queued.insert(0, self._queued.pop())

    async def write(self, operation: Operation[T]) -> T:
        """Run an operation in a transaction, and return its result once that is on disk."""
        future = self._loop.create_future()
        self.submit(lambda: operation, lambda value, error: settle(future, value, error))
        return cast(T, await future)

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

    async def _finish_writes(self) -> None:
        if self._writing:
            with contextlib.suppress(StoreError):
                await self.write(lambda _: None)

    def _stop_lingering(self) -> None:
        callbacks, self._lingering = self._lingering, []
        for callback in callbacks:
            callback()

    def _begin(self) -> None:
        queued, self._queued = self._queued, []
        operations = [seal() for seal, _ in queued]

        def report(outcomes: list[Outcome] | None, failure: Exception | None) -> None:
            for (_, done), (value, error) in zip(queued, outcomes or [(None, failure)] * len(queued), strict=True):
                done(value, error)
            self._writing = bool(self._queued)
            if self._writing:
                self._loop.call_soon(self._begin)

        self._thread.put(lambda: self._transact(operations), report)


def still_there(found: Rows) -> Any:
    """Return the row of a run that was looked up a moment before this transaction. Raises NotFound if it is gone."""
    if (row := found.fetchone()) is None:
        raise NotFound("That run has just been pruned.")
    return row
