"""Opens a run that is in another store, as the rows of an exam are."""

import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

from textual.app import App

from workbench.definitions.env_file import inherited
from workbench.errors import WorkbenchError
from workbench.tui.state.reports import RunElsewhere


def open_elsewhere(app: App[object], workspace: Path, run: RunElsewhere) -> None:
    """Give the terminal to a second TUI on that store, until the user quits it."""
    command = [sys.executable, "-m", "workbench", "replay", run.run_id + run.path, "--dir", str(workspace)]
    with nullcontext() if app.is_headless else app.suspend():
        ended = subprocess.run(command, env=inherited() | {"WORKBENCH_HOME": str(run.home)}, check=False)
    if ended.returncode:
        raise WorkbenchError(f"The run cannot be opened from {run.home}. If that is gone, run the exam again.")
