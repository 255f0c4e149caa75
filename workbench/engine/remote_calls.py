"""A `remote` step: start a run on another server, or find it again, and watch it to its end.

The step's `remote` note describes the remote run for as long as that one is the step's own. `remote_number` is part
of the idempotency key, and goes up when a remote run has ended without an output.
"""

import asyncio
import logging
from contextlib import aclosing, suppress
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from workbench.definitions.models import Tool
from workbench.display.figures import duration
from workbench.display.text import one_line
from workbench.engine import remote_budget
from workbench.engine.failures import Failure
from workbench.engine.ledger import MONEY
from workbench.engine.scope import Run, Scope
from workbench.engine.steps import Call, perform
from workbench.errors import ToolError
from workbench.journal import events
from workbench.journal.results import Usage
from workbench.journal.state import ROOT
from workbench.tools.threads import in_thread
from workbench.values import Json, JsonObject

if TYPE_CHECKING:
    from workbench.tools.remote import Remote, RemoteRun

WAITING = "waiting"
"""The name of the step that records where a remote run's question is answered."""

_PATIENCE_SECONDS = 30.0
_CANCEL_SECONDS = 3
_FIRST_POLL_SECONDS = 0.03
_LAST_POLL_SECONDS = 1.0
_POLL_GROWTH = 1.3

# Where nothing else is set up, Python prints a warning on stderr.
_log = logging.getLogger("workbench")


async def call(scope: Scope, tool: Tool, input: Json, key: str) -> Json:
    remote_budget.restore(scope)
    try:
        async with aclosing(await _connect(scope.run, tool)) as remote:
            return await _Watch(scope, tool, remote, input, key).to_the_end()
    except ToolError as error:
        raise Failure("tool", f"{tool.name}: {error}") from None
    finally:
        remote_budget.update(scope, watched=False)


async def cancel_unwatched(run: Run) -> None:
    """For a run that was cancelled while no step of it was at work, such as after an interruption."""

    async def cancel(tool: Tool, run_id: str) -> None:
        with suppress(ToolError, TimeoutError):
            async with aclosing(await _connect(run, tool)) as remote, asyncio.timeout(_CANCEL_SECONDS):
                await remote.cancel(run_id)

    notes = [(step, step.detail.get("remote") or {}) for step in run.state.steps.values() if step.status != "done"]
    await asyncio.gather(*(cancel(run.plan.tools[s.name], note["run_id"]) for s, note in notes if note.get("run_id")))


async def _connect(run: Run, tool: Tool) -> "Remote":
    def connect() -> "Remote":
        from workbench.tools.remote import Remote

        return Remote(run.environment.connection(tool), min(_PATIENCE_SECONDS, tool.config["timeout"]))

    return await in_thread(connect)


