"""The runs that this process is running: starting them, claiming them, and telling them of their inboxes.

With a limit on places, a run for which there is none is left in the store's queue, and is taken from there later.
"""

import asyncio
import contextlib
import secrets
import shutil
from collections.abc import Awaitable, Callable, Collection, Coroutine
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from workbench.api.attaching import store_attachments
from workbench.api.exporter import Exporter
from workbench.api.places import Place, Places
from workbench.api.requests import RunRequest
from workbench.api.resources import Resources
from workbench.api.waiting import POLL_SECONDS, Lookout
from workbench.definitions.servers import is_server
from workbench.engine.environment import Environment
from workbench.engine.planning import RunSetup
from workbench.errors import Conflict, QueueFull, StoreError, WorkbenchError
from workbench.providers.pool import TierProviders
from workbench.records.attachments import hashes_of
from workbench.records.enums import FINISHED, Status
from workbench.records.listings import RunSummary
from workbench.records.notices import deliveries_of
from workbench.records.past import PastCall
from workbench.records.payloads import RunHeader
from workbench.records.plan import Plan
from workbench.records.results import Result
from workbench.records.run_files import attachments_of
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.records.views import Listener
from workbench.store.log import RunLog
from workbench.store.protocol import ConversationBusy, Store
from workbench.threads import in_thread

if TYPE_CHECKING:
    from workbench.api.notifier import Notifier
    from workbench.api.queueing import Dispatcher
    from workbench.engine.driver import Driver

_LISTENER_SECONDS = 5


class ActiveRun(NamedTuple):
    """A run that this process is running, and the task that drives it."""

    driver: "Driver"
    task: "asyncio.Task[Result]"

    async def result(self) -> Result:
        """Wait until the run ends or pauses. If the waiter is cancelled the run is interrupted, and stays resumable."""
        try:
            result = await asyncio.shield(self.task)
        except asyncio.CancelledError:
            await self.stop()
            raise
        await self.driver.run.log.listeners.caught_up()
        return result

    @property
    def run_id(self) -> str:
        """The run's id."""
        return self.driver.run.state.run_id

    async def stop(self) -> None:
        """Interrupt the run, and wait until that is recorded."""
        self.driver.interrupt()
        await asyncio.wait([self.task])


class QueuedRun(NamedTuple):
    """A run that was left in the queue, and the length of its journal then."""

    run_id: str
    length: int


Admitted: TypeAlias = ActiveRun | QueuedRun
T = TypeVar("T")
MaybeAdmitted = TypeVar("MaybeAdmitted", bound=Admitted | None)


