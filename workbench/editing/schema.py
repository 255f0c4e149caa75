"""JSON Schemas made from the models of definitions: a tidy one for forms, and one for files as they may be written."""

from copy import deepcopy

from workbench.definitions.builtins import BUILTINS
from workbench.definitions.catalog import Catalog
from workbench.definitions.fields import Model
from workbench.definitions.models import Agent, ToolDefinition
from workbench.editing.descriptions import DESCRIPTIONS
from workbench.editing.spelling import camel_case
from workbench.errors import NotFound, suggest
from workbench.values import Json, JsonObject

# The readers take a number or a boolean in these keys as the text that was written.
_LABELS = {"env", "route", "options", "default", "condition", "version", "command", "id", "from", "to"}
_DURATION = {"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": r"^\s*\d+(\.\d+)?\s*(ms|s|m|h|d)?\s*$"}
# How each keyword that lists alternatives says that null is one of them.
_NULL_IN: dict[str, Json] = {"anyOf": {"type": "null"}, "enum": None, "type": "null"}
_MILLISECONDS = {"type": "number", "exclusiveMinimum": 0, "description": "The timeout, in milliseconds."}


def config_schema(catalog: Catalog, implementation: str) -> JsonObject:
    """Return the schema of an implementation's `config`. For a Python tool it has its arguments, all optional."""
    functions = {name: tool for name, tool in catalog.tools.items() if tool.implementation == name}
    is_function = implementation in functions and not functions[implementation].builtin
    if implementation in BUILTINS and not is_function:
        return _tidy(BUILTINS[implementation].config)
    if implementation not in functions:
        raise NotFound(f"{implementation!r} is not a built-in or a Python tool.{suggest(implementation, functions)}")
    return deepcopy(functions[implementation].parameters) | {"required": []}


def definition_schema() -> JsonObject:
    """Return the schema of a definition file, in draft 7, which editors know best."""
    agent = _as_written(_tidy(Agent) | {"required": []})
    tool = _as_written(_tidy(ToolDefinition) | {"required": []})
    implementation = tool["properties"]["implementation"] | {"type": "string", "examples": list(BUILTINS)}
    tool["properties"]["implementation"] = implementation
    tool["allOf"] = []
    for name, builtin in BUILTINS.items():
        rule: JsonObject = {"properties": {"config": _or_null(_as_written(_tidy(builtin.config)))}}
        if builtin.needs_config:
            rule["required"] = ["config"]
        tool["allOf"].append({"if": {"properties": {"implementation": {"const": name}}}, "then": rule})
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
    """Return a model's schema with descriptions, and without references, titles or null as a choice."""
    whole = model.model_json_schema()

    def tidied(part: JsonObject) -> JsonObject:
        if "$ref" in part:
            return tidied(whole["$defs"][part["$ref"].rpartition("/")[2]])
        result = {key: value for key, value in part.items() if key not in ("title", "description", "$defs")}
        if result.get("default", "") is None:
            del result["default"]
        if "items" in part:
            result["items"] = tidied(part["items"])
        choices = [tidied(choice) for choice in result.pop("anyOf", ()) if choice != {"type": "null"}]
        if len(choices) == 1:
            result |= choices[0]
        elif choices:
            result["anyOf"] = choices
        if "properties" in part:
            result["properties"] = {}
            for key, field in part["properties"].items():
                schema = _duration(field) if key == "timeout" else tidied(field)
                result["properties"][key] = {"description": DESCRIPTIONS[part["title"]][key]} | schema
        return result

    return tidied(whole)


def _duration(field: JsonObject) -> JsonObject:
    schema = deepcopy(_DURATION)
    if field.get("default"):
        schema["default"] = field["default"]
    return schema


def _as_written(schema: JsonObject, label: bool = False) -> JsonObject:
    """Widen a schema to what the readers accept: camelCase keys, keys with no value, and labels such as 1."""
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
        if "timeout" in parts:
            parts["timeout_ms"] = _MILLISECONDS
        parts = {key: part if key in required else _or_null(part) for key, part in parts.items()}
        camel_parts = {camel_case(key): part | {"doNotSuggest": True} for key, part in parts.items() if "_" in key}
        result["properties"] = parts | camel_parts
        result["required"] = [key for key in required if "_" not in key]
        # A required key with two spellings may have either.
        if spelt_twice := [key for key in required if "_" in key]:
            result["allOf"] = [{"anyOf": [{"required": [key]}, {"required": [camel_case(key)]}]} for key in spelt_twice]
    return result


def _or_null(schema: JsonObject) -> JsonObject:
    result = dict(schema)
    for keyword, null in _NULL_IN.items():
        if keyword in schema:
            choices = schema[keyword] if isinstance(schema[keyword], list) else [schema[keyword]]
            result[keyword] = [*choices, null]
    return result
