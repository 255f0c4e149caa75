"""Waiting for runs that this process is not running. All who wait share each reading of the store."""

import asyncio

from workbench.errors import StoreError
from workbench.store.protocol import Store

POLL_SECONDS = 0.1
"""How often the store is read for what another process may have written."""
_RUNS_READ_PER_SECOND = 20_000
"""A long queue is read less often."""


class Lookout:
    """Tells when a run has left the queue, and when a step no longer has its conversation."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._queued: dict[str, asyncio.Event] = {}
        self._reading_queue: asyncio.Task[None] | None = None
        self._seen_revision: str | None = None
        self._reading_turns: dict[tuple[str, str], asyncio.Task[None]] = {}

    async def until_dequeued(self, run_id: str) -> None:
        """Return when the run may have left the queue."""
        self._seen_revision = None
        left = self._queued.setdefault(run_id, asyncio.Event())
        if self._reading_queue is None or self._reading_queue.done():
            self._reading_queue = asyncio.create_task(self._read_queue())
        await left.wait()

    async def until_turn_ends(self, run_id: str, path: str) -> None:
        """Return when the step may no longer be ahead in its conversation."""
        if (run_id, path) not in self._reading_turns:
            self._reading_turns[run_id, path] = asyncio.create_task(self._read_turn(run_id, path))
        await asyncio.wait([self._reading_turns[run_id, path]])

    def dequeued(self, run_id: str) -> None:
        """Wake those who wait for a run to leave the queue."""
        if left := self._queued.pop(run_id, None):
            left.set()

    def wake_all(self) -> None:
        """Stop reading, and let all who wait look for themselves."""
        if self._reading_queue:
            self._reading_queue.cancel()
            self._reading_queue = None
        for task in self._reading_turns.values():
            task.cancel()
        self._reading_turns.clear()
        for run_id in list(self._queued):
            self.dequeued(run_id)

    async def _read_queue(self) -> None:
        still_queued: set[str] = set()
        while self._queued:
            await asyncio.sleep(POLL_SECONDS + len(still_queued) / _RUNS_READ_PER_SECOND)
            awaited = set(self._queued)
            try:
                revision = await self._store.history.revision()
                if revision == self._seen_revision:
                    continue
                self._seen_revision = revision
                still_queued = set(await self._store.queue.first(None))
            except StoreError:  # Each waiter meets the error for itself.
                still_queued = set()
            for run_id in awaited - still_queued:
                self.dequeued(run_id)

    async def _read_turn(self, run_id: str, path: str) -> None:
        try:
            await asyncio.sleep(POLL_SECONDS)
            while await self._store.conversations.is_ahead(run_id, path):
                await asyncio.sleep(POLL_SECONDS)
        except StoreError:  # Each waiter meets the error for itself.
            pass
        del self._reading_turns[run_id, path]
