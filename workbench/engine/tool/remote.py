"""A `remote` step: start a run on another server, or find it again, and watch it to its end.

The step's `remote` note describes the remote run for as long as that one is the step's own. It is marked `ended` once
the step has reported that run's end, so that the next try resumes it. `remote_number` is part of the idempotency key,
and goes up when a remote run that was cancelled or is gone is replaced. `remote_lost` says which, for a person.
"""

import asyncio
import logging
from contextlib import AsyncExitStack, aclosing, suppress
from functools import partial
from typing import TYPE_CHECKING

from workbench.definitions.builtins import REMOTE
from workbench.definitions.models import Tool
from workbench.display.formatting import duration
from workbench.display.text import one_line
from workbench.engine.failures import Failure, Halted
from workbench.engine.ledger import MONEY
from workbench.engine.scope import Run, Scope, StepCall
from workbench.engine.steps import run_step
from workbench.engine.tool import remote_budget
from workbench.engine.tool.context import idempotency_key
from workbench.errors import ToolError
from workbench.records import events
from workbench.records.enums import ErrorKind, Status, StepKind
from workbench.records.payloads import RemoteNote
from workbench.records.results import Error, Usage
from workbench.records.steps import ROOT, Ending, Step
from workbench.threads import in_thread
from workbench.values import Json, JsonObject

if TYPE_CHECKING:
    from workbench.tools.remote import Remote, RemoteRun

WAITING = "waiting"
"""The name of the step that records where a remote run's question is answered."""

_REQUEST_SECONDS = 30.0
_CANCEL_SECONDS = 3
_FIRST_POLL_SECONDS = 0.03
_LAST_POLL_SECONDS = 1.0
_POLL_GROWTH = 1.3
_MAX_ADVISED_CHARACTERS = 3_000

# Where nothing else is set up, Python prints a warning on stderr.
_log = logging.getLogger("workbench")


class RemoteRunLost(Exception):
    """The step's remote run cannot go on, and a person must say whether to start another."""


def is_waiting_notice(step: Step) -> bool:
    """Say whether the step records that a remote run waited for a person."""
    return step.kind == StepKind.VALUE and step.name == WAITING and step.node is None


