"""The attributes that hold prompts and results, which a span has only with `content = true`.

Each is JSON in the shape that the GenAI conventions give it.
"""

from collections.abc import Iterable, Iterator

from workbench.records.enums import StepKind
from workbench.records.messages import Block, Message, Prompt, StopReason
from workbench.records.steps import Step
from workbench.values import Json, JsonObject, as_text, compact

LONGEST_TEXT = 32_000
LONGEST_PROMPT = 256_000
"""In characters. Collectors refuse large requests, and each call of a long loop repeats all the turns before it."""

_FINISH_REASONS: dict[str, str] = {
    StopReason.END_TURN: "stop",
    StopReason.STOP_SEQUENCE: "stop",
    StopReason.TOOL_USE: "tool_call",
    StopReason.MAX_TOKENS: "length",
    StopReason.CONTEXT_FULL: "length",
    StopReason.REFUSAL: "content_filter",
}


def finish_reason(step: Step) -> str | None:
    """Return why a model step's reply ended, in the conventions' words."""
    reason = step.output.get("stop_reason") if isinstance(step.output, dict) else None
    return _FINISH_REASONS.get(reason, reason) if isinstance(reason, str) else None


def content_of(step: Step, prompt: Prompt | None) -> dict[str, str]:
    """Return what went into a step and what came of it. `prompt` is what its model was sent, if it called one."""
    if prompt is not None:
        return _exchange(step, prompt)
    if step.kind in (StepKind.AGENT, StepKind.GRAPH):
        found = {"gen_ai.input.messages": compact([{"role": "user", "parts": [_text(step.input)]}])}
        if step.output is not None:
            found["gen_ai.output.messages"] = _reply([_text(step.output)], "stop")
        return found
    if step.kind == StepKind.TOOL:
        values = {"gen_ai.tool.call.arguments": step.effective_input, "gen_ai.tool.call.result": step.output}
    else:
        values = {"workbench.input": step.input, "workbench.output": step.output}
    return {key: clipped(value) for key, value in values.items() if value is not None}


def clipped(value: Json) -> str:
    """Return a value as text of a bounded length."""
    text = as_text(value)
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[:LONGEST_TEXT]}… ({len(text) - LONGEST_TEXT:,} more characters)"


def _exchange(step: Step, prompt: Prompt) -> dict[str, str]:
    found = {"gen_ai.input.messages": compact(_latest(prompt["messages"]))}
    if prompt["system"]:
        found["gen_ai.system_instructions"] = compact([_text(prompt["system"])])
    if step.kind == StepKind.MODEL and (reason := finish_reason(step)):
        found["gen_ai.output.messages"] = _reply(list(_parts(step.output["content"])), reason)
    elif step.output is not None:
        found["gen_ai.output.messages"] = _reply([_text(step.output)], "stop")
    return found


def _reply(parts: list[JsonObject], reason: str) -> str:
    return compact([{"role": "assistant", "parts": parts, "finish_reason": reason}])


def _latest(messages: list[Message]) -> list[JsonObject]:
    """Return as many of the last messages as fit, and always the very last."""
    kept: list[JsonObject] = []
    size = 0
    for message in reversed(messages):
        has_results = any(block["type"] == "tool_result" for block in message["content"])
        shown = {"role": "tool" if has_results else message["role"], "parts": list(_parts(message["content"]))}
        size += len(compact(shown))
        if kept and size > LONGEST_PROMPT:
            break
        kept.append(shown)
    return kept[::-1]


def _parts(blocks: Iterable[Block]) -> Iterator[JsonObject]:
    for block in blocks:
        if block["type"] == "text":
            yield _text(block["text"])
        elif block["type"] == "thinking":
            yield {"type": "reasoning", "content": clipped(block["thinking"])}
        elif block["type"] == "tool_use":
            fits = len(as_text(block["input"])) <= LONGEST_TEXT
            arguments = block["input"] if fits else clipped(block["input"])
            yield {"type": "tool_call", "id": block["id"], "name": block["name"], "arguments": arguments}
        elif block["type"] == "tool_result":
            yield {"type": "tool_call_response", "id": block["tool_use_id"], "response": clipped(block["content"])}
        else:  # A file's bytes stay in the store, and encrypted reasoning is of no use to anyone.
            yield {"type": block["type"]}


def _text(value: Json) -> JsonObject:
    return {"type": "text", "content": clipped(value)}
