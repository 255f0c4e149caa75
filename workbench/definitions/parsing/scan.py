"""Finds the files of a workspace that hold definitions, tools and skills."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from workbench.definitions.problems import Problem
from workbench.definitions.settings import SETTINGS_FILE
from workbench.definitions.workspace import state_folder
from workbench.errors import raise_if_shortage
from workbench.files import stamp

SKIPPED_FOLDERS = frozenset({"scripts", "exams", "data", "__pycache__"})
DEFINITION_SUFFIXES = (".yaml", ".yml", ".json", ".md")
SKILL_FILE = "SKILL.md"


@dataclass
class Scan:
    """Lists the files that a scan found, by kind, and the folders that it could not read."""

    definitions: list[Path] = field(default_factory=list)
    python: list[Path] = field(default_factory=list)
    skills: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def scan(workspace: Path) -> Scan:
    """Find the definitions, Python tools and skills of a workspace.

    Each real folder is entered once, so symlinks cannot make a loop. Symlinks are followed last, so a folder that can
    also be reached without one is found under its own name.
    """
    found = Scan()
    # The state folder is skipped, unless it is the workspace itself.
    seen = {os.path.realpath(state_folder(workspace))} - {os.path.realpath(workspace)}
    folders = [workspace]
    links: list[Path] = []
    while folders or links:
        folder = folders.pop() if folders else links.pop(0)
        real_path = os.path.realpath(folder)
        if real_path in seen:
            continue
        seen.add(real_path)
        try:
            entries = _visible_entries(folder)
        except OSError as error:
            raise_if_shortage(error)
            message = f"The folder cannot be read: {error.strerror}."
            found.problems.append(Problem("error", str(folder), None, None, message))
            continue
        if folder != workspace and folder.parent.name == "skills" and any(e.name == SKILL_FILE for e in entries):
            found.skills.append(folder / SKILL_FILE)
            continue
        for entry in entries:
            if _is_folder(entry):
                if entry.name in SKIPPED_FOLDERS:
                    continue
                if entry.is_symlink():
                    links.append(folder / entry.name)
                else:
                    folders.append(folder / entry.name)
            elif entry.name.lower().endswith(DEFINITION_SUFFIXES):
                found.definitions.append(folder / entry.name)
            elif entry.name.endswith(".py") and folder.name == "tools" and folder != workspace:
                found.python.append(folder / entry.name)
    for paths in (found.definitions, found.python, found.skills):
        paths.sort()
    return found


def _visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((entry for entry in entries if not entry.name.startswith(".")), key=lambda entry: entry.name)


def code_below(tools: Path) -> list[Path]:
    """List the Python files of a `tools/` folder, and of the packages in it that they may import."""
    found: list[Path] = []
    seen = set()
    for folder, subfolders, names in os.walk(tools, onerror=raise_if_shortage, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if name.isidentifier() and name != "__pycache__")
        found += (Path(folder, name) for name in names if name.endswith(".py") and not name.startswith("."))
    return sorted(filter(os.path.isfile, found))


def fingerprint(folder: Path) -> Hashable:
    """Return a value that changes whenever loading the catalog could give something else. No file is opened."""
    found = scan(folder)
    code = [file for tools in sorted({file.parent for file in found.python}) for file in code_below(tools)]
    paths = (folder / SETTINGS_FILE, *found.definitions, *code, *found.skills)
    return (*((str(path), stamp(path)) for path in paths), *found.problems)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False
