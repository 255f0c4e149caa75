"""`Workbench`, the client for a workspace on this machine. This part starts, answers, resumes and cancels runs.

It inherits the methods that only read from reading.py, and those for the queue, triggers, notifications and traces from
services.py.
"""

import asyncio
import copy
import getpass
import os
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, aclosing, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from workbench.api.answering import require_within_walls
from workbench.api.client import RUN_AGAIN, Client
from workbench.api.forking import ForkRequest
from workbench.api.opening import Opening
from workbench.api.output_types import OutputType
from workbench.api.requests import RunRequest, as_list, budget_micros
from workbench.api.resources import Resources
from workbench.api.runner import ActiveRun, Admitted, QueuedRun
from workbench.api.services import Services
from workbench.api.waiting import POLL_SECONDS
from workbench.api.watching import Watch
from workbench.definitions.parsing.script_file import read_script
from workbench.definitions.script import Script
from workbench.definitions.workspace import find_workspace, resolve_path
from workbench.display.formatting import money
from workbench.engine.environment import require_prices
from workbench.errors import Conflict, WorkbenchError, suggest
from workbench.records.answers import UNCHANGED, validate_answer
from workbench.records.attachments import Attachment
from workbench.records.enums import Status
from workbench.records.news import News
from workbench.records.past import PastCall
from workbench.records.payloads import AnswerData
from workbench.records.plan import Plan
from workbench.records.results import OutputT, Question, Result
from workbench.records.state import RunState
from workbench.records.views import Listener
from workbench.store.protocol import CancelMessage, KeyTaken
from workbench.tools.python.given import GivenTools, check_given_names
from workbench.tools.python.printing import stdout_proxy
from workbench.values import clean_text

if TYPE_CHECKING:
    from workbench.api.blocking import SyncWorkbench

_WAITING = (Status.PAUSED, Status.INTERRUPTED)
_REOPENABLE = (Status.FAILED, Status.STOPPED)
_CANCEL_PATIENCE_SECONDS = 10


