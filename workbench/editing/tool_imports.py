"""Imports a workspace's Python tools for checking drafts, which happens at every pause in typing."""

from collections.abc import Hashable
from pathlib import Path

from workbench.definitions.parsing.scan import code_below
from workbench.definitions.signature import ToolFile
from workbench.files import stamp
from workbench.tools.python.loader import PythonTools


class ToolImporter:
    """Runs each Python file once for each version of it, and not for every check."""

    def __init__(self) -> None:
        self._imported: dict[Hashable, ToolFile] = {}

    def __call__(self, path: Path) -> ToolFile:
        """Return the tools of a Python file."""
        version = path, *map(stamp, code_below(path.parent))
        if version not in self._imported:
            self._imported[version] = PythonTools().import_file(path)
        return self._imported[version]
