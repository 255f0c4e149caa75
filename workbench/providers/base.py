"""What the engine asks of a provider, and what it gets back."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple, Protocol

from workbench.providers.faults import Fault
from workbench.records.enums import TextKind
from workbench.records.file_blocks import files_in, likely_tokens_of, most_tokens
from workbench.records.messages import Block, Message, StopReason, tool_calls_of
from workbench.records.model_config import Billing, ModelConfig
from workbench.records.results import Usage
from workbench.values import JsonObject, compact

# What the provider wraps around the messages, and its own instructions on using tools or a schema.
_FRAME_TOKENS = 100
_INSTRUCTION_TOKENS = 700
_MADE_UP_ID = re.compile(r"call_(?P<turn>\d{1,9})_\d+")
_BYTES_PER_TOKEN = 4


class Opening(NamedTuple):
    """A message that began an exchange, and the number of replies since. Scripts choose their turn by it."""

    message: str
    replies: int


class ModelRequest(NamedTuple):
    """One call of a model."""

    config: ModelConfig
    messages: Sequence[Message]
    openings: Sequence[Opening]
    max_tokens: int
    """The limit on the reply. It is below the configured one when a cap has too little left."""
    files: Mapping[str, bytes] = MappingProxyType({})
    """The bytes of the files in the messages, by their SHA-256."""

    @property
    def origin(self) -> str:
        """The name under which the reply's opaque data is kept, so that it goes back only to the same model."""
        return f"{self.config.api}/{self.config.model}"

    def texts(self) -> Iterator[str]:
        """Yield all that the model is given to read: the system prompt, the user's texts and the tools' results."""
        yield self.config.system
        for message in self.messages:
            for block in message["content"]:
                if block["type"] == "text" and message["role"] == "user":
                    yield block["text"]
                elif block["type"] == "tool_result":
                    yield block["content"]

    def mentions(self, markup: str) -> bool:
        """Tell whether the model has read this markup, and so may be quoting it or writing it as asked."""
        return any(markup in text for text in self.texts())

    def input_bound(self) -> int:
        """Return the most tokens that the input can have. Each kind of file has a rule of its own."""
        return self._text_bound() + sum(map(most_tokens, files_in(self.messages)))

    def likely_input(self) -> int:
        """Estimate the input's tokens, for a call that the provider did not count."""
        return likely_tokens(self._text_bound()) + sum(map(likely_tokens_of, files_in(self.messages)))

    def _text_bound(self) -> int:
        """Return the size of all but the files, as no token is shorter than a byte."""
        config = self.config
        size = len(compact([config.system, config.tools, config.output_schema, self.messages]).encode())
        bound = size + _FRAME_TOKENS
        if config.tools or config.output_schema:
            bound += _INSTRUCTION_TOKENS
        return bound


class ModelReply(NamedTuple):
    """What a model said, and why it stopped."""

    content: list[Block]
    stop_reason: str
    """A `StopReason`, or the server's own word for a reason that is not among those."""
    explanation: str | None = None
    """Why the model refused, if it did and the server says."""
    warning: str | None = None
    """Why the reply, though whole, may not be sound."""

    @property
    def is_whole(self) -> bool:
        """Whether the model came to an end by itself, and was neither cut off nor refused."""
        return self.stop_reason in (StopReason.END_TURN, StopReason.TOOL_USE, StopReason.STOP_SEQUENCE)


@dataclass
class Meter:
    """What one attempt has produced so far. It is kept up to date, because an attempt can end at any moment."""

    on_delta: Callable[[TextKind, str], None]
    usage: Usage | None = None
    provider_usage: JsonObject | None = None
    """The usage as the server wrote it."""
    billing: Billing = field(default_factory=Billing)
    output_began: bool = False
    """The model has begun to write, whether or not any of that can be seen."""
    streamed: dict[TextKind, list[str]] = field(default_factory=dict)
    unreported_bytes: int = 0
    """Output received since the provider last gave a count. Unless it is zero, the call is charged by estimate."""

    def delta(self, kind: TextKind, text: str) -> None:
        """Keep the next piece of the reply, and pass it on to whoever follows the run."""
        if text:
            self.streamed.setdefault(kind, []).append(text)
            self.on_delta(kind, text)

    def text(self, kind: TextKind) -> str:
        """Return all that has been streamed of this kind."""
        return "".join(self.streamed.get(kind, ()))


class ModelError(Exception):
    """One attempt to call a model failed."""

    def __init__(self, message: str, fault: Fault = Fault.REJECTED, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after
        """The seconds that the server asked us to wait."""


class Unscripted(ModelError):
    """The script has no reply. That is a fault of the script, so no error edge or coordinator may hide it."""


class Provider(Protocol):
    """Answers model calls. Retries, caps and charging are left to the engine."""

    async def complete(self, request: ModelRequest, meter: Meter) -> ModelReply:
        """Make one attempt. Raises ModelError."""

    async def count_tokens(self, request: ModelRequest) -> int | None:
        """Return the provider's own count of the input, if it gives one."""

    async def close(self) -> None:
        """Close any connections."""


def likely_tokens(size: int) -> int:
    """Estimate tokens from a size in bytes, for what a provider did not count."""
    return math.ceil(size / _BYTES_PER_TOKEN)


def made_up_call_id(request: ModelRequest, index: int) -> str:
    """Return an id for the reply's tool call at `index`. It differs from all that were made up before it."""
    turn = len(request.messages)
    # After a compaction the same number of messages comes round again, so the count goes on from the latest id.
    ids = (call["id"] for message in reversed(request.messages) for call in tool_calls_of(message["content"]))
    if latest := next(filter(None, map(_MADE_UP_ID.fullmatch, ids)), None):
        turn = max(turn, int(latest["turn"]) + 1)
    return f"call_{turn}_{index}"
