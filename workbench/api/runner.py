"""The runs that this process holds: starting them, claiming them, and bringing them their mail."""

import asyncio
import contextlib
import secrets
import shutil
from collections.abc import Awaitable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from workbench.api.requests import RunRequest
from workbench.api.resources import Resources
from workbench.engine.agent.conversations import BUSY_SECONDS
from workbench.engine.debug.forks import original_of
from workbench.engine.environment import Environment
from workbench.engine.scope import Run
from workbench.errors import StoreError, WorkbenchError
from workbench.providers.pool import TierProviders
from workbench.records.plan import Plan
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.store.log import Listener
from workbench.store.sqlite.conversations import Busy
from workbench.threads import in_thread
from workbench.values import JsonObject

if TYPE_CHECKING:
    from workbench.engine.driver import Driver

POLL_SECONDS = 0.1


class ActiveRun(NamedTuple):
    driver: "Driver"
    task: "asyncio.Task[Result]"

    async def result(self) -> Result:
        """If the waiter is cancelled the run is interrupted, and stays resumable."""
        try:
            return await asyncio.shield(self.task)
        except asyncio.CancelledError:
            await self.stop()
            raise

    async def stop(self) -> None:
        self.driver.interrupt()
        await asyncio.wait([self.task])


T = TypeVar("T")
Taken = TypeVar("Taken", bound=ActiveRun | None)


class Prepared(NamedTuple):
    plan: Plan
    environment: Environment
    providers: TierProviders
    original: RunState | None


class Runner:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self.held: dict[str, ActiveRun] = {}
        self._tasks: set[asyncio.Task[object]] = set()
        self._postman: asyncio.Task[None] | None = None
        self._is_closing = False

    async def start(self, request: RunRequest, listener: Listener | None, *, queue: bool) -> ActiveRun:
        """With `queue`, a run whose conversation is busy is recorded at once, and waits for its turn by itself."""
        resources = self._resources
        environment = await resources.environment()
        plan = resources.plan_for(environment, request.name, request.script, request.stub)
        header = request.header(plan, environment)
        providers = await environment.prepare(plan, resources.providers)
        store = await resources.store()
        run_id = secrets.token_hex(8)
        original = await self._original(run_id, header)
        if original:
            await in_thread(_copy_output, resources.home / "output", original.run_id, run_id)

        async def create() -> ActiveRun:
            log = await store.create(run_id, header, plan.text, listener)
            return self._hold(Run(log, store, plan, environment, providers, original))

        while True:
            try:
                return await self._in_one_go(create())
            except Busy:
                if queue:
                    header["queued"] = True
                else:
                    await asyncio.sleep(BUSY_SECONDS)

    async def prepare(self, run_id: str, *, to_work: bool = True) -> Prepared:
        """All that can refuse a resume, done before anything changes. A cancel needs no model or tool."""
        resources = self._resources
        header = await (await resources.store()).history.header(run_id)
        plan, environment = await resources.stored_plan(header.get("plan", "")), await resources.environment()
        if not to_work:
            return Prepared(plan, environment, {}, None)
        providers = await environment.prepare(plan, resources.providers)
        return Prepared(plan, environment, providers, await self._original(run_id, header))

    async def take_up(
        self,
        run_id: str,
        prepared: Prepared,
        statuses: tuple[str, ...],
        listener: Listener | None = None,
        budget_micros: int | None = None,
    ) -> ActiveRun | None:
        """None if the run has none of these statuses, or a live process has it."""
        store = await self._resources.store()

        async def claim() -> ActiveRun | None:
            log = await store.claim(run_id, statuses, rejoin="failed" in statuses)
            if log is None:
                return None
            log.listen(listener)
            held = self._hold(Run(log, store, *prepared))
            held.driver.resume(budget_micros)
            return held

        return await self._in_one_go(claim())

    def interrupt(self) -> None:
        for held in self.held.values():
            held.driver.interrupt()

    async def close(self) -> None:
        """Interrupt every run, those that are only just being taken too."""
        self._is_closing = True
        self.interrupt()
        if self._postman:
            self._postman.cancel()
        while going := [task for task in self._tasks if not task.done()]:
            await asyncio.gather(*going, return_exceptions=True)

    async def _in_one_go(self, taking: Coroutine[None, None, Taken]) -> Taken:
        """A cancel between the commit and `_hold` would leave a run that this process owns and nothing drives."""
        task = self._track(taking)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            await asyncio.wait([self._track(_let_go(task))])
            raise

    def _track(self, work: Coroutine[None, None, T]) -> "asyncio.Task[T]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _original(self, run_id: str, header: JsonObject) -> RunState | None:
        """The run that this one is a fork of, as it stood then."""
        if not (fork := header.get("forked_from")):
            return None
        history, _ = await (await self._resources.store()).history.sound_events(fork["run_id"])
        return original_of(run_id, history[: fork["length"]])

    def _hold(self, run: Run) -> ActiveRun:
        from workbench.engine.driver import Driver  # with most of the engine, which only looking does not need

        run_id, driver = run.state.run_id, Driver(run)
        held = self.held[run_id] = ActiveRun(driver, self._track(self._drive(driver)))

        def release(_: object) -> None:
            if self.held.get(run_id) is held:
                del self.held[run_id]

        held.task.add_done_callback(release)
        if self._is_closing:
            driver.interrupt()
        elif self._postman is None or self._postman.done():
            self._postman = self._track(self._deliver())
        return held

    async def _drive(self, driver: "Driver") -> Result:
        run, cut_short = driver.run, False
        try:
            result = await driver.drive()
            cut_short = result.error is not None and result.error.kind in ("cancelled", "time")
            if result.status == "cancelled" and run.plan.calls_remote:
                from workbench.engine.tool.remote import cancel_unwatched

                await cancel_unwatched(run)
            return result
        finally:
            if run.plan.servers:
                await self._resources.servers.release(run.state.run_id, run.plan.servers if cut_short else ())

    async def _deliver(self) -> None:
        """Answers and cancels from other processes."""
        inbox = (await self._resources.store()).inbox
        while self.held:
            await asyncio.sleep(POLL_SECONDS)
            # A store that cannot be read will stop each run at its next commit, with the reason.
            with contextlib.suppress(StoreError):
                for run_id in await inbox.runs_with_letters():
                    if held := self.held.get(run_id):
                        held.driver.check_inbox()


async def _let_go(taking: Awaitable[ActiveRun | None]) -> None:
    with contextlib.suppress(WorkbenchError):
        if held := await taking:
            await held.stop()


def _copy_output(folder: Path, original: str, fork: str) -> None:
    """Steps that are copied may have left files for those that run again."""
    try:
        if (folder / original).is_dir():
            shutil.copytree(folder / original, folder / fork, symlinks=True)
    except OSError as error:
        raise StoreError(f"Cannot copy the output folder of run {original} for the fork: {error}") from None
