"""Servers and models differ in what they accept. These are the changes to a request that get it past a refusal.

None of them drops something that the user asked for, such as an effort.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from workbench.providers.openai_request import REASONING_FIELDS
from workbench.values import JsonObject

_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_WINDOW = re.compile(r"(?:maximum context length is |max_model_len=(?:max_total_tokens=)?)(\d{1,9})")
_NAMES_THE_OUTPUT = re.compile(r"max_\w*tokens|(?:in|for) the (?:completion|output)|output tokens")


class Workaround(NamedTuple):
    """One change to a request's body."""

    sign: str
    """A regular expression for the words by which a refusal points to this change."""
    apply: Callable[[JsonObject], JsonObject]
    """Returns the changed body, or an equal one if there is nothing to change."""
    lasting: bool = True
    """Later calls of the model need it too. It is false where the refusal says nothing about other requests."""


class Workarounds:
    """Finds the changes that one model of one server needs, and remembers them."""

    def __init__(self, known: Sequence[Workaround]) -> None:
        self._known = known
        self._needed: list[Workaround] = []
        self._window: int | None = None

    def prepare(self, body: JsonObject) -> JsonObject:
        """Return the body with the changes that earlier calls needed."""
        for workaround in self._needed:
            body = workaround.apply(body)
        if self._window and any(body.get(name, 0) >= self._window for name in _OUTPUT_LIMITS):
            return _without(_OUTPUT_LIMITS, body)
        return body

    def find(self, refusal: str, body: JsonObject, tried: list[Workaround]) -> Workaround | None:
        """Return an untried change that answers the server's words and alters the body, if there is one."""
        candidates = self._known
        if (window := _WINDOW.search(refusal)) and _NAMES_THE_OUTPUT.search(refusal):
            self._window = int(window[1])
            candidates = [_FILL_THE_WINDOW]
        for workaround in candidates:
            if workaround not in tried and re.search(workaround.sign, refusal) and workaround.apply(body) != body:
                return workaround
        return None

    def remember(self, worked: list[Workaround]) -> None:
        """Keep the lasting ones among the changes with which a call was accepted."""
        self._needed += [each for each in worked if each.lasting and each not in self._needed]


def _without(keys: Sequence[str], mapping: JsonObject) -> JsonObject:
    return {key: value for key, value in mapping.items() if key not in keys}


def _rename_limit(body: JsonObject) -> JsonObject:
    if "max_tokens" not in body:
        return body
    return _without(["max_tokens"], body) | {"max_completion_tokens": body["max_tokens"]}


def _no_reasoning_beside_tools(body: JsonObject) -> JsonObject:
    return {"reasoning_effort": "none"} | body if "tools" in body else body


def _no_effort_none(body: JsonObject) -> JsonObject:
    return _without(["reasoning_effort"], body) if body.get("reasoning_effort") == "none" else body


def _change_replies(change: Callable[[JsonObject], JsonObject], body: JsonObject) -> JsonObject:
    messages = [change(message) if message["role"] == "assistant" else message for message in body["messages"]]
    return body | {"messages": messages}


def _with_blank_reasoning(message: JsonObject) -> JsonObject:
    """Stand in for reasoning that is gone, as after a fork or a change of prompt. An empty text counts as missing."""
    return {"reasoning_content": " "} | message


def _with_blank_signature(message: JsonObject) -> JsonObject:
    """Give a call that Gemini did not make the signature that Google documents for such calls."""
    if "tool_calls" not in message:
        return message
    first, *others = message["tool_calls"]
    blank = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
    return message | {"tool_calls": [blank | first, *others]}


def _without_extra_content(message: JsonObject) -> JsonObject:
    message = _without(["extra_content"], message)
    if "tool_calls" in message:
        message["tool_calls"] = [_without(["extra_content"], call) for call in message["tool_calls"]]
    return message


