"""Respells a model's arguments where the tool's schema leaves only one thing that they can mean.

A value that has a type which the schema allows is never changed. What still does not fit is for the tool to refuse.
"""

from workbench.definitions.schemas import resolve_ref
from workbench.values import Json, JsonObject, parse_json

_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_NO_VALUE = (None, "", "null", "None")
_MAX_ALTERNATIVES = 100


def respelled(arguments: Json, schema: JsonObject) -> Json:
    """Return the arguments with JSON text read, whole numbers written as text, and needless nulls left out."""
    return _respell(arguments, schema, schema)


def _respell(value: Json, schema: Json, root: JsonObject) -> Json:
    alternatives = _alternatives(schema, root)
    if not _accepting(alternatives, value):
        other = _other_spelling(value)
        if not _accepting(alternatives, other):
            return value
        value = other
    accepting = _accepting(alternatives, value)
    if len(accepting) > 1:
        return value
    if isinstance(value, list):
        return [_respell(item, accepting[0].get("items"), root) for item in value]
    if isinstance(value, dict):
        return _respell_object(value, accepting[0], root)
    return value


def _respell_object(value: JsonObject, schema: JsonObject, root: JsonObject) -> JsonObject:
    properties = schema.get("properties")
    required = schema.get("required", [])
    # An MCP server's schema can be anything.
    if not (isinstance(properties, dict) and isinstance(required, list)):
        return value
    result = {}
    # Where the schema allows other keys, one that resembles an optional argument may be meant as it stands.
    wanted = properties if schema.get("additionalProperties") is False else required
    for given, item in value.items():
        missing = [key for key in wanted if isinstance(key, str) and key not in value and key not in result]
        name = given if given in properties else _meant_key(given, missing)
        described = properties.get(name)
        means_default = item in _NO_VALUE and name not in required
        spelled = _respell(item, described, root)
        if not means_default or _accepting(_alternatives(described, root), spelled):
            result[name] = spelled
    return result


def _meant_key(given: str, missing: list[str]) -> str:
    """Return the one missing argument whose name differs only in case and word breaks, or else the given name."""

    def letters(name: str) -> str:
        return name.lower().replace("_", "").replace("-", "")

    matches = [name for name in missing if letters(name) == letters(given)]
    return matches[0] if len(matches) == 1 else given


def _other_spelling(value: Json) -> Json:
    if type(value) is int:
        return str(value)
    if not isinstance(value, str):
        return value
    try:
        return parse_json(_PYTHON_WORDS.get(value, value))
    except ValueError:
        return value


def _alternatives(schema: Json, root: JsonObject) -> list[JsonObject]:
    """List the plain schemas of which a value must fit one. An empty one stands for whatever cannot be made out."""
    found: list[JsonObject] = []
    waiting = [schema]
    for _ in range(_MAX_ALTERNATIVES):
        part = waiting.pop()
        if not isinstance(part, dict):
            found.append({})
        elif "type" in part or "properties" in part:
            found.append(part)
        elif isinstance(part.get("$ref"), str):
            waiting.append(resolve_ref(root, part["$ref"]))
        elif isinstance(choices := part.get("anyOf", part.get("oneOf")), list):
            waiting += choices
        else:
            found.append(part)
        if not waiting:
            return found
    return [{}]


def _accepting(alternatives: list[JsonObject], value: Json) -> list[JsonObject]:
    """Return the schemas that allow the value's type."""
    names = [_TYPE_NAMES[type(value)]]
    if type(value) is int:
        names.append("number")
    accepting = []
    for schema in alternatives:
        allowed = schema.get("type", names)
        if "type" not in schema and isinstance(schema.get("enum"), list):
            allowed = [_TYPE_NAMES[type(choice)] for choice in schema["enum"]]
        if not isinstance(allowed, list):
            allowed = [allowed]
        if any(name in allowed for name in names):
            accepting.append(schema)
    return accepting
