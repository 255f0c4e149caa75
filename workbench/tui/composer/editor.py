"""Hands the terminal to the user's editor. Runs go on meanwhile, as the engine has a thread of its own."""

import asyncio
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from textual.app import App

from workbench.errors import WorkbenchError
from workbench.tui.composer.context import ComposerContext

_WITH_GOTO = ("code", "code-insiders", "codium", "cursor")
_WITH_COLON = ("hx", "helix", "subl", "zed")


def open_editor(app: App[Any], file: Path, line: int) -> None:
    """Open a file at a line in the editor that VISUAL or EDITOR names, and wait until the editor ends."""
    try:
        command = _command(file, line)
    except WorkbenchError as error:
        raise WorkbenchError(f"{error} The place is {file}:{line}") from None
    with _terminal_lent(app):
        failure = _run(command)
    if failure:
        raise WorkbenchError(failure)


async def edit_text(app: App[Any], text: str, keep: Callable[[str], None]) -> None:
    """Let the user edit a text in their editor, while the app's own work goes on. Raises WorkbenchError.

    `keep` is given whatever the editor has saved, even if it then fails.
    """
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        file = Path(folder, "answer.txt")
        command = _command(file, 1)
        file.write_text(text, encoding="utf-8")
        with _terminal_lent(app):
            failure = await asyncio.to_thread(_run, command)
        try:
            saved = file.read_text(encoding="utf-8", errors="replace")
        except OSError as error:
            raise WorkbenchError(f"What the editor saved cannot be read: {error.strerror}.") from None
    keep(saved if text.endswith("\n") else saved.removesuffix("\n"))  # Editors end the last line themselves.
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


def node_field(context: ComposerContext, graph: str, node: str | None) -> str:
    """Return the field of a node in the saved graph, for `Catalog.locate`. It is empty if there is no such node."""
    agent = context.catalog.agents.get(graph)
    if agent and agent.graph:
        for index, saved in enumerate(agent.graph.nodes):
            if saved.id == node:
                return f"graph.nodes.{index}"
    return ""


def _run(command: list[str]) -> str | None:
    """Run the editor and return what went wrong, if anything. An exception would leave the screen suspended."""
    try:
        code = subprocess.run(command, check=False).returncode
    except OSError as error:
        return f"The editor {command[0]} cannot be started: {error.strerror}."
    if code > 0:
        return f"The editor {command[0]} ended with the code {code}."
    return None


def _command(file: Path, line: int) -> list[str]:
    variable = next((name for name in ("VISUAL", "EDITOR") if os.environ.get(name, "").strip()), None)
    if variable is None:
        raise WorkbenchError("No editor is set. Set EDITOR or VISUAL, as in EDITOR=nano.")
    try:
        words = shlex.split(os.environ[variable])
    except ValueError as error:
        raise WorkbenchError(f"{variable} cannot be read as a command: {error}.") from None
    if shutil.which(words[0]) is None:
        raise WorkbenchError(f"{variable} names {words[0]!r}, and there is no such program.")
    program = Path(words[0]).name
    if program in _WITH_GOTO:
        return [*words, "--goto", f"{file}:{line}"]
    if program in _WITH_COLON:
        return [*words, f"{file}:{line}"]
    return [*words, f"+{line}", str(file)]
