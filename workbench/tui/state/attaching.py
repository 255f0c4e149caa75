"""Reads the paths of files to attach from a line of text."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from workbench.definitions.workspace import resolve_path
from workbench.errors import WorkbenchError


def paths_in(line: str) -> list[Path]:
    """Return the files that a line names. Several are quoted as for a shell, as a terminal does with dropped files."""
    line = line.strip()
    if not line:
        return []
    if _is_file(line):
        return [resolve_path(Path(), line)]
    try:
        words = shlex.split(line)
    except ValueError:
        words = [line]
    for word in words:
        if not _is_file(word):
            raise WorkbenchError(f"There is no file {word[:200]!r} to attach. Paths start at {Path.cwd()}.")
    return [resolve_path(Path(), word) for word in words]


def written_as(paths: Iterable[Path]) -> str:
    """Return the line from which `paths_in` reads these paths."""
    return shlex.join(map(str, paths))


def _is_file(written: str) -> bool:
    try:
        return resolve_path(Path(), written).is_file()
    except (OSError, ValueError):
        return False
