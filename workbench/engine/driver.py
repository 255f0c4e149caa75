"""Drives one run for as long as this process has it: until it ends, pauses or is interrupted.

Theory of operation
-------------------

The driver starts the root step in a task, and then sleeps until `Run.attention` is set or a question's deadline
passes. Each time it wakes, it first takes in what has come from outside. Answers and cancellations, from this process
or any other, arrive through the run's inbox in the store, because only the process that has a run writes its journal.

Then it decides. If the root step has ended, the run is finished. If the process was asked to stop, the run is
interrupted. If no task can make progress (see activity.py), the run is paused. Otherwise the driver sleeps again.

Writing any of those three events gives the run up, and the store refuses to do that while the inbox holds a message.
The driver then reads the inbox and decides again, so an answer that arrives just as the run pauses is never lost.

A run that is given up leaves nothing in memory. To resume it, a new driver runs the root step again, and the journal
supplies the results of the steps that had finished (see steps.py).
"""

import asyncio
import contextlib
import heapq

from workbench.engine import dispatch
from workbench.engine.activity import Activity
from workbench.engine.debug import breakpoints, forks
from workbench.engine.failures import Failure
from workbench.engine.graph import fanout
from workbench.engine.planning import RunSetup
from workbench.engine.scope import Interceptor, Run, Scope, StepCall
from workbench.engine.steps import record_ending, start
from workbench.engine.tool.arguments import arguments_for
from workbench.engine.tool.remote import cancel_unwatched
from workbench.errors import Aborted, StoreError
from workbench.records import events
from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.payloads import ResumeData, RunEndData, StepDetail
from workbench.records.results import Error, Result, error_data
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Ending
from workbench.store.log import RunLog
from workbench.store.protocol import CancelMessage, Store


