"""Reads a model's final text as an answer. What it plainly meant is taken, and anything else goes back to it."""

import json
import re
from collections.abc import Iterator

from workbench.definitions.schemas import violations
from workbench.providers.base import ModelRequest
from workbench.values import Json, JsonObject, compact, parse_json

_FENCE = re.compile(r"```[\w-]*+\s*+(.*?)```", re.DOTALL)
_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
# Where an object or a list starts. The brackets of prose, as in "{name}" or "see [1]", do not match.
_JSON_START = re.compile(r"""\{\s*+(?:["']|\w+\s*:)|\[\s*+["{[]|(?:^|(?<=: ))\[(?=\s*+[-\d\]])""", re.MULTILINE)
# How the common chat templates begin a tool call, when that is followed by the start of one.
_CALL_MARKUP = re.compile(
    r"""(<tool_calls?>|<tool_use>|<function_calls?>|\[TOOL_CALLS\]|\[TOOL_REQUEST\]|<\|python_tag\|>
        |<[|\uff5c]tool[_\u2581]call[^>\s]{0,30}>)
        (?=\s*+[{[<]|\s*+[\w.-]+\s*[{[(<]|\s*+\Z)
    |(<function=|<invoke\ name=)""",
    re.VERBOSE,
)
_CALL_HEAD_CHARACTERS = 120
_JSON_CALL_START = re.compile(r'\{\s*+"(?:name|tool|type|id|function|arguments|parameters)"')
_AFTER_JSON_CALL = re.compile(r"[\s;\]]*+(?:```|</tools>)?\s*+")
# Spaces, characters with no width, an empty fence and the special tokens of a chat template.
_NOTHING = re.compile(r"(?:[\s\u200b-\u200d\u2060\ufeff]|```\w*+\s++```|<\|\w{1,30}\|>)*+")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_SEND_JSON = "Send the whole corrected answer, as JSON alone."
CORRECTION = re.compile(r"That answer is not valid: (?P<reason>.*)\n(?P<advice>.*?)", re.DOTALL)
"""Matches the `correction` of any InvalidAnswer."""


class InvalidAnswer(Exception):
    """The text is not an answer. The message says why."""

    def __init__(self, reason: str, advice: str = _SEND_JSON) -> None:
        super().__init__(reason)
        self.correction = f"That answer is not valid: {reason}\n{advice}"
        """What the model is told."""


def read_as_written(text: str, schema: JsonObject | None) -> Json:
    """Take a text as it is, or as JSON in at most one outer fence if there is a schema. Raises InvalidAnswer."""
    if schema is None:
        return text
    try:
        value = parse_json(_unfenced(text))
    except ValueError as error:
        raise InvalidAnswer(f"it is not JSON ({error}).") from None
    return _checked(value, schema)


def read_as_meant(text: str, schema: JsonObject | None) -> Json:
    """Like `read_as_written`, but also take one JSON value from among sentences. Raises InvalidAnswer."""
    if schema is None or _is_json(_unfenced(text)):
        return read_as_written(text, schema)
    found = {compact(value): value for value in _values_in(text)}
    if len(found) > 1:
        raise InvalidAnswer(f"it holds {len(found)} JSON values, and only one can be the answer.")
    if not found:
        return read_as_written(text, schema)
    [value] = found.values()
    return _checked(value, schema)


def require_substance(text: str, request: ModelRequest) -> None:
    """Raise InvalidAnswer if the text is empty, or is a tool call that the model wrote out and did not make."""
    config = request.config
    if _NOTHING.fullmatch(text):
        raise InvalidAnswer("it is empty.", _SEND_JSON if config.output_schema else "Send your whole answer as text.")
    # An answer that fits a schema may well have the shape of a call.
    if config.output_schema and _is_json(_unfenced(text)):
        return
    tools = [tool["name"] for tool in config.tools]
    # With a schema, a value that ends the text is checked as the answer.
    ends_in_call = not config.output_schema and _ends_in_json_call(text, tools)
    if ends_in_call or _is_python_call(_unfenced(text), tools) or _has_call_markup(text, tools, request):
        advice = "Call the tool through the tool-calling interface, or give your final answer."
        raise InvalidAnswer(
            "it is a tool call written as text, so no tool was called.",
            advice if tools else "You have no tools. Give your final answer.",
        )


def _checked(value: Json, schema: JsonObject) -> Json:
    if wrong := violations(schema, value):
        raise InvalidAnswer(" ".join(wrong))
    return value


def _unfenced(text: str) -> str:
    fenced = _FENCE.fullmatch(text.strip())
    return fenced[1].strip() if fenced else text


def _is_json(text: str) -> bool:
    try:
        parse_json(text)
    except ValueError:
        return False
    return True


def _values_in(text: str) -> Iterator[Json]:
    """Yield the objects and lists that stand in a text, and any plainer value that has a fence to itself."""
    decoder = json.JSONDecoder()
    position = 0
    while start := _JSON_START.search(text, position):
        try:
            _, position = decoder.raw_decode(text, start.start())
            yield parse_json(text[start.start() : position])
        except (ValueError, RecursionError) as error:
            # A whole value within a broken one is only a part of the answer.
            raise InvalidAnswer(f"it is not JSON ({error}).") from None
    if position == 0:
        yield from (parse_json(fenced) for fenced in _FENCE.findall(text) if _is_json(fenced))


def _is_python_call(text: str, tools: list[str]) -> bool:
    """Tell whether the whole text is a call of one of the tools, in the syntax of Python."""
    written = re.fullmatch(r"""\[?([\w.-]+)\((?:\s*(?:\w+\s*=|["']).*|\{.*\})?\)\]?""", text.strip(), re.DOTALL)
    return written is not None and written[1] in tools


def _ends_in_json_call(text: str, tools: list[str]) -> bool:
    """Tell whether the last thing in the text is a call of one of the tools, as JSON."""
    for start in _JSON_CALL_START.finditer(text):
        try:
            call, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        if _AFTER_JSON_CALL.fullmatch(text, end) and _is_call(call, tools):
            return True
    return False


def _is_call(value: JsonObject, tools: list[str]) -> bool:
    call = value["function"] if isinstance(value.get("function"), dict) else value
    return call.get("name", call.get("tool")) in tools and any(key in call for key in _ARGUMENT_KEYS)


def _has_call_markup(text: str, tools: list[str], request: ModelRequest) -> bool:
    """Tell whether the text has the markup of a call, other than as an example or in talk about such markup."""
    prose = _CODE.sub("", _unfenced(text))
    for markup in _CALL_MARKUP.finditer(prose):
        head = prose[markup.end() : markup.end() + _CALL_HEAD_CHARACTERS]
        if not set(tools).isdisjoint(re.findall(r"[\w-]+", head)):
            return True
        starts_a_line = markup.start() == 0 or prose[markup.start() - 1] == "\n"
        if starts_a_line and not request.mentions(markup[0]):
            return True
    return False
