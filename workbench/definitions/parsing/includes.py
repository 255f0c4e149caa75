"""Finds the subagents, skills and lists of MCP servers that `include` names."""

import json
import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.scan import SKILL_FILE
from workbench.definitions.parsing.settings_file import latest_settings
from workbench.definitions.problems import Problem
from workbench.definitions.settings import SETTINGS_FILE, Settings
from workbench.definitions.workspace import resolve_path
from workbench.files import stamp

MCP_FILE = ".mcp.json"
_CLAUDE_FOLDER = ".claude"
_WHAT_IS_READ = f"`include` takes Markdown agents, skills ({SKILL_FILE}), folders of those, and files like {MCP_FILE}."


@dataclass
class Included:
    """Lists the files that are read where they are and never written, in the order in which they take names."""

    agents: list[Path] = field(default_factory=list)
    skills: list[Path] = field(default_factory=list)
    servers: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        """List them all."""
        return [*self.agents, *self.skills, *self.servers]


def included_places(workspace: Path, settings: Settings) -> tuple[Path, ...]:
    """Return the real path of each file and folder that is included."""
    return tuple(resolve_path(workspace, written) for written in (MCP_FILE, *settings.include))


def find_included(workspace: Path, settings: Settings, document: Document) -> Included:
    """Find what the settings include, and the workspace's own `.mcp.json`.

    A place that gives nothing gets only a warning, as a folder in someone's home need not be on every machine.
    """
    found = Included()
    if os.path.lexists(workspace / MCP_FILE):
        found.servers.append(workspace / MCP_FILE)
    for index, written in enumerate(settings.include):
        path = resolve_path(workspace, written)
        files = _files_at(path)
        if not files:
            reason = f"holds nothing to read. {_WHAT_IS_READ}" if os.path.lexists(path) else "does not exist."
            message = f"{path} {reason} Correct this entry, or remove it. Paths start at the workspace."
            found.problems.append(document.problem(("include", index), message, "warning"))
        for file in files:
            if file.name == SKILL_FILE:
                found.skills.append(file)
            elif file.suffix.lower() == ".md":
                found.agents.append(file)
            else:
                found.servers.append(file)
    return found


def included_by(workspace: Path) -> Included:
    """Read the workspace's settings, and find what they include."""
    return find_included(workspace, *latest_settings(workspace))


def included_stamps(workspace: Path) -> Hashable:
    """Return a value that changes whenever an included file does."""
    return tuple((str(path), stamp(path)) for path in included_by(workspace).files)


def advice_to_include(workspace: Path) -> str | None:
    """Say how to use the Claude Code files that lie unused beside the workspace, if there are any."""
    used = set(included_by(workspace).files)
    usual = (f"../{_CLAUDE_FOLDER}/agents", f"../{_CLAUDE_FOLDER}/skills", f"../{MCP_FILE}")
    files = {entry: _files_at(resolve_path(workspace, entry)) for entry in usual}
    unused = [entry for entry in usual if files[entry] and used.isdisjoint(files[entry])]
    if not unused:
        return None
    return f"To use the Claude Code files here, put include = {json.dumps(unused)} at the top of {SETTINGS_FILE}."


def _files_at(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path raises where it may not look)
        return [path] if os.path.lexists(path) and path.suffix.lower() in (".md", ".json") else []
    if path.name == _CLAUDE_FOLDER:  # Its other Markdown files, such as commands, are not agents.
        return [*_files_at(path / "agents"), *_files_at(path / "skills")]
    files = []
    seen = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        real_path = os.path.realpath(folder)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and name != "node_modules")
        if real_path in seen:
            subfolders.clear()
        elif SKILL_FILE in names:
            subfolders.clear()
            files.append(Path(folder, SKILL_FILE))
        elif path.name != "skills":
            files += (Path(folder, name) for name in sorted(names) if name.lower().endswith(".md") and name[0] != ".")
        seen.add(real_path)
    return files
