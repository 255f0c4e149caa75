"""Gets the store's segments to Temporal, and knows why a run is not getting to a worker."""

import asyncio
import importlib
import logging
from typing import TYPE_CHECKING

from workbench.definitions.settings import Cluster
from workbench.errors import WorkbenchError
from workbench.records.listings import ClusterStatus
from workbench.store.postgres.segments import Segment
from workbench.store.postgres.store import PostgresStore
from workbench.threads import in_thread

if TYPE_CHECKING:
    from workbench.api.cluster.temporal import Temporal

NO_WORKER = "No worker is running. Start one with `workbench worker`."

_RELAY_SECONDS = 0.5

_log = logging.getLogger("workbench.cluster")


class Dispatch:
    """This process's link to the workers."""

    def __init__(self, cluster: Cluster, store: PostgresStore) -> None:
        self.cluster = cluster
        self.store = store
        self.segments = store.segments
        self._temporal: Temporal | None = None
        self._is_down = False

    async def temporal(self) -> "Temporal":
        """Return the Temporal server. Its SDK is slow to load, and commands that only look do without it."""
        if self._temporal is None:
            module = await in_thread(importlib.import_module, "workbench.api.cluster.temporal")
            task_queue = await self.segments.queue_name()
            self._temporal = self._temporal or module.Temporal(self.cluster, task_queue)
        return self._temporal

    async def announce(self, run_id: str) -> None:
        """Start the workflow of a run that this process has just queued. If that fails, a worker relays it later."""
        try:
            await self._start(await self.segments.waiting_of(run_id))
        except WorkbenchError as error:
            self._report(error)

    async def keep_relaying(self) -> None:
        """Start the workflows that their writers did not, until cancelled."""
        while True:
            try:
                while left_over := await self.segments.left_over():
                    await self._start(left_over)
            except WorkbenchError as error:
                self._report(error)
            await asyncio.sleep(_RELAY_SECONDS)

    async def hindrance(self, run_id: str) -> str | None:
        """Say what keeps a running run from being worked on, unless that is only its turn."""
        outlook = await self.segments.outlook(run_id)
        if outlook is None:
            return None
        return outlook.problem if outlook.has_workers else NO_WORKER

    async def status(self) -> ClusterStatus:
        """Try Temporal, and list the workers and what holds runs up."""
        fault = None
        try:
            await (await self.temporal()).check()
        except WorkbenchError as error:
            fault = str(error)
        workers, problems = await self.segments.workers(), await self.segments.problems()
        where = f"{self.cluster.temporal}, namespace {self.cluster.namespace}"
        return ClusterStatus(where, fault, workers, await self.store.queue.count(), problems)

    async def _start(self, due: dict[Segment, int]) -> None:
        if not due:
            return
        temporal = await self.temporal()
        for segment, due_at in due.items():  # one by one, to keep their order
            await temporal.start(*segment, delay_ms=due_at - self.store.now())
        await self.segments.mark_relayed(list(due))
        if self._is_down:
            self._is_down = False
            _log.warning("Runs are being dispatched again.")

    def _report(self, error: WorkbenchError) -> None:
        if not self._is_down:
            self._is_down = True
            _log.warning("%s Queued runs are kept, and go on when it is back.", error)
