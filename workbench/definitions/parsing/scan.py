"""Finds the files of a workspace that hold definitions, tools and skills."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from workbench.definitions.problems import Problem
from workbench.definitions.settings import SETTINGS_FILE
from workbench.definitions.workspace import state_folder

SKIPPED_FOLDERS = frozenset({"scripts", "exams", "data", "__pycache__"})
DEFINITION_SUFFIXES = (".yaml", ".yml", ".json", ".md")
SKILL_FILE = "SKILL.md"


@dataclass
class Scan:
    definitions: list[Path] = field(default_factory=list)
    python: list[Path] = field(default_factory=list)
    skills: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def scan(workspace: Path) -> Scan:
    """Each real folder is entered once, by its own name if it has one here, so symlinks cannot make a loop."""
    found = Scan()
    seen = {os.path.realpath(state_folder(workspace))} - {os.path.realpath(workspace)}
    folders, links = [workspace], list[Path]()
    while folders or links:
        folder = folders.pop() if folders else links.pop(0)
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = sorted((entry for entry in listing if entry.name[0] != "."), key=lambda entry: entry.name)
        except OSError as error:
            message = f"The folder cannot be read: {error.strerror}."
            found.problems.append(Problem("error", str(folder), None, None, message))
            continue
        if folder != workspace and folder.parent.name == "skills" and any(e.name == SKILL_FILE for e in entries):
            found.skills.append(folder / SKILL_FILE)
            continue
        for entry in entries:
            if _is_folder(entry):
                if entry.name not in SKIPPED_FOLDERS:
                    (links if entry.is_symlink() else folders).append(folder / entry.name)
            elif entry.name.lower().endswith(DEFINITION_SUFFIXES):
                found.definitions.append(folder / entry.name)
            elif entry.name.endswith(".py") and folder.name == "tools" and folder != workspace:
                found.python.append(folder / entry.name)
    for paths in (found.definitions, found.python, found.skills):
        paths.sort()
    return found


def code_below(tools: Path) -> list[Path]:
    """The tool files of a folder, and the packages beside them that they may import."""
    found: list[Path] = []
    seen = set()
    for folder, below, names in os.walk(tools, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            below.clear()
            continue
        seen.add(real)
        below[:] = sorted(name for name in below if name.isidentifier() and name != "__pycache__")
        found += (Path(folder, name) for name in names if name.endswith(".py") and name[0] != ".")
    return sorted(filter(os.path.isfile, found))


def fingerprint(folder: Path) -> Hashable:
    """Changes whenever loading the catalog again could give something else. It opens no file."""
    found = scan(folder)
    code = [file for tools in sorted({file.parent for file in found.python}) for file in code_below(tools)]
    paths = (folder / SETTINGS_FILE, *found.definitions, *code, *found.skills)
    return (*((str(path), stamp(path)) for path in paths), *found.problems)


def stamp(path: Path) -> Hashable:
    try:
        status = path.stat()
    except OSError as error:
        return error.errno
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False
