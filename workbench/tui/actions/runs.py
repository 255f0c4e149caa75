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
    from workbench.tui.main_screen import MainScreen


async def new_run(main: "MainScreen", earlier: Request | None = None) -> None:
    from workbench.tui.dialogs.new_run import NewRun

    session, listed = main.session, main.session.listed
    if listed is None:
        raise WorkbenchError(f"There is no agent {session.agent!r} in the workspace now. Choose one under Agents.")
    if listed.name not in session.snapshot.agents:
        raise WorkbenchError("\n".join(str(problem) for problem in listed.problems if problem.severity == "error"))

    def started(request: Request | None) -> None:
        if request:
            main.chat.agent = None
            main.show(main.steps)

    dialog = NewRun(listed, session.snapshot.agents[listed.name], main.operations, session.demo, earlier)
    await main.app.push_screen(dialog, started)


async def rerun(main: "MainScreen") -> None:
    assert main.session.state
    header = main.session.state.header
    if "batch" in header:
        raise WorkbenchError("This run is a batch. Start it again with `workbench batch`.")
    await new_run(main, Request(header["agent"], header["input"], header["scripted"], stub="stub" in header))


async def answer(main: "MainScreen") -> None:
    question = main.session.inbox.current
    main.show(main.questions)
    if question and question.cardinality == "text" and awaited_path(question.path):
        await give_output(main, question)
    else:
        main.questions.start_answer()


def can_chat(main: "MainScreen") -> bool:
    agent = main.session.snapshot.agents.get(main.session.agent or "")
    return agent is not None and agent.graph is None


def chat(main: "MainScreen") -> None:
    if main.chat.agent is None:
        main.chat.begin(fresh=False)
    main.show(main.chat)


def new_chat(main: "MainScreen") -> None:
    main.chat.begin(fresh=True)
    main.show(main.chat)


async def cancel(main: "MainScreen") -> None:
    assert main.session.state
    run_id = main.session.state.run_id

    def decided(reply: str | None) -> None:
        if reply is not None:
            main.operations.spawn(main.operations.cancel(run_id))

    question = f"Cancel run {run_id[:SHORT]} of {main.session.agent}? A cancelled run cannot be resumed."
    await main.app.push_screen(Ask(question, "Cancel it", "Keep it"), decided)


async def resume(main: "MainScreen") -> None:
    assert main.session.timeline
    head, operations = main.session.timeline.head, main.operations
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

    await main.app.push_screen(
        Ask(f"{error.message}\nResume it with a budget of:", "Resume", "Leave it", money(2 * cap)), decided
    )


def filter_runs(main: "MainScreen") -> None:
    main.show(main.runs)
    main.runs.start_filter()


def prompt(main: "MainScreen") -> None:
    main.detail.toggle_prompt()
    if not main.detail.region:
        main.show(main.detail)


def copy(main: "MainScreen") -> None:
    if (copied := main.pane.copied()) is None:
        main.notify("Select a step, a run or a question to copy.")
        return
    text = as_text(copied[1])
    main.app.copy_to_clipboard(text)
    main.notify(f"Copied {copied[0]} ({count(len(text), 'character')}).", timeout=2)


def replay_here(main: "MainScreen") -> None:
    if not main.player.go_to_selection():
        main.notify("That did not run. Select a step or a node that did.")


def replay_failure(main: "MainScreen") -> None:
    if not main.player.go_to_failure():
        main.notify("Nothing failed in this run.")


async def open_selection(main: "MainScreen") -> None:
    if following := main.pane.open():
        await main.action_act(following)


def back(main: "MainScreen") -> None:
    """Step out of the innermost thing that the user is in."""
    if main.pane.back() or (main.pane is main.steps and main.detail.back()):
        return
    if main.is_zoomed:
        main.toggle_zoom()
    elif main.pane in (main.detail, main.questions):
        main.show(main.came_from)
    elif main.session.cursor is not None:
        main.player.go_to(None)
    elif main.pane is not main.agents:
        main.show(main.runs if main.pane is not main.runs and main.session.run_id else main.agents)


def switch_theme(main: "MainScreen") -> None:
    main.app.theme = "light" if main.app.theme == "dark" else "dark"
    remember_theme(main.app.theme)


async def show_help(main: "MainScreen") -> None:
    from workbench.tui.dialogs.help import Help

    await main.app.push_screen(Help(main.remapped))
