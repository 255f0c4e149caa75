"""Makes the reports: diff, what-if, stats, exams and backtests.

They are heavy, so they are made through `Operations.off_screen`, and their packages are loaded only then.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from workbench.api.client import Client, LocalClient
from workbench.display.formatting import SHORT, count
from workbench.errors import WorkbenchError
from workbench.records.events import StepFinished
from workbench.records.periods import Period
from workbench.tui.state.session import RunSelection

if TYPE_CHECKING:
    from workbench.display.lines import Line
    from workbench.evals import Exam

_PAY = "Pay for them, and finish the backtest"
_LISTED = 1000
"""How many rows or runs a report names. It scrolls, so that is far more than a command prints."""


class RunElsewhere(NamedTuple):
    """A step of a run that is in a store of its own."""

    home: Path
    run_id: str
    path: str


class FurtherReport(NamedTuple):
    """A report that opens from another."""

    title: str
    maker: "ReportMaker"


COST_DAYS = 30


class Report(NamedTuple):
    """A report that can be drawn at any width."""

    render: Callable[[int], list["Line"]]
    runs: Sequence[RunSelection] = ()
    """The runs that it names, which the user can open from it."""
    links: Mapping[str, RunElsewhere | FurtherReport] = MappingProxyType({})
    """What else can be opened, by the text that stands for it."""


Progress = Callable[[Report], object]
"""It is given the report so far, by a maker that takes long."""
ReportMaker = Callable[[LocalClient, Progress], Awaitable[Report]]


async def diff(a: str, b: str, client: Client, _progress: Progress) -> Report:
    """Compare two runs."""
    from workbench import analysis

    found = await analysis.diff(client, a, b)
    path = found.parted.path if found.parted else found.forked_at
    return Report(partial(analysis.render_diff, found), [RunSelection(a, path), RunSelection(b, path)])


async def retry(original: str, fork: str, path: str, client: Client, progress: Progress) -> Report:
    """Compare a fork with its original as soon as the step at `path` has ended, and again when the fork rests."""
    from workbench.display.lines import paragraph

    progress(Report(partial(paragraph, f"{path or 'The run'} is running again. It goes on if you leave.")))
    async with aclosing(client.watch(fork)) as stream:
        async for news in stream:
            if any(isinstance(event, StepFinished) and event.path == path for event in news):
                progress(await diff(original, fork, client, progress))
    return await diff(original, fork, client, progress)


async def whatif(name: str, client: Client, _progress: Progress) -> Report:
    """Find the past runs of a graph that would go another way on today's edges."""
    from workbench import analysis

    found = await analysis.whatif(client, name)
    runs = [RunSelection(finding.run_id, finding.departure.path) for finding in (*found.changed, *found.unknown)]
    return Report(partial(analysis.render_whatif, found), runs)


async def stats(name: str, client: Client, _progress: Progress) -> Report:
    """Sum up an agent's past runs."""
    from workbench import analysis

    return Report(partial(analysis.render_stats, await analysis.stats(client, name)))


async def costs(client: Client, _progress: Progress) -> Report:
    """Add up the last month's spending by each key in turn."""
    from workbench.analysis.costs import CostKey, add_up, render_costs

    first_day = date.today() - timedelta(COST_DAYS - 1)
    spending = await client.spending(Period.parse(first_day.isoformat()))
    by_day, *others = (add_up(spending, [key]) for key in CostKey)
    charts = [by_day, *(chart for chart in others if chart.groups)]

    def render(width: int) -> list["Line"]:
        return [line for chart in charts for line in [*render_costs(chart, width), []]]

    return Report(render)


async def triggers(client: Client, _progress: Progress) -> Report:
    """Say how each trigger is doing, with its latest events."""
    from workbench.display.triggers import render_triggers

    statuses = await client.triggers()
    events = [event for status in statuses for event in await client.trigger_events(status["name"], limit=20)]
    runs = [RunSelection(event["run_id"]) for event in events if event["run_id"]]
    return Report(partial(render_triggers, statuses, events), runs)


