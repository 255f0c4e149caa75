"""Runs one run for as long as this process has it: until it ends, pauses or is interrupted."""

import asyncio
import contextlib

from workbench.engine import dispatch
from workbench.engine.activity import Activity
from workbench.engine.failures import Failure
from workbench.engine.graph import fanout
from workbench.engine.scope import Run, Scope
from workbench.engine.steps import Call, record_ending, start
from workbench.errors import Aborted, StoreError
from workbench.records import events
from workbench.records.results import Error, Result
from workbench.records.state import ROOT, Ending
from workbench.store.sqlite.projections import CANCEL
from workbench.values import Json, JsonObject


class Driver:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._nudged = run.attention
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
        log.append(events.RUN_RESUMED, ROOT, {} if budget_micros is None else {"budget_micros": budget_micros})
        for step in list(log.state.steps.values()):
            if reserved := step.detail.get("reserved"):
                log.append(events.CHARGED, step.path, reserved | {"estimated": True})
        self._mail = True

    async def drive(self) -> Result:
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
            ending: JsonObject = {"status": root.status, "output": root.output}
            ended = await log.end(events.RUN_FINISHED, ending | {"error": root.error and root.error.to_dict()})
        elif self._interrupted:
            ended = await log.end(events.RUN_INTERRUPTED, {"status": "interrupted"})
        elif self._work is None:
            self._activity.enter()
            self._work = asyncio.create_task(self._perform_root())
            return False
        elif self._activity.parked:
            ended = await log.end(events.RUN_PAUSED, {"status": "paused"})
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
            input = dispatch.arguments_for(self.run.plan.tools[header["agent"]], input, written=isinstance(input, dict))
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
        for letter in await run.store.inbox.letters(run.state.run_id):
            if letter.key == CANCEL:
                await self._cancel(letter.data["by"])
            else:
                run.log.append(events.QUESTION_CLOSED, letter.path, letter.data)
                if signal := run.asking.get(letter.key):
                    signal.wake()

    async def _cancel(self, person: str) -> None:
        ending = Ending("cancelled", Error("cancelled", f"Cancelled by {person}."))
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