class Runner:
    """Owns this process's runs, from the moment that each is recorded or claimed until it is given up."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._notifier: Notifier | None = None
        self._exporter = Exporter(resources)
        self.active: dict[str, ActiveRun] = {}
        self.was_interrupted = False
        """Whether the runs were asked to stop. Triggers and the queue then start no more."""
        self.on_result: Callable[[Result], object] | None = None
        """Told of each run as it ends, pauses or is interrupted."""
        self.last_state: RunState | None = None
        """Of the run that was given up last, which is usually about to be reported."""
        self.on_interrupt: Callable[[], object] | None = None
        self.places = Places()
        self._max_queued: int | None = None
        self._dispatcher: Dispatcher | None = None
        self._dispatching: asyncio.Task[None] | None = None
        self._lookout: Lookout | None = None
        self._conversation_lines: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[object]] = set()
        self._listening: set[asyncio.Task[None]] = set()
        """The async listeners that have not yet heard the end of a run which is over."""
        self._telling: set[asyncio.Task[None]] = set()
        self._polling: asyncio.Task[None] | None = None

    async def limit(self, max_runs: int, max_queued: int | None) -> None:
        """From now on let this many runs work at once, queue the others, and take runs from the queue.

        With `max_runs` of 0 this process only queues.
        """
        from workbench.api.queueing import Dispatcher

        self.places.limit = max_runs
        self._max_queued = max_queued
        if max_runs and self._dispatcher is None and not self._resources.only_queues:
            store = await self._resources.store()
            await store.require_writable()
            queue = store.queue
            self._dispatcher = Dispatcher(queue, self.places, self._start_queued)
            self._dispatcher.has_backlog = bool(await queue.first(1))
            self._dispatching = self._track(self._dispatcher.run())

    async def start(self, request: RunRequest, listener: Listener | None, *, at_once: bool) -> Admitted:
        """Check a request, record its run, and begin or queue it. Raises QueueFull.

        If its conversation is busy this waits. `at_once` records the run now, and it waits for its turn itself.
        """
        resources = self._resources
        environment = await resources.environment()
        plan = resources.plan_for(
            environment, request.name, script=request.script, stub=request.stub, output_schema=request.output_schema
        )
        header = request.header(plan, environment)
        needed = plan if request.past is None else _callable_in_backtest(plan, request.past)
        providers = await self.providers_for(environment, needed, to_run_here=request.past is not None)
        store = await resources.store()
        run_id = request.trigger["event"] if request.trigger else secrets.token_hex(8)
        setup = RunSetup(plan, environment, providers, await self._original(run_id, header), request.past)
        if request.past and request.past.blobs:
            await store.blobs.put(run_id, request.past.blobs)
        if request.attach:
            is_batch = "batch" in header
            header["attachments"] = await store_attachments(store.blobs, run_id, request.attach, is_batch=is_batch)
        if setup.original:
            if hashes := hashes_of([file for _path, file in attachments_of(setup.original)]):
                await store.blobs.hold(run_id, hashes)
            if store.outputs is None:  # A store that keeps the files gives the fork its own.
                await in_thread(_copy_output, resources.home / "output", setup.original.run_id, run_id)

        async def record() -> Admitted:
            # A trigger's event was accepted when it came, so its run is never refused.
            room = None if request.trigger else self._room_to_wait()
            if header.get("queued") and room is not None and await store.queue.count() >= room:
                raise QueueFull
            # A backtest cannot be rebuilt from the store, so it cannot wait there.
            if not (self._has_place() or request.past):
                await store.enqueue(run_id, header, plan.text, listener, room)
                return self._queued(run_id, 1)
            place = self.places.take()
            try:
                return self._activate(await store.create(run_id, header, plan.text, listener), store, setup, place)
            except BaseException:
                place.release()
                raise

        if header["conversation_id"] is None:
            return await self._uninterrupted(record())
        if at_once or resources.only_queues:
            with contextlib.suppress(ConversationBusy):
                return await self._uninterrupted(record())
            header["queued"] = True
            return await self._uninterrupted(record())
        # Of this process's messages to one conversation, only the first in line asks the store.
        async with self._conversation_lines.setdefault((header["person"], header["conversation_id"]), asyncio.Lock()):
            while True:
                try:
                    return await self._uninterrupted(record())
                except ConversationBusy as busy:
                    if self.places.limit is None and await store.queue.holds(busy.run_id):
                        # Perhaps no server is up to run it, so this does not wait.
                        refusal = Conflict(f"{busy} That run is queued for a server.")
                        raise refusal.advising(f"Try later, or `workbench resume {busy.run_id}`.") from None
                    await self._until_turn_ends(busy.run_id, busy.path)

    async def providers_for(self, environment: Environment, plan: Plan, *, to_run_here: bool = False) -> TierProviders:
        """Refuse a run that could not go through. In a cluster it is the workers that need its keys and programs."""
        if self._resources.only_queues and not to_run_here:
            environment.catalog.require_settings()
            return {}
        return await environment.prepare(plan, self._resources.providers)

    async def prepare(self, run_id: str, *, only_to_cancel: bool = False, to_run_here: bool = False) -> RunSetup:
        """Do all that can refuse a resume, before anything changes. A cancel needs no model or tool."""
        resources = self._resources
        store = await resources.store()
        header = await store.history.header(run_id)
        plan = await resources.stored_plan(header["plan"])
        environment = await resources.environment()
        if only_to_cancel:
            return RunSetup(plan, environment, providers={}, original=None)
        if "backtest_of" in header:
            raise Conflict(f"Run {run_id} belongs to a backtest, and cannot go on. Run the backtest again.")
        providers = await self.providers_for(environment, plan, to_run_here=to_run_here)
        return RunSetup(plan, environment, providers, await self._original(run_id, header))

    async def claim(
        self,
        run_id: str,
        setup: RunSetup,
        statuses: Collection[Status],
        listener: Listener | None = None,
        budget_micros: int | None = None,
        *,
        only_to_cancel: bool = False,
    ) -> Admitted | None:
        """Take a stored run, and go on with it or queue it. To be cancelled it needs no place.

        Returns None if it has none of these statuses, or has a live owner.
        """
        store = await self._resources.store()

        async def take() -> Admitted | None:
            log = await store.claim(run_id, statuses, rejoin=Status.FAILED in statuses and not only_to_cancel)
            if log is None:
                return None
            log.listen(listener)
            if only_to_cancel or self._has_place():
                active = self._activate(log, store, setup, self.places.take())
                active.driver.resume(budget_micros)
                return active
            self._driver(log, store, setup).resume(budget_micros)
            try:
                await log.leave_in_queue()
            except StoreError:
                await log.abandon()
                raise
            return self._queued(run_id, log.state.seq)

        return await self._uninterrupted(take())

    async def claim_queued(
        self, run_id: str, setup: RunSetup, listener: Listener | None = None, place: Place | None = None
    ) -> ActiveRun | None:
        """Take a run out of the queue and begin it, whether or not a place is free. None if it is not queued."""
        store = await self._resources.store()

        async def take() -> ActiveRun | None:
            log = await store.claim(run_id, (Status.RUNNING,))
            if log is None:
                return None
            log.listen(listener)
            active = self._activate(log, store, setup, place or self.places.take())
            active.driver.check_inbox()
            return active

        return await self._uninterrupted(take())

    def work_on(self, log: RunLog, store: Store, setup: RunSetup, place: Place, *, is_ready: bool) -> ActiveRun:
        """Begin a run that this process has taken as a worker. Unless it `is_ready`, it is recorded as resumed."""
        active = self._activate(log, store, setup, place)
        active.driver.hands_back = True
        if is_ready:
            active.driver.check_inbox()
        else:
            active.driver.resume(None)
        if self.was_interrupted:
            active.driver.interrupt()
        return active

    def route_notices(self, log: RunLog, setup: RunSetup) -> None:
        """Have the run's notices sent as the settings say."""
        settings = setup.environment.catalog.settings
        if settings.notify and self._resources.notifies and not log.state.header["scripted"]:
            log.route_notice = partial(deliveries_of, settings)
            self._start_notifier()

    def tell_meanwhile(self, telling: Coroutine[None, None, None]) -> None:
        """Let a listener follow a run of another process, for as long as this runner is open."""
        task = self._track(telling)
        self._telling.add(task)
        task.add_done_callback(self._telling.discard)

    async def require_room(self) -> None:
        """Raise QueueFull if one more run could neither work nor wait."""
        room = self._room_to_wait()
        if room is not None and not self._has_place() and await (await self._resources.store()).queue.count() >= room:
            raise QueueFull

    async def until_changed(self, summary: RunSummary) -> bool:
        """Wait before looking again at a running run. Returns False if it is queued and this process is stopping."""
        if summary.run_id in self.active:  # It was taken while the summary was read.
            await asyncio.sleep(0)
        elif self.was_interrupted and (summary.queued or self._resources.only_queues):
            return False
        elif not summary.queued:
            await asyncio.sleep(POLL_SECONDS)
        else:
            await (await self._looking()).until_dequeued(summary.run_id)
        return True

    async def send_notices(self) -> None:
        """From now on, send what waits in the outbox, whichever process left it there."""
        if self._resources.notifies and (await self._resources.environment()).catalog.settings.notify:
            self._start_notifier()

    def interrupt(self) -> None:
        """Ask every run to stop, leaving it resumable."""
        self.was_interrupted = True
        self._resources.hurry()
        if self.on_interrupt:
            self.on_interrupt()
        if self._dispatching:
            self._dispatching.cancel()
        if self._lookout:
            self._lookout.wake_all()
        for active in self.active.values():
            active.driver.interrupt()

    async def close(self) -> None:
        """Interrupt every run, also those that are only just being started or claimed, and wait for them."""
        self._resources.closing.set()
        self.interrupt()
        if self._polling:
            self._polling.cancel()
        for telling in self._telling:
            telling.cancel()
        while going := [task for task in self._tasks if not task.done()]:
            await asyncio.gather(*going, return_exceptions=True)
        if self._listening:
            _, stuck = await asyncio.wait(self._listening, timeout=_LISTENER_SECONDS)
            for task in stuck:
                task.cancel()
        if self._lookout:
            self._lookout.wake_all()
        if self._notifier:
            await self._notifier.close()
        await self._exporter.close()

    def _has_place(self) -> bool:
        is_others_turn = self._dispatcher and self._dispatcher.has_backlog and not self.was_interrupted
        return bool(self.places.free) and not is_others_turn and not self._resources.only_queues

    def _room_to_wait(self) -> int | None:
        """Return how many runs the queue may hold. Those that wait without a place count against the limit too."""
        return None if self._max_queued is None else self._max_queued - len(self.places.aside)

    def _queued(self, run_id: str, length: int) -> QueuedRun:
        if self._dispatcher:
            self._dispatcher.wake()
        if dispatch := self._resources.dispatch:
            self._track(dispatch.announce(run_id))
        return QueuedRun(run_id, length)

    async def _start_queued(self, run_id: str, place: Place) -> None:
        active = None
        try:
            active = await self.claim_queued(run_id, await self.prepare(run_id), place=place)
        finally:
            if active is None:
                place.release()

    async def _looking(self) -> Lookout:
        store = await self._resources.store()
        self._lookout = self._lookout or Lookout(store)
        return self._lookout

    async def _until_turn_ends(self, run_id: str, path: str) -> None:
        lookout = await self._looking()
        if run_id not in self.active and await (await self._resources.store()).queue.holds(run_id):
            await lookout.until_dequeued(run_id)
        elif path == ROOT and (active := self.active.get(run_id)):
            await asyncio.wait([active.task])
        else:
            await lookout.until_turn_ends(run_id, path)

    def _start_notifier(self) -> None:
        from workbench.api.notifier import Notifier

        self._notifier = self._notifier or Notifier(self._resources)

    async def _uninterrupted(self, taking: Coroutine[None, None, MaybeAdmitted]) -> MaybeAdmitted:
        """A cancel between the commit and `_activate` would leave a run that this process owns and nothing drives."""
        task = self._track(taking)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            await asyncio.wait([self._track(_stop_once_taken(task))])
            raise

    def _track(self, work: Coroutine[None, None, T]) -> "asyncio.Task[T]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _original(self, run_id: str, header: RunHeader) -> RunState | None:
        """Return the run that this one is a fork of, as it stood then."""
        fork = header.get("forked_from")
        if fork is None:
            return None
        from workbench.engine.debug.forks import original_of

        store = await self._resources.store()
        history = await store.history.verified_events(fork["run_id"])
        return original_of(run_id, history[: fork["length"]])

    def _driver(self, log: RunLog, store: Store, setup: RunSetup) -> "Driver":
        from workbench.engine.driver import Driver  # with most of the engine, which only looking does not need

        self.route_notices(log, setup)
        return Driver(log, store, setup)

    def _activate(self, log: RunLog, store: Store, setup: RunSetup, place: Place) -> ActiveRun:
        from workbench.engine.scope import Neighbours

        run_id, settings = log.state.run_id, setup.environment.catalog.settings
        driver = self._driver(log, store, setup)
        driver.run.neighbours = Neighbours(place.given_up_for, self._until_turn_ends)
        active = self.active[run_id] = ActiveRun(driver, self._track(driver.drive()))

        def forget(task: "asyncio.Task[Result]") -> None:
            if self.active.get(run_id) is active:
                del self.active[run_id]
            self.last_state = log.state if log.committed == log.state.seq else None
            if settings.telemetry.otlp_url and self._resources.notifies and log.state.status in FINISHED:
                self._exporter.add(run_id)
            for listening in log.listeners.busy():
                self._listening.add(listening)
                listening.add_done_callback(self._listening.discard)
            place.release()
            if self.on_result and not task.cancelled() and task.exception() is None:
                self.on_result(task.result())

        active.task.add_done_callback(forget)
        if self._lookout:
            self._lookout.dequeued(run_id)
        if self._resources.closing.is_set():
            driver.interrupt()
        elif self._polling is None or self._polling.done():
            self._polling = self._track(self._poll_inbox(store))
        return active

    async def _poll_inbox(self, store: Store) -> None:
        """Tell each run of answers and cancels that other processes have left for it."""
        with store.inbox.following() as wait:
            while self.active:
                await wait()
                # A store that cannot be read will stop each run at its next commit, with the reason.
                with contextlib.suppress(StoreError):
                    for run_id in await store.inbox.runs_with_messages():
                        if active := self.active.get(run_id):
                            active.driver.check_inbox()


def _callable_in_backtest(plan: Plan, past: PastCall) -> Plan:
    """Leave out what this run will never call, so that its keys need not be at hand."""
    tools = {name: tool for name, tool in plan.tools.items() if not tool.acts or is_server(tool)}
    return plan.model_copy(update={"tools": tools, "models": plan.models if past.may_pay else {}})


async def _stop_once_taken(taking: Awaitable[Admitted | None]) -> None:
    with contextlib.suppress(WorkbenchError):
        if isinstance(active := await taking, ActiveRun):
            await active.stop()


def _copy_output(folder: Path, original: str, fork: str) -> None:
    """Steps that are copied may have left files for those that run again."""
    try:
        if (folder / original).is_dir():
            shutil.copytree(folder / original, folder / fork, symlinks=True)
    except OSError as error:
        raise StoreError(f"Cannot copy the output folder of run {original} for the fork: {error}") from None