async def exam_risks(name: str, client: LocalClient) -> list[str]:
    """Return what a person should agree to before an agent's exams are run."""
    from workbench import evals

    try:
        tasks = await asyncio.to_thread(evals.find_tasks, await client.catalog(), client.home, name)
    except WorkbenchError:  # the report has room to say why none will run
        return []
    risks = []
    if paid := sum(task.calls_models for task in tasks):
        risks.append(f"With no script, {count(paid, 'task')} will call real models.")
    if acting := sorted({tool for task in tasks for tool in task.acting_tools}):
        risks.append(f"Tools really run, and these act: {', '.join(acting)}.")
    return risks


async def exam(name: str, client: LocalClient, progress: Progress) -> Report:
    """Run an agent's exams, and tell of each outcome as it comes."""
    from workbench import evals

    ended: list[evals.Outcome] = []
    going: dict[str, evals.RowsEnded] = {}
    warnings: list[str] = []

    def tell() -> None:
        notes = [f"{each.task}: {each.ended:,} of {count(each.rows, 'row')}" for each in going.values()]
        progress(_exam_report(evals.Exam(sorted(ended, key=lambda each: each.file)), [*warnings, *notes]))

    def on_outcome(outcome: evals.Outcome) -> None:
        ended.append(outcome)
        going.pop(outcome.name, None)
        tell()

    def on_rows(rows: evals.RowsEnded) -> None:
        going[rows.task] = rows
        tell()

    report = await evals.exam(client, name, on_outcome=on_outcome, on_rows=on_rows, on_warning=warnings.append)
    return _exam_report(report, warnings)


def _exam_report(report: "Exam", notes: list[str]) -> Report:
    from workbench import evals
    from workbench.display.lines import paragraph

    def render(width: int) -> list["Line"]:
        lines = [line for note in notes for line in paragraph(note, width, "yellow")]
        return lines + evals.render_exam(report, width, _LISTED) if report.outcomes else lines

    datasets = [outcome.dataset for outcome in report.outcomes if outcome.dataset]
    links = {
        found.name_of(row): RunElsewhere(found.home, found.run_id, row.path)
        for found in datasets
        for row in found.wrong
    }
    return Report(render, links=links)


async def backtest(name: str, client: LocalClient, progress: Progress, *, pay: bool = False) -> Report:
    """Run an agent's past inputs on today's definitions. Without `pay`, say what new model calls may cost."""
    from workbench import evals
    from workbench.display.lines import paragraph
    from workbench.evals.allowance import Allowance

    def tell(ended: int, total: int) -> None:
        progress(Report(partial(paragraph, f"{ended:,} of {count(total, 'run')}")))

    async with evals.open_backtest(client, name) as tester:
        estimate = await tester.survey(on_progress=tell)
        if pay:
            await tester.pay(Allowance(None), tell)
    report = tester.report
    links = {
        each.new_run_id[:SHORT]: FurtherReport(
            f"Diff · {each.run_id[:SHORT]} and today", partial(_backtest_diff, each.run_id, each.new_run_id)
        )
        for each in report.reruns
        if each.new_run_id
    }
    links[_PAY] = FurtherReport(f"Backtest · {name}", partial(backtest, name, pay=True))

    def render(width: int) -> list["Line"]:
        lines = evals.render_backtest(report, width, _LISTED)
        if pay or not estimate.paying:
            return lines
        return [*paragraph(str(estimate), width, "yellow"), [(_PAY, "")], [], *lines]

    return Report(render, links=links)


async def _backtest_diff(past: str, new: str, client: LocalClient, _progress: Progress) -> Report:
    from workbench import analysis, evals

    found = await evals.backtest_diff(client, past, new)
    if found is None:
        raise WorkbenchError("The runs of this backtest have been removed. Run it again.")
    return Report(partial(analysis.render_diff, found), [RunSelection(past)])


async def recording(run_id: str, client: LocalClient, _progress: Progress) -> Report:
    """Save a run as an exam, and say what was written."""
    from workbench import evals

    return Report(partial(evals.render_recording, await evals.record_exam(client, run_id)))
