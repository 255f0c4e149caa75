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

_WITH_GOTO = ("code", "code-insiders", "codium", "cursor")
_WITH_COLON = ("hx", "helix", "subl", "zed")


def open_editor(app: App[Any], file: Path, line: int) -> None:
    command = _command(file, line)
    printed, complained = sys.stdout, sys.stderr
    # A ctrl+c is meant for the editor, and what a tool prints must not land on its screen.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with nullcontext() if app.is_headless else app.suspend(), redirect_stdout(printed), redirect_stderr(complained):
            trouble = _run(command)
    finally:
        signal.signal(signal.SIGINT, before)
    if trouble:
        raise WorkbenchError(trouble)


def _run(command: list[str]) -> str | None:
    """It raises nothing, as the screen would then stay suspended."""
    try:
        code = subprocess.run(command, check=False).returncode
    except OSError as error:
        return f"The editor {command[0]} cannot be started: {error.strerror}."
    return f"The editor {command[0]} ended with the code {code}." if code > 0 else None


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
    return [*words, f"{file}:{line}"] if program in _WITH_COLON else [*words, f"+{line}", str(file)]
