"""The one workflow. It holds nothing of the run, and only has Temporal retry an activity until a worker ends it."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "run_segment"

_LONGEST_SEGMENT = timedelta(days=3650)
"""Temporal wants a limit. Runs have their own, and it is the heartbeat that finds a lost worker."""


@dataclass(frozen=True)
class Ticket:
    """All that crosses to Temporal."""

    run_id: str
    segment: int
    takeover_seconds: float


@workflow.defn(name="workbench_segment", sandboxed=False)
class SegmentWorkflow:
    """Does one segment of a run."""

    @workflow.run
    async def run(self, ticket: Ticket) -> None:
        """Return when the segment's run has paused or ended."""
        await workflow.execute_activity(
            ACTIVITY,
            ticket,
            start_to_close_timeout=_LONGEST_SEGMENT,
            heartbeat_timeout=timedelta(seconds=ticket.takeover_seconds),
            retry_policy=RetryPolicy(initial_interval=timedelta(milliseconds=100), backoff_coefficient=1),
        )
