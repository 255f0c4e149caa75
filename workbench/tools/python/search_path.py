"""Puts the folders of `python_path` where Python looks for modules, and says how to mend a failed import."""

import importlib
import os
import shlex
import sys
from pathlib import Path

from workbench.definitions.parsing.settings_file import latest_settings
from workbench.definitions.workspace import resolve_path

_LEVELS_SEARCHED = 4


class SearchPath:
    """Holds one workspace's entries in `sys.path`. They come last, so that they hide nothing that is installed."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._entries: list[str] = []

    def update(self) -> None:
        """Make the entries those that the settings have now."""
        settings, _ = latest_settings(self._workspace)
        entries = [str(resolve_path(self._workspace, written)) for written in settings.python_path]
        if entries != self._entries:
            self.remove()
            self._entries = entries
            sys.path.extend(entries)
        if entries:
            importlib.invalidate_caches()

    def remove(self) -> None:
        """Take the entries out. An equal one of the host's, or of another workbench's, stays where it is."""
        for entry in self._entries:
            if places := [place for place, found in enumerate(sys.path) if found is entry]:
                del sys.path[places[0]]
        self._entries = []


def import_advice(error: BaseException, file: Path) -> str:
    """Say how to mend it if the tool in this file could not find a module, as text to add to a message."""
    if not isinstance(error, ModuleNotFoundError) or not error.name or error.name.partition(".")[0] in sys.modules:
        return ""
    module = error.name.partition(".")[0]
    for parent in file.parents[1 : _LEVELS_SEARCHED + 1]:
        for folder in (parent, parent / "src"):
            if os.path.isfile(folder / f"{module}.py") or any(folder.glob(f"{module}/*.py")):  # noqa: PTH113
                return f". It is in {folder}: add that folder to `python_path` in workbench.toml."
    return (
        f". Install its package for workbench's Python ({shlex.quote(sys.executable)} -m pip install PACKAGE), "
        "or if it is your own code, add its folder to `python_path` in workbench.toml."
    )