async def call(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    """Hand the input to an agent on another server, and return that run's output."""
    remote_budget.restore(scope)
    try:
        async with aclosing(await _connect(scope.run, tool)) as remote:
            return await _Watch(scope, tool, remote, arguments["input"]).until_ended()
    except ToolError as error:
        raise Failure(ErrorKind.TOOL, f"{tool.name}: {error}") from None
    finally:
        remote_budget.update(scope, watched=False)


async def cancel_unwatched(run: Run) -> None:
    """Cancel the remote runs of a run that was cancelled while none of its steps was at work."""

    async def cancel(tool: Tool, run_id: str) -> None:
        with suppress(ToolError, TimeoutError):
            async with aclosing(await _connect(run, tool)) as remote, asyncio.timeout(_CANCEL_SECONDS):
                await remote.cancel(run_id)

    cancels = []
    for step in run.state.steps.values():
        note = step.detail.get("remote")
        if step.status != Status.DONE and note and note["run_id"]:
            cancels.append(cancel(run.plan.tools[step.name], note["run_id"]))
    await asyncio.gather(*cancels)


async def _connect(run: Run, tool: Tool) -> "Remote":
    def connect() -> "Remote":
        from workbench.tools.remote import Remote

        return Remote(run.environment.connection(tool), min(_REQUEST_SECONDS, REMOTE.settings(tool).timeout))

    return await in_thread(connect)


class _Watch:
    """This follows one step's remote run, and charges the step with what that run spends."""

    def __init__(self, scope: Scope, tool: Tool, remote: "Remote", input: Json) -> None:
        self._scope = scope
        self._tool = tool
        self._settings = REMOTE.settings(tool)
        self._remote = remote
        self._input = input
        self._announced: set[str] = set()

    @property
    def _has_note(self) -> bool:
        return bool(self._scope.step.detail.get("remote"))

    @property
    def _note(self) -> RemoteNote:
        note = self._scope.step.detail.get("remote")
        assert note
        return note

    @property
    def _started(self) -> bool:
        return self._has_note and self._note["run_id"] is not None

    @property
    def _run_id(self) -> str:
        run_id = self._note["run_id"]
        assert run_id
        return run_id

    @property
    def _number(self) -> int:
        return self._scope.step.detail.get("remote_number", 1)

    @property
    def _unknown_message(self) -> str:
        return (
            f"The server does not show the remote run {self._run_id}. Either it is gone, or the token that "
            "`token_env` names is now another person's, and the earlier token would find it again."
        )

    @property
    def _cancel_advice(self) -> str:
        run_id = self._run_id
        return (
            f"The remote run {run_id} was not cancelled, and a resume finds it again. To end it, "
            f"POST /api/runs/{run_id}/cancel, or on that machine: workbench cancel {run_id}"
        )

    async def until_ended(self) -> Json:
        scope = self._scope
        try:
            if self._started:
                await self._find_again()
            if not self._started:
                await self._start()
            remote_budget.update(scope)
            async with AsyncExitStack() as whole_wait:
                # A run in the same store may need the very place that this one holds.
                if await scope.run.store.history.runs_starting(self._run_id, None):
                    await whole_wait.enter_async_context(scope.run.neighbours.making_way_for(self._run_id))
                run = await self._poll()
        except asyncio.CancelledError:
            # A time cap cancels this task alone. When the whole run is stopping, only a cancel is for good.
            ending = scope.run.state.halted.get(ROOT)
            if not scope.run.stopping or (ending and ending.status == Status.CANCELLED):
                await self._cancel()
            raise
        except Halted:
            self._add_advice_to_failures()
            raise
        budget = self._note["budget_micros"]
        self._close(run)
        if run.status != Status.DONE:
            raise self._failure(run, budget)
        return run.output

    async def _find_again(self) -> None:
        """Resume the remote run of an earlier try, or let go of one that cannot be."""
        scope = self._scope
        run = await self._look()
        decided = bool(scope.step.detail.get("remote_lost"))
        if decided:
            scope.note(remote_lost=None)
        if run:
            self._charge(run)
            if run.resumable and self._note.get("ended"):
                await self._resume()
            if run.status != Status.CANCELLED:
                if self._note.get("ended"):
                    scope.note(remote=self._note | {"ended": False})
                return
            self._close(run)
        if self._tool.acts and not self._tool.idempotent and not decided:
            if run:
                scope.note(remote_lost=f"The remote run {run.run_id} was cancelled.")
            else:
                scope.note(remote_lost=self._unknown_message)
            raise RemoteRunLost
        scope.note(remote=None, remote_number=self._number + 1)
        remote_budget.update(scope)

    async def _resume(self) -> None:
        from workbench.tools.remote import RequestRejected, Unreachable

        scope = self._scope
        before = self._note
        if before["budget_micros"] is None and (free := await remote_budget.allowance(scope)) is not None:
            spent_there = (scope.step.cost_micros or 0) - (before["cost_before"] or 0)
            scope.note(remote=before | {"budget_micros": spent_there + free})
        remote_budget.update(scope)
        await scope.run.log.commit()
        try:
            await self._remote.resume(self._run_id, self._note["budget_micros"])
        except (RequestRejected, Unreachable):
            scope.note(remote=before)
            raise
        except ToolError as fault:
            raise ToolError(f"{fault} {self._cancel_advice}") from None

    async def _start(self) -> None:
        from workbench.tools.remote import RequestRejected, Unreachable

        scope = self._scope
        fresh = not self._has_note
        if fresh:
            budget = await remote_budget.allowance(scope)
            note = RemoteNote(
                run_id=None,
                budget_micros=budget,
                usage_before=scope.step.usage.to_dict(),
                cost_before=scope.step.cost_micros,
            )
            scope.note(remote=note)
        remote_budget.update(scope)
        await scope.run.log.commit()
        try:
            await self._post()
        except (RequestRejected, Unreachable):
            if fresh:  # then nothing runs there
                scope.note(remote=None)
            raise

    async def _post(self) -> None:
        key = idempotency_key(self._scope)
        if self._number > 1:
            key += f"-{self._number}"
        hops = self._scope.run.state.header.get("hops", 0) + 1
        run = await self._remote.start(self._settings.agent, self._input, key, self._note["budget_micros"], hops)
        self._scope.note(remote=self._note | {"run_id": run.run_id})

    async def _poll(self) -> "RemoteRun":
        """Look at the remote run until it ends. Time that it spends waiting for a person does not count."""
        clock = asyncio.get_running_loop().time
        limit = self._settings.timeout
        delay = _FIRST_POLL_SECONDS
        worked = 0.0
        since = clock()
        was_paused = False
        async with AsyncExitStack() as pause:
            while run := await self._look():
                self._charge(run)
                if run.ended:
                    return run
                await self._announce(run)
                if run.status == Status.PAUSED:
                    self._scope.raise_if_halted()  # a run that is failing does not wait for a person
                    if not was_paused:
                        pause.enter_context(self._scope.activity.waiting_for_person())
                        await pause.enter_async_context(self._scope.run.neighbours.making_way_for(run.run_id))
                else:
                    worked += clock() - since
                    await pause.aclose()
                if worked > limit:
                    message = f"{self._tool.name}: No result came within the timeout of {duration(round(limit * 1000))}"
                    raise Failure(ErrorKind.TIMEOUT, f"{message}. {self._cancel_advice}")
                since = clock()
                was_paused = run.status == Status.PAUSED
                await asyncio.sleep(delay)
                delay = min(_LAST_POLL_SECONDS, delay * _POLL_GROWTH)
        raise ToolError(self._unknown_message)

    async def _look(self) -> "RemoteRun | None":
        """Return the remote run, or None if the server does not know it. Waits for a server that is restarting."""
        from workbench.tools.remote import NotOnServer, RemoteFault

        clock = asyncio.get_running_loop().time
        deadline = clock() + self._remote.request_timeout
        while True:
            try:
                return await self._remote.look(self._run_id)
            except NotOnServer:
                return None
            except ToolError as fault:
                if not isinstance(fault, RemoteFault) or clock() >= deadline:
                    raise ToolError(f"{fault} {self._cancel_advice}") from None
            await asyncio.sleep(min(_LAST_POLL_SECONDS, deadline - clock()))

    def _add_advice_to_failures(self) -> None:
        """Another step's failure is what the caller will report, so that message must tell of this remote run."""
        run = self._scope.run
        if not self._started or self._note.get("ended"):
            return
        for path in self._scope.error_boundaries:
            if path not in run.state.halted:
                continue
            status, error = run.state.halted[path]
            if status != Status.CANCELLED and len(error.message) < _MAX_ADVISED_CHARACTERS:
                message = f"{error.message}\n{self._tool.name}: {self._cancel_advice}"
                run.halt(path, Ending(status, Error(error.kind, message)))

    async def _cancel(self) -> None:
        if not self._has_note:
            return
        with suppress(ToolError, TimeoutError):
            async with asyncio.timeout(_CANCEL_SECONDS):
                if not self._started:  # the reply to the first request was cut off
                    await self._post()
                run = await self._remote.cancel(self._run_id)
                self._charge(run)
                if run.ended:
                    self._close(run)

    def _charge(self, run: "RemoteRun") -> None:
        """Charge the step only what it has not been charged yet, so that looking twice never counts twice."""
        scope = self._scope
        step = scope.step
        note = self._note
        due = Usage(**note["usage_before"]) + Usage(**run.usage.model_dump())
        usage = _excess(due, step.usage)
        cost = None
        if run.cost_micros is not None and step.cost_micros is not None:
            cost = max(0, (note["cost_before"] or 0) + run.cost_micros - step.cost_micros)
        cost_became_unknown = cost is None and step.cost_micros is not None
        if usage.total or cost or cost_became_unknown:
            scope.run.log.append(events.Charged, scope.here, {"usage": usage.to_dict(), "cost_micros": cost})
            for account in scope.accounts:
                if account.kind == MONEY:
                    account.spent += cost or 0
                else:
                    account.spent += usage.total
            remote_budget.update(scope)

    def _close(self, run: "RemoteRun") -> None:
        self._scope.note(remote=self._note | {"budget_micros": None, "ended": run.status != Status.DONE})

    async def _announce(self, run: "RemoteRun") -> None:
        scope = self._scope
        for question in run.pending:
            if question.token in self._announced:
                continue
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
                path = scope.child(WAITING, len(earlier) + 1)
                step = StepCall(path=path, kind=StepKind.VALUE, name=WAITING, input=question.token)
                await run_step(scope, step, partial(_constant, notice))

    def _failure(self, run: "RemoteRun", budget: int | None) -> Failure:
        how = "failed" if run.status == Status.FAILED else f"was {run.status}"
        reason = "."
        if run.error:
            reason = f" ({run.error.kind}): {run.error.message}"
        message = f"{self._tool.name}: The remote run {run.run_id} {how}{reason}"
        if run.status != Status.STOPPED or not run.error or run.error.kind != ErrorKind.BUDGET:
            return Failure(ErrorKind.TOOL, message)
        account = remote_budget.tightest(self._scope)
        # If the remote agent's own cap was the lower one, the caller still has money to go on with.
        spent_our_budget = not run.steps or run.steps[0].budget_micros == budget
        caught_at = None
        if account and spent_our_budget:
            caught_at = account.caught_at
        return Failure(ErrorKind.BUDGET, message, status=Status.STOPPED, caught_at=caught_at)


def _excess(due: Usage, charged: Usage) -> Usage:
    return Usage(
        input_tokens=max(0, due.input_tokens - charged.input_tokens),
        output_tokens=max(0, due.output_tokens - charged.output_tokens),
        cache_read_tokens=max(0, due.cache_read_tokens - charged.cache_read_tokens),
        cache_write_tokens=max(0, due.cache_write_tokens - charged.cache_write_tokens),
    )


async def _constant(notice: str, _scope: Scope, _input: Json) -> str:
    return notice
