"""The runs that this process is running: starting them, claiming them, and telling them of their inboxes."""

import asyncio
import contextlib
import secrets
import shutil
from collections.abc import Awaitable, Collection, Coroutine
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from workbench.api.attaching import store_attachments
from workbench.api.exporter import Exporter
from workbench.api.requests import RunRequest
from workbench.api.resources import Resources
from workbench.definitions.servers import is_server
from workbench.engine.planning import RunSetup
from workbench.errors import Conflict, StoreError, WorkbenchError
from workbench.records.attachments import hashes_of
from workbench.records.enums import FINISHED, Status
from workbench.records.notices import deliveries_of
from workbench.records.past import PastCall
from workbench.records.payloads import RunHeader
from workbench.records.plan import Plan
from workbench.records.results import Result
from workbench.records.run_files import attachments_of
from workbench.records.state import RunState
from workbench.records.views import Listener
from workbench.store.log import RunLog
from workbench.store.protocol import ConversationBusy, Store
from workbench.threads import in_thread

if TYPE_CHECKING:
    from workbench.api.notifier import Notifier
    from workbench.engine.driver import Driver

POLL_SECONDS = 0.1
"""How often the store is read for what another process may have written."""
_BUSY_SECONDS = 0.05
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

    async def stop(self) -> None:
        """Interrupt the run, and wait until that is recorded."""
        self.driver.interrupt()
        await asyncio.wait([self.task])


T = TypeVar("T")
MaybeActive = TypeVar("MaybeActive", bound=ActiveRun | None)


class Runner:
    """Owns this process's runs, from the moment that each is recorded or claimed until it is given up."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._notifier: Notifier | None = None
        self._exporter = Exporter(resources)
        self.active: dict[str, ActiveRun] = {}
        self.was_interrupted = False
        """Whether the runs were asked to stop. Triggers then start no more."""
        self._tasks: set[asyncio.Task[object]] = set()
        self._listening: set[asyncio.Task[None]] = set()
        """The async listeners that have not yet heard the end of a run which is over."""
        self._polling: asyncio.Task[None] | None = None

    async def start(self, request: RunRequest, listener: Listener | None, *, queue: bool) -> ActiveRun:
        """Check a request, record its run and begin it.

        If its conversation is busy this waits. With `queue`, the run is recorded at once and waits for its turn itself.
        """
        resources = self._resources
        environment = await resources.environment()
        plan = resources.plan_for(
            environment, request.name, script=request.script, stub=request.stub, output_schema=request.output_schema
        )
        header = request.header(plan, environment)
        needed = plan if request.past is None else _callable_in_backtest(plan, request.past)
        providers = await environment.prepare(needed, resources.providers)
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

        async def create() -> ActiveRun:
            return self._activate(await store.create(run_id, header, plan.text, listener), store, setup)

        while True:
            try:
                return await self._uninterrupted(create())
            except ConversationBusy:
                if queue:
                    header["queued"] = True
                else:
                    await asyncio.sleep(_BUSY_SECONDS)

    async def prepare(self, run_id: str, *, only_to_cancel: bool = False) -> RunSetup:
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
        providers = await environment.prepare(plan, resources.providers)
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
    ) -> ActiveRun | None:
        """Take a stored run and go on with it. Returns None if it has none of these statuses, or has a live owner."""
        store = await self._resources.store()

        async def take() -> ActiveRun | None:
            log = await store.claim(run_id, statuses, rejoin=Status.FAILED in statuses and not only_to_cancel)
            if log is None:
                return None
            log.listen(listener)
            active = self._activate(log, store, setup)
            active.driver.resume(budget_micros)
            return active

        return await self._uninterrupted(take())

    async def send_notices(self) -> None:
        """From now on, send what waits in the outbox, whichever process left it there."""
        if self._resources.notifies and (await self._resources.environment()).catalog.settings.notify:
            self._start_notifier()

    def interrupt(self) -> None:
        """Ask every run to stop, leaving it resumable."""
        self.was_interrupted = True
        self._resources.hurry()
        for active in self.active.values():
            active.driver.interrupt()

    async def close(self) -> None:
        """Interrupt every run, also those that are only just being started or claimed, and wait for them."""
        self._resources.closing.set()
        self.interrupt()
        if self._polling:
            self._polling.cancel()
        while going := [task for task in self._tasks if not task.done()]:
            await asyncio.gather(*going, return_exceptions=True)
        if self._listening:
            _, stuck = await asyncio.wait(self._listening, timeout=_LISTENER_SECONDS)
            for task in stuck:
                task.cancel()
        if self._notifier:
            await self._notifier.close()
        await self._exporter.close()

    def _start_notifier(self) -> None:
        from workbench.api.notifier import Notifier

        self._notifier = self._notifier or Notifier(self._resources)

    async def _uninterrupted(self, taking: Coroutine[None, None, MaybeActive]) -> MaybeActive:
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

    def _activate(self, log: RunLog, store: Store, setup: RunSetup) -> ActiveRun:
        from workbench.engine.driver import Driver  # with most of the engine, which only looking does not need

        run_id = log.state.run_id
        settings = setup.environment.catalog.settings
        if settings.notify and self._resources.notifies and not log.state.header["scripted"]:
            log.route_notice = partial(deliveries_of, settings)
            self._start_notifier()
        driver = Driver(log, store, setup)
        active = self.active[run_id] = ActiveRun(driver, self._track(driver.drive()))

        def forget(_task: object) -> None:
            if self.active.get(run_id) is active:
                del self.active[run_id]
            if settings.telemetry.otlp_url and self._resources.notifies and log.state.status in FINISHED:
                self._exporter.add(log.state)
            for task in log.listeners.busy():
                self._listening.add(task)
                task.add_done_callback(self._listening.discard)

        active.task.add_done_callback(forget)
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


async def _stop_once_taken(taking: Awaitable[ActiveRun | None]) -> None:
    with contextlib.suppress(WorkbenchError):
        if active := await taking:
            await active.stop()


def _copy_output(folder: Path, original: str, fork: str) -> None:
    """Steps that are copied may have left files for those that run again."""
    try:
        if (folder / original).is_dir():
            shutil.copytree(folder / original, folder / fork, symlinks=True)
    except OSError as error:
        raise StoreError(f"Cannot copy the output folder of run {original} for the fork: {error}") from None
