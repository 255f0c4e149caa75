"""The actions on runs and panes. A dialog is imported when it is first opened, to keep the start quick."""

import math
from functools import partial

from workbench.display.formatting import SHORT, count, money
from workbench.errors import WorkbenchError
from workbench.records.enums import ErrorKind
from workbench.tui.actions.asking import confirm
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.preferences import remember_theme
from workbench.tui.state.operations import Request
from workbench.values import as_text


async def new_run(screen: ActionScreen, earlier: Request | None = None) -> None:
    """Open the dialog that starts a run of the selected agent, filled in from `earlier` if that is given."""
    from workbench.tui.dialogs.new_run import NewRun

    session = screen.session
    listed = session.listed
    if listed is None:
        raise WorkbenchError(f"There is no agent {session.agent!r} in the workspace now. Choose one under Agents.")
    if listed.name not in session.snapshot.agents:
        raise WorkbenchError("\n".join(str(problem) for problem in listed.problems if problem.severity == "error"))

    def started(request: Request | None) -> None:
        if request:
            screen.chat.close()
            screen.show(screen.steps)

    dialog = NewRun(listed, session.snapshot.agents[listed.name], screen.operations, session.demo, earlier)
    await screen.app.push_screen(dialog, started)


async def rerun(screen: ActionScreen) -> None:
    """Offer to start a new run like the open one."""
    assert screen.session.state
    header = screen.session.state.header
    if "batch" in header:
        raise WorkbenchError("This run is a batch. Start it again with `workbench batch`.")
    files = await screen.operations.attachments(screen.session.state.run_id) if "attachments" in header else ()
    earlier = Request(header["agent"], header["input"], header["scripted"], stub="stub" in header, attach=files)
    await new_run(screen, earlier)


def can_chat(screen: ActionScreen) -> bool:
    """Tell whether the selected agent is a plain agent that is fit to run."""
    agent = screen.session.snapshot.agents.get(screen.session.agent or "")
    return agent is not None and agent.graph is None


def chat(screen: ActionScreen) -> None:
    """Open the chat with the selected agent, in its latest conversation."""
    if screen.chat.agent is None:
        screen.chat.begin(fresh=False)
    screen.show(screen.chat)


def new_chat(screen: ActionScreen) -> None:
    """Open the chat with the selected agent, in a new conversation."""
    screen.chat.begin(fresh=True)
    screen.show(screen.chat)


async def cancel(screen: ActionScreen) -> None:
    """Cancel the open run, once the user agrees."""
    assert screen.session.state
    run_id = screen.session.state.run_id
    question = f"Cancel run {run_id[:SHORT]} of {screen.session.agent}? A cancelled run cannot be resumed."
    await confirm(screen, ConfirmDialog(question, "Cancel it", "Keep it"), partial(screen.operations.cancel, run_id))


async def resume(screen: ActionScreen) -> None:
    """Resume the open run. If its budget stopped it, ask for a higher one first."""
    assert screen.session.timeline
    operations = screen.operations
    head = screen.session.timeline.head
    error = head.result().error
    cap = head.header["budget_micros"]
    if error is None or error.kind != ErrorKind.BUDGET or cap is None:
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

    await screen.app.push_screen(
        ConfirmDialog(f"{error.message}\nResume it with a budget of:", "Resume", "Leave it", money(2 * cap)), decided
    )


def filter_runs(screen: ActionScreen) -> None:
    """Put the cursor in the filter of the agents or of the inbox if they have the focus, and else of the runs."""
    if screen.pane is screen.questions:
        screen.questions.start_filter()
    elif screen.pane is screen.agents:
        screen.agents.start_filter()
    else:
        screen.show(screen.runs)
        screen.runs.start_filter()


def prompt(screen: ActionScreen) -> None:
    """Show or hide what the selected model call was sent."""
    screen.detail.toggle_prompt()
    if not screen.detail.region:
        screen.show(screen.detail)


def copy(screen: ActionScreen) -> None:
    """Copy what the current pane has selected to the clipboard."""
    if (copied := screen.pane.copied()) is None:
        screen.app.notify("Select a step, a run or a question to copy.")
        return
    name, value = copied
    text = as_text(value)
    screen.app.copy_to_clipboard(text)
    screen.app.notify(f"Copied {name} ({count(len(text), 'character')}).", timeout=2)


def replay_here(screen: ActionScreen) -> None:
    """Replay to the selected step or node."""
    if not screen.player.go_to_selection():
        screen.app.notify("That did not run. Select a step or a node that did.")


def replay_failure(screen: ActionScreen) -> None:
    """Replay to the step at which the run failed."""
    if not screen.player.go_to_failure():
        screen.app.notify("Nothing failed in this run.")
    elif screen.pane in (screen.agents, screen.runs):  # On a narrow screen, these lists would hide the step.
        screen.show(screen.steps)


async def open_selection(screen: ActionScreen) -> None:
    """Do what `enter` means in the current pane."""
    if next_action := screen.pane.open():
        await screen.action_act(next_action)


def back(screen: ActionScreen) -> None:
    """Step out of the innermost thing that the user is in."""
    if screen.pane is screen.steps and not screen.steps.box.is_typed_in and screen.detail.hide_prompt():
        return
    if screen.pane.back():
        return
    if screen.is_zoomed:
        screen.toggle_zoom()
    elif screen.pane in (screen.detail, screen.questions):
        screen.show(screen.came_from)
    elif screen.session.cursor is not None:
        screen.player.go_to(None)
    elif screen.pane is not screen.agents:
        is_inside_run = screen.pane is not screen.runs and screen.session.run_id is not None
        screen.show(screen.runs if is_inside_run else screen.agents)


def switch_theme(screen: ActionScreen) -> None:
    """Switch between the dark and the light theme, and remember the choice."""
    screen.app.theme = "light" if screen.app.theme == "dark" else "dark"
    remember_theme(screen.app.theme)
