"""Runs a task over a dataset. Its rows are one batch, so an exam that is cut short resumes like any run."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import asdict, replace

from workbench.api.client import LocalClient
from workbench.definitions.script import Script
from workbench.display.formatting import count
from workbench.errors import WorkbenchError
from workbench.evals.allowance import Allowance
from workbench.evals.expectations import names_of
from workbench.evals.judging import judge_at, message_for, miss_in
from workbench.evals.outcomes import DatasetResult, Miss, Outcome, total_cost
from workbench.evals.saved import SavedTask
from workbench.evals.scores import Comparison, Row, label_of, mcnemar, row_path, scores_of, spellings
from workbench.evals.stores import command_for
from workbench.evals.tasks import JUDGE, Judged, Task
from workbench.expressions import ExpressionError, parse, render, truthy
from workbench.records import events
from workbench.records.enums import Status
from workbench.records.listings import RunQuery
from workbench.records.past import as_own_run
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.values import Json

_NO_CAP = 1e9
"""A run's cap can be changed but not removed, and this is the highest."""
_JUDGES = "judges"
"""The folder of the judge's own store, in that of the rows."""
_OVER = (Status.DONE, Status.PAUSED)

OnRows = Callable[[int], object]
"""It is told how many rows have ended."""


class DatasetRun:
    """One try of a task that has a dataset, on a workbench with a store of its own."""

    def __init__(self, task: Task, bench: LocalClient, allowance: Allowance, on_rows: OnRows | None) -> None:
        assert task.dataset
        self._task = task
        self._dataset = task.dataset
        self._bench = bench
        self._allowance = allowance
        self._on_rows = on_rows
        self._costs: list[int | None] = []
        self._cut_short: str | None = None

    async def outcome(self, number: int, saved: SavedTask | None) -> Outcome:
        """Run the rows that have not ended yet, and score them all."""
        bench, task, definition = self._bench, self._task, self._task.definition
        result = await self._batch(bench, definition.agent, self._dataset.inputs, task.script, definition.budget)
        state = await bench.state(result.run_id)
        if definition.answers:
            state = await self._answer(state)
        self._settle(state.result())
        runs = {index: as_own_run(state, row_path(index)) for index in self._ended(state)}
        verdicts = await self._judge(runs)
        rows = await asyncio.to_thread(self._rows, runs, verdicts)
        scores = scores_of(rows, total_cost(self._costs))
        found = DatasetResult(rows, scores, state.run_id, bench.home, is_whole=self._cut_short is None)
        if saved and found.is_whole:
            before = saved.passes_of(rows)
            fixed = [row for row, passed in zip(rows, before, strict=True) if row.passed and not passed]
            broken = [row for row, passed in zip(rows, before, strict=True) if passed and not row.passed]
            against = Comparison(len(fixed), len(broken), mcnemar(len(fixed), len(broken)))
            found = replace(found, against=against, fixed=fixed, broken=broken)
        show = command_for(bench.folder, bench.home, f"show {state.run_id}") if found.is_worth_keeping else None
        # The rows' inputs and outputs would bury the scores.
        summary = replace(state.result(), input=None, output=None, pending=[])
        file = str(task.file.relative_to(bench.folder))
        return Outcome(file, definition.name, number, self._failures(found), summary, scores.cost_micros, show, found)

    async def _batch(
        self, bench: LocalClient, name: str, items: list[Json], script: Script | None, own_cap: float | None
    ) -> Result:
        """Start a batch, or go on with the one that an earlier exam left in this store."""
        cap = self._allowance.cap(own_cap)
        runs = [run for run in await bench.summaries(RunQuery(agent=name)) if run.forked_from is None]
        if not runs:
            run_id = (await bench.batch(name, items, budget=cap, script=script, wait=False)).run_id
        else:
            run_id = runs[-1].run_id
            if cap is None and (await bench.header(run_id))["budget_micros"] is not None:
                usual = (await bench.catalog()).settings.budget
                cap = _NO_CAP if usual is None else usual
            await bench.resume_within(run_id, cap)
        if self._on_rows and bench is self._bench:
            await self._follow(run_id, self._on_rows)
        return await bench.wait(run_id)

    async def _follow(self, run_id: str, on_rows: OnRows) -> None:
        ended = set()
        async with aclosing(self._bench.watch(run_id)) as watched:
            async for news in watched:
                for event in news:
                    if not isinstance(event, events.StepFinished) or event.path == ROOT or "/" in event.path:
                        continue
                    if "output" in event.data or event.data.get("handled"):
                        ended.add(event.path)
                on_rows(len(ended))

    async def _answer(self, state: RunState) -> RunState:
        """Give each row's questions the task's answers. Each is given once, so one that recurs is left open."""
        answers = self._task.definition.answers
        tried = set()
        while state.status == Status.PAUSED:
            answered = False
            for question in state.questions.values():
                item, _, path = question.path.partition("/")
                if path in answers and question.path not in tried:
                    tried.add(question.path)
                    row = self._dataset.rows[int(item.strip("[]"))]
                    # An answer that does not fit leaves its row waiting, and the report says so.
                    with suppress(WorkbenchError, ExpressionError):
                        given = render(answers[path], {"row": row})
                        said = given if isinstance(given, dict) else {"answer": given}
                        await self._bench.answer(question.token, **said, resume=False)
                        answered = True
            if not answered:
                break
            await self._bench.resume(state.run_id)
            state = await self._bench.state(state.run_id)
        return state

    def _settle(self, result: Result) -> None:
        self._costs.append(result.cost_micros)
        self._allowance.spend(result.cost_micros)
        if result.status not in _OVER:
            self._cut_short = result.error.message if result.error else f"The run is {result.status}."

    def _ended(self, state: RunState) -> list[int]:
        """Return the rows that came to an end of their own, which a question that nobody answers is too."""
        items = state.below(ROOT)
        if state.status not in _OVER:
            items = [item for item in items if item.status == Status.DONE or item.handled]
        return sorted(int(item.path.strip("[]")) for item in items)

    async def _judge(self, runs: dict[int, RunState]) -> dict[int, Miss]:
        """Put the expectations in plain words to a judge, for each row that has an output. Returns the misses."""
        rubrics = [each.judge for each in self._task.definition.expect if isinstance(each, Judged)]
        cases = [(index, rubric) for index, run in runs.items() if run.status == Status.DONE for rubric in rubrics]
        if not cases or self._cut_short:
            return {}
        messages: list[Json] = [message_for(rubric, runs[index].result()) for index, rubric in cases]
        async with judge_at(self._bench.folder, self._bench.home / _JUDGES) as client:
            result = await self._batch(client, JUDGE, messages, self._task.judge_script, None)
        self._settle(result)
        misses = {}
        for (index, rubric), verdict in zip(cases, result.output or (), strict=False):
            if miss := miss_in(verdict, rubric, runs[index].result()):
                misses[index] = miss
        return misses

    def _rows(self, runs: dict[int, RunState], verdicts: dict[int, Miss]) -> list[Row]:
        rows = [self._row(index, run, verdicts.get(index)) for index, run in runs.items()]
        # The model's spelling wins, since it is that of the schema.
        spelt = spellings([row.want for row in rows if row.want]) | spellings([row.got for row in rows if row.got])
        return [
            replace(row, want=row.want and spelt[row.want.casefold()], got=row.got and spelt[row.got.casefold()])
            for row in rows
        ]

    def _row(self, index: int, run: RunState, miss: Miss | None) -> Row:
        definition, dataset = self._task.definition, self._dataset
        result = run.result()
        names = names_of(result, run) | {"row": dataset.rows[index]}
        error = None
        if result.error:
            error = result.error.message
        elif result.pending:
            error = f"It waits for an answer at {result.pending[0].path!r}: {result.pending[0].question}"
        elif result.status != Status.DONE:
            error = f"It is {result.status}."
        missed = f"{miss.expected}: {miss.why}" if miss else None
        for expectation in definition.expect:
            if isinstance(expectation, str) and not truthy(parse(expectation).evaluate(names)):
                missed = parse(expectation).explain(names).reason
                break
        want = got = None
        is_right = error is None
        if definition.label:
            want = dataset.labels[index]
            got = None if error else label_of(parse(definition.label.got).evaluate(names))
            is_right = got is not None and got.casefold() == want.casefold()
        return Row(
            number=index + 1,
            id=dataset.ids[index],
            input=dataset.inputs[index],
            passed=is_right and missed is None,
            want=want,
            got=got,
            error=error,
            missed=missed,
            cost_micros=result.cost_micros,
        )

    def _failures(self, found: DatasetResult) -> list[Miss]:
        if self._cut_short:
            ended = f"{len(found.rows):,} of {count(len(self._dataset.rows), 'row')} ended."
            advice = "They are kept: run the exam again, with a higher budget if that ran out, and it goes on."
            return [Miss("every row to run", f"{self._cut_short} {ended} {advice}")]
        failures = []
        required = self._task.definition.require
        for text in required:
            verdict = parse(text).explain(asdict(found.scores))
            if not verdict.holds:
                failures.append(Miss(text, verdict.reason, verdict.reads))
        if found.wrong and not required:
            why = f"{count(len(found.wrong), 'row')} did not. To allow some, add `require: [accuracy >= 0.9]`."
            failures.append(Miss("every row to pass", why))
        if found.against and found.against.is_worse:
            why = f"{count(found.against.broken, 'row')} broke, and {found.against.fixed:,} got fixed."
            failures.append(Miss("no worse than the saved results", why))
        return failures
