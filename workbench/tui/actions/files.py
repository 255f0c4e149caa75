"""The actions on files: a run's own, those for the next message of a chat, and the one that an error names."""

import re
from itertools import chain
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.records.steps import ROOT
from workbench.threads import in_thread
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.state.attaching import paths_in, written_as

_PLACE = re.compile(r"(?<![\w./-])([\w./-]{1,200}\.(?:py|ya?ml|json|toml|md)):(\d{1,9})\b")
_ERROR_END = 2000


async def show_files(screen: ActionScreen) -> None:
    """List the files of the open run or, among the questions, of the selected question's run."""
    from workbench.tui.dialogs.files import FilesDialog

    question = screen.session.inbox.current
    run_id = question.run_id if question and screen.pane is screen.questions else screen.session.run_id
    if run_id is None:
        raise WorkbenchError("Select a run, to see its files.")
    if files := await screen.operations.client.files(run_id):
        await screen.app.push_screen(FilesDialog(run_id, files, screen.operations))
    else:
        screen.app.notify("This run wrote no files, and has no attachments.")


async def attach_to_message(screen: ActionScreen) -> None:
    """Ask which files are to go with the next message of the chat."""

    async def take(written: str) -> None:
        screen.chat.attach(paths_in(written))

    def decided(written: str | None) -> None:
        if written is not None:
            screen.operations.spawn(take(written))

    question = "Which files go with the next message? Type their paths, or drop them here."
    await screen.app.push_screen(ConfirmDialog(question, "Attach", "Cancel", written_as(screen.chat.attached)), decided)


def error_place(screen: ActionScreen) -> tuple[str, int] | None:
    """Return the last `file:line` in the selected step's error, or else in the run's."""
    state = screen.session.state
    for step in (screen.session.step, state.steps.get(ROOT) if state else None):
        if step and step.error and (places := _PLACE.findall(step.error.message[-_ERROR_END:])):
            name, line = places[-1]
            return name, int(line)
    return None


async def open_error(screen: ActionScreen) -> None:
    """Open the file of the workspace that an error names, at that line."""
    from workbench.tui.composer.editor import open_editor

    place = error_place(screen)
    assert place
    name, line = place
    catalog = await screen.operations.client.catalog()
    step = screen.session.step
    # An error gives only a file's name. Where several files have it, the one beside the step's tool is meant.
    own = catalog.files.get(step.name) if step else None
    file = await in_thread(_find, name, catalog.folder, Path(own).parent if own else catalog.folder)
    if file is None:
        raise WorkbenchError(f"The error names {name}, but the workspace has no such file now.")
    open_editor(screen.app, file, line)


def _find(name: str, workspace: Path, nearest: Path) -> Path | None:
    files = chain([nearest / name, workspace / name], workspace.glob(f"**/tools/**/{Path(name).name}"))
    # An error may quote anyone's text, so it must not lead to a file outside.
    return next((file for file in files if file.is_file() and file.resolve().is_relative_to(workspace.resolve())), None)