class _Watch:
    def __init__(self, scope: Scope, tool: Tool, remote: "Remote", input: Json, key: str) -> None:
        self._scope, self._tool, self._remote, self._input = scope, tool, remote, input
        self._number: int = scope.step.detail.get("remote_number", 1)
        self._key = key if self._number == 1 else f"{key}-{self._number}"
        self._announced: set[str] = set()

    @property
    def _note(self) -> JsonObject:
        return self._scope.step.detail.get("remote") or {}

    async def to_the_end(self) -> Json:
        scope = self._scope
        try:
            if not self._note.get("run_id"):
                await self._start()
            remote_budget.update(scope)
            run = await self._poll()
        except asyncio.CancelledError:
            # A time cap cancels this task alone. When the whole run is stopping, only a cancel is for good.
            ending = scope.run.state.halted.get(ROOT)
            if not scope.run.stopping or (ending and ending.status == "cancelled"):
                await self._cancel()
            raise
        budget = self._note["budget_micros"]
        self._close(run)
        if run.status != "done":
            raise self._failure(run, budget)
        return run.output

    async def _start(self) -> None:
        from workbench.tools.remote import Refused, Unreachable

        scope, fresh = self._scope, not self._note
        if fresh:
            budget, step = await remote_budget.allowance(scope), scope.step
            before = {"usage_before": asdict(step.usage), "cost_before": step.cost_micros}
            scope.note(remote={"run_id": None, "budget_micros": budget} | before)
        remote_budget.update(scope)
        await scope.run.log.commit()
        try:
            await self._post()
        except (Refused, Unreachable):
            if fresh:  # then nothing runs there
                scope.note(remote=None)
            raise

    async def _post(self) -> None:
        run = await self._remote.start(self._tool.config["agent"], self._input, self._key, self._note["budget_micros"])
        self._scope.note(remote=self._note | {"run_id": run.run_id})

    async def _poll(self) -> "RemoteRun":
        clock, limit = asyncio.get_running_loop().time, self._tool.config["timeout"]
        delay, worked, since = _FIRST_POLL_SECONDS, 0.0, clock()
        while True:
            run = await self._look()
            self._charge(run)
            if run.ended:
                return run
            await self._announce(run)
            if run.status == "paused":
                self._scope.check()  # a run that is failing does not wait for a person
            else:
                worked += clock() - since
            if worked > limit:
                await self._cancel()
                message = f"{self._tool.name}: The remote run {run.run_id} did not finish within"
                raise Failure("timeout", f"{message} the timeout of {duration(round(limit * 1000))}.")
            since = clock()
            await asyncio.sleep(delay)
            delay = min(_LAST_POLL_SECONDS, delay * _POLL_GROWTH)

    async def _look(self) -> "RemoteRun":
        """Bears with a server that is restarting."""
        from workbench.tools.remote import RemoteFault, Unknown

        clock, run_id = asyncio.get_running_loop().time, self._note["run_id"]
        deadline = clock() + self._remote.patience
        while True:
            try:
                return await self._remote.look(run_id)
            except Unknown:
                self._let_go()
                raise ToolError(f"The server no longer has the run {run_id}. A resume starts a new one.") from None
            except RemoteFault as fault:
                if clock() >= deadline:
                    raise ToolError(f"{fault} A resume looks for the remote run {run_id} again.") from None
            await asyncio.sleep(min(_LAST_POLL_SECONDS, deadline - clock()))

    async def _cancel(self) -> None:
        if not self._note:
            return
        with suppress(ToolError, TimeoutError):
            async with asyncio.timeout(_CANCEL_SECONDS):
                if not self._note["run_id"]:  # the reply to the first request was cut off
                    await self._post()
                run = await self._remote.cancel(self._note["run_id"])
                self._charge(run)
                if run.ended:
                    self._close(run)

    def _charge(self, run: "RemoteRun") -> None:
        """Only what the step has not been charged yet, so that looking twice never counts twice."""
        scope, note = self._scope, self._note
        step, charged = scope.step, asdict(scope.step.usage)
        usage = {kind: max(0, note["usage_before"][kind] + used - charged[kind]) for kind, used in run.usage}
        cost = None
        if run.cost_micros is not None and step.cost_micros is not None:
            cost = max(0, note["cost_before"] + run.cost_micros - step.cost_micros)
        if any(usage.values()) or cost or (cost is None and step.cost_micros is not None):
            scope.run.log.append(events.CHARGED, scope.here, {"usage": usage, "cost_micros": cost})
            for account in scope.accounts:
                account.spent += (cost or 0) if account.kind == MONEY else Usage(**usage).total
            remote_budget.update(scope)

    def _close(self, run: "RemoteRun") -> None:
        if run.status == "done":
            self._scope.note(remote=self._note | {"budget_micros": None})
        else:
            self._let_go()

    def _let_go(self) -> None:
        self._scope.note(remote=None, remote_number=self._number + 1)

    async def _announce(self, run: "RemoteRun") -> None:
        scope = self._scope
        for question in (question for question in run.pending if question.token not in self._announced):
            self._announced.add(question.token)
            choices = "|".join(question.options) or "TEXT"
            notice = (
                f"{self._tool.name} waits for an answer at {self._remote.url}/api/pending/{question.token} to "
                f'"{one_line(question.question, 200)}". '
                f"On that machine: workbench answer {question.token} {one_line(choices, 100)}"
            )
            _log.warning("%s", notice)
            earlier = [step.input for step in scope.run.state.below(scope.here) if step.name == WAITING]
            if question.token not in earlier:
                step = Call(scope.child(WAITING, len(earlier) + 1), "value", WAITING, question.token)
                await perform(scope, step, partial(_say, notice))

    def _failure(self, run: "RemoteRun", budget: int | None) -> Failure:
        how = "failed" if run.status == "failed" else f"was {run.status}"
        reason = f" ({run.error.kind}): {run.error.message}" if run.error else "."
        message = f"{self._tool.name}: The remote run {run.run_id} {how}{reason}"
        if run.status != "stopped" or not run.error or run.error.kind != MONEY:
            return Failure("tool", message)
        account = remote_budget.tightest(self._scope)
        # If the remote agent's own cap was the lower one, the caller still has money to go on with.
        ours = account and all(root.budget_micros == budget for root in run.steps[:1])
        return Failure(MONEY, message, status="stopped", caught_at=account.caught_at if account and ours else None)


async def _say(notice: str, _scope: Scope, _input: Json) -> str:
    return notice
