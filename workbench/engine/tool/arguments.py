"""Turns the value that reaches a tool's node into the tool's arguments."""

from workbench.definitions.builtins import HTTP, RUN_COMMAND, builtin_of
from workbench.definitions.models import Tool
from workbench.definitions.servers import UNNAMED, is_mcp
from workbench.values import Json, JsonObject, as_text


def arguments_for(tool: Tool, value: Json, *, written: bool) -> JsonObject:
    """Return the tool's arguments for a value.

    A mapping that was `written` as arguments is taken as such. Any other value goes to the first parameter.
    """
    if not written and is_command(tool):
        return {}  # what flows along an edge must never become a command line
    if not written and builtin_of(tool) is HTTP and list(tool.parameters["properties"]) == ["query"]:
        return {}  # the address is complete, and a query is never guessed
    if not written and is_mcp(tool):
        return {UNNAMED: value}
    return fit_arguments(tool.parameters, value, written=written)


def fit_arguments(schema: JsonObject, value: Json, *, written: bool) -> JsonObject:
    """Do what `arguments_for` does, given only the schema of the parameters."""
    parameters: JsonObject = schema.get("properties", {})
    arguments = value if written else dict.fromkeys(list(parameters)[:1], value)
    return {name: _fit(given, parameters.get(name)) for name, given in arguments.items()}


def is_command(tool: Tool) -> bool:
    """Say whether the tool runs a command."""
    return builtin_of(tool) is RUN_COMMAND


def _fit(value: Json, schema: Json) -> Json:
    """A parameter that wants text gets any other value as JSON."""
    if isinstance(value, str) or not isinstance(schema, dict):
        return value
    kinds: set[str] = set()
    variants = schema.get("anyOf")
    # An MCP server's schema can be anything.
    if not isinstance(variants, list):
        variants = [schema]
    for variant in variants:
        kind = variant.get("type") if isinstance(variant, dict) else None
        if isinstance(kind, list):
            kinds.update(map(str, kind))
        else:
            kinds.add(str(kind))
    if kinds - {"null"} == {"string"} and not (value is None and "null" in kinds):
        return as_text(value)
    return value
