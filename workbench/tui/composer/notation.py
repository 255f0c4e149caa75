"""How each kind of value is written in a field, and read back. Reading raises ValueError with advice."""

import json
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.tree import Unreadable
from workbench.definitions.parsing.yaml_text import read_yaml
from workbench.editing.writing import Style
from workbench.values import Json, JsonObject, as_text

# Text that starts as a mapping, a list or a quotation does, or that is a number or a boolean. `{{` starts a template.
_STRUCTURE = re.compile(r"""\s*(\{(?!\{)|\[|"|(-?(0|[1-9]\d*)(\.\d+)?|true|false)\s*$)""")


class Notation(NamedTuple):
    """The way in which one kind of value is written as a field's text, and read back."""

    write: Callable[[Json], str]
    read: Callable[[str], Json]
    fragment: str = r"(?s).*"
    """Matches the end of the text that a choice replaces."""
    is_tall: bool = False
    """Whether the text may have several lines, so that `enter` breaks the line."""
    completes: bool = True
    """Whether `enter` takes the first choice that starts as the text does."""


def _parsed(text: str) -> Json:
    document = Document(Path())
    try:
        read_yaml(document, text)
    except Unreadable as error:
        raise ValueError(str(error)) from None
    if document.problems:
        raise ValueError(document.problems[0].message)
    return document.data


def _as_json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def _as_yaml(value: Json) -> str:
    if value and isinstance(value, dict):
        return Style().entries(value, "")
    return _as_json(value)


def _write_value(value: Json) -> str:
    if isinstance(value, str) and value and not _STRUCTURE.match(value):
        return value
    return _as_json(value)


def _read_value(text: str) -> Json:
    if not _STRUCTURE.match(text):
        return text
    try:
        return _parsed(text)
    except ValueError as error:
        raise ValueError(f"{error} If it is meant as text, put it in double quotes.") from None


def _write_list(value: Json) -> str:
    if isinstance(value, list) and all(isinstance(item, str) and re.fullmatch(r"\w[^,]*", item) for item in value):
        return ", ".join(value)
    return _as_json(value)


def _read_list(text: str) -> Json:
    if text.lstrip().startswith("["):
        return _parsed(text)
    return [item.strip() for item in text.split(",") if item.strip()]


def _write_command(value: Json) -> str:
    if isinstance(value, list):
        return shlex.join(map(as_text, value))
    return as_text(value)


def _read_command(text: str) -> Json:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise ValueError(f"{error}. Write the command as you would in a shell.") from None


TEXT = Notation(as_text, str.strip)
PROSE = Notation(as_text, str, is_tall=True)
SCALAR = Notation(as_text, _parsed)
"""A number, true or false, or a word."""
DOLLARS = Notation(as_text, lambda text: _parsed(text.strip().removeprefix("$")))
VALUE = Notation(_write_value, _read_value, completes=False)
"""Text, unless it is a number, true or false, or starts as a mapping, a list or a quotation does."""
LIST = Notation(_write_list, _read_list, r"[^,\s][^,]*$|$")
COMMAND = Notation(_write_command, _read_command)
EXPRESSION = Notation(as_text, str.strip, r"[\w.'-]*$")
YAML = Notation(_as_yaml, _parsed, is_tall=True)


def notation_for(name: str, schema: JsonObject) -> Notation:
    """Choose the notation for a tool's setting from its name and its JSON Schema."""
    kinds = {kind for variant in variants(schema) for kind in _kinds(variant)} - {"null"}
    if kinds == {"array"}:
        items = {as_text(variant.get("items", {}).get("type")) for variant in variants(schema) if "items" in variant}
        if items != {"string"}:
            return SCALAR
        return COMMAND if name == "command" else LIST
    if kinds == {"string"}:
        return TEXT
    if kinds == {"string", "array"}:
        return VALUE
    return SCALAR


def variants(schema: JsonObject) -> list[JsonObject]:
    """Return the alternatives under a schema's `anyOf`, or the schema itself if it has none."""
    return [variant for variant in schema.get("anyOf", [schema]) if isinstance(variant, dict)]


def _kinds(schema: JsonObject) -> list[str]:
    kinds = schema.get("type", [])
    return [kinds] if isinstance(kinds, str) else list(kinds)
