"""JSON Schemas made from the models of definitions: a tidy one for forms, and one for files as they may be written."""

from copy import deepcopy
from typing import Any

from workbench.definitions.builtins import BUILTINS
from workbench.definitions.catalog import Catalog
from workbench.definitions.fields import Model
from workbench.definitions.models import Agent, ToolDefinition
from workbench.editing.descriptions import DESCRIPTIONS
from workbench.editing.spelling import camel_case
from workbench.errors import NotFound, suggest
from workbench.values import JsonObject

# The readers take a number or a boolean in these keys as the text that was written.
_LABELS = {"env", "route", "options", "default", "condition", "version", "command", "id", "from", "to"}
_DURATION = {"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": r"^\s*\d+(\.\d+)?\s*(ms|s|m|h|d)?\s*$"}
_MILLISECONDS = {"type": "number", "exclusiveMinimum": 0, "description": "The timeout, in milliseconds."}


def config_schema(catalog: Catalog, implementation: str) -> JsonObject:
    """For a Python tool these are its arguments, of which a definition may fix any."""
    if implementation in BUILTINS:
        return _tidy(BUILTINS[implementation].config)
    functions = {name: tool for name, tool in catalog.tools.items() if tool.implementation == name}
    if implementation not in functions:
        raise NotFound(f"{implementation!r} is not a built-in or a Python tool.{suggest(implementation, functions)}")
    return deepcopy(functions[implementation].parameters) | {"required": []}


def definition_schema() -> JsonObject:
    """In draft 7, which editors know best."""
    agent, tool = (_as_written(_tidy(model) | {"required": []}) for model in (Agent, ToolDefinition))
    implementation = tool["properties"]["implementation"] | {"type": "string", "examples": list(BUILTINS)}
    tool["properties"]["implementation"] = implementation
    tool["allOf"] = [
        {
            "if": {"properties": {"implementation": {"const": name}}},
            "then": {"properties": {"config": _or_null(_as_written(_tidy(builtin.config)))}}
            | ({"required": ["config"]} if builtin.needs_config else {}),
        }
        for name, builtin in BUILTINS.items()
    ]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A workbench agent or tool definition",
        "type": "object",
        "properties": {"implementation": implementation},
        "if": {"required": ["implementation"]},
        "then": tool,
        "else": agent,
    }


def _tidy(model: type[Model]) -> JsonObject:
    """With descriptions, and without references, titles or null as a choice."""
    whole = model.model_json_schema()

    def tidied(part: JsonObject) -> JsonObject:
        if "$ref" in part:
            return tidied(whole["$defs"][part["$ref"].rpartition("/")[2]])
        result = {key: value for key, value in part.items() if key not in ("title", "description", "$defs")}
        if result.get("default", "") is None:
            del result["default"]
        if "items" in part:
            result["items"] = tidied(part["items"])
        if choices := [tidied(choice) for choice in result.pop("anyOf", ()) if choice != {"type": "null"}]:
            result |= choices[0] if len(choices) == 1 else {"anyOf": choices}
        if "properties" in part:
            result["properties"] = {
                key: {"description": DESCRIPTIONS[part["title"]][key]} | (duration if key == "timeout" else tidied)(one)
                for key, one in part["properties"].items()
            }
        return result

    def duration(part: JsonObject) -> JsonObject:
        return deepcopy(_DURATION) | ({"default": part["default"]} if part.get("default") else {})

    return tidied(whole)


def _as_written(schema: JsonObject, label: bool = False) -> JsonObject:
    """Also takes the other spellings, keys with no value, and labels that look like numbers."""
    result = dict(schema)
    if label and schema.get("type") == "string":
        result["type"] = ["string", "number", "boolean"]
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            result[key] = _as_written(schema[key], label)
    if "anyOf" in schema:
        result["anyOf"] = [_as_written(choice, label) for choice in schema["anyOf"]]
    if "properties" in schema:
        required = schema.get("required", [])
        parts = {key: _as_written(part, key in _LABELS) for key, part in schema["properties"].items()}
        parts |= {"timeout_ms": _MILLISECONDS} if "timeout" in parts else {}
        parts = {key: part if key in required else _or_null(part) for key, part in parts.items()}
        twins = {camel_case(key): part | {"doNotSuggest": True} for key, part in parts.items() if "_" in key}
        result |= {"properties": parts | twins, "required": [key for key in required if "_" not in key]}
        if either := [{"anyOf": [{"required": [k]}, {"required": [camel_case(k)]}]} for k in required if "_" in k]:
            result["allOf"] = either
    return result


def _or_null(schema: JsonObject) -> JsonObject:
    more: dict[str, Any] = {"anyOf": {"type": "null"}, "enum": None, "type": "null"}
    listed = {key: schema[key] if isinstance(schema[key], list) else [schema[key]] for key in more if key in schema}
    return schema | {key: [*choices, more[key]] for key, choices in listed.items()}
