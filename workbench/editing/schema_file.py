"""The schema as a hidden file of a workspace, and the comment that points editors at it."""

import json
from pathlib import Path

from workbench.editing.schema import definition_schema

SCHEMA_FILE = ".workbench.schema.json"


def write_schema(workspace: Path) -> None:
    (workspace / SCHEMA_FILE).write_text(json.dumps(definition_schema(), indent=2) + "\n", "utf-8")


def schema_line(path: Path) -> str:
    """The first line for the YAML definition at `path`. Empty if no folder above it has the schema."""
    for depth, folder in enumerate(path.parents):
        if (folder / SCHEMA_FILE).is_file():
            return f"# yaml-language-server: $schema={'../' * depth or './'}{SCHEMA_FILE}\n"
    return ""
