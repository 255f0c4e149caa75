"""The messages that a model is sent. They are never stored as such: they are rebuilt from the steps."""

import re
from collections import Counter
from typing import NamedTuple

from workbench.records.state import RunState
from workbench.records.steps import Step, child_path
from workbench.values import JsonObject, as_text

# Changing what these helpers produce would break the reasoning signatures of runs that are paused.
MAX_RESULT_CHARACTERS = 50_000
_OWN_STEPS = ("model", "evaluator", "question", "approval", "recovery")
_THOUGHTS = ("thinking", "redacted_thinking")


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: object
    path: str


class Transcript:
    """The part of a conversation that one step adds."""

    def __init__(self, path: str, earlier: list[JsonObject] | None = None) -> None:
        self.messages = earlier or []
        self._path = path
        self._counts: Counter[str] = Counter()

    def next_path(self, name: str) -> str:
        self._counts[name] += 1
        return child_path(self._path, name, self._counts[name])

    def say(self, *texts: str | None) -> None:
        content = [{"type": "text", "text": text if text.strip() else "(empty)"} for text in texts if text is not None]
        self.messages.append({"role": "user", "content": content})

    def hear(self, content: list[JsonObject]) -> list[ToolCall]:
        """Add a reply, and give each of its tool calls a path by its place."""
        content = [block for block in content if block["type"] != "text" or block["text"].strip()]
        if any(block["type"] not in _THOUGHTS for block in content):
            self.messages.append({"role": "assistant", "content": content})
        return [
            ToolCall(block["id"], block["name"], block["input"], self.next_path(_step_name(block["name"])))
            for block in content
            if block["type"] == "tool_use"
        ]

    def report(self, state: RunState, calls: list[ToolCall]) -> None:
        """Give every call a result, even one that never ran: the API refuses a history without."""
        if calls:
            results = [_result(call.id, state.steps.get(call.path)) for call in calls]
            self.messages.append({"role": "user", "content": results})


def rebuild(state: RunState, path: str, until: str | None = None) -> list[JsonObject]:
    """What the step at `path` added to its conversation; with `until`, what it had when it made that model call."""
    step, transcript = state.steps[path], Transcript(path)
    notes = step.detail.get("notes")
    for turn in state.below(path):
        if turn.kind != "model":
            continue
        if turn.input is not None:
            transcript.say(notes, turn.input)
            notes = None
        if turn.path == until:
            break
        if turn.status == "done":
            transcript.report(state, transcript.hear(turn.output["content"]))
    if not transcript.messages:
        transcript.say(as_text(step.input))
        if step.status == "done":  # served from the cache
            transcript.hear([{"type": "text", "text": as_text(step.output)}])
    return transcript.messages


def without_thoughts(messages: list[JsonObject]) -> list[JsonObject]:
    return [m | {"content": [block for block in m["content"] if block["type"] not in _THOUGHTS]} for m in messages]


def text_of(content: list[JsonObject]) -> str:
    return "".join(block["text"] for block in content if block["type"] == "text")


def _step_name(tool: str) -> str:
    """A model can make up any name, and a path must stay a path."""
    name = re.sub(r"[^\w.-]", "_", tool)[:128] or "_"
    return f"{name}.tool" if name in _OWN_STEPS else name


def result_text(step: Step | None) -> str:
    """What a model is told came of a call."""
    if step is None:
        text = "This call was not made."
    elif step.error:
        text = step.error.message
    else:
        text = as_text(step.output) if step.finished else "This call did not finish."
    if (extra := len(text) - MAX_RESULT_CHARACTERS) > 0:
        text = f"{text[:MAX_RESULT_CHARACTERS]}\n[Cut here: {extra} more characters. Ask for less at a time.]"
    return text if text.strip() else "(no output)"


def _result(call_id: str, step: Step | None) -> JsonObject:
    block: JsonObject = {"type": "tool_result", "tool_use_id": call_id, "content": result_text(step)}
    return block if step and step.status == "done" else block | {"is_error": True}
