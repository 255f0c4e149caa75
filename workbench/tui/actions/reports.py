"""What the actions that open a report do."""

from functools import partial
from typing import TYPE_CHECKING

from workbench.display.formatting import SHORT
from workbench.errors import WorkbenchError
from workbench.tui.actions.debugging import Choice, offer
from workbench.tui.dialogs.ask import Ask
from workbench.tui.render.runs import run_row
from workbench.tui.state import reports
from workbench.tui.state.session import RunSelection

if TYPE_CHECKING:
    from workbench.tui.main_screen import MainScreen


async def diff(main: "MainScreen") -> None:
    timeline = main.session.timeline
    assert timeline

    async def compare(a: str, b: str) -> None:
        await _report(main, f"Diff · {a[:SHORT]} and {b[:SHORT]}", partial(reports.diff, a, b))

    if timeline.original:
        await compare(timeline.original, timeline.run_id)
        return
    agent, listed = main.session.agent, main.session.runs.rows
    known = {run.run_id: run for run in (*await main.operations.summaries(timeline.forks), *listed)}
    others = [run for run in known.values() if run.run_id != timeline.run_id]
    if not others:
        raise WorkbenchError("There is no other run under Runs to compare this one with.")
    choices: list[Choice] = [
        (run_row(run, timeline.relation_of(run.run_id)), partial(compare, timeline.run_id, run.run_id))
        for run in sorted(others, key=lambda run: run.agent != agent)
    ]
    await offer(main, f"Diff · {timeline.run_id[:SHORT]}", "Which run do you want beside it?", choices)


async def whatif(main: "MainScreen") -> None:
    name = main.session.levels[-1].agent
    await _report(main, f"What if · {name}", partial(reports.whatif, name))


async def stats(main: "MainScreen") -> None:
    name = main.session.levels[-1].agent
    await _report(main, f"Stats · {name}", partial(reports.stats, name))


async def exams(main: "MainScreen") -> None:
    name = main.session.agent
    assert name
    sit = partial(_report, main, f"Exams · {name}", partial(reports.exam, name))
    if not (risks := await main.operations.backend.call(partial(reports.exam_risks, name))):
        await sit()
        return
    question = " ".join(["Run these exams?", *risks])
    await main.app.push_screen(
        Ask(question, "Run them", "Leave it"), lambda reply: None if reply is None else main.operations.spawn(sit())
    )


async def save_exam(main: "MainScreen") -> None:
    assert main.session.timeline
    run_id = main.session.timeline.run_id

    def decided(reply: str | None) -> None:
        if reply is not None:
            main.operations.spawn(_report(main, "Save as an exam", partial(reports.recording, run_id)))

    question = f"Save run {run_id[:SHORT]} as an exam? A task and a script with its text go into the workspace."
    await main.app.push_screen(Ask(question, "Save it", "Leave it"), decided)


async def _report(main: "MainScreen", title: str, making: reports.Making) -> None:
    from workbench.tui.dialogs.report import ReportView

    def closed(selection: RunSelection | None) -> None:
        if selection:
            main.show(main.steps)
            main.session.select_run(selection)

    await main.app.push_screen(ReportView(title, making, main.operations), closed)
