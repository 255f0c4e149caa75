"""The actions on files: a run's own, those for the next message of a chat, and the one that an error names."""

import re

from workbench.errors import WorkbenchError
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.state.attaching import paths_in, written_as

_PLACE = re.compile(r"\(([\w.-]+\.py):(\d{1,9})\)")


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


def open_error(screen: ActionScreen) -> None:
    """Open the place in a Python tool that the selected step's error names, or else the run's."""
    from workbench.tui.composer.editor import open_editor

    state = screen.session.state
    assert state
    for error in (screen.session.step.error if screen.session.step else None, state.result().error):
        if error and (places := _PLACE.findall(error.message)):
            name, line = places[-1]
            if file := next(screen.operations.client.folder.glob(f"**/tools/{name}"), None):
                open_editor(screen.app, file, int(line))
                return
    screen.app.notify("No error here names a line of a tool's file.")
