"""What follows from the settings of an `http` tool: its arguments, and the mistakes that a definition can make."""

import re

from workbench.definitions.builtins import HttpConfig
from workbench.definitions.variables import without_variables
from workbench.values import JsonObject

PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)\}")
"""A `{name}` in a url, which the argument of that name fills."""

_PAST_THE_HOST = re.compile(r"[A-Za-z]+://[^/?#]+[/?]")
_QUERY_VALUE: JsonObject = {"type": ["string", "number", "boolean"]}


def placeholders_in(url: str) -> list[str]:
    """Return the name of each `{name}` in a url, once and in order. A `${NAME}` is none."""
    return list(dict.fromkeys(PLACEHOLDER.findall(without_variables(url))))


def http_parameters(config: HttpConfig) -> JsonObject:
    """Return the schema of the tool's arguments."""
    names = placeholders_in(config.url)
    properties: JsonObject = {name: {"type": ["string", "integer"]} for name in names}
    if config.acts:
        properties["body"] = {"description": "What to send. Text is sent as it is, and any other value as JSON."}
    properties["query"] = {
        "type": "object",
        "description": "Parameters to add to the address.",
        "additionalProperties": {"anyOf": [_QUERY_VALUE, {"type": "array", "items": _QUERY_VALUE}]},
    }
    return {"type": "object", "properties": properties, "required": names, "additionalProperties": False}


def placeholder_fault(url: str) -> str | None:
    """Say what is wrong with the placeholders of a url as it is written, if anything is."""
    if taken := {"query", "body"}.intersection(placeholders_in(url)):
        return f"{{{min(taken)}}} has the name of another argument of this tool. Call it something else."
    if set("{}").intersection(PLACEHOLDER.sub("", without_variables(url))):
        return "Write an argument in the url as {name}, in single braces, with only letters, digits and '_'."
    if url.startswith("$"):
        return None  # Where its host ends is known only once the variable has been read.
    return host_fault(url)


def host_fault(url: str) -> str | None:
    """Refuse a url in which an argument could choose the server, and so where the headers' secrets are sent."""
    names = placeholders_in(url)
    if names and not _PAST_THE_HOST.match(url.partition(f"{{{names[0]}}}")[0]):
        return "An argument cannot be part of the url's host or port. Put each {name} in the path or the query."
    return None
