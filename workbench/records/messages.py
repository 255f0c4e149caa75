"""What a model is sent and what it says: messages, their blocks, and the tools that it is offered.

A model step stores its blocks in exactly this shape, and each provider translates them for its own API. A block that
a server sent is kept whole, so it may have more keys than these, or a `type` that is not listed.
"""

from collections.abc import Iterable
from typing import Literal, NotRequired, TypeAlias

# Before Python 3.12, pydantic can describe and validate only this TypedDict.
from typing_extensions import TypedDict

from workbench.records.attachments import FileBlock
from workbench.records.enums import Word
from workbench.records.steps import Step
from workbench.values import Json, JsonObject

Opaque: TypeAlias = dict[str, JsonObject]
"""What a server attached to a block and wants back, under the name of the API and model that it came from."""


class TextBlock(TypedDict):
    """Text from the user or from the model."""

    type: Literal["text"]
    text: str
    opaque: NotRequired[Opaque]


class ThinkingBlock(TypedDict):
    """The model's reasoning."""

    type: Literal["thinking"]
    thinking: str
    signature: NotRequired[str]
    """What the server needs in order to take the reasoning back in a later call."""
    opaque: NotRequired[Opaque]
    tagged: NotRequired[bool]
    """The model wrote it between tags in its text. It is never sent back."""


class RedactedThinkingBlock(TypedDict):
    """Reasoning that the server encrypted. It cannot be shown, only sent back."""

    type: Literal["redacted_thinking"]
    data: str


class ToolCallBlock(TypedDict):
    """The model's request to call a tool."""

    type: Literal["tool_use"]
    id: str
    name: str
    input: Json
    """The arguments. They should be an object, but a model can write anything."""
    opaque: NotRequired[Opaque]


class ToolResultBlock(TypedDict):
    """What came of a tool call, as the model is told it."""

    type: Literal["tool_result"]
    tool_use_id: str
    content: str
    is_error: NotRequired[bool]
    files: NotRequired[list[TextBlock | FileBlock]]
    """The files that came with the result, each after a line that names it."""


Block: TypeAlias = TextBlock | ThinkingBlock | RedactedThinkingBlock | ToolCallBlock | ToolResultBlock | FileBlock
"""One part of a message. Comparing `block["type"]` tells a type checker which it is."""


class Message(TypedDict):
    """One message of a conversation. Tool results are in a message of the user."""

    role: Literal["user", "assistant"]
    content: list[Block]


class StopReason(Word):
    """Why a model stopped writing. A server may give a reason that is not listed here."""

    END_TURN = "end_turn"
    TOOL_USE = "tool_use"
    STOP_SEQUENCE = "stop_sequence"
    MAX_TOKENS = "max_tokens"
    CONTEXT_FULL = "model_context_window_exceeded"
    REFUSAL = "refusal"
    SCHEMA_BROKEN = "schema_enforcement_failed"


class ModelOutput(TypedDict):
    """The output of a model step."""

    content: list[Block]
    stop_reason: str
    """The plain text of a `StopReason`."""


class ToolSpec(TypedDict):
    """A tool as it is offered to a model."""

    name: str
    description: str
    input_schema: JsonObject


class Prompt(TypedDict):
    """Everything that one model call was sent."""

    model: str
    system: str
    tools: list[ToolSpec]
    output_schema: JsonObject | None
    messages: list[Message]


def model_output(step: Step) -> ModelOutput:
    """Return the output of a model step that is done."""
    output: ModelOutput = step.output
    return output


def text_of(content: Iterable[Block]) -> str:
    """Return the text of these blocks, without their reasoning and tool calls."""
    return "".join(block["text"] for block in content if block["type"] == "text")


def tool_calls_of(content: Iterable[Block]) -> list[ToolCallBlock]:
    """Return the tool calls among these blocks."""
    return [block for block in content if block["type"] == "tool_use"]


def attach_opaque(block: TextBlock | ThinkingBlock | ToolCallBlock, origin: str, data: JsonObject) -> None:
    """Keep a server's own data, if there is any, with the block."""
    if data:
        block["opaque"] = {origin: data}


def opaque_data(block: TextBlock | ThinkingBlock | ToolCallBlock, origin: str) -> JsonObject:
    """Return a copy of what this origin attached to the block. No other model could read it."""
    return dict(block.get("opaque", {}).get(origin, {}))


def without_reasoning(content: Iterable[Block]) -> list[Block]:
    """Return these blocks without the model's reasoning, whether readable or redacted."""
    return [block for block in content if block["type"] not in ("thinking", "redacted_thinking")]
