"""Gives an agent a tool for the other files of each skill that it lists."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from workbench.definitions.builtins import READ_FILE, SKILL_SETTING
from workbench.definitions.catalog import Catalog
from workbench.definitions.checks.names import MAX_MODEL_NAME
from workbench.definitions.models import Agent, Tool
from workbench.definitions.parsing.scan import SKILL_FILE
from workbench.values import clean_text, digest

_MAX_NAMED = 40
_HASH_LENGTH = 8


def skill_tools(catalog: Catalog, agent: Agent) -> list[Tool]:
    """Return `read_file`, walled into the skill's folder, for each of the agent's skills that has other files."""
    tools = []
    for skill in dict.fromkeys(agent.skills):
        folder = catalog.skill_folders[skill]
        files = list(islice(_other_files(folder), _MAX_NAMED + 1))
        if not files:
            continue
        place = clean_text(os.path.relpath(folder, catalog.folder))
        named = ", ".join(files[:_MAX_NAMED]) + (" and more" if len(files) > _MAX_NAMED else "")
        about = f"Read a file that the skill {skill} refers to, when you need it. Its folder, {place}, holds: {named}."
        changes = {
            "name": _tool_name(catalog, skill),
            "description": about,
            "folder": place,
            "config": {"root": ".", SKILL_SETTING: skill},
        }
        tools.append(catalog.tools[READ_FILE.name].model_copy(update=changes))
    return tools


def _other_files(top: Path) -> Iterator[str]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and name != "__pycache__")
        paths = (Path(folder, name).relative_to(top).as_posix() for name in sorted(names) if not name.startswith("."))
        yield from (clean_text(path) for path in paths if path != SKILL_FILE)


def _tool_name(catalog: Catalog, skill: str) -> str:
    """Return a name that a model can call, and that neither a definition nor another skill has."""
    wanted = f"read_skill_{skill}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    if name == wanted and len(name) <= MAX_MODEL_NAME and name not in catalog.files:
        return name
    return f"{name[: MAX_MODEL_NAME - _HASH_LENGTH - 1]}_{digest(skill)[:_HASH_LENGTH]}"
