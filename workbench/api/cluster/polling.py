"""Asks Temporal for segments, for as long as this process has a place for one more."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import activity, worker
from temporalio.client import Client

from workbench.api.cluster.workflow import ACTIVITY, SegmentWorkflow, Ticket
from workbench.api.places import Places

HEARTBEATS_PER_TAKEOVER = 5
_WORKFLOW_TASKS = 8


def poller(
    client: Client, task_queue: str, places: Places, takeover: float, run: Callable[[Ticket], Awaitable[None]]
) -> worker.Worker:
    """Make the SDK's worker. `run` is the activity."""

    @activity.defn(name=ACTIVITY)
    async def run_segment(ticket: Ticket) -> None:
        await run(ticket)

    unused = worker.FixedSizeSlotSupplier(1)
    return worker.Worker(
        client,
        task_queue=task_queue,
        workflows=[SegmentWorkflow],
        activities=[run_segment],
        tuner=worker.WorkerTuner.create_composite(
            workflow_supplier=worker.FixedSizeSlotSupplier(_WORKFLOW_TASKS),
            activity_supplier=_Slots(places),
            local_activity_supplier=unused,
            nexus_supplier=unused,
        ),
        max_heartbeat_throttle_interval=timedelta(seconds=takeover / HEARTBEATS_PER_TAKEOVER),
        # Nothing may be kept for one worker, which could be frozen, and each open poll of such a worker loses a task
        # for the length of a takeover.
        max_cached_workflows=0,
        disable_eager_activity_execution=True,
        workflow_task_poller_behavior=worker.PollerBehaviorSimpleMaximum(1),
        activity_task_poller_behavior=worker.PollerBehaviorSimpleMaximum(1),
    )


class _Slots(worker.CustomSlotSupplier):
    """A slot for each place, and one more for each run that has given its place up to wait for another run."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._loop = asyncio.get_running_loop()
        self._reserved = 0

    async def reserve_slot(self, ctx: worker.SlotReserveContext) -> worker.SlotPermit:
        places = self._places
        assert places.limit
        while self._reserved >= places.limit + len(places.aside):
            places.changed.clear()
            await places.changed.wait()
        self._reserved += 1
        return worker.SlotPermit()

    def try_reserve_slot(self, ctx: worker.SlotReserveContext) -> None:
        return None

    def mark_slot_used(self, ctx: worker.SlotMarkUsedContext) -> None:
        pass

    def release_slot(self, ctx: worker.SlotReleaseContext) -> None:
        # This is called on a thread of the SDK, perhaps when the loop has closed.
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._release)

    def _release(self) -> None:
        self._reserved -= 1
        self._places.changed.set()
