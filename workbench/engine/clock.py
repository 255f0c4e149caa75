"""Time limits that count only the time in which a step can work."""

import asyncio
from collections.abc import Awaitable, Callable

from workbench.engine.activity import Activity
from workbench.engine.scope import Scope
from workbench.records.enums import Status
from workbench.values import Json

_CHECKPOINTS_PER_LIMIT = 10
_LEAST_CHECKPOINT_SECONDS = 1


class OutOfTime(Exception):
    """The work used up its time limit, and was cancelled."""


async def timed(
    scope: Scope, name: str, seconds: float, work: Callable[[Scope], Awaitable[Json]], *, through_crashes: bool = False
) -> Json:
    """Run `work` under a time limit that does not count waiting for a person. Raises OutOfTime.

    The time used is recorded under `name`, so that it carries over a pause. With `through_crashes` it is also recorded
    at intervals as the work goes on.
    """
    loop = asyncio.get_running_loop()
    used = scope.step.detail.get("active_ms", {}).get(name, 0) / 1000
    active_since = loop.time()
    work_ended = False
    next_checkpoint: asyncio.TimerHandle | None = None

    def record(seconds_used: float) -> None:
        scope.note(active_ms=scope.step.detail.get("active_ms", {}) | {name: round(seconds_used * 1000)})

    def schedule_checkpoint() -> None:
        nonlocal next_checkpoint
        if through_crashes:
            delay = max(_LEAST_CHECKPOINT_SECONDS, seconds / _CHECKPOINTS_PER_LIMIT)
            next_checkpoint = loop.call_later(delay, checkpoint)

    def checkpoint() -> None:
        record(used + loop.time() - active_since)
        schedule_checkpoint()

    def start_or_stop_clock(active: bool) -> None:
        nonlocal used, active_since
        if next_checkpoint:
            next_checkpoint.cancel()
        if work_ended or limit.expired():
            return
        if active:
            active_since = loop.time()
            limit.reschedule(active_since + seconds - used)
            schedule_checkpoint()
        else:
            used += loop.time() - active_since
            limit.reschedule(None)
            record(used)

    activity = Activity(scope.activity, start_or_stop_clock)
    try:
        async with asyncio.timeout(None) as limit:
            # For the length of the work, this task is counted in the clock's activity and not in the caller's.
            activity.enter()
            scope.activity.leave()
            try:
                return await work(scope._replace(activity=activity))
            finally:
                work_ended = True
                if next_checkpoint:
                    next_checkpoint.cancel()
                scope.activity.enter()
                activity.leave()
    except TimeoutError:
        if not limit.expired():
            raise
        record(0)  # A retry or a resume gets the whole limit again.
        raise OutOfTime from None
    except asyncio.CancelledError:
        if scope.run.state.status == Status.RUNNING:
            record(used + loop.time() - active_since)
        raise
