"""What the engine asks of a provider. Messages and content blocks have the shape of the Messages API."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from workbench.records.model_config import ModelConfig
from workbench.records.results import Usage
from workbench.values import JsonObject, compact

# What the provider wraps around the messages, and its own instructions on using tools or a schema.
_FRAME_TOKENS = 100
_INSTRUCTION_TOKENS = 700


class Opening(NamedTuple):
    """A message that began an exchange, and the number of replies since. Scripts choose their turn by it."""

    message: str
    replies: int


class ModelRequest(NamedTuple):
    speaker: ModelConfig
    messages: Sequence[JsonObject]
    openings: Sequence[Opening]
    max_tokens: int

    def input_bound(self) -> int:
        """No token is shorter than a byte, so the size of the request bounds its tokens."""
        speaker = self.speaker
        size = len(compact([speaker.system, speaker.tools, speaker.output_schema, self.messages]).encode())
        return size + _FRAME_TOKENS + (_INSTRUCTION_TOKENS if speaker.tools or speaker.output_schema else 0)


class ModelReply(NamedTuple):
    content: list[JsonObject]
    stop_reason: str
    """`end_turn`, `tool_use`, `max_tokens`, `refusal`, or another reason of the Messages API."""
    explanation: str | None = None


@dataclass
class Meter:
    """What one attempt has produced so far. It is kept up to date, because an attempt can end at any moment."""

    on_delta: Callable[[str, str], None]
    usage: Usage | None = None
    provider_usage: JsonObject | None = None
    streamed: dict[str, list[str]] = field(default_factory=dict)
    unreported_bytes: int = 0
    """Output received since the provider last gave a count."""

    def delta(self, kind: str, text: str) -> None:
        if text:
            self.streamed.setdefault(kind, []).append(text)
            self.on_delta(kind, text)


class ModelError(Exception):
    def __init__(self, message: str, *, passing: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.passing = passing
        """Whether the same request may well succeed later."""
        self.retry_after = retry_after


class Unscripted(ModelError):
    """The script has no reply. That is a fault of the script, so no error edge or coordinator may hide it."""


class Provider(Protocol):
    async def complete(self, request: ModelRequest, meter: Meter) -> ModelReply:
        """Make one attempt. Raises ModelError."""

    async def count_tokens(self, request: ModelRequest) -> int | None:
        """The provider's own count of the input, if it gives one."""

    async def close(self) -> None: ...


def likely_tokens(size: int) -> int:
    """An estimate from a size in bytes, for what a provider did not count."""
    return -(-size // 4)
