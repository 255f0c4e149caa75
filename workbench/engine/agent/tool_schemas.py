"""Adapts a tool's schema to what providers take, and a model's arguments back to what the tool takes.

Providers refuse a whole request if one tool has alternatives at the root of its schema, or a parameter with an unusual
name. They look no deeper, so nothing deeper is changed. A tool that breaks neither rule is sent exactly as it is.
To change how the others are adapted would break the reasoning signatures of paused runs.
"""

import json
import re
from collections.abc import Iterator

from workbench.definitions.schemas import resolve_ref
from workbench.records.messages import ToolSpec
from workbench.records.model_config import ModelConfig
from workbench.values import Json, JsonObject

_LONGEST_NAME = 64
_NAME = re.compile(rf"[a-zA-Z0-9_.-]{{1,{_LONGEST_NAME}}}")
_REFUSED_AT_ROOT = ("anyOf", "oneOf", "allOf", "not", "enum")
# These keywords hold schemas that apply to the object itself, and so speak of the same parameters.
_LISTS_OF_PARTS = ("anyOf", "oneOf", "allOf")
_SINGLE_PARTS = ("not", "if", "then", "else")
_DEPENDENCIES = ("dependentRequired", "dependentSchemas", "dependencies")
_DEFINITIONS = ("#/$defs/", "#/definitions/")
_ORIGINAL = "whole-schema"
_MOST_REFERENCES = 200


def with_sendable_tools(config: ModelConfig) -> ModelConfig:
    """Return a model's settings with each tool as providers take it."""
    return config.model_copy(update={"tools": [_sendable_tool(tool) for tool in config.tools]})


def _sendable_tool(tool: ToolSpec) -> ToolSpec:
    """What the tool's schema can no longer say is added to its description."""
    if _is_sendable(tool["input_schema"]):
        return tool
    schema = _expanded(tool["input_schema"])
    aliases = _aliases(schema)
    schema = _renamed(schema, aliases)

    notes = [f"Give the parameter {_written(name)} as {_written(alias)}." for name, alias in aliases.items()]
    if rules := {keyword: schema[keyword] for keyword in _REFUSED_AT_ROOT if keyword in schema}:
        notes.append(f"The arguments must also be valid for this JSON Schema: {_written(rules)}")
    sent = {keyword: value for keyword, value in schema.items() if keyword not in (*rules, "required")}
    sent["properties"] = _folded_properties(schema)
    if required := _always_required(schema):
        sent["required"] = required
    return {"name": tool["name"], "description": "\n\n".join([tool["description"], *notes]), "input_schema": sent}


def own_arguments(schema: JsonObject, arguments: Json) -> Json:
    """Return a model's arguments under the names that the tool's own schema has for them."""
    if not isinstance(arguments, dict) or _is_sendable(schema):
        return arguments
    names = {alias: name for name, alias in _aliases(_expanded(schema)).items()}
    return _with_keys(arguments, names)


def _is_sendable(schema: JsonObject) -> bool:
    names = _mapping(schema, "properties")
    return schema.keys().isdisjoint(_REFUSED_AT_ROOT) and all(map(_NAME.fullmatch, names))


def _expanded(root: JsonObject) -> JsonObject:
    """Return the schema with each part that describes the object itself written out in place of its `$ref`."""
    followed: list[str] = []

    def expand(part: Json, open_refs: tuple[str, ...]) -> Json:
        if not isinstance(part, dict):
            return part
        ref = part.get("$ref")
        if isinstance(ref, str) and ref not in open_refs and len(followed) < _MOST_REFERENCES:
            followed.append(ref)
            if isinstance(target := resolve_ref(root, ref), dict):
                siblings = {keyword: value for keyword, value in part.items() if keyword != "$ref"}
                if siblings:
                    target = siblings | {"allOf": [target, *_listed(part, "allOf")]}
                return expand(target, (*open_refs, ref))
        inner = {
            key: [expand(each, open_refs) for each in _listed(part, key)] for key in _LISTS_OF_PARTS if key in part
        }
        return part | inner | {key: expand(part[key], open_refs) for key in _SINGLE_PARTS if key in part}

    expanded: JsonObject = expand(root, ("#",))
    if _repointed(expanded) == expanded:
        return expanded
    # Some reference points at a part that is about to be moved or renamed, so give it an untouched copy to point at.
    copy = {keyword: value for keyword, value in root.items() if keyword not in ("$defs", "$id", "$schema")}
    with_copy: JsonObject = _repointed(expanded | {"$defs": _mapping(root, "$defs") | {_ORIGINAL: copy}})
    return with_copy


