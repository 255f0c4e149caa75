"""Starts the user's own editor, which VISUAL or EDITOR names."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from workbench.errors import WorkbenchError

_WITH_GOTO = ("code", "code-insiders", "codium", "cursor")
_WITH_COLON = ("hx", "helix", "subl", "zed")


def editor_command(file: Path, line: int | None = None) -> list[str]:
    """Return the command that opens a file, at a line if one is given. Raises WorkbenchError."""
    variable = next((name for name in ("VISUAL", "EDITOR") if os.environ.get(name, "").strip()), None)
    if variable is None:
        raise WorkbenchError("No editor is set. Set EDITOR or VISUAL, as in EDITOR=nano.")
    try:
        words = shlex.split(os.environ[variable])
    except ValueError as error:
        raise WorkbenchError(f"{variable} cannot be read as a command: {error}.") from None
    if shutil.which(words[0]) is None:
        raise WorkbenchError(f"{variable} names {words[0]!r}, and there is no such program.")
    if line is None:
        return [*words, str(file)]
    program = Path(words[0]).name
    if program in _WITH_GOTO:
        return [*words, "--goto", f"{file}:{line}"]
    if program in _WITH_COLON:
        return [*words, f"{file}:{line}"]
    return [*words, f"+{line}", str(file)]


def run_editor(command: list[str]) -> str | None:
    """Run the editor, and return what went wrong, if anything."""
    try:
        code = subprocess.run(command, check=False).returncode
    except OSError as error:
        return f"The editor {command[0]} cannot be started: {error.strerror}."
    if code < 0:
        return f"The editor {command[0]} was ended by the signal {-code}."
    if code > 0:
        return f"The editor {command[0]} ended with the code {code}."
    return None


def saved_text(file: Path, start: str) -> str:
    """Return what an editor has saved in a file that held `start`. Raises WorkbenchError."""
    try:
        saved = file.read_bytes().decode(errors="replace")
    except OSError as error:
        raise WorkbenchError(f"What the editor saved cannot be read: {error.strerror}.") from None
    return saved if start.endswith("\n") else saved.removesuffix("\n")  # Editors end the last line themselves.
