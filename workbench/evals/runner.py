"""Runs an exam's tasks side by side, each in a store of its own."""

import asyncio
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from workbench.api.workbench import Workbench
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
    bench: Workbench, name: str | None = None, *, repeat: int = 1, on_outcome: Callable[[Outcome], None] | None = None
) -> Exam:
    """`on_outcome` is called as each try ends. The report has them in written order."""
    catalog = await bench.inspector.catalog()
    tasks = await asyncio.to_thread(find_tasks, catalog, bench.inspector.home, name)
    people = catalog.settings.people
    # Someone who is not listed can act only under their login name.
    person = bench.person if not people or bench.person in people else None
    await bench.inspector.history()  # makes the state folder, private and ignored by git
    places = asyncio.Semaphore(_AT_ONCE)

    async def sit(task: Task, number: int) -> Outcome:
        async with places:
            home, outcome = _new_home(bench.inspector.home), None
            try:
                outcome = await _try(task, number, catalog.folder, home, task.written.person or person)
            finally:
                if outcome is None or outcome.show is None:
                    shutil.rmtree(home, ignore_errors=True)
        if on_outcome:
            on_outcome(outcome)
        return outcome

    tries = [asyncio.create_task(sit(task, number + 1)) for task in tasks for number in range(repeat)]
    try:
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


async def _try(task: Task, number: int, workspace: Path, home: Path, person: str | None) -> Outcome:
    written, file = task.written, str(task.file.relative_to(workspace))
    try:
        async with Workbench.open(workspace, person=person, home=home) as bench:
            result = await bench.run(written.agent, written.input, budget=written.budget, script=task.script)
            result, failures = await _answer(bench, result, written.answers)
            names = names_of(result, await bench.inspector.state(result.run_id))
    except WorkbenchError as error:
        return Outcome(file, written.name, number, [Miss("a run", str(error))], None, 0, None)

    costs = [result.cost_micros]
    for expectation in written.expect:
        if isinstance(expectation, str):
            verdict = parse(expectation).explain(names)
            failures += [] if verdict.holds else [Miss(expectation, verdict.reason, verdict.reads)]
        else:
            miss, cost = await judge(task, expectation.judge, result, workspace, home)
            failures += [miss] if miss else []
            costs.append(cost)
    show = f"WORKBENCH_HOME={shlex.quote(str(home))} workbench show {result.run_id} --dir {shlex.quote(str(workspace))}"
    return Outcome(file, written.name, number, failures, result, total_cost(costs), show if failures else None)


async def _answer(bench: Workbench, result: Result, answers: JsonObject) -> tuple[Result, list[Miss]]:
    """Each answer is given once, so a question that keeps coming back leaves the run paused."""
    left = dict(answers)
    while question := next((question for question in result.pending if question.path in left), None):
        try:
            result = await bench.answer(question.token, left.pop(question.path))
        except WorkbenchError as error:
            return result, [Miss(f"an answer that fits {question.path}", str(error))]
    return result, []
