"""Runs an exam's tasks side by side, each in a store of its own."""

import asyncio
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from workbench.api.client import LocalClient
from workbench.api.connect import open_local
from workbench.definitions.exam_files import EXAMS
from workbench.errors import StoreError, WorkbenchError
from workbench.evals.expectations import names_of
from workbench.evals.judging import judge
from workbench.evals.outcomes import Exam, Miss, Outcome, total_cost
from workbench.evals.tasks import Task, find_tasks
from workbench.expressions import parse
from workbench.records.results import Result
from workbench.values import JsonObject

_AT_ONCE = 8


async def exam(
    bench: LocalClient, name: str | None = None, *, repeat: int = 1, on_outcome: Callable[[Outcome], None] | None = None
) -> Exam:
    """Run every task, or those that `name` chooses, `repeat` times each.

    `on_outcome` is called as each try ends. The report has the outcomes in written order.
    """
    catalog = await bench.catalog()
    tasks = await asyncio.to_thread(find_tasks, catalog, bench.home, name)
    people = catalog.settings.people
    # Someone who is not listed can act only under their login name.
    person = bench.person if not people or bench.person in people else None
    await bench.revision()  # The first use of the store makes the state folder, private and ignored by git.
    slots = asyncio.Semaphore(_AT_ONCE)

    async def run_one(task: Task, number: int) -> Outcome:
        async with slots:
            home = _new_home(bench.home)
            outcome = None
            try:
                outcome = await _run_task(task, number, catalog.folder, home, task.definition.person or person)
            finally:
                # The store of a run that failed its task is kept, so that the run can be looked at.
                if outcome is None or outcome.show is None:
                    shutil.rmtree(home, ignore_errors=True)
        if on_outcome:
            on_outcome(outcome)
        return outcome

    tries = [asyncio.create_task(run_one(task, number + 1)) for task in tasks for number in range(repeat)]
    try:
        # Shielded, so that each try is cancelled only once, below, and can then clean up undisturbed.
        return Exam(await asyncio.gather(*map(asyncio.shield, tries)))
    finally:
        for each in tries:
            each.cancel()
        await asyncio.wait(tries)


def _new_home(state: Path) -> Path:
    try:
        (state / EXAMS).mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(prefix="", dir=state / EXAMS))
    except OSError as error:
        raise StoreError(f"Cannot make a folder in {state / EXAMS}: {error.strerror}.") from None


async def _run_task(task: Task, number: int, workspace: Path, home: Path, person: str | None) -> Outcome:
    definition = task.definition
    file = str(task.file.relative_to(workspace))
    try:
        async with open_local(workspace, person=person, home=home) as bench:
            result = await bench.run(definition.agent, definition.input, budget=definition.budget, script=task.script)
            result, failures = await _answer(bench, result, definition.answers)
            names = names_of(result, await bench.state(result.run_id))
    except WorkbenchError as error:
        return Outcome(
            file, definition.name, number, failures=[Miss("a run", str(error))], result=None, cost_micros=0, show=None
        )

    costs = [result.cost_micros]
    for expectation in definition.expect:
        if isinstance(expectation, str):
            verdict = parse(expectation).explain(names)
            if not verdict.holds:
                failures.append(Miss(expectation, verdict.reason, verdict.reads))
        else:
            miss, cost = await judge(task, expectation.judge, result, workspace, home)
            if miss:
                failures.append(miss)
            costs.append(cost)
    show = f"WORKBENCH_HOME={shlex.quote(str(home))} workbench show {result.run_id} --dir {shlex.quote(str(workspace))}"
    return Outcome(file, definition.name, number, failures, result, total_cost(costs), show if failures else None)


async def _answer(bench: LocalClient, result: Result, answers: JsonObject) -> tuple[Result, list[Miss]]:
    """Give the task's answers as their questions come. Each is given once, so one that recurs leaves the run paused."""
    left = dict(answers)
    while question := next((question for question in result.pending if question.path in left), None):
        try:
            result = await bench.answer(question.token, left.pop(question.path))
        except WorkbenchError as error:
            return result, [Miss(f"an answer that fits {question.path}", str(error))]
    return result, []