def _repointed(value: Json) -> Json:
    if isinstance(value, list):
        return [_repointed(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {key: _repointed(item) for key, item in value.items()}
    ref = value.get("$ref")
    if isinstance(ref, str) and (ref == "#" or ref.startswith("#/")) and not ref.startswith(_DEFINITIONS):
        result["$ref"] = f"#/$defs/{_ORIGINAL}{ref[1:]}"
    return result


def _aliases(schema: JsonObject) -> dict[str, str]:
    """Return a free name that providers take for each parameter whose own name they would refuse."""
    names = list(_folded_properties(schema))
    aliases: dict[str, str] = {}
    for name in names:
        if _NAME.fullmatch(name):
            continue
        stem = re.sub(r"[^a-zA-Z0-9_.-]+", "_", name).strip("_") or "parameter"
        alias = stem[:_LONGEST_NAME]
        number = 1
        while alias in names or alias in aliases.values():
            number += 1
            suffix = f"_{number}"
            alias = stem[: _LONGEST_NAME - len(suffix)] + suffix
        aliases[name] = alias
    return aliases


def _renamed(schema: Json, aliases: dict[str, str]) -> Json:
    """Rename the parameters in a schema of the object, or in a list of names or of such schemas."""
    if isinstance(schema, str):
        return aliases.get(schema, schema)
    if isinstance(schema, list):
        return [_renamed(item, aliases) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = dict(schema)
    for keyword, value in schema.items():
        if keyword in ("required", *_LISTS_OF_PARTS, *_SINGLE_PARTS):
            result[keyword] = _renamed(value, aliases)
        elif keyword in _DEPENDENCIES:
            parts = {name: _renamed(part, aliases) for name, part in _mapping(schema, keyword).items()}
            result[keyword] = _with_keys(parts, aliases)
        elif keyword in ("properties", "const", "default") and isinstance(value, dict):
            result[keyword] = _with_keys(value, aliases)
        elif keyword in ("enum", "examples"):
            objects = [item for item in _listed(schema, keyword) if isinstance(item, dict)]
            result[keyword] = [_with_keys(item, aliases) for item in objects]
    return result


def _folded_properties(schema: JsonObject) -> JsonObject:
    """Return every parameter that any part names, each with a schema that allows all that the whole would allow."""
    demands: dict[str, list[Json]] = {name: [part] for name, part in _mapping(schema, "properties").items()}
    for part in _parts(schema, "allOf"):
        for name, demand in _folded_properties(part).items():
            demands.setdefault(name, []).append(demand)
    for keyword in ("anyOf", "oneOf"):
        alternatives = [_folded_properties(part) for part in _parts(schema, keyword)]
        for name in dict.fromkeys(name for properties in alternatives for name in properties):
            choices = [properties[name] for properties in alternatives if name in properties]
            # An alternative that is silent on a shared parameter allows it any value that the rest allows.
            if name not in demands or len(choices) == len(alternatives):
                demands.setdefault(name, []).append(_joined("anyOf", choices))
    named = [*_listed(schema, "required"), *(name for item in _parts(schema, "enum") for name in item)]
    folded = {name: _joined("allOf", parts) for name, parts in demands.items()}
    return folded | {name: {} for name in named if isinstance(name, str) and name not in folded}


def _always_required(schema: JsonObject) -> list[str]:
    required = [name for name in _listed(schema, "required") if isinstance(name, str)]
    for part in _parts(schema, "allOf"):
        required += _always_required(part)
    for keyword in ("anyOf", "oneOf"):
        if alternatives := [_always_required(part) for part in _parts(schema, keyword)]:
            required += [name for name in alternatives[0] if all(name in other for other in alternatives)]
    return list(dict.fromkeys(required))


def _joined(keyword: str, schemas: list[Json]) -> Json:
    """Join schemas under `anyOf` or `allOf`, leaving out repeats, and those that say nothing if another says more."""
    distinct = list({_written(schema): schema for schema in schemas if schema != {}}.values())
    if not distinct or (keyword == "anyOf" and {} in schemas):
        return {}
    if len(distinct) == 1:
        return distinct[0]
    return {keyword: distinct}


def _with_keys(values: JsonObject, new_keys: dict[str, str]) -> JsonObject:
    return {new_keys.get(key, key): value for key, value in values.items()}


def _written(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


# An MCP server's schema can be anything, so the readers below pass over what has the wrong type.


def _mapping(schema: JsonObject, keyword: str) -> JsonObject:
    value = schema.get(keyword)
    return value if isinstance(value, dict) else {}


def _listed(schema: JsonObject, keyword: str) -> list[Json]:
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def _parts(schema: JsonObject, keyword: str) -> Iterator[JsonObject]:
    return (part for part in _listed(schema, keyword) if isinstance(part, dict))
