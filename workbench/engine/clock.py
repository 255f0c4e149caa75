"""Time limits that count only the time in which a step can work."""

import asyncio
from collections.abc import Awaitable, Callable

from workbench.engine.activity import Activity
from workbench.engine.scope import Scope
from workbench.values import Json

_NOTES = 10
_LEAST_NOTE_SECONDS = 1


class OutOfTime(Exception):
    pass


async def timed(
    scope: Scope, name: str, seconds: float, work: Callable[[Scope], Awaitable[Json]], *, through_crashes: bool = False
) -> Json:
    """Raises OutOfTime. Time used is noted under `name`, so that it carries over a pause.

    With `through_crashes` it is also noted now and then as the work goes on.
    """
    loop = asyncio.get_running_loop()
    used: float = scope.step.detail.get("active_ms", {}).get(name, 0) / 1000
    since, counting = loop.time(), True
    next_note: asyncio.TimerHandle | None = None

    def record(seconds: float) -> None:
        scope.note(active_ms=scope.step.detail.get("active_ms", {}) | {name: round(seconds * 1000)})

    def note_later() -> None:
        nonlocal next_note
        if through_crashes:
            next_note = loop.call_later(max(_LEAST_NOTE_SECONDS, seconds / _NOTES), note_now)

    def note_now() -> None:
        record(used + loop.time() - since)
        note_later()

    def on_change(active: bool) -> None:
        nonlocal used, since
        if next_note:
            next_note.cancel()
        if not counting or limit.expired():
            return
        if active:
            since = loop.time()
            limit.reschedule(since + seconds - used)
            note_later()
        else:
            used += loop.time() - since
            limit.reschedule(None)
            record(used)

    activity = Activity(scope.activity, on_change)
    try:
        async with asyncio.timeout(None) as limit:
            activity.enter()
            scope.activity.leave()
            try:
                return await work(scope._replace(activity=activity))
            finally:
                counting = False
                if next_note:
                    next_note.cancel()
                scope.activity.enter()
                activity.leave()
    except TimeoutError:
        if not limit.expired():
            raise
        record(0)
        raise OutOfTime from None
    except asyncio.CancelledError:
        if scope.run.state.status == "running":
            record(used + loop.time() - since)
        raise
