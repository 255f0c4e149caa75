"""The half of `Workbench` that acts: starting, answering, resuming and cancelling runs."""

import asyncio
import copy
import getpass
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self

from workbench.api.forking import RUN_AGAIN, Fork
from workbench.api.inspector import Inspector
from workbench.api.reading import Records
from workbench.api.requests import RunRequest, budget_micros, listed
from workbench.api.resources import Resources
from workbench.api.runner import POLL_SECONDS, ActiveRun, Prepared, Runner
from workbench.definitions.parsing.script_file import read_script
from workbench.definitions.script import Script
from workbench.definitions.workspace import find_workspace, resolve_path
from workbench.display.formatting import money
from workbench.engine.environment import require_prices
from workbench.engine.questions import validate_answer
from workbench.errors import Conflict, WorkbenchError, suggest
from workbench.records.results import Result
from workbench.records.state import ROOT
from workbench.store.log import Listener
from workbench.store.sqlite.store import Repeated
from workbench.values import clean_text

_WAITING = ("paused", "interrupted")
_CANCEL_PATIENCE_SECONDS = 10


class Workbench(Records):
    """A workspace and its store.

    A method that runs something returns when the run ends or pauses. With `wait=False` it returns at once, and the
    run goes on for as long as the workbench is open. `on_event` is called with each object of the run's stream.
    """

    def __init__(self, resources: Resources, person: str) -> None:
        self.person = person
        self._hops = 0
        self._resources = resources
        self._runner = Runner(resources)
        self.inspector = Inspector(resources, self._runner)

    @classmethod
    @asynccontextmanager
    async def open(
        cls, dir: str | Path | None = None, *, person: str | None = None, home: str | Path | None = None
    ) -> AsyncIterator[Self]:
        """On leaving the block, runs that are still going are interrupted, and can be resumed."""
        resources = Resources(find_workspace(dir), None if home is None else resolve_path(Path(), home))
        if person is not None:
            _require_person(person, (await resources.environment()).catalog.settings.people)
        bench = cls(resources, clean_text(person or _login_name()))
        try:
            yield bench
        finally:
            await bench._runner.close()
            await resources.close()

    async def run(
        self,
        name: str,
        input: object = "",
        *,
        budget: float | None = None,
        conversation: str | None = None,
        key: str | None = None,
        script: str | Path | Script | None = None,
        stub: bool = False,
        breaks: Iterable[str] = (),
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result:
        breaks = listed("breaks", breaks)
        request = RunRequest(
            name, input, self.person, budget, conversation, key, script=_read(script), stub=stub, breaks=breaks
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
        """A new run on today's definitions, in which the step at `at` runs again or takes `output`.

        With `failed` in place of `at`, the failed items of a batch run again. What does not depend on the change is
        copied at no cost. A scripted run's fork is scripted too.
        """
        original = await self.inspector.state(run)
        header, plan = original.header, await self.inspector.plan(original)
        request = RunRequest(
            header["agent"],
            header["input"],
            self.person,
            budget,
            concurrency=header.get("batch", {}).get("concurrency"),
            script=plan.script if script is None else _read(script),
            stub=plan.stub and script is None,
            breaks=listed("breaks", breaks),
            fork=Fork.asked(original, at, output, failed),
        )
        return await self._start(request, on_event, wait)

    async def batch(
        self,
        name: str,
        items: Iterable[object],
        *,
        concurrency: int = 8,
        budget: float | None = None,
        key: str | None = None,
        script: str | Path | Script | None = None,
        stub: bool = False,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result:
        """One run over all the items. Its output is their outputs in order, with `{"error": ...}` for a failure."""
        items = listed("items", items)
        request = RunRequest(
            name, items, self.person, budget, key=key, concurrency=concurrency, script=_read(script), stub=stub
        )
        return await self._start(request, on_event, wait)

    async def answer(
        self,
        token: str,
        answer: str | list[str],
        *,
        resume: bool = True,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result:
        """If another live process has the run, that one takes the answer up, and the result says `running`."""
        store, runner = await self._resources.store(), self._runner
        question = await store.inbox.question(token)
        value, run_id = validate_answer(question, answer), question.run_id
        waiting = resume and (await store.history.summary(run_id)).status in _WAITING
        prepared = await runner.prepare(run_id) if waiting else None
        await store.inbox.answer(question.token, value, self.person)

        held = runner.held.get(run_id)
        if held:
            held.driver.run.log.listen(on_event if resume else None)
            held.driver.check_inbox()
        if not resume:
            return await self.result(run_id)
        # Its owner may have paused it, or died, just before the answer was recorded.
        if prepared or (await store.history.summary(run_id)).status in _WAITING:
            prepared = prepared or await runner.prepare(run_id)
            if taken := await runner.take_up(run_id, prepared, _WAITING, on_event):
                return await _outcome(taken, wait)
        if held := runner.held.get(run_id):
            held.driver.run.log.listen(on_event)
            held.driver.check_inbox()
            return await _outcome(held, wait)
        return await self.result(run_id)

    async def resume(
        self,
        run: str,
        *,
        budget: float | None = None,
        reopen: bool = True,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result:
        """Go on with a run that was interrupted, answered, failed or stopped. `budget` raises its top cap.

        With `reopen=False`, a run that has failed or stopped is refused, even if it did so a moment ago.
        """
        return await self._resume(run, budget, on_event, wait, reopen=reopen, may_lower=False)

    async def resume_within(self, run: str, budget: float | None) -> Result:
        """As `resume` without waiting, but `budget` may lower the cap. For the server, like `acting_as`."""
        return await self._resume(run, budget, None, False, reopen=True, may_lower=True)

    async def cancel(self, run: str) -> Result:
        """End a run for good, whichever process has it."""
        store, runner = await self._resources.store(), self._runner
        run_id = await store.history.expand(run)
        prepared = await runner.prepare(run_id, to_work=False)
        await store.inbox.cancel(run_id, self.person)
        for _ in range(round(_CANCEL_PATIENCE_SECONDS / POLL_SECONDS)):
            status = (await store.history.summary(run_id)).status
            if status in (*_WAITING, "stopped"):
                await runner.take_up(run_id, prepared, (*_WAITING, "stopped"))
            elif status != "running":
                break
            if held := runner.held.get(run_id):
                held.driver.check_inbox()
                await held.result()
            else:
                await asyncio.sleep(POLL_SECONDS)
        return await self.result(run_id)

    async def wait(self, run: str) -> Result:
        """Return once no process is running the run. To stop waiting leaves the run alone."""
        history = (await self._resources.store()).history
        run_id = await history.expand(run)
        while (await history.summary(run_id)).status == "running":
            held = self._runner.held.get(run_id)
            await (asyncio.shield(held.task) if held else asyncio.sleep(POLL_SECONDS))
        return await self.result(run_id)

    def interrupt(self) -> bool:
        """Stop the runs that this workbench holds, leaving them resumable. Returns whether it held any."""
        self._runner.interrupt()
        return bool(self._runner.held)

    def acting_as(self, person: str, hops: int = 0) -> Self:
        """The same open workbench, for another person. For the server; not part of the public interface."""
        other = copy.copy(self)
        other.person, other._hops = person, hops
        return other

    async def _start(self, request: RunRequest, on_event: Listener | None, wait: bool) -> Result:
        while (run_id := await self._earlier(request)) is None:
            with suppress(Repeated):  # another process started it just now
                started = await self._runner.start(request._replace(hops=self._hops), on_event, queue=not wait)
                return await _outcome(started, wait)
        result = await (self.wait(run_id) if wait else self.result(run_id))
        if result.status != "interrupted":
            return result
        held = await self._runner.take_up(run_id, await self._runner.prepare(run_id), _WAITING, on_event)
        return await (_outcome(held, wait) if held else self.wait(run_id) if wait else self.result(run_id))

    async def _earlier(self, request: RunRequest) -> str | None:
        """The run of which the request is a repeat."""
        if request.key is None:
            return None
        history = await self.inspector.history()
        if run_id := await history.keyed(request.person, request.key):
            request.require_same_kind(run_id, await history.header(run_id))
        return run_id

    async def _resume(
        self, run: str, budget: float | None, on_event: Listener | None, wait: bool, *, reopen: bool, may_lower: bool
    ) -> Result:
        store = await self._resources.store()
        run_id = await store.history.expand(run)
        status = (await store.history.summary(run_id)).status
        if status == "cancelled":
            raise Conflict(f"Run {run_id} was cancelled, and that is final. Start a new run.")
        if status == "done" or (status == "paused" and budget is None and run_id not in await store.inbox.due()):
            return await self.result(run_id)
        if status in ("failed", "stopped") and not reopen:
            raise Conflict(f"Run {run_id} has {status}, and was not to be reopened.")
        if status != "running":
            prepared = await self._runner.prepare(run_id)
            cap = None if budget is None else await self._new_cap(run_id, prepared, budget, may_lower)
            statuses = (*_WAITING, "failed", "stopped") if reopen else _WAITING
            if held := await self._runner.take_up(run_id, prepared, statuses, on_event, cap):
                return await _outcome(held, wait)
        refusal = Conflict(f"Run {run_id} is already being run, or has just ended.")
        raise refusal.advising(f"See `workbench show {run_id}`.")

    async def _new_cap(self, run_id: str, prepared: Prepared, budget: float, may_lower: bool) -> int:
        state, cap = await self.inspector.state(run_id), budget_micros(budget)
        require_prices(prepared.plan, state.header["agent"], capped=True)
        spent = state.steps[ROOT].cost_micros or 0 if ROOT in state.steps else 0
        if not may_lower and cap < (least := max(state.header["budget_micros"] or 0, spent)):
            raise WorkbenchError(f"A resume can only raise the budget of run {run_id}. Give at least {money(least)}.")
        return cap


async def _outcome(held: ActiveRun, wait: bool) -> Result:
    return await held.result() if wait else held.driver.run.state.result()


def _read(script: str | Path | Script | None) -> Script | None:
    return read_script(resolve_path(Path(), script)) if isinstance(script, str | Path) else script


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
