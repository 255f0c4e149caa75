"""The Messages API, through the official SDK. Importing this module takes over a second."""

import asyncio
import re
from typing import Any

import anthropic

from workbench.providers.anthropic_request import cache_mark, parameters
from workbench.providers.base import Meter, ModelReply, ModelRequest
from workbench.providers.endpoint import Endpoint
from workbench.providers.faults import ServerError
from workbench.providers.streaming import (
    COUNT_SECONDS,
    MALFORMED_REPLY_ERRORS,
    StreamingProvider,
    StreamReader,
)
from workbench.providers.tool_calls import read_arguments
from workbench.records.messages import Block
from workbench.records.model_config import Billing
from workbench.records.results import Usage
from workbench.values import Json, JsonObject, clean_text, compact

_TOO_COMPLEX = re.compile(r"too complex|grammar is too large|grammar compilation timed out", re.IGNORECASE)
# A refusal in one of these categories is free if it comes before any output.
_UNBILLED_REFUSALS = (None, "cyber", "cryptanalysis", "general_harms")
_REQUIRED_TEXT_FIELDS = {"text": ("text",), "thinking": ("thinking",), "tool_use": ("id", "name")}


class _EventReader(StreamReader):
    """Builds a reply from the events of the Messages API."""

    def __init__(self, request: ModelRequest, meter: Meter) -> None:
        super().__init__(request, meter)
        self._blocks: dict[int, JsonObject] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        """What has been streamed for each field, by the index of its block and its name."""
        self._stop: Any = None
        self._is_closed = False

    def take(self, event: Any) -> bool:
        if event.type == "message_start":
            self._take_usage(event.message.usage)
        elif event.type == "content_block_start":
            self._meter.output_began = True
            self._blocks[event.index] = event.content_block.to_dict(exclude_none=True, warnings=False)
        elif event.type == "content_block_delta":
            self._take_delta(event.index, event.delta)
        elif event.type == "message_delta":
            self._take_usage(event.usage)
            self._stop = event.delta
            if self._is_unbilled_refusal():
                self._meter.billing = self._meter.billing._replace(waived=True)
        elif event.type == "message_stop":
            self._is_closed = True
        return True  # The SDK drops pings, so every event is a sign of progress.

    def _as_sent(self) -> ModelReply | None:
        reason = getattr(self._stop, "stop_reason", None)
        if reason is None and not self._is_closed:
            return None
        for (index, field), pieces in self._pieces.items():
            block = self._blocks[index]
            text = "".join(pieces)
            if field != "partial_json":
                block[field] = block.get(field, "") + text
            elif text.strip():
                block["input"] = read_arguments(text)
        content = [_as_block(block) for block in self._blocks.values()]
        if reason is None:
            return ModelReply(content, self._why_ended_unsaid(content))
        explanation = getattr(self._stop.stop_details, "explanation", None)
        return ModelReply(content, reason, explanation)

    def _is_unbilled_refusal(self) -> bool:
        if getattr(self._stop, "stop_reason", None) != "refusal" or self._blocks:
            return False
        return getattr(self._stop.stop_details, "category", None) in _UNBILLED_REFUSALS

    def _take_delta(self, index: int, delta: Any) -> None:
        field = "partial_json" if delta.type == "input_json_delta" else delta.type.removesuffix("_delta")
        if field == "text":
            piece = self._receive(delta.text, "text")
        elif field == "thinking":
            piece = self._receive(delta.thinking, "reasoning")
        elif field == "partial_json":
            piece = self._receive(delta.partial_json)
        elif field == "signature":
            piece = clean_text(delta.signature)  # It is not output, so it is not counted.
        else:
            return
        self._pieces.setdefault((index, field), []).append(piece)

    def _take_usage(self, usage: Any) -> None:
        if usage is None:
            return
        # A later report has only the counts that have changed.
        reported = (self._meter.provider_usage or {}) | usage.to_dict(exclude_none=True, warnings=False)
        counts = Usage(
            input_tokens=reported.get("input_tokens", 0),
            output_tokens=reported.get("output_tokens", 0),
            cache_read_tokens=reported.get("cache_read_input_tokens", 0),
            cache_write_tokens=reported.get("cache_creation_input_tokens", 0),
        )
        self._record_usage(reported, counts)
        self._meter.billing = Billing(
            hour_write_tokens=max(0, int(reported.get("cache_creation", {}).get("ephemeral_1h_input_tokens", 0))),
            regional=reported.get("inference_geo") == "us",
        )


def _as_block(received: Json) -> Block:
    """Check a block of the API, whose shape is that of ours. It keeps all its keys, as the API wants them back."""
    for field in _REQUIRED_TEXT_FIELDS.get(received["type"], ()):
        if not isinstance(received.get(field), str):
            raise ValueError(f"a {received['type']} block is incomplete")
    if received["type"] == "tool_use":
        received.setdefault("input", {})
    block: Block = received
    return block


class AnthropicProvider(StreamingProvider):
    """Calls Anthropic's API, or a server that imitates it."""

    sdk = anthropic
    pings_while_working = True  # Omitted reasoning, and a tool's buffered arguments, are written unseen.

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._client = anthropic.AsyncAnthropic(**self._client_options("x-api-key"))
        # This loads more of the SDK, which must not count against an agent's timeout.
        self._messages: Any = self._client.messages
        self._too_complex: set[str] = set()
        """The output schemas that the server could not compile."""

    async def count_tokens(self, request: ModelRequest) -> int | None:
        """Ask the server to count the input. Returns None if it cannot, or is slow."""
        try:
            async with asyncio.timeout(min(COUNT_SECONDS, self._endpoint.silence_seconds)):
                counted = int((await self._messages.count_tokens(**self._parameters(request))).input_tokens)
        except (anthropic.AnthropicError, TimeoutError, *MALFORMED_REPLY_ERRORS):
            return None
        return counted if counted > 0 else None

    async def close(self) -> None:
        """Close the SDK's connections."""
        await self._client.close()

    async def _open(self, request: ModelRequest) -> Any:
        """Start the stream. A schema that is too complex to enforce is left to the prompt and to our own check."""
        body = self._parameters(request) | cache_mark(request.config)
        try:
            return await self._messages.create(**body, max_tokens=request.max_tokens, stream=True)
        except anthropic.BadRequestError as error:
            if "format" not in body.get("output_config", {}) or not _TOO_COMPLEX.search(error.message):
                raise
        self._too_complex.add(compact(request.config.output_schema))
        return await self._open(request)

    def _parameters(self, request: ModelRequest) -> JsonObject:
        if self._too_complex and compact(request.config.output_schema) in self._too_complex:
            request = request._replace(config=request.config.model_copy(update={"output_schema": None}))
        return parameters(request)

    def _reader(self, request: ModelRequest, meter: Meter, stream: Any) -> StreamReader:
        return _EventReader(request, meter)

    def _read_error(self, error: Any, status: int) -> ServerError:
        if not isinstance(error, anthropic.APIStatusError):
            return ServerError(status, error.message)
        return ServerError(status, error.api_message or error.message, error.type, error.error_code)
