"""Runs an exam's tasks side by side, each in a store of its own."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from workbench.api.client import LocalClient
from workbench.api.connect import open_local
from workbench.engine.planning import on_tier
from workbench.errors import StoreError, WorkbenchError
from workbench.evals.allowance import Allowance
from workbench.evals.dataset import DatasetRun
from workbench.evals.expectations import names_of
from workbench.evals.judging import judge
from workbench.evals.outcomes import Exam, Miss, Outcome, total_cost
from workbench.evals.saved import SavedTask, read_results, save_results
from workbench.evals.stores import ResumableHome, command_for, new_home, person_apart
from workbench.evals.tasks import Task, find_tasks
from workbench.expressions import parse
from workbench.records.results import Result
from workbench.values import JsonObject, digest

_AT_ONCE = 8


class RowsEnded(NamedTuple):
    """How far a task has got through its dataset."""

    task: str
    ended: int
    rows: int


async def exam(
    bench: LocalClient,
    name: str | None = None,
    *,
    repeat: int = 1,
    tier: str | None = None,
    budget: float | None = None,
    save: Path | None = None,
    against: Path | None = None,
    on_outcome: Callable[[Outcome], None] | None = None,
    on_rows: Callable[[RowsEnded], None] | None = None,
    on_warning: Callable[[str], None] = lambda _warning: None,
) -> Exam:
    """Run every task, or those that `name` chooses, `repeat` times each.

    `on_outcome` is called as each try ends. The report has the outcomes in written order.
    """
    allowance = Allowance(budget)
    catalog = await bench.catalog()
    tasks = await asyncio.to_thread(find_tasks, catalog if tier is None else on_tier(catalog, tier), bench.home, name)
    if (save or against) and not any(task.dataset for task in tasks):
        raise WorkbenchError("--save and --against are for tasks with a `dataset`, and none of these has one.")
    if save:
        _require_writable(save)
    saved = _saved_for(tasks, catalog.folder, against)
    for warning in dict.fromkeys(warning for task in tasks for warning in task.warnings):
        on_warning(warning)
    sitting = _Sitting(bench, await person_apart(bench), tier, allowance, on_rows, on_warning)
    slots = asyncio.Semaphore(1 if allowance.is_limited else _AT_ONCE)

    async def run_one(task: Task, number: int, before: SavedTask | None) -> Outcome:
        async with slots:
            outcome = await sitting.attempt(task, number, before)
        if on_outcome:
            on_outcome(outcome)
        return outcome

    tries = [
        asyncio.create_task(run_one(task, number + 1, before))
        for task, before in zip(tasks, saved, strict=True)
        for number in range(repeat)
    ]
    with sitting.held:
        try:
            # Shielded, so that each try is cancelled only once, below, and can then clean up undisturbed.
            report = Exam(await asyncio.gather(*map(asyncio.shield, tries)))
        finally:
            for each in tries:
                each.cancel()
            await asyncio.wait(tries)
        if sitting.is_whole(report):
            if save:
                save_results(report, save)
            sitting.finish(report)
        elif save:
            on_warning(f"{save} is not written, as not every row has a result.")
    return report


def _require_writable(path: Path) -> None:
    """Refuse before anything is paid for."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise WorkbenchError(f"Cannot write {path}: {error.strerror}. Give --save another place.") from None


def _saved_for(tasks: list[Task], workspace: Path, against: Path | None) -> list[SavedTask | None]:
    results = read_results(against) if against else None
    return [
        results.of_dataset(str(task.file.relative_to(workspace)), task.definition.name, task.dataset.ids)
        if results and task.dataset
        else None
        for task in tasks
    ]


