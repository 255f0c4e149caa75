"""A `remote` step: start a run on another server, or find it again, and watch it to its end.

The step's `remote` note describes the remote run for as long as that one is the step's own. It is marked `ended` once
the step has reported that run's end, so that the next try resumes it. `remote_number` is part of the idempotency key,
and goes up when a remote run that was cancelled or is gone is replaced. `remote_lost` says which, for a person.
"""

import asyncio
import logging
from contextlib import ExitStack, aclosing, suppress
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from workbench.definitions.models import Tool
from workbench.display.formatting import duration
from workbench.display.text import one_line
from workbench.engine.failures import Failure, Halted
from workbench.engine.ledger import MONEY
from workbench.engine.scope import Call, Run, Scope
from workbench.engine.steps import run_step
from workbench.engine.tool import remote_budget
from workbench.errors import ToolError
from workbench.records import events
from workbench.records.results import Error, Usage
from workbench.records.steps import ROOT, Ending
from workbench.threads import in_thread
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
_MAX_ADVISED_CHARACTERS = 3_000

# Where nothing else is set up, Python prints a warning on stderr.
_log = logging.getLogger("workbench")


class Lost(Exception):
    """The step's remote run cannot go on, and a person must say whether to start another."""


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
        self._key = key
        self._announced: set[str] = set()

    @property
    def _note(self) -> JsonObject:
        return self._scope.step.detail.get("remote") or {}

    @property
    def _number(self) -> int:
        return int(self._scope.step.detail.get("remote_number", 1))

    @property
    def _unknown(self) -> str:
        return (
            f"The server does not show the remote run {self._note['run_id']}. Either it is gone, or the token that "
            "`token_env` names is now another person's, and the earlier token would find it again."
        )

    @property
    def _left_behind(self) -> str:
        run_id = self._note["run_id"]
        return (
            f"The remote run {run_id} was not cancelled, and a resume finds it again. To end it, "
            f"POST /api/runs/{run_id}/cancel, or on that machine: workbench cancel {run_id}"
        )

    async def to_the_end(self) -> Json:
        scope = self._scope
        try:
            if self._note.get("run_id"):
                await self._find_again()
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
        except Halted:
            self._advise_those_failing()
            raise
        budget = self._note["budget_micros"]
        self._close(run)
        if run.status != "done":
            raise self._failure(run, budget)
        return run.output

    async def _find_again(self) -> None:
        """Resume the remote run of an earlier try, or let go of one that cannot be."""
        scope, run = self._scope, await self._look()
        decided = bool(scope.step.detail.get("remote_lost"))
        if decided:
            scope.note(remote_lost=None)
        if run:
            self._charge(run)
            if run.resumable and self._note.get("ended"):
                await self._resume()
            if run.status != "cancelled":
                if self._note.get("ended"):
                    scope.note(remote=self._note | {"ended": False})
                return
            self._close(run)
        if self._tool.acts and not self._tool.idempotent and not decided:
            scope.note(remote_lost=f"The remote run {run.run_id} was cancelled." if run else self._unknown)
            raise Lost
        scope.note(remote=None, remote_number=self._number + 1)
        remote_budget.update(scope)

    async def _resume(self) -> None:
        from workbench.tools.remote import Refused, Unreachable

        scope, before = self._scope, self._note
        if before["budget_micros"] is None and (free := await remote_budget.allowance(scope)) is not None:
            spent_there = (scope.step.cost_micros or 0) - (before["cost_before"] or 0)
            scope.note(remote=before | {"budget_micros": spent_there + free})
        remote_budget.update(scope)
        await scope.run.log.commit()
        try:
            await self._remote.resume(before["run_id"], self._note["budget_micros"])
        except (Refused, Unreachable):
            scope.note(remote=before)
            raise
        except ToolError as fault:
            raise ToolError(f"{fault} {self._left_behind}") from None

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
        key = self._key if self._number == 1 else f"{self._key}-{self._number}"
        hops = self._scope.run.state.header.get("hops", 0) + 1
        run = await self._remote.start(self._tool.config["agent"], self._input, key, self._note["budget_micros"], hops)
        self._scope.note(remote=self._note | {"run_id": run.run_id})

    async def _poll(self) -> "RemoteRun":
        clock, limit = asyncio.get_running_loop().time, self._tool.config["timeout"]
        delay, worked, since, aside = _FIRST_POLL_SECONDS, 0.0, clock(), False
        with ExitStack() as pause:
            while run := await self._look():
                self._charge(run)
                if run.ended:
                    return run
                await self._announce(run)
                if run.status == "paused":
                    self._scope.check()  # a run that is failing does not wait for a person
                    if not aside:
                        pause.enter_context(self._scope.activity.stepped_aside())
                else:
                    pause.close()
                    worked += clock() - since
                if worked > limit:
                    message = f"{self._tool.name}: No result came within the timeout of {duration(round(limit * 1000))}"
                    raise Failure("timeout", f"{message}. {self._left_behind}")
                since, aside = clock(), run.status == "paused"
                await asyncio.sleep(delay)
                delay = min(_LAST_POLL_SECONDS, delay * _POLL_GROWTH)
        raise ToolError(self._unknown)

    async def _look(self) -> "RemoteRun | None":
        """None if the server does not know the run. Bears with a server that is restarting."""
        from workbench.tools.remote import RemoteFault, Unknown

        clock = asyncio.get_running_loop().time
        deadline = clock() + self._remote.patience
        while True:
            try:
                return await self._remote.look(self._note["run_id"])
            except Unknown:
                return None
            except ToolError as fault:
                if not isinstance(fault, RemoteFault) or clock() >= deadline:
                    raise ToolError(f"{fault} {self._left_behind}") from None
            await asyncio.sleep(min(_LAST_POLL_SECONDS, deadline - clock()))

    def _advise_those_failing(self) -> None:
        """Another step's failure is what the caller will report, so that message must tell of this remote run."""
        run = self._scope.run
        if not self._note.get("run_id") or self._note.get("ended"):
            return
        for path in filter(run.state.halted.__contains__, self._scope.catchers):
            status, error = run.state.halted[path]
            if status != "cancelled" and len(error.message) < _MAX_ADVISED_CHARACTERS:
                message = f"{error.message}\n{self._tool.name}: {self._left_behind}"
                run.halt(path, Ending(status, Error(error.kind, message)))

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
            scope.run.log.append(events.Charged, scope.here, {"usage": usage, "cost_micros": cost})
            for account in scope.accounts:
                account.spent += (cost or 0) if account.kind == MONEY else Usage(**usage).total
            remote_budget.update(scope)

    def _close(self, run: "RemoteRun") -> None:
        self._scope.note(remote=self._note | {"budget_micros": None, "ended": run.status != "done"})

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
                await run_step(scope, step, partial(_say, notice))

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
