"""Reads the tool calls of a reply as they were plainly meant, and leaves them in a form that servers take back."""

import ast
import itertools
import json
import re
import warnings
from contextlib import suppress

from workbench.providers.base import ModelRequest, made_up_call_id
from workbench.records.messages import Block, tool_calls_of
from workbench.values import Json, JsonObject, parse_json

# Models fence their arguments, and some servers stream an empty object before the real one.
_WRAPPED_OBJECT = re.compile(r"(?:```\w*+|\{\})?\s*+(\{.*\})\s*+(?:```)?", re.DOTALL)
# What chat templates leave around a tool's name.
_AROUND_NAME = re.compile(r"\A(?:functions|tools|default_api)[.:]|<\|.*", re.DOTALL)


def read_arguments(text: str) -> Json:
    """Parse a tool call's arguments. What is broken stays text, which the engine refuses and reports to the model."""
    with suppress(ValueError):
        return parse_json(text) if text.strip() else {}
    if wrapped := _WRAPPED_OBJECT.fullmatch(text.strip()):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse_json(json.dumps(_loose_object(wrapped[1])))
    return text


def _loose_object(text: str) -> object:
    """Read JSON that has line breaks within its strings, or a dict just as Python prints one."""
    with suppress(ValueError):
        return json.loads(text, strict=False)
    with warnings.catch_warnings(action="ignore"):
        value = ast.literal_eval(text)
    # Python would also join two strings that lack a comma between them, and that is a guess.
    if not isinstance(value, dict) or "".join(repr(value).split()) != "".join(text.split()):
        raise ValueError("not a dict as Python prints it")
    return value


def sendable_arguments(arguments: Json) -> JsonObject:
    """Return a call's arguments as an object, because servers refuse a history in which they are not one."""
    return arguments if isinstance(arguments, dict) else {"invalid_arguments": arguments}


def mend_calls(request: ModelRequest, content: list[Block]) -> None:
    """Give each call of a reply its tool's exact name, and an id that no other call of the conversation has."""
    if not (calls := tool_calls_of(content)):
        return
    offered = [tool["name"] for tool in request.config.tools]
    taken = {call["id"] for message in request.messages for call in tool_calls_of(message["content"])}
    spare = (made_up_call_id(request, index) for index in itertools.count())
    for call in calls:
        call["name"] = _meant_name(call["name"], offered)
        while not call["id"] or call["id"] in taken:
            call["id"] = next(spare)
        taken.add(call["id"])


def _meant_name(name: str, offered: list[str]) -> str:
    if name in offered:
        return name
    bare = _AROUND_NAME.sub("", name).strip().lower()
    matches = [tool for tool in offered if tool.lower() == bare]
    return matches[0] if len(matches) == 1 else name
