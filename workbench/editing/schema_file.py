"""The schema as a hidden file of a workspace, and the comment that points editors at it."""

import json
from pathlib import Path

from workbench.definitions.parsing.scan import scan
from workbench.editing.schema import definition_schema
from workbench.files import replace_file

SCHEMA_FILE = ".workbench.schema.json"


def write_schema(workspace: Path) -> None:
    """Write the schema of definition files into the workspace."""
    replace_file(workspace / SCHEMA_FILE, f"{json.dumps(definition_schema(), indent=2)}\n".encode())


def point_at_schema(folder: Path) -> None:
    """Put the schema comment at the top of each YAML definition in a folder that has just been written."""
    for path in scan(folder).definitions:
        if path.suffix in (".yaml", ".yml"):
            path.write_bytes(schema_line(path.absolute()).encode() + path.read_bytes())


def schema_line(path: Path) -> str:
    """Return the schema comment for the YAML definition at `path`, or "" if no folder above it has the schema."""
    for depth, folder in enumerate(path.parents):
        if (folder / SCHEMA_FILE).is_file():
            return f"# yaml-language-server: $schema={'../' * depth or './'}{SCHEMA_FILE}\n"
    return ""
