"""Hands the terminal to the user's editor. Runs go on meanwhile, as the engine has a thread of its own."""

import asyncio
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from textual.app import App

from workbench.editor import editor_command, run_editor, saved_text
from workbench.errors import WorkbenchError


def open_editor(app: App[Any], file: Path, line: int) -> None:
    """Open a file at a line in the editor that VISUAL or EDITOR names, and wait until the editor ends."""
    try:
        command = editor_command(file, line)
    except WorkbenchError as error:
        raise WorkbenchError(f"{error} The place is {file}:{line}") from None
    with _terminal_lent(app):
        failure = run_editor(command)
    if failure:
        raise WorkbenchError(failure)


async def edit_text(app: App[Any], text: str, keep: Callable[[str], None]) -> None:
    """Let the user edit a text in their editor, while the app's own work goes on. Raises WorkbenchError.

    `keep` is given whatever the editor has saved, even if it then fails.
    """
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        file = Path(folder, "answer.txt")
        command = editor_command(file)
        file.write_text(text, encoding="utf-8")
        with _terminal_lent(app):
            failure = await asyncio.to_thread(run_editor, command)
        keep(saved_text(file, text))
    if failure:
        raise WorkbenchError(f"{failure} What it had saved is in the box, and nothing was sent.")


@contextmanager
def _terminal_lent(app: App[Any]) -> Iterator[None]:
    stdout, stderr = sys.stdout, sys.stderr
    suspended = nullcontext() if app.is_headless else app.suspend()
    # A ctrl+c is meant for the editor, and what a tool prints must not land on its screen.
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with suspended, redirect_stdout(stdout), redirect_stderr(stderr):
            yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