class Driver:
    """Runs the root step of one run, reads the run's inbox, and records how the run is left."""

    def __init__(self, log: RunLog, store: Store, setup: RunSetup) -> None:
        interceptors: list[Interceptor] = []
        if setup.original:
            interceptors.append(forks.reuse)
        if setup.past:
            from workbench.engine.debug.backtests import Backtest

            interceptors.append(Backtest(setup.past).intercept)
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
            deadlines=_deadlines_in(log.state),
            original=setup.original,
            past=setup.past,
        )
        self._activity = Activity(None, self._on_activity_change)
        self._work: asyncio.Task[None] | None = None
        self._inbox_unread = False
        self.hands_back = False
        """Whether an interruption leaves the run in the queue, for another worker."""
        self._interrupted = False
        self._reopened_failure: Error | None = None
        """What the run had failed with before this resume, which a cancel that dismisses it goes on showing."""

    def check_inbox(self) -> None:
        """Tell the driver that the run's inbox may hold a new message."""
        self._inbox_unread = True
        self.run.attention.set()

    def interrupt(self) -> None:
        """Stop as soon as possible, leaving the run resumable."""
        self._interrupted = True
        self.run.attention.set()

    def resume(self, budget_micros: int | None) -> None:
        """Record that the run goes on, and charge the worst case of each call that was in flight when it crashed."""
        log = self.run.log
        if log.state.status == Status.FAILED:
            self._reopened_failure = log.state.steps[ROOT].error
        # A remote call must be entered again to look at its run, whatever else its item waits for.
        if log.state.status == Status.PAUSED and not self.run.plan.calls_remote:
            self.run.dormant = _open_questions_below(log.state)
        changes: ResumeData = {}
        if budget_micros is not None:
            changes["budget_micros"] = budget_micros
        log.append(events.RunResumed, ROOT, changes)
        for step in list(log.state.steps.values()):
            if reserved := step.detail.get("reserved"):
                log.append(events.Charged, step.path, {**reserved, "estimated": True})
        self._inbox_unread = True

    async def drive(self) -> Result:
        """Return the result once the run ends, pauses or is interrupted. Raises Aborted if the store fails."""
        run = self.run
        busy_servers: list[str] = []
        try:
            result = await self._drive_until_given_up()
            if result.error and result.error.kind in (ErrorKind.CANCELLED, ErrorKind.TIME):
                # Its MCP servers may still be working on calls that were cut short, so they are stopped.
                busy_servers = run.plan.servers
            if result.status == Status.CANCELLED and run.plan.calls_remote:
                await cancel_unwatched(run)
            return result
        finally:
            if run.plan.servers:
                await run.environment.servers.release(run.state.run_id, busy_servers)

    def _on_activity_change(self, active: bool) -> None:
        if not active:
            self.run.attention.set()

    async def _drive_until_given_up(self) -> Result:
        try:
            while not await self._advance():
                await self._sleep()
        except BaseException as error:
            await self._stop_work()
            await self.run.log.abandon()
            if isinstance(error, StoreError):
                raise Aborted(f"Run {self.run.state.run_id} was interrupted. {error}") from error
            raise
        await self._stop_work()
        return self.run.state.result()

    async def _advance(self) -> bool:
        """Take in what has happened, and act on it. Returns whether the run has been given up."""
        self.run.attention.clear()
        if self.run.deadlines:
            await self._expire_questions()
        if self._inbox_unread:
            await self._read_inbox()
        if self._interrupted:
            await self._stop_work()
        elif self._work and self._work.done() and not self._work.cancelled():
            self._work.result()  # This raises any fault of the store, or of the engine itself.

        log = self.run.log
        root = log.state.steps.get(ROOT)
        if root and root.finished:
            end: RunEndData = {"status": root.status.value, "output": root.output, "error": error_data(root.error)}
            given_up = await log.end(events.RunFinished, end)
        elif self._interrupted and self.hands_back:
            self.resume(None)
            await log.leave_in_queue()
            given_up = True
        elif self._interrupted:
            given_up = await log.end(events.RunInterrupted, {"status": "interrupted"})
        elif self._work is None:
            self._activity.enter()
            self._work = asyncio.create_task(self._run_root())
            return False
        elif self._activity.parked:
            given_up = await log.end(events.RunPaused, {"status": "paused"})
        else:
            return False
        if not given_up:
            self.check_inbox()
        return given_up

    async def _run_root(self) -> None:
        scope = Scope(run=self.run, activity=self._activity, copying=self.run.original is not None)
        try:
            with contextlib.suppress(Failure):  # The journal has it, as the root step's ending.
                if batch := self.run.state.header.get("batch"):
                    await fanout.run_batch(scope, self._root_call(), batch["concurrency"])
                else:
                    await dispatch.invoke(scope, self._root_call())
        finally:
            self.run.attention.set()

    def _root_call(self) -> StepCall:
        header, plan = self.run.state.header, self.run.plan
        name, input = header["agent"], header["input"]
        kind = StepKind.FANOUT if header.get("batch") else plan.kind_of(name)
        if kind in (StepKind.TOOL, StepKind.QUESTION):
            input = arguments_for(plan.tools[name], input, written=isinstance(input, dict))
        detail: StepDetail = {}
        if "attachments" in header and kind != StepKind.FANOUT:
            detail["attached"] = header["attachments"]
        if conversation := header["conversation_id"]:
            detail["conversation"] = conversation
            if self.run.original:
                detail["branch_of"] = self.run.original.header["conversation_id"]
        return StepCall(ROOT, kind, name, input, budget_micros=header["budget_micros"], detail=detail)

    def _next_deadline(self) -> int | None:
        """Return the earliest deadline of an open question."""
        deadlines = self.run.deadlines
        while deadlines:
            deadline, token = deadlines[0]
            if token in self.run.state.questions:
                return deadline
            heapq.heappop(deadlines)
        return None

    async def _sleep(self) -> None:
        deadline = self._next_deadline()
        if deadline is None:
            await self.run.attention.wait()
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout((deadline - self.run.store.now()) / 1000):
                await self.run.attention.wait()

    async def _expire_questions(self) -> None:
        """Close overdue questions through the inbox, where an answer that came first still wins."""
        overdue = []
        while (deadline := self._next_deadline()) is not None and deadline <= self.run.store.now():
            _, token = heapq.heappop(self.run.deadlines)
            overdue.append(token)
        if overdue:
            await self.run.log.commit()  # The store can close only a question that it has.
            await asyncio.gather(*map(self.run.store.inbox.expire, overdue))
            self._inbox_unread = True

    async def _read_inbox(self) -> None:
        self._inbox_unread = False
        run = self.run
        # A message leaves the inbox when its event is written. Write those first, or they would be read twice.
        await run.log.commit()
        for message in await run.store.inbox.messages(run.state.run_id):
            if isinstance(message, CancelMessage):
                await self._cancel(message.by)
            else:
                run.log.append(events.QuestionClosed, message.path, message.reply)
                if signal := run.asking.get(message.reply["token"]):
                    signal.wake()

    async def _cancel(self, person: str) -> None:
        message = f"Cancelled by {person}."
        if self._reopened_failure and self._work is None:
            message += f" It had failed: {self._reopened_failure.message}"
        ending = Ending(Status.CANCELLED, Error(ErrorKind.CANCELLED, message))
        self.run.halt(ROOT, ending)
        await self._stop_work()
        root = self.run.state.steps.get(ROOT)
        if root is None:
            root = start(Scope(run=self.run, activity=self._activity), self._root_call(), known=None)
        if not root.finished:
            record_ending(self.run, ROOT, ending)

    async def _stop_work(self) -> None:
        if self._work and not self._work.done():
            self.run.stopping = True
            self._work.cancel()
            await asyncio.wait([self._work])


def _open_questions_below(state: RunState) -> dict[str, list[str]]:
    """Return the tokens of the open questions at or below each step that has any."""
    tokens: dict[str, list[str]] = {}
    for token, question in state.questions.items():
        path: str | None = question.path
        while path is not None:
            tokens.setdefault(path, []).append(token)
            path = state.steps[path].parent
    return tokens


def _deadlines_in(state: RunState) -> list[tuple[int, str]]:
    """Return the deadline and token of each open question that has a deadline, the earliest first."""
    deadlines = []
    for token, question in state.questions.items():
        asked = state.steps[question.path].detail["asked"]
        if question.deadline and asked and asked["deadline"] is not None:
            deadlines.append((asked["deadline"], token))
    return sorted(deadlines)
