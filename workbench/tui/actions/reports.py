"""What the actions that open a report do."""

from functools import partial
from typing import TYPE_CHECKING

from workbench.display.formatting import SHORT
from workbench.errors import WorkbenchError
from workbench.tui.actions.debugging import Choice, offer
from workbench.tui.dialogs.ask import Ask
from workbench.tui.render.runs import run_row
from workbench.tui.state import reports
from workbench.tui.state.session import Wish

if TYPE_CHECKING:
    from workbench.tui.main_screen import Desk


async def diff(desk: "Desk") -> None:
    timeline = desk.session.timeline
    assert timeline

    async def compare(a: str, b: str) -> None:
        await _report(desk, f"Diff · {a[:SHORT]} and {b[:SHORT]}", partial(reports.diff, a, b))

    if timeline.original:
        await compare(timeline.original, timeline.run_id)
        return
    agent, listed = desk.session.agent, desk.session.runs.rows
    known = {run.run_id: run for run in (*await desk.operations.summaries(timeline.forks), *listed)}
    others = [run for run in known.values() if run.run_id != timeline.run_id]
    if not others:
        raise WorkbenchError("There is no other run under Runs to compare this one with.")
    choices: list[Choice] = [
        (run_row(run, timeline.relation_of(run.run_id)), partial(compare, timeline.run_id, run.run_id))
        for run in sorted(others, key=lambda run: run.agent != agent)
    ]
    await offer(desk, f"Diff · {timeline.run_id[:SHORT]}", "Which run do you want beside it?", choices)


async def whatif(desk: "Desk") -> None:
    name = desk.session.levels[-1].agent
    await _report(desk, f"What if · {name}", partial(reports.whatif, name))


async def stats(desk: "Desk") -> None:
    name = desk.session.levels[-1].agent
    await _report(desk, f"Stats · {name}", partial(reports.stats, name))


async def exams(desk: "Desk") -> None:
    name = desk.session.agent
    assert name
    sit = partial(_report, desk, f"Exams · {name}", partial(reports.exam, name))
    if not (risks := await desk.operations.backend.call(partial(reports.exam_risks, name))):
        await sit()
        return
    question = " ".join(["Run these exams?", *risks])
    await desk.app.push_screen(
        Ask(question, "Run them", "Leave it"), lambda reply: None if reply is None else desk.operations.spawn(sit())
    )


async def save_exam(desk: "Desk") -> None:
    assert desk.session.timeline
    run_id = desk.session.timeline.run_id

    def decided(reply: str | None) -> None:
        if reply is not None:
            desk.operations.spawn(_report(desk, "Save as an exam", partial(reports.recording, run_id)))

    question = f"Save run {run_id[:SHORT]} as an exam? A task and a script with its text go into the workspace."
    await desk.app.push_screen(Ask(question, "Save it", "Leave it"), decided)


async def _report(desk: "Desk", title: str, making: reports.Making) -> None:
    from workbench.tui.dialogs.report import ReportView

    def closed(wish: Wish | None) -> None:
        if wish:
            desk.show(desk.steps)
            desk.session.select_run(wish)

    await desk.app.push_screen(ReportView(title, making, desk.operations), closed)
