"""Edit and retry: change the prompt behind a step, run that step again in a fork, and compare."""

from functools import partial

from workbench.display.formatting import SHORT
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.failures import failed_items
from workbench.records.steps import ROOT, Step
from workbench.threads import in_thread
from workbench.tui.actions.reports import open_report
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.state import reports
from workbench.tui.state.session import RunSelection, Session
from workbench.tui.state.tree import agent_at, failures_of

_QUOTED_CELLS = 280


def step_to_retry(session: Session) -> Step | None:
    """Return the agent's step that is selected or that holds the selection, or else the one that failed below it."""
    path = session.path_in_run
    if session.timeline is None or path not in session.timeline.head.steps:
        return None
    run = session.timeline.head
    if step := agent_at(run, path):
        return step
    failures = failures_of(run) if path == ROOT else [item.path for item in failed_items(run, path)]
    return agent_at(run, failures[0]) if failures else None


async def edit_and_retry(screen: ActionScreen) -> None:
    """Open the prompt of the selected step's agent. Once it is saved, fork there and show before and after."""
    session = screen.session
    assert session.timeline
    step = step_to_retry(session)
    if step is None:
        fork = session.keys["fork"]
        raise WorkbenchError(f"Select a step of an agent, as only those have a prompt. {fork} runs any step again.")
    await in_thread(_load_editing)
    from workbench.editing import Draft
    from workbench.editing.tool_imports import ToolImporter
    from workbench.tui.dialogs.write import TextDialog

    run = session.timeline.head
    catalog = await screen.operations.client.catalog()
    file, _line = catalog.locate(step.name)
    draft = await in_thread(Draft.open, file)
    prompt = draft.data.get("system_prompt") or ""
    forks: list[str] = []

    def save(edited: str) -> None:
        if edited != (draft.data.get("system_prompt") or ""):
            draft.set(("system_prompt",), edited)
        if draft.changed:
            draft.save(catalog.folder, ToolImporter())

    async def retry(edited: str) -> None:
        await in_thread(save, edited)
        await screen.operations.fork(run, step.path)
        forks.append(session.run_id or "")

    async def compare(_closed: None) -> None:
        if forks:
            screen.chat.close()
            screen.show(screen.steps)
            title = f"Diff · {run.run_id[:SHORT]} and its retry"
            place = RunSelection(forks[0], step.path, follows=False)
            await open_report(screen, title, partial(reports.retry, run.run_id, forks[0], step.path), place)

    where = step.path or "the run"
    about = f"This is saved in {file.name}. Then {where} runs again in a fork, and so does what depends on it."
    if step.error:
        about = f"✗ {one_line(step.error.message, _QUOTED_CELLS)}\n\n{about}"
    dialog = TextDialog(f"Edit and retry · the prompt of {step.name}", about, prompt, "Retry", retry, to_amend=True)
    await screen.app.push_screen(dialog, compare)


def _load_editing() -> None:
    """Import what edits a definition. That takes too long for the thread that draws."""
    import workbench.editing.tool_imports  # noqa: F401
