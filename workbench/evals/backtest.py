"""Runs past inputs on today's definitions, in a store of their own, and says which would go another way."""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.analysis.diff import Diff, compare
from workbench.analysis.history import runs_of
from workbench.analysis.labels import Label, labels_in
from workbench.api.client import LocalClient
from workbench.api.connect import open_local
from workbench.definitions.exam_files import EXAMS
from workbench.errors import Conflict, NotFound
from workbench.evals.allowance import Allowance
from workbench.evals.outcomes import total_cost
from workbench.evals.rerun import Backtest, Estimate, Rerun, Verdict, judge_rerun, likely_cost, wants_a_model
from workbench.evals.stores import new_home
from workbench.records.enums import Status, StepKind
from workbench.records.past import PastCall, as_own_run
from workbench.records.periods import Period
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import Step

_DEFAULT_LIMIT = 200
_AT_ONCE = 8
_PREFIX = "backtest-"

OnProgress = Callable[[int, int], object]
"""It is told how many runs have ended, and how many there are."""


@dataclass(frozen=True)
class _Case:
    """A past call, with the labels that people gave in it."""

    past: PastCall
    labels: list[Label]


class Backtester:
    """One backtest. `survey` does all that is free, and `pay` makes the model calls that the record lacks."""

    def __init__(self, bench: LocalClient, apart: LocalClient, name: str, plan: Plan) -> None:
        self._bench = bench
        self._apart = apart
        self._name = name
        self._plan = plan
        self._reruns: list[Rerun] = []
        self._unpaid: dict[int, _Case] = {}
        """The cases that need a new model call, by their place among the reruns."""

    @property
    def report(self) -> Backtest:
        """What is known so far."""
        return Backtest(self._name, list(self._reruns))

    async def survey(
        self, *, since: str | None = None, limit: int | None = None, on_progress: OnProgress | None = None
    ) -> Estimate:
        """Take each past call as far as its record goes, and return what the rest may cost."""
        cases = await self._find_cases(Period.parse(since), limit or (None if since else _DEFAULT_LIMIT))
        costs: list[int | None] = []

        async def run_one(place: int) -> None:
            case = cases[place]
            # A script costs nothing, so it is followed at once.
            state = await self._run(place, case, may_pay=case.past.plan.scripted)
            if wants_a_model(state):
                self._unpaid[place] = case
                costs.append(likely_cost(case.past, state, self._plan))

        await _each(list(cases), run_one, _AT_ONCE, on_progress)
        return Estimate(runs=len(self._reruns), paying=len(costs), cost_micros=total_cost(costs))

    async def pay(self, allowance: Allowance, on_progress: OnProgress | None = None) -> None:
        """Finish the runs that need new model calls. With a budget they take turns, each capped by what is left."""

        async def run_one(place: int) -> None:
            state = await self._run(place, self._unpaid[place], may_pay=True, budget=allowance.cap())
            allowance.spend(state.result().cost_micros)

        await _each(sorted(self._unpaid), run_one, 1 if allowance.is_limited else _AT_ONCE, on_progress)

    async def _find_cases(self, started: Period, limit: int | None) -> dict[int, _Case]:
        """Read the latest calls, and give each its place in the report."""
        cases = {}
        async for run in runs_of(self._bench, self._name, limit=None, started=started):
            header = run.state.header
            if "forked_from" in header or "stub" in header or run.state.status == Status.RUNNING:
                continue
            labels = _by_call(run.state, labels_in(run.state, run.plan), run.steps)
            for step in reversed(run.steps):
                if not _stands_alone(run.state, step):
                    continue
                rerun = Rerun(run.state.run_id, step.path, step.input, scripted=header["scripted"])
                try:
                    cases[len(self._reruns)] = _Case(
                        await self._bench.past_call(run.state, step.path), labels[step.path]
                    )
                except Conflict as reason:
                    rerun = replace(rerun, why=str(reason))
                self._reruns.append(rerun)
                if len(self._reruns) == limit:
                    return cases
        return cases

    async def _run(self, place: int, case: _Case, *, may_pay: bool, budget: float | None = None) -> RunState:
        """Repeat one call, and put its verdict in the report."""
        state = await self._apart.backtest_run(case.past._replace(may_pay=may_pay), budget=budget)
        self._reruns[place] = judge_rerun(self._reruns[place], case.past, state, self._plan, case.labels)
        return state


@asynccontextmanager
async def open_backtest(bench: LocalClient, name: str) -> AsyncIterator[Backtester]:
    """Begin a backtest. Its store is kept if any run changed or ended early, so that those can be looked at."""
    plan = await bench.current_plan(name)
    home = await new_home(bench, _PREFIX)
    tester = None
    try:
        async with open_local(bench.folder, home=home) as apart:
            tester = Backtester(bench, apart, name, plan)
            yield tester
    finally:
        if tester is None or not any(each.new_run_id and each.verdict != Verdict.SAME for each in tester.report.reruns):
            shutil.rmtree(home, ignore_errors=True)


async def backtest_diff(bench: LocalClient, past: str, new: str) -> Diff | None:
    """Compare a past run with one that a backtest made from it. Returns None if no backtest has kept such a run."""
    for home in await asyncio.to_thread(_kept_stores, bench.home):
        async with open_local(bench.folder, home=home) as apart:
            try:
                state = await apart.state(new)
            except NotFound:
                continue
            old = await bench.state(past)
            link = state.header["backtest_of"]
            if link["run_id"] == old.run_id:
                old = as_own_run(old, link["path"])
            return compare(old, await bench.plan(past), state, await apart.plan(new))
    return None


def _kept_stores(home: Path) -> list[Path]:
    return sorted(home.glob(f"{EXAMS}/{_PREFIX}*"), key=lambda folder: folder.stat().st_mtime, reverse=True)


def _stands_alone(state: RunState, step: Step) -> bool:
    """Tell whether a call is a task of its own: not work that was sent back, nor a call of itself."""
    if "continues" in step.detail or step.is_breakpoint:
        return False
    above = step
    while above.parent is not None:
        above = state.steps[above.parent]
        if above.name == step.name and above.kind != StepKind.FANOUT:
            return False
    return True


def _by_call(state: RunState, labels: list[Label], calls: list[Step]) -> defaultdict[str, list[Label]]:
    """Sort a run's labels under each call that they were given in, with their paths from that call."""
    paths = {call.path for call in calls}
    found = defaultdict(list)
    for label in labels:
        path: str | None = label.path
        while path is not None:
            if path in paths:
                found[path].append(replace(label, path=label.path.removeprefix(path).removeprefix("/")))
            path = state.steps[path].parent
    return found


async def _each(
    places: list[int], work: Callable[[int], Awaitable[None]], at_once: int, on_progress: OnProgress | None
) -> None:
    """Do the work for every place, some at a time. The first error ends it all."""
    waiting = iter(places)
    ended = 0

    async def take_turns() -> None:
        nonlocal ended
        for place in waiting:
            await work(place)
            ended += 1
            if on_progress:
                on_progress(ended, len(places))

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(at_once):
                group.create_task(take_turns())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