def _with_alternating_roles(body: JsonObject) -> JsonObject:
    """Stand in for a reply that was empty or never came, as some chat templates allow no turn to be missing."""
    messages: list[JsonObject] = []
    for message in body["messages"]:
        if message["role"] == "user" and messages and messages[-1]["role"] in ("user", "tool"):
            messages.append({"role": "assistant", "content": "(no reply)"})
        messages.append(message)
    return body | {"messages": messages}


def _without_tools_files(kind: str, body: JsonObject) -> JsonObject:
    """Put a note in place of each part of this kind that a tool gave. What the user attached stays."""
    note = {"type": "text", "text": "[This file is left out, because this model cannot take it.]"}
    messages = body["messages"][:1]
    for before, message in pairwise(body["messages"]):
        if before["role"] == "tool" and isinstance(message["content"], list):
            message = message | {"content": [note if part["type"] == kind else part for part in message["content"]]}
        messages.append(message)
    return body | {"messages": messages}


def _no_summary(body: JsonObject) -> JsonObject:
    if reasoning := _without(["summary"], body.get("reasoning", {})):
        return body | {"reasoning": reasoning}
    return _without(["reasoning"], body)


def _low_for_none(body: JsonObject) -> JsonObject:
    return body | {"reasoning": {"effort": "low"}} if body.get("reasoning") == {"effort": "none"} else body


def _no_reasoning_settings(body: JsonObject) -> JsonObject:
    return _without(["reasoning"], body) if body.get("reasoning", {}).get("effort", "none") == "none" else body


def _no_reasoning_items(body: JsonObject) -> JsonObject:
    """Leave out reasoning that the server cannot read, as after a change of account, and the ids that refer to it."""
    return body | {"input": [_without(["id"], item) for item in body["input"] if item["type"] != "reasoning"]}


# vLLM refuses a prompt and an output limit that together exceed its window. With no limit, the reply may take what is
# left of the window. That is less than the limit was, so caps still hold.
_FILL_THE_WINDOW = Workaround("", partial(_without, _OUTPUT_LIMITS), lasting=False)

# The first that fits is tried first, so the more specific signs come before the more general.
FOR_CHAT: Sequence[Workaround] = (
    Workaround("max_completion_tokens", _rename_limit),
    Workaround("must alternate|[Uu]nexpected role .{1,3}user|successive user", _with_alternating_roles),
    Workaround("[Ff]unction tools with reasoning_effort|tools.*reasoning_effort.*none", _no_reasoning_beside_tools),
    Workaround(
        "reasoning_content.*(passed back|missing)|[Mm]issing.*reasoning_content",
        partial(_change_replies, _with_blank_reasoning),
    ),
    Workaround("missing.*thought_signature", partial(_change_replies, _with_blank_signature)),
    Workaround("extra_content", partial(_change_replies, _without_extra_content), lasting=False),
    Workaround("reasoning_details", partial(_change_replies, partial(_without, ["reasoning_details"])), lasting=False),
    Workaround(r"\breasoning(_content)?\b", partial(_change_replies, partial(_without, REASONING_FIELDS))),
    Workaround("(?i)image|multi-?modal|vision", partial(_without_tools_files, "image_url"), lasting=False),
    Workaround(r"(?i)\bfile\b|pdf|content.*type|message format", partial(_without_tools_files, "file"), lasting=False),
    Workaround("stream_options", partial(_without, ["stream_options"])),
    Workaround("response_format|json_schema", partial(_without, ["response_format"]), lasting=False),
    Workaround("reasoning|think", _no_effort_none),
)
FOR_RESPONSES: Sequence[Workaround] = (
    Workaround("invalid_encrypted_content", _no_reasoning_items, lasting=False),
    Workaround("summar", _no_summary),
    Workaround("'none'.*Supported values", _low_for_none),
    Workaround(r"\binclude\b|[Ee]ncrypted content is not supported", partial(_without, ["include"])),
    Workaround(r"text\.format|response_format|json_schema", partial(_without, ["text"]), lasting=False),
    Workaround("reasoning", _no_reasoning_settings),
)
