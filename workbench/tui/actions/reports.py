"""The actions that open a report."""

from functools import partial

from workbench.display.formatting import SHORT
from workbench.errors import WorkbenchError
from workbench.tui.actions.asking import Choice, confirm, offer
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.render.runs import run_row
from workbench.tui.state import reports
from workbench.tui.state.session import RunSelection


async def diff(screen: ActionScreen) -> None:
    """Compare the open run with its original, or else with a run that the user picks."""
    timeline = screen.session.timeline
    assert timeline

    async def compare(a: str, b: str) -> None:
        await open_report(screen, f"Diff · {a[:SHORT]} and {b[:SHORT]}", partial(reports.diff, a, b))

    if timeline.original:
        await compare(timeline.original, timeline.run_id)
        return
    agent = screen.session.agent
    forks = await screen.operations.summaries(timeline.forks)
    known = {run.run_id: run for run in (*forks, *screen.session.runs.rows)}
    others = [run for run in known.values() if run.run_id != timeline.run_id]
    if not others:
        raise WorkbenchError("There is no other run under Runs to compare this one with.")
    choices = [
        Choice(*run_row(run, timeline.relation_of(run.run_id)), partial(compare, timeline.run_id, run.run_id))
        for run in sorted(others, key=lambda run: run.agent != agent)
    ]
    await offer(screen, f"Diff · {timeline.run_id[:SHORT]}", "Which run do you want beside it?", choices)


async def whatif(screen: ActionScreen) -> None:
    """Show which past runs of the drawn graph would go another way today."""
    name = screen.session.levels[-1].agent
    await open_report(screen, f"What if · {name}", partial(reports.whatif, name))


async def stats(screen: ActionScreen) -> None:
    """Show the statistics of the drawn agent."""
    name = screen.session.levels[-1].agent
    await open_report(screen, f"Stats · {name}", partial(reports.stats, name))


async def costs(screen: ActionScreen) -> None:
    """Show what all runs have spent lately."""
    await open_report(screen, f"Costs · the last {reports.COST_DAYS} days", reports.costs)


async def exams(screen: ActionScreen) -> None:
    """Run the selected agent's exams. If they cost money or act, ask first."""
    name = screen.session.agent
    assert name
    operations = screen.operations
    run_exams = partial(open_report, screen, f"Exams · {name}", partial(reports.exam, name))
    if risks := await operations.off_screen(partial(reports.exam_risks, name, operations.client)):
        await confirm(screen, ConfirmDialog(" ".join(["Run these exams?", *risks]), "Run them", "Leave it"), run_exams)
    else:
        await run_exams()


async def backtest(screen: ActionScreen) -> None:
    """Run the selected agent's past inputs on today's definitions. The report asks before anything is paid for."""
    name = screen.session.agent
    assert name
    await open_report(screen, f"Backtest · {name}", partial(reports.backtest, name))


async def save_exam(screen: ActionScreen) -> None:
    """Save the open run as an exam, once the user agrees."""
    assert screen.session.timeline
    run_id = screen.session.timeline.run_id
    save = partial(open_report, screen, "Save as an exam", partial(reports.recording, run_id))
    question = f"Save run {run_id[:SHORT]} as an exam? A task and a script with its text go into the workspace."
    await confirm(screen, ConfirmDialog(question, "Save it", "Leave it"), save)


async def open_report(
    screen: ActionScreen, title: str, maker: reports.ReportMaker, afterwards: RunSelection | None = None
) -> None:
    """Make a report and show it. If the user picks one of its runs, go to that, and otherwise to `afterwards`."""
    from workbench.tui.dialogs.report import ReportView

    def closed(selection: RunSelection | None) -> None:
        if selection := selection or afterwards:
            screen.show(screen.steps)
            screen.session.select_run(selection)

    await screen.app.push_screen(ReportView(title, maker, screen.operations), closed)
