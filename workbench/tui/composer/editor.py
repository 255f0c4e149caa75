"""Hands the terminal to the user's editor. Runs go on meanwhile, as the engine has a thread of its own."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from textual.app import App

from workbench.errors import WorkbenchError
from workbench.tui.composer.context import ComposerContext

_WITH_GOTO = ("code", "code-insiders", "codium", "cursor")
_WITH_COLON = ("hx", "helix", "subl", "zed")


def open_editor(app: App[Any], file: Path, line: int) -> None:
    """Open a file at a line in the editor that VISUAL or EDITOR names, and wait until the editor ends."""
    command = _command(file, line)
    stdout, stderr = sys.stdout, sys.stderr
    suspended = nullcontext() if app.is_headless else app.suspend()
    # A ctrl+c is meant for the editor, and what a tool prints must not land on its screen.
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with suspended, redirect_stdout(stdout), redirect_stderr(stderr):
            failure = _run(command)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    if failure:
        raise WorkbenchError(failure)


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
        raise WorkbenchError(f"No editor is set. Set EDITOR or VISUAL, as in EDITOR=nano. The place is {file}:{line}")
    try:
        words = shlex.split(os.environ[variable])
    except ValueError as error:
        raise WorkbenchError(f"{variable} cannot be read as a command: {error}.") from None
    if shutil.which(words[0]) is None:
        raise WorkbenchError(f"{variable} names {words[0]!r}, and there is no such program. The place is {file}:{line}")
    program = Path(words[0]).name
    if program in _WITH_GOTO:
        return [*words, "--goto", f"{file}:{line}"]
    if program in _WITH_COLON:
        return [*words, f"{file}:{line}"]
    return [*words, f"+{line}", str(file)]
