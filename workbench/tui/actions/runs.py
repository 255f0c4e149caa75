"""What the longer actions do. A dialog is imported when it is first opened, to keep the start quick."""

import math
from typing import TYPE_CHECKING

from workbench.display.formatting import SHORT, count, money
from workbench.errors import WorkbenchError
from workbench.tui.actions.debugging import give_output
from workbench.tui.dialogs.ask import Ask
from workbench.tui.preferences import remember_theme
from workbench.tui.state.breakpoints import awaited_path
from workbench.tui.state.operations import Request
from workbench.values import as_text

if TYPE_CHECKING:
    from workbench.tui.main_screen import Desk


async def new_run(desk: "Desk", earlier: Request | None = None) -> None:
    from workbench.tui.dialogs.new_run import NewRun

    session, listed = desk.session, desk.session.listed
    if listed is None:
        raise WorkbenchError(f"There is no agent {session.agent!r} in the workspace now. Choose one under Agents.")
    if listed.name not in session.shelf.agents:
        raise WorkbenchError("\n".join(str(problem) for problem in listed.problems if problem.severity == "error"))

    def started(request: Request | None) -> None:
        if request:
            desk.chat.agent = None
            desk.show(desk.steps)

    dialog = NewRun(listed, session.shelf.agents[listed.name], desk.operations, session.demo, earlier)
    await desk.app.push_screen(dialog, started)


async def rerun(desk: "Desk") -> None:
    assert desk.session.state
    header = desk.session.state.header
    if "batch" in header:
        raise WorkbenchError("This run is a batch. Start it again with `workbench batch`.")
    await new_run(desk, Request(header["agent"], header["input"], header["scripted"], stub="stub" in header))


async def answer(desk: "Desk") -> None:
    question = desk.session.inbox.current
    desk.show(desk.questions)
    if question and question.cardinality == "text" and awaited_path(question.path):
        await give_output(desk, question)
    else:
        desk.questions.start_answer()


def can_chat(desk: "Desk") -> bool:
    agent = desk.session.shelf.agents.get(desk.session.agent or "")
    return agent is not None and agent.graph is None


def chat(desk: "Desk") -> None:
    if desk.chat.agent is None:
        desk.chat.begin(fresh=False)
    desk.show(desk.chat)


def new_chat(desk: "Desk") -> None:
    desk.chat.begin(fresh=True)
    desk.show(desk.chat)


async def cancel(desk: "Desk") -> None:
    assert desk.session.state
    run_id = desk.session.state.run_id

    def decided(reply: str | None) -> None:
        if reply is not None:
            desk.operations.spawn(desk.operations.cancel(run_id))

    question = f"Cancel run {run_id[:SHORT]} of {desk.session.agent}? A cancelled run cannot be resumed."
    await desk.app.push_screen(Ask(question, "Cancel it", "Keep it"), decided)


async def resume(desk: "Desk") -> None:
    assert desk.session.timeline
    head, operations = desk.session.timeline.head, desk.operations
    error, cap = head.result().error, head.header["budget_micros"]
    if error is None or error.kind != "budget" or cap is None:
        operations.spawn(operations.resume(head.run_id))
        return

    async def raise_budget(written: str) -> None:
        try:
            dollars = float(written.strip().removeprefix("$").replace(",", ""))
        except ValueError:
            dollars = math.nan
        if math.isnan(dollars):
            raise WorkbenchError(f"{written!r} is not a budget. Give an amount in dollars, such as 0.50.")
        await operations.resume(head.run_id, dollars)

    def decided(written: str | None) -> None:
        if written is not None:
            operations.spawn(raise_budget(written))

    await desk.app.push_screen(
        Ask(f"{error.message}\nResume it with a budget of:", "Resume", "Leave it", money(2 * cap)), decided
    )


def filter_runs(desk: "Desk") -> None:
    desk.show(desk.runs)
    desk.runs.start_filter()


def prompt(desk: "Desk") -> None:
    desk.detail.toggle_prompt()
    if not desk.detail.region:
        desk.show(desk.detail)


def copy(desk: "Desk") -> None:
    if (copied := desk.pane.copied()) is None:
        desk.notify("Select a step, a run or a question to copy.")
        return
    text = as_text(copied[1])
    desk.app.copy_to_clipboard(text)
    desk.notify(f"Copied {copied[0]} ({count(len(text), 'character')}).", timeout=2)


def replay_here(desk: "Desk") -> None:
    if not desk.player.go_to_selection():
        desk.notify("That did not run. Select a step or a node that did.")


def replay_failure(desk: "Desk") -> None:
    if not desk.player.go_to_failure():
        desk.notify("Nothing failed in this run.")


async def open_selection(desk: "Desk") -> None:
    if following := desk.pane.open():
        await desk.action_act(following)


def back(desk: "Desk") -> None:
    """Step out of the innermost thing that the user is in."""
    if desk.pane.back() or (desk.pane is desk.steps and desk.detail.back()):
        return
    if desk.is_zoomed:
        desk.toggle_zoom()
    elif desk.pane in (desk.detail, desk.questions):
        desk.show(desk.came_from)
    elif desk.session.cursor is not None:
        desk.player.go_to(None)
    elif desk.pane is not desk.agents:
        desk.show(desk.runs if desk.pane is not desk.runs and desk.session.run_id else desk.agents)


def switch_theme(desk: "Desk") -> None:
    desk.app.theme = "light" if desk.app.theme == "dark" else "dark"
    remember_theme(desk.app.theme)


async def show_help(desk: "Desk") -> None:
    from workbench.tui.dialogs.help import Help

    await desk.app.push_screen(Help(desk.remapped))
