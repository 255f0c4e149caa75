"""The messages that a model is sent. They are never stored as such: they are rebuilt from the steps.

The same steps must give the same messages in every version. A model's recorded reasoning is signed together with the
messages before it, so any change to them would break the runs that are paused.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from workbench.engine.agent.shortening import shortened
from workbench.records.attachments import StoredAttachment
from workbench.records.enums import Status, StepKind
from workbench.records.file_blocks import blocks_for
from workbench.records.messages import Block, Message, ToolResultBlock, model_output, tool_calls_of, without_reasoning
from workbench.records.state import RunState
from workbench.records.steps import Step, child_path
from workbench.values import as_text

MAX_RESULT_CHARACTERS = 50_000
_RESERVED_STEP_NAMES = ("model", "evaluator", "question", "approval", "recovery")


class ToolCall(NamedTuple):
    """A call that a model asked for, and the path of the step that runs it."""

    id: str
    name: str
    arguments: object
    path: str


class Transcript:
    """The messages of the agent's step at `path`, after any `earlier` ones. It also names the steps below that one."""

    def __init__(self, path: str, earlier: list[Message] | None = None) -> None:
        self.messages = earlier or []
        self._path = path
        self._counts: defaultdict[str, int] = defaultdict(int)

    def next_path(self, name: str) -> str:
        """Return the path of the next step of this name: `model`, then `model#2`, and so on."""
        self._counts[name] += 1
        return child_path(self._path, name, self._counts[name])

    def upcoming_path(self, name: str) -> str:
        """Return what `next_path` would, without using that path up."""
        return child_path(self._path, name, self._counts[name] + 1)

    def add_user(self, text: str, *, notes: str | None = None, files: Sequence[StoredAttachment] = ()) -> None:
        """Add a message to the model, with any notes from memory and any files before it."""
        content: list[Block] = [] if notes is None else [_text_block(notes)]
        if files:
            content += blocks_for(files)
        if text.strip() or not files:
            content.append(_text_block(text))
        self.messages.append({"role": "user", "content": content})

    def add_assistant(self, content: list[Block]) -> list[ToolCall]:
        """Add a reply, unless it is blank or only reasoning, and return its tool calls."""
        content = [block for block in content if block["type"] != "text" or block["text"].strip()]
        if without_reasoning(content):
            self.messages.append({"role": "assistant", "content": content})
        return [
            ToolCall(call["id"], call["name"], call["input"], self.next_path(_step_name(call["name"])))
            for call in tool_calls_of(content)
        ]

    def add_tool_results(self, state: RunState, calls: list[ToolCall]) -> None:
        """Give every call a result, even one that never ran, because the API refuses a history without."""
        if calls:
            results: list[Block] = [_result_block(call.id, state.steps.get(call.path)) for call in calls]
            self.messages.append({"role": "user", "content": results})


def rebuild(state: RunState, path: str) -> list[Message]:
    """Return all the messages that the step at `path` added to its conversation, whatever was compacted since."""
    return _replay(state, path, [], None, compacting=False)


def continued(earlier: list[Message], state: RunState, path: str, until: str | None = None) -> list[Message]:
    """Return the `earlier` messages and those of the step at `path`, as that step's compactions left them.

    With `until`, return those that it had when it came to the model call or the compaction at that path.
    """
    return _replay(state, path, earlier, until, compacting=True)


def _replay(
    state: RunState, path: str, earlier: list[Message], until: str | None, *, compacting: bool
) -> list[Message]:
    step = state.steps[path]
    transcript = Transcript(path, list(earlier))
    compaction: Step | None = None
    has_called = False
    notes = step.detail.get("notes")
    files = step.detail.get("attached", [])
    for turn in state.below(path):
        if turn.kind == StepKind.COMPACTION:
            transcript.next_path("compaction")  # A tool may have this name too.
            if turn.path == until:
                return transcript.messages
            compaction = turn if compacting else None
        if turn.kind != StepKind.MODEL:
            continue
        has_called = True
        if turn.input is not None:
            transcript.add_user(turn.input, notes=notes, files=files)
            notes = None
            files = []
        if compaction:
            # It ran before this call, but with the call's new message already in place.
            transcript.messages = shortened(transcript.messages, compaction.input, compaction.output["summary"])
            compaction = None
        if turn.path == until:
            break
        if turn.status == Status.DONE:
            calls = transcript.add_assistant(model_output(turn)["content"])
            transcript.add_tool_results(state, calls)
    if not has_called:
        transcript.add_user(as_text(step.input), files=files)
        if step.status == Status.DONE:  # It called no model, as its output came from the cache or from a person.
            transcript.add_assistant([{"type": "text", "text": as_text(step.output)}])
    return transcript.messages


def _text_block(text: str) -> Block:
    # The API refuses a blank block.
    return {"type": "text", "text": text if text.strip() else "(empty)"}


def _step_name(tool: str) -> str:
    """Make a tool's name safe as part of a path, since a model can make up any name."""
    name = re.sub(r"[^\w.-]", "_", tool)[:128] or "_"
    return f"{name}.tool" if name in _RESERVED_STEP_NAMES else name


def result_text(step: Step | None) -> str:
    """Return what a model is told came of the call that this step ran."""
    if step is None:
        text = "This call was not made."
    elif step.error:
        text = step.error.message
    elif step.finished:
        text = step.detail.get("text_for_model") or as_text(step.output)
    else:
        text = "This call did not finish."
    if (extra := len(text) - MAX_RESULT_CHARACTERS) > 0:
        text = f"{text[:MAX_RESULT_CHARACTERS]}\n[Cut here: {extra} more characters. Ask for less at a time.]"
    if not text.strip():
        text = "(no output)"
    if step and (remarks := step.detail.get("approval_remarks")):
        text = f"{remarks}\n\n{text}"
    return text


def _result_block(call_id: str, step: Step | None) -> ToolResultBlock:
    block: ToolResultBlock = {"type": "tool_result", "tool_use_id": call_id, "content": result_text(step)}
    if step is None or step.status != Status.DONE:
        block["is_error"] = True
    elif step.kind == StepKind.TOOL and (files := step.detail.get("produced")):
        block["files"] = blocks_for(files)
    return block
