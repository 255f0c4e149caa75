"""Runs one run for as long as this process has it: until it ends, pauses or is interrupted."""

import asyncio
import contextlib

from workbench.engine import dispatch
from workbench.engine.activity import Activity
from workbench.engine.debug import breakpoints, forks
from workbench.engine.failures import Failure
from workbench.engine.graph import fanout
from workbench.engine.planning import RunSetup
from workbench.engine.scope import Call, Interceptor, Run, Scope
from workbench.engine.steps import record_ending, start
from workbench.engine.tool.arguments import arguments_for
from workbench.engine.tool.remote import cancel_unwatched
from workbench.errors import Aborted, StoreError
from workbench.records import events
from workbench.records.enums import ErrorKind, Status
from workbench.records.results import Error, Result
from workbench.records.steps import ROOT, Ending
from workbench.store.log import RunLog
from workbench.store.protocol import CancelMessage, Store
from workbench.values import Json, JsonObject


class Driver:
    def __init__(self, log: RunLog, store: Store, setup: RunSetup) -> None:
        interceptors: list[Interceptor] = []
        if setup.original:
            interceptors.append(forks.reuse)
        if "breaks" in log.state.header:
            interceptors.append(breakpoints.intercept)
        self.run = Run(
            log=log,
            store=store,
            plan=setup.plan,
            environment=setup.environment,
            providers=setup.providers,
            dispatch=dispatch.invoke,
            interceptors=interceptors,
            original=setup.original,
        )
        self._nudged = self.run.attention
        self._activity = Activity(None, lambda active: None if active else self._nudged.set())
        self._work: asyncio.Task[None] | None = None
        self._mail = False
        self._interrupted = False

    def check_inbox(self) -> None:
        self._mail = True
        self._nudged.set()

    def interrupt(self) -> None:
        """Stop as soon as possible, leaving the run resumable."""
        self._interrupted = True
        self._nudged.set()

    def resume(self, budget_micros: int | None) -> None:
        """Note that an earlier process's run is taken up, and settle the calls that were lost with that process."""
        log = self.run.log
        log.append(events.RunResumed, ROOT, {} if budget_micros is None else {"budget_micros": budget_micros})
        for step in list(log.state.steps.values()):
            if reserved := step.detail.get("reserved"):
                log.append(events.Charged, step.path, reserved | {"estimated": True})
        self._mail = True

    async def drive(self) -> Result:
        run, cut_short = self.run, False
        try:
            result = await self._drive_until_given_up()
            cut_short = result.error is not None and result.error.kind in (ErrorKind.CANCELLED, ErrorKind.TIME)
            if result.status == Status.CANCELLED and run.plan.calls_remote:
                await cancel_unwatched(run)
            return result
        finally:
            if run.plan.servers:
                await run.environment.servers.release(run.state.run_id, run.plan.servers if cut_short else ())

    async def _drive_until_given_up(self) -> Result:
        try:
            while not await self._advance():
                await self._wait()
        except BaseException as error:
            await self._stop_work()
            await self.run.log.abandon()
            if isinstance(error, StoreError):
                raise Aborted(f"Run {self.run.state.run_id} was interrupted. {error}") from error
            raise
        await self._stop_work()
        return self.run.state.result()

    async def _advance(self) -> bool:
        """Returns whether the run has been given up."""
        self._nudged.clear()
        if self.run.state.questions:
            await self._expire_questions()
        if self._mail:
            await self._read_inbox()
        log, state = self.run.log, self.run.state
        if self._interrupted:
            await self._stop_work()
        elif self._work and self._work.done() and not self._work.cancelled():
            self._work.result()  # a fault of the store, or of the engine itself

        root = state.steps.get(ROOT)
        if root and root.finished:
            ending: JsonObject = {"status": root.status.value, "output": root.output}
            ended = await log.end(events.RunFinished, ending | {"error": root.error and root.error.to_dict()})
        elif self._interrupted:
            ended = await log.end(events.RunInterrupted, {"status": "interrupted"})
        elif self._work is None:
            self._activity.enter()
            self._work = asyncio.create_task(self._perform_root())
            return False
        elif self._activity.parked:
            ended = await log.end(events.RunPaused, {"status": "paused"})
        else:
            return False
        if not ended:
            self.check_inbox()
        return ended

    async def _perform_root(self) -> None:
        header = self.run.state.header
        scope = Scope(self.run, self._activity, copying=self.run.original is not None)
        try:
            with contextlib.suppress(Failure):
                if batch := header.get("batch"):
                    await fanout.run_batch(scope, self._root_call(), batch["concurrency"])
                else:
                    await dispatch.invoke(scope, self._root_call())
        finally:
            self._nudged.set()

    def _root_call(self) -> Call:
        header = self.run.state.header
        kind = "fanout" if header.get("batch") else self.run.plan.kind_of(header["agent"])
        detail = {"conversation": header["conversation_id"]} if header["conversation_id"] else None
        if detail and self.run.original:
            detail["branch_of"] = self.run.original.header["conversation_id"]
        input: Json = header["input"]
        if kind in ("tool", "question"):
            input = arguments_for(self.run.plan.tools[header["agent"]], input, written=isinstance(input, dict))
        return Call(ROOT, kind, header["agent"], input, budget_micros=header["budget_micros"], detail=detail)

    def _deadlines(self) -> dict[str, int]:
        state = self.run.state
        timed = (question for question in state.questions.values() if question.deadline)
        return {question.token: state.steps[question.path].detail["asked"]["deadline"] for question in timed}

    async def _wait(self) -> None:
        deadline = min(self._deadlines().values(), default=None)
        if deadline is None:
            await self._nudged.wait()
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout((deadline - events.now()) / 1000):
                await self._nudged.wait()

    async def _expire_questions(self) -> None:
        for token in [token for token, deadline in self._deadlines().items() if deadline <= events.now()]:
            await self.run.store.inbox.expire(token)
            self._mail = True

    async def _read_inbox(self) -> None:
        self._mail = False
        run = self.run
        # What was recorded must have left the inbox before it is read again.
        await run.log.commit()
        for message in await run.store.inbox.messages(run.state.run_id):
            if isinstance(message, CancelMessage):
                await self._cancel(message.by)
            else:
                run.log.append(events.QuestionClosed, message.path, message.reply)
                if signal := run.asking.get(message.reply["token"]):
                    signal.wake()

    async def _cancel(self, person: str) -> None:
        ending = Ending(Status.CANCELLED, Error(ErrorKind.CANCELLED, f"Cancelled by {person}."))
        self.run.halt(ROOT, ending)
        await self._stop_work()
        steps = self.run.state.steps
        root = steps.get(ROOT) or start(Scope(self.run, self._activity), self._root_call(), None)
        if not root.finished:
            record_ending(self.run, ROOT, ending)

    async def _stop_work(self) -> None:
        if self._work and not self._work.done():
            self.run.stopping = True
            self._work.cancel()
            await asyncio.wait([self._work])