class Workbench(Services):
    """A workspace and its store. Get one from `Workbench.open`.

    A method that runs something returns when the run ends or pauses. With `wait=False` it returns at once, and the
    run goes on for as long as the workbench is open. `on_event` is called with each object of the run's stream.
    """

    def __init__(self, resources: Resources, person: str) -> None:
        super().__init__(resources, person)
        self._hops = 0

    @classmethod
    def open(
        cls,
        dir: str | Path | None = None,
        *,
        person: str | None = None,
        home: str | Path | None = None,
        notify: bool = True,
        tier: str | None = None,
        tools: GivenTools = (),
    ) -> Opening[Self]:
        """Open a workspace. When the block ends, runs that are still going are interrupted, and can be resumed.

        With `notify=False`, no notification or trace is sent. With `tier`, every agent of a new run uses that tier in
        place of its own. Each function in `tools` is called in place of the tool of its name, or is a new tool if
        there is none.
        """

        @asynccontextmanager
        async def opening() -> AsyncIterator[Self]:
            state = None if home is None else resolve_path(Path(), home)
            resources = Resources(find_workspace(dir), state, notifies=notify, tier=tier, tools=tools)
            if person is not None:
                _require_person(person, (await resources.environment()).catalog.settings.people)
            if resources.given:
                check_given_names((await resources.environment()).catalog, resources.given)
            bench = cls(resources, clean_text(person or _login_name()))
            with stdout_proxy:  # for as long as a task that a tool has started may still print
                try:
                    yield bench
                finally:
                    await bench._runner.close()
                    await resources.close()

        return Opening(opening())

    @classmethod
    def open_sync(
        cls,
        dir: str | Path | None = None,
        *,
        person: str | None = None,
        home: str | Path | None = None,
        notify: bool = True,
        tier: str | None = None,
        tools: GivenTools = (),
    ) -> "AbstractContextManager[SyncWorkbench]":
        """Like `open`, for a plain `with`. It works where an event loop is running too, as in a notebook."""
        from workbench.api.blocking import open_blocking

        return open_blocking(partial(cls.open, dir, person=person, home=home, notify=notify, tier=tier, tools=tools))

    @staticmethod
    def connect(url: str, token: str) -> AbstractAsyncContextManager[Client]:
        """Connect to a `workbench serve`, as the person whose token it is. Runs go on there when the block ends."""
        from workbench.api.http_client import HttpClient

        return HttpClient.connect(url, token)

    async def run(
        self,
        name: str,
        input: object = "",
        *,
        attach: Iterable[str | Path | Attachment] = (),
        budget: float | None = None,
        conversation: str | None = None,
        key: str | None = None,
        script: str | Path | Script | None = None,
        stub: bool = False,
        breaks: Iterable[str] = (),
        output_type: type[OutputT] | None = None,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result[OutputT]:
        """Run an agent, a graph or a tool. A `key` that was used before gives that earlier run."""
        wanted = OutputType(output_type)
        request = RunRequest(
            name=name,
            input=input,
            attach=_as_files(attach),
            person=self.person,
            budget=budget,
            conversation=conversation,
            key=key,
            breaks=as_list("breaks", breaks),
            script=_as_script(script),
            stub=stub,
            output_schema=wanted.schema,
        )
        return wanted.convert(await self._start(request, on_event, wait))

    async def batch(
        self,
        name: str,
        items: Iterable[object],
        *,
        attach: Iterable[str | Path | Attachment] = (),
        concurrency: int = 8,
        budget: float | None = None,
        key: str | None = None,
        script: str | Path | Script | None = None,
        stub: bool = False,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result:
        """Make one run over all the items. Its output is theirs in order, with `{"error": ...}` for a failure.

        `attach`, if given, has one file for each item.
        """
        request = RunRequest(
            name=name,
            input=as_list("items", items),
            attach=_as_files(attach),
            person=self.person,
            budget=budget,
            key=key,
            concurrency=concurrency,
            script=_as_script(script),
            stub=stub,
        )
        return await self._start(request, on_event, wait)

    async def fork(
        self,
        run: str,
        at: str | None = None,
        *,
        output: object = RUN_AGAIN,
        failed: bool = False,
        budget: float | None = None,
        script: str | Path | Script | None = None,
        breaks: Iterable[str] = (),
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result:
        """Start a new run on today's definitions, in which the step at `at` runs again or takes `output`.

        With `failed` in place of `at`, the failed items of a batch run again. What does not depend on the change is
        copied at no cost. A scripted run's fork is scripted too.
        """
        original = await self.state(run)
        plan = await self.plan(original.run_id)
        batch = original.header.get("batch")
        request = RunRequest(
            name=original.header["agent"],
            input=original.header["input"],
            person=self.person,
            budget=budget,
            concurrency=batch["concurrency"] if batch else None,
            script=plan.script if script is None else _as_script(script),
            stub=plan.stub and script is None,
            breaks=as_list("breaks", breaks),
            fork=ForkRequest.checked(original, at, output, failed=failed),
        )
        return await self._start(request, on_event, wait)

    async def answer(
        self,
        token: str,
        answer: str | list[str],
        *,
        value: object = UNCHANGED,
        feedback: str | None = None,
        resume: bool = True,
        output_type: type[OutputT] | None = None,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result[OutputT]:
        """Answer a question and go on with its run.

        `value` is the question's draft as the person left it, and `feedback` says why they answered so.
        If another live process has the run, that one takes the answer up, and the result says `running`.
        """
        wanted = OutputType(output_type)
        question = await (await self._resources.store()).inbox.question(token)
        given = await self._valid_answer(question, answer, value, feedback)
        return wanted.convert(await self._give_answer(question, given, on_event, resume=resume, wait=wait))

    async def check_answer(
        self, token: str, answer: str | list[str], *, value: object = UNCHANGED, feedback: str | None = None
    ) -> None:
        """Refuse an answer as `answer` would, but record nothing."""
        store = await self._resources.store()
        await self._valid_answer(await store.inbox.question(token), answer, value, feedback)

    async def resume(
        self,
        run: str,
        *,
        budget: float | None = None,
        reopen: bool = True,
        output_type: type[OutputT] | None = None,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result[OutputT]:
        """Go on with a run that was interrupted, answered, failed or stopped. `budget` raises its top cap.

        With `reopen=False`, a run that has failed or stopped is refused, even if it did so a moment ago.
        """
        wanted = OutputType(output_type)
        return wanted.convert(await self._resume(run, budget, on_event, wait=wait, reopen=reopen, may_lower=False))

    async def resume_within(self, run: str, budget: float | None) -> Result:
        """Resume without waiting, like `resume`, except that `budget` may lower the cap."""
        return await self._resume(run, budget, None, wait=False, reopen=True, may_lower=True)

    async def cancel(self, run: str) -> Result:
        """End a run for good, whichever process has it, or dismiss one that has failed."""
        store, runner = await self._resources.store(), self._runner
        run_id = await store.history.expand(run)
        setup = await runner.prepare(run_id, only_to_cancel=True)
        await store.inbox.cancel(run_id, self.person)
        # Only an owner can record the cancel. So become the owner, or give the present one time to read its inbox.
        unowned = (*_WAITING, Status.STOPPED)
        for _ in range(round(_CANCEL_PATIENCE_SECONDS / POLL_SECONDS)):
            summary = await store.history.summary(run_id)
            status = summary.status
            if summary.queued:
                await runner.claim_queued(run_id, setup)
            elif status in unowned:
                await runner.claim(run_id, setup, unowned, only_to_cancel=True)
            elif status == Status.FAILED and CancelMessage in map(type, await store.inbox.messages(run_id)):
                # Without the cancel in its inbox, a failed run that is claimed would try its work again.
                await runner.claim(run_id, setup, (Status.FAILED,), only_to_cancel=True)
            elif status != Status.RUNNING:
                break
            elif dispatch := self._resources.dispatch:
                await dispatch.segments.requeue_if_orphaned(run_id)
            if active := runner.active.get(run_id):
                active.driver.check_inbox()
                await active.result()
            else:
                await asyncio.sleep(POLL_SECONDS)
        return await self.result(run_id)

    async def watch(self, run: str, *, after: int = 0) -> AsyncGenerator[list[News], None]:
        """Yield a run's events from number `after` on, and its models' text, until no process is running it."""
        history = await self._history()
        # For a run that was started just now nothing is awaited first, so that none of its text can be missed.
        run_id = run if run in self._runner.active else await history.expand(run)
        async with aclosing(Watch(history, self._runner, run_id, after).follow()) as followed:
            async for news in followed:
                yield news

    async def wait(self, run: str) -> Result:
        """Return once no process is running the run. To stop waiting leaves the run alone."""
        history, run_id = await self._find(run)
        while (summary := await history.summary(run_id)).status == Status.RUNNING:
            if active := self._runner.active.get(run_id):
                await asyncio.shield(active.task)
            elif not await self._runner.until_changed(summary):
                break
        # Not a fresh look, as a run that has paused may have been taken up again already.
        return await self._result(summary)

    async def poll_triggers(self, name: str | None = None) -> list[str]:
        """Take what waits at every trigger or at one, and run it until it ends or pauses. Returns the runs' ids."""
        from workbench.api.listening import take_once

        await self.send_notices()
        intake = self._intake()
        return await take_once(intake, self, await intake.names(name))

    async def past_call(self, state: RunState, path: str) -> PastCall:
        """Read what a backtest needs of the call at `path`. Raises Conflict if it cannot be repeated by itself."""
        from workbench.api.backtesting import past_call  # with most of the engine

        plan = await self._resources.stored_plan(state.header["plan"])
        return await past_call(await self._resources.store(), plan, state, path)

    async def backtest_run(self, past: PastCall, *, budget: float | None = None) -> RunState:
        """Run a past call's input on today's definitions, taking what it can from the record. Nothing acts."""
        header = past.state.header
        request = RunRequest(
            name=header["agent"],
            input=header["input"],
            person=header["person"],
            budget=budget,
            script=past.plan.script,
            past=past,
        )
        active = await self._runner.start(request, None, at_once=False)
        assert isinstance(active, ActiveRun)
        await active.result()
        return active.driver.run.state

    async def state(self, run: str, *, outline: bool = False) -> RunState:
        """Return the fold of the run's events. An outline lacks the steps below a batch's finished items."""
        known = self._runner.last_state
        if outline and known and known.run_id == run:
            summary = await (await self._history()).summary(run)
            if (summary.length, summary.status) == (known.seq, known.status):
                return known.copy()
        return await super().state(run, outline=outline)

    async def active_runs(self) -> list[str]:
        """Return the ids of the runs that this workbench is running."""
        return list(self._runner.active)

    def interrupt(self) -> bool:
        """Stop the runs that this workbench is running, leaving them resumable. Returns whether there were any."""
        self._runner.interrupt()
        return bool(self._runner.active)

    def acting_as(self, person: str, hops: int = 0) -> Self:
        """Return the same open workbench for another person, whose request came through `hops` remote calls."""
        other = copy.copy(self)
        other.person = person
        other._hops = hops
        return other

    async def _outcome(self, run: Admitted, wait: bool, on_event: Listener | None) -> Result:
        if isinstance(run, ActiveRun):
            return await run.result() if wait else run.driver.run.state.result()
        if dispatch := self._resources.dispatch:
            from workbench.api.cluster.following import follow, tell

            if wait:
                return await follow(self, dispatch, run.run_id, run.length, on_event)
            if on_event:
                self._runner.tell_meanwhile(tell(self, dispatch, run.run_id, run.length, on_event))
        return await (self.wait if wait else self.result)(run.run_id)

    async def _status(self, run_id: str) -> Status:
        history = await self._history()
        return (await history.summary(run_id)).status

    async def _valid_answer(self, question: Question, answer: object, value: object, feedback: object) -> AnswerData:
        given = validate_answer(question, answer, value=value, feedback=feedback)
        if question.about and "value" in given and given["answer"] == "approve":
            await require_within_walls(self._resources, await self.state(question.run_id), question, given["value"])
        return given

    async def _give_answer(
        self, question: Question, given: AnswerData, on_event: Listener | None, *, resume: bool, wait: bool
    ) -> Result:
        store, runner = await self._resources.store(), self._runner
        run_id = question.run_id
        # Whatever would refuse the resume must refuse the answer too, so that nothing is half done.
        setup = None
        before = await store.history.summary(run_id)
        if resume and before.status in _WAITING:
            setup = await runner.prepare(run_id)
        await store.inbox.answer(question.token, given, self.person)

        self._tell_of_answer(run_id, on_event if resume else None)
        if not resume:
            return await self.result(run_id)
        # Its owner may have paused it, or died, just before the answer was recorded.
        if setup is None and await self._status(run_id) in _WAITING:
            setup = await runner.prepare(run_id)
        if setup and (claimed := await runner.claim(run_id, setup, _WAITING, on_event)):
            return await self._outcome(claimed, wait, on_event)
        if active := self._tell_of_answer(run_id, on_event):
            return await self._outcome(active, wait, on_event)
        if self._resources.only_queues:
            return await self._outcome(QueuedRun(run_id, before.length), wait, on_event)
        return await self.result(run_id)

    def _tell_of_answer(self, run_id: str, on_event: Listener | None) -> ActiveRun | None:
        """If this process has the run, make it read its inbox now, and return it."""
        active = self._runner.active.get(run_id)
        if active:
            active.driver.run.log.listen(on_event)
            active.driver.check_inbox()
        return active

    async def _start(self, request: RunRequest, on_event: Listener | None, wait: bool) -> Result:
        while (run_id := await self._run_with_same_key(request)) is None:
            with suppress(KeyTaken):  # another process started it just now
                started = await self._runner.start(request._replace(hops=self._hops), on_event, at_once=not wait)
                return await self._outcome(started, wait, on_event)

        # The request is a repeat. It gets the earlier run, which it carries on if that was interrupted.
        look = self.wait if wait else self.result
        result = await look(run_id)
        if result.status != Status.INTERRUPTED:
            return result
        if claimed := await self._runner.claim(run_id, await self._runner.prepare(run_id), _WAITING, on_event):
            return await self._outcome(claimed, wait, on_event)
        return await look(run_id)

    async def _run_with_same_key(self, request: RunRequest) -> str | None:
        if request.key is None:
            return None
        history = await self._history()
        run_id = await history.keyed(request.person, request.key)
        if run_id:
            request.require_same_kind(run_id, await history.header(run_id))
        return run_id

    async def _resume(
        self, run: str, budget: float | None, on_event: Listener | None, *, wait: bool, reopen: bool, may_lower: bool
    ) -> Result:
        summary = await self.summary(run)
        run_id, status = summary.run_id, summary.status
        if status == Status.CANCELLED:
            raise Conflict(f"Run {run_id} was cancelled, and that is final. Start a new run.")
        still_waits = status == Status.PAUSED and budget is None and run_id not in await self.due()
        if status == Status.DONE or still_waits:
            return await self.result(run_id)
        if status in _REOPENABLE and not reopen:
            raise Conflict(f"Run {run_id} has {status}, and was not to be reopened.")
        if status in _REOPENABLE:
            await self._runner.require_room()
        if status == Status.RUNNING and budget is None and self._resources.only_queues:
            return await self._outcome(QueuedRun(run_id, summary.length), wait, on_event)
        if summary.queued and budget is None and self._runner.places.limit is None:
            if taken := await self._runner.claim_queued(run_id, await self._runner.prepare(run_id), on_event):
                return await self._outcome(taken, wait, on_event)
        elif status != Status.RUNNING:
            setup = await self._runner.prepare(run_id)
            cap = None if budget is None else await self._new_cap(run_id, setup.plan, budget, may_lower)
            statuses = (*_WAITING, *_REOPENABLE) if reopen else _WAITING
            if claimed := await self._runner.claim(run_id, setup, statuses, on_event, cap):
                return await self._outcome(claimed, wait, on_event)
            if budget is None and self._resources.only_queues:  # A worker was first.
                return await self._outcome(QueuedRun(run_id, summary.length), wait, on_event)
        refusal = Conflict(f"Run {run_id} is already being run, or has just ended.")
        raise refusal.advising(f"See `workbench show {run_id}`.")

    async def _new_cap(self, run_id: str, plan: Plan, budget: float, may_lower: bool) -> int:
        state = await self.state(run_id)
        cap = budget_micros(budget)
        require_prices(plan, state.header["agent"], capped=True)
        least = max(state.header["budget_micros"] or 0, state.result().cost_micros or 0)
        if cap < least and not may_lower:
            raise WorkbenchError(f"A resume can only raise the budget of run {run_id}. Give at least {money(least)}.")
        return cap


def _as_files(attach: Iterable[str | Path | Attachment]) -> list[str | Path | Attachment]:
    if isinstance(attach, Path | Attachment):
        raise WorkbenchError(f"attach is a list. For one file, write [{attach!r:.60}].")
    return as_list("attach", attach)


def _as_script(script: str | Path | Script | None) -> Script | None:
    if isinstance(script, str | Path):
        return read_script(resolve_path(Path(), script))
    return script


def _require_person(person: str, people: Iterable[str]) -> None:
    known = list(people)
    if not person.strip():
        raise WorkbenchError("A person's name cannot be empty.")
    if known and person not in known:
        raise WorkbenchError(
            f"There is no person {person!r} in workbench.toml.{suggest(person, known)} "
            f"Use one of {', '.join(known)}, or add them under [people]."
        )


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        return f"user-{os.getuid()}"
