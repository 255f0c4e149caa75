"""`workbench worker`: does the segments that Temporal gives this process.

Temporal decides when a segment is tried again, and the database decides who may write the run. So a worker goes on
with a run whatever Temporal says or fails to say, until the run is at rest or the database has another owner for it.
"""

import asyncio
import contextlib
import os
import socket
from collections.abc import Callable
from datetime import timedelta
from weakref import WeakValueDictionary

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from workbench.api.cluster.dispatch import Dispatch
from workbench.api.cluster.polling import HEARTBEATS_PER_TAKEOVER, poller
from workbench.api.cluster.workflow import Ticket
from workbench.api.places import Place
from workbench.api.resources import Resources
from workbench.api.runner import ActiveRun, Runner
from workbench.engine.planning import RunSetup
from workbench.errors import StoreError, Unavailable, WorkbenchError
from workbench.records import events
from workbench.records.enums import Status
from workbench.records.notices import Notice
from workbench.store.log import RunLog
from workbench.store.postgres.segments import MOST_TRIES, Attempt, NotYet, Segment
from workbench.store.protocol import CancelMessage

_SOON_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 10
_SHUTDOWN_SECONDS = 3
_HOPELESS = (
    f"{MOST_TRIES} workers in a row lost it before it finished a step, so it is not tried again. A step of it may be "
    "what ends or freezes them."
)


class Worker:
    """Takes runs from the cluster's queue, and hands back those that it still has when it is stopped."""

    def __init__(self, resources: Resources, runner: Runner, dispatch: Dispatch, say: Callable[[str], None]) -> None:
        self._resources = resources
        self._runner = runner
        self._dispatch = dispatch
        self._store = dispatch.store
        self._segments = dispatch.segments
        self._say = say
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._taking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def work(self, max_runs: int) -> None:
        """Work until the runner is interrupted. Raises WorkbenchError if it cannot begin, or Temporal turns it away."""
        runner, cluster = self._runner, self._dispatch.cluster
        (await self._resources.environment()).catalog.require_settings()
        temporal = await self._dispatch.temporal()
        await temporal.check()
        await self._store.require_state_folder()
        await self._segments.enlist(self._name, max_runs)
        await runner.send_notices()

        runner.places.limit = max_runs
        stopping = asyncio.Event()
        runner.on_interrupt = stopping.set
        polls = poller(await temporal.client(), temporal.task_queue, runner.places, cluster.takeover, self._attempt)
        polling = asyncio.create_task(polls.run())
        polling.add_done_callback(lambda _task: stopping.set())
        relaying = asyncio.create_task(self._dispatch.keep_relaying())
        self._say(f"Worker {self._name} takes up to {max_runs} runs at once, from {self._store.location}.")
        try:
            await stopping.wait()
        finally:
            relaying.cancel()
            runner.interrupt()
            # If Temporal is down this would wait for it. The runs are back in the queue either way.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(polls.shutdown(), _SHUTDOWN_SECONDS)
        if polling.done() and (error := polling.exception()):
            await temporal.check()
            raise Unavailable(f"Temporal at {cluster.temporal} gives this worker no more work: {error}")

    async def _attempt(self, ticket: Ticket) -> None:
        """The activity. It ends without an error only if the segment needs no further attempt."""
        info = activity.info()
        segment = Segment(ticket.run_id, ticket.segment)
        attempt = Attempt(round(info.current_attempt_scheduled_time.timestamp() * 1000), info.attempt)
        doing = asyncio.create_task(self._do(segment, attempt))
        is_in_doubt = False
        while not doing.done():
            try:
                await asyncio.wait([doing], timeout=ticket.takeover_seconds / HEARTBEATS_PER_TAKEOVER)
                if is_in_doubt:
                    await self._stop_if_lost(segment)
                else:
                    activity.heartbeat()
            except asyncio.CancelledError:
                is_in_doubt = True
        if (seconds := doing.result()) is not None:
            # The reason is in the database, and not here, as it may quote a user's files.
            delay = timedelta(seconds=seconds)
            raise ApplicationError(
                "To be tried again.", next_retry_delay=delay, category=ApplicationErrorCategory.BENIGN
            )

    async def _stop_if_lost(self, segment: Segment) -> None:
        """The fence would stop the run at its next write, but a call could take long to get there."""
        with contextlib.suppress(StoreError):
            if (active := self._runner.active.get(segment.run_id)) and not await self._segments.has(segment.run_id):
                active.driver.interrupt()

    async def _do(self, segment: Segment, attempt: Attempt) -> float | None:
        """Return in how many seconds the segment is to be tried again, if it is."""
        try:
            async with self._taking.setdefault(segment.run_id, asyncio.Lock()):
                active = await self._take(segment, attempt)
        except NotYet:
            return _backoff(attempt)
        except Exception as error:  # Whatever is wrong with one run must not stop the others.
            with contextlib.suppress(StoreError):
                await self._refuse(segment, error)
            return _backoff(attempt)
        if active is None:
            return None
        try:
            result = await active.task
        except Exception as error:
            self._say(str(error) if isinstance(error, WorkbenchError) else f"Run {segment.run_id}: {error!r}")
            return _backoff(attempt)
        return _SOON_SECONDS if result.status == Status.RUNNING else None

    async def _take(self, segment: Segment, attempt: Attempt) -> ActiveRun | None:
        runner, run_id = self._runner, segment.run_id
        if not await self._segments.is_current(segment):
            return None
        if earlier := runner.active.get(run_id):
            if await self._segments.renew(segment, attempt):  # Temporal had lost touch with this worker.
                return earlier
            # Whoever has had the run since has fenced that off, or else this attempt is itself a late one.
            if await self._segments.has(run_id):
                raise NotYet
            await earlier.stop()
        if runner.was_interrupted:
            raise NotYet
        is_cancelled = CancelMessage in map(type, await self._store.inbox.messages(run_id))
        setup = await runner.prepare(run_id, only_to_cancel=is_cancelled, to_run_here=True)
        place = Place(runner.places)
        await runner.places.take_back(place)
        active = None
        try:
            if taken := await self._store.take_over(segment, attempt):
                log, found = taken
                if found.is_hopeless and not is_cancelled:
                    await self._give_up(log, setup)
                else:
                    active = runner.work_on(log, self._store, setup, place, is_ready=found.is_ready)
        finally:
            if active is None:
                place.release()
        return active

    async def _give_up(self, log: RunLog, setup: RunSetup) -> None:
        run_id = log.state.run_id
        self._runner.route_notices(log, setup)
        log.notify(Notice("alert", run_id, log.state.header["agent"], f"A run is interrupted. {_HOPELESS}"))
        await log.end(events.RunInterrupted, {"status": "interrupted", "reason": _HOPELESS})
        self._say(f"Run {run_id} is interrupted. {_HOPELESS}")

    async def _refuse(self, segment: Segment, error: Exception) -> None:
        """Leave the run for a worker that has what this one lacks. No worker could use a damaged record."""
        reason = str(error) if isinstance(error, WorkbenchError) else repr(error)
        if isinstance(error, StoreError) and not (await self._store.history.verify(segment.run_id))["ok"]:
            await self._segments.drop(segment)
            self._say(reason)
        elif await self._segments.note_problem(segment, f"A worker cannot take it, and they keep trying. {reason}"):
            self._say(f"Run {segment.run_id} is left for another worker. {reason}")


def _backoff(attempt: Attempt) -> float:
    return min(_SOON_SECONDS * attempt.number, _LONGEST_RETRY_SECONDS)
