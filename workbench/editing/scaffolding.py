"""Helps to make a new definition: the path for its file, starter schemas, and who uses the existing ones."""

import os
import re
from pathlib import Path

from workbench.definitions.builtins import RESERVED_NAMES
from workbench.definitions.catalog import Catalog
from workbench.definitions.checks.names import MAX_MODEL_NAME
from workbench.definitions.models import Agent
from workbench.definitions.parsing.loading import read_sources
from workbench.definitions.parsing.scan import DEFINITION_SUFFIXES, SKILL_FILE, SKIPPED_FOLDERS
from workbench.definitions.servers import defined_as, is_mcp
from workbench.definitions.signature import ToolFile
from workbench.definitions.workspace import resolve_path, state_folder
from workbench.errors import WorkbenchError
from workbench.tools.python.loader import apparent_names
from workbench.values import JsonObject

_NAME = re.compile(rf"[A-Za-z0-9_][A-Za-z0-9_-]{{0,{MAX_MODEL_NAME - 1}}}")


def _answer(**properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


OUTPUT_STARTERS: dict[str, JsonObject] = {
    "classifier": _answer(
        reasoning={"type": "string", "description": "What in the input decides it."},
        route={"type": "string", "enum": ["bug", "question", "other"]},
        confidence={"type": "number", "minimum": 0, "maximum": 1},
    ),
    "judge": _answer(
        feedback={"type": "string", "description": "What must change for it to pass."},
        route={"type": "string", "enum": ["pass", "fail"]},
    ),
}


def users_of(catalog: Catalog) -> dict[str, list[str]]:
    """Return, for each tool and agent, the sorted names of the definitions that use it."""
    users: dict[str, set[str]] = {entry.name: set() for entry in catalog.entries()}
    uses = [(name, used) for name, agent in catalog.agents.items() for used in _named_by(agent)]
    uses += [(name, tool.implementation) for name, tool in catalog.tools.items() if tool.implementation != name]
    for user, used in uses:
        name = used
        tool = catalog.tools.get(used)
        if tool and is_mcp(tool):
            name = defined_as(tool)  # A tool of an MCP server counts as a use of the server's definition.
        if name in users and user in users:
            users[name].add(user)
    return {name: sorted(found) for name, found in users.items()}


def _named_by(agent: Agent) -> list[str]:
    names: list[str | None] = [*agent.tools]
    names += [delegate.to for delegate in agent.team]
    names += [evaluator.check for evaluator in agent.evaluators]
    if agent.graph:
        names += [node.target for node in agent.graph.nodes]
    return [name for name in names if name]


def new_path(folder: Path, name: str, kind: str) -> Path:
    """Return the path for a new definition's file, or raise WorkbenchError if the name cannot be used.

    An `agent` or a `team` gets a Markdown file, and a `graph` or a `tool` a YAML file. A name such as `sales/desk` goes
    in a subfolder.
    """
    *folders, stem = name.split("/")
    if not _NAME.fullmatch(stem):
        advice = f"Use up to {MAX_MODEL_NAME} letters, digits, '_' and '-', and do not start with '-'."
        raise WorkbenchError(f"{stem!r} cannot be a name. {advice}")
    parent = folder.absolute().joinpath(*folders)
    is_plain = all(part.strip() and part != ".." and part.isprintable() for part in folders)
    if not is_plain or not resolve_path(parent, ".").is_relative_to(resolve_path(folder, ".")):
        raise WorkbenchError(f"{name!r} does not lead to a folder of the workspace. Write NAME or FOLDER/NAME.")
    _require_scanned(folder, folders)
    _require_free(folder, parent, stem)
    suffix = ".md" if kind in ("agent", "team") else ".yaml"
    return parent / (stem + suffix)


def _require_scanned(folder: Path, folders: list[str]) -> None:
    """Refuse a subfolder from which the workspace would not load a definition."""
    for depth, part in enumerate(folders, 1):
        passed = folder.joinpath(*folders[:depth])
        if os.path.lexists(passed) and not os.path.isdir(passed):  # noqa: PTH112
            raise WorkbenchError(f"{passed} is not a folder. Choose another.")
        is_skill = passed.parent.name == "skills" and os.path.lexists(passed / SKILL_FILE)
        is_state = resolve_path(passed, ".") == state_folder(folder)
        if part in SKIPPED_FOLDERS or part[0] == "." or is_skill or is_state:
            raise WorkbenchError(f"No definition is loaded from the folder {part!r}. Choose another.")


def _require_free(folder: Path, parent: Path, stem: str) -> None:
    """Refuse a name that a built-in, a definition or a file in `parent` already has."""
    if stem in RESERVED_NAMES:
        raise WorkbenchError(f"{stem!r} is the name of a built-in tool. Choose another.")
    same_stem = [parent / (stem + suffix) for suffix in DEFINITION_SUFFIXES]
    holders = [source.document.path for source in read_sources(folder, _unimported).named if source.name == stem]
    holders += [path for path in same_stem if os.path.lexists(path)]
    if holders:
        raise WorkbenchError(f"The name {stem!r} is taken, by {holders[0]}. Choose another.")


def _unimported(path: Path) -> ToolFile:
    """Find the names of a Python file's tools without running it."""
    return ToolFile((), names=apparent_names(path))