class _Sitting:
    """What the tries of one exam share. A dataset's rows are kept for another sitting until all have ended."""

    def __init__(
        self,
        bench: LocalClient,
        person: str | None,
        tier: str | None,
        allowance: Allowance,
        on_rows: Callable[[RowsEnded], None] | None,
        on_warning: Callable[[str], None],
    ) -> None:
        self.held = ExitStack()
        self._bench = bench
        self._person = person
        self._open = partial(open_local, bench.folder, tier=tier)
        self._allowance = allowance
        self._on_rows = on_rows
        self._on_warning = on_warning
        self._homes: list[ResumableHome] = []

    async def attempt(self, task: Task, number: int, saved: SavedTask | None) -> Outcome:
        """Make one try of a task."""
        person = task.definition.person or self._person
        try:
            if task.dataset:
                return await self._run_dataset(task, number, person, saved)
            return await self._run_single(task, number, person)
        except StoreError:
            raise
        except WorkbenchError as error:
            failures = [Miss("a run", str(error))]
            return Outcome(self._file(task), task.definition.name, number, failures, None, cost_micros=0, show=None)

    def is_whole(self, report: Exam) -> bool:
        """Tell whether every row of every dataset has a result."""
        whole = [outcome for outcome in report.outcomes if outcome.dataset and outcome.dataset.is_whole]
        return len(whole) == len(self._homes)

    def finish(self, report: Exam) -> None:
        """Let the next exam start afresh, and remove the stores that have nothing to show."""
        kept = {outcome.dataset.home for outcome in report.outcomes if outcome.dataset and outcome.show}
        for home in self._homes:
            home.finish(keep=home.path in kept)

    def _file(self, task: Task) -> str:
        return str(task.file.relative_to(self._bench.folder))

    async def _run_dataset(self, task: Task, number: int, person: str | None, saved: SavedTask | None) -> Outcome:
        assert task.dataset
        home = await ResumableHome.take(self._bench, digest([task.fingerprint, person, number])[:8])
        self.held.callback(home.release)
        self._homes.append(home)
        if not home.is_new:
            self._on_warning(f"{task.definition.name!r} goes on from an exam that was cut short.")
        rows = len(task.dataset.rows)

        def tell(ended: int) -> None:
            if self._on_rows:
                self._on_rows(RowsEnded(task.definition.name, ended, rows))

        async with self._open(person=person, home=home.path) as bench:
            return await DatasetRun(task, bench, self._allowance, tell if self._on_rows else None).outcome(
                number, saved
            )

    async def _run_single(self, task: Task, number: int, person: str | None) -> Outcome:
        home = await new_home(self._bench)
        outcome = None
        try:
            outcome = await self._run_in(home, task, number, person)
        finally:
            # The store of a run that failed its task is kept, so that the run can be looked at.
            if outcome is None or outcome.show is None:
                shutil.rmtree(home, ignore_errors=True)
        return outcome

    async def _run_in(self, home: Path, task: Task, number: int, person: str | None) -> Outcome:
        definition, allowance, workspace = task.definition, self._allowance, self._bench.folder
        budget = allowance.cap(task.cap) if allowance.is_limited else definition.budget
        async with self._open(person=person, home=home) as bench:
            result = await bench.run(
                definition.agent, definition.input, attach=task.attachments, budget=budget, script=task.script
            )
            result, failures = await _answer(bench, result, definition.answers)
            names = names_of(result, await bench.state(result.run_id))
        allowance.spend(result.cost_micros)

        costs = [result.cost_micros]
        for expectation in definition.expect:
            if isinstance(expectation, str):
                verdict = parse(expectation).explain(names)
                if not verdict.holds:
                    failures.append(Miss(expectation, verdict.reason, verdict.reads))
            else:
                miss, cost = await judge(task, expectation.judge, result, workspace, home, allowance.cap())
                allowance.spend(cost)
                if miss:
                    failures.append(miss)
                costs.append(cost)
        show = command_for(workspace, home, f"show {result.run_id}") if failures else None
        return Outcome(self._file(task), definition.name, number, failures, result, total_cost(costs), show)


async def _answer(bench: LocalClient, result: Result, answers: JsonObject) -> tuple[Result, list[Miss]]:
    """Give the task's answers as their questions come. Each is given once, so one that recurs leaves the run paused."""
    left = dict(answers)
    while question := next((question for question in result.pending if question.path in left), None):
        try:
            said = left.pop(question.path)
            result = await bench.answer(question.token, **(said if isinstance(said, dict) else {"answer": said}))
        except WorkbenchError as error:
            return result, [Miss(f"an answer that fits {question.path}", str(error))]
    return result, []
