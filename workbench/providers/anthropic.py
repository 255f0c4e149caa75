"""The Messages API, through the official SDK. Importing this module takes over a second."""

import asyncio
from typing import Any

import anthropic

from workbench.providers.anthropic_request import CACHE, parameters
from workbench.providers.base import Meter, ModelReply, ModelRequest
from workbench.providers.endpoint import Endpoint
from workbench.providers.streaming import NONSENSE, StreamingProvider, StreamReader, read_arguments
from workbench.records.results import Usage
from workbench.values import JsonObject, clean_text

_COUNT_SECONDS = 10
_PASSING_TYPES = ("overloaded_error", "rate_limit_error", "api_error", "timeout_error")
_SHOWN_AS = {"text": "text", "thinking": "reasoning", "partial_json": None}
_TEXT_FIELDS = {"text": ("text",), "thinking": ("thinking",), "tool_use": ("id", "name")}
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class _Reader(StreamReader):
    def __init__(self, request: ModelRequest, meter: Meter) -> None:
        super().__init__(request, meter)
        self._blocks: dict[int, JsonObject] = {}
        self._parts: dict[tuple[int, str], list[str]] = {}
        self._stop: Any = None

    def take(self, event: Any) -> bool:
        if event.type == "message_start":
            self._count(event.message.usage)
        elif event.type == "content_block_start":
            self._blocks[event.index] = event.content_block.to_dict(exclude_none=True, warnings=False)
        elif event.type == "content_block_delta":
            self._delta(event.index, event.delta)
        elif event.type == "message_delta":
            self._count(event.usage)
            self._stop = event.delta
        return True  # the SDK drops pings

    def reply(self) -> ModelReply | None:
        if self._stop is None or self._stop.stop_reason is None:
            return None
        for (index, field), parts in self._parts.items():
            block, text = self._blocks[index], "".join(parts)
            if field != "partial_json":
                block[field] = block.get(field, "") + text
            elif text.strip():
                block["input"] = read_arguments(text)
        for block in self._blocks.values():
            if not all(isinstance(block.get(field), str) for field in _TEXT_FIELDS.get(block["type"], ())):
                raise ValueError(f"a {block['type']} block is incomplete")
            if block["type"] == "tool_use":
                block.setdefault("input", {})
        explanation = getattr(self._stop.stop_details, "explanation", None)
        return ModelReply(list(self._blocks.values()), self._stop.stop_reason, explanation)

    def _delta(self, index: int, delta: Any) -> None:
        field = "partial_json" if delta.type == "input_json_delta" else delta.type.removesuffix("_delta")
        if field == "signature":
            self._parts.setdefault((index, field), []).append(clean_text(delta.signature))
        elif field in _SHOWN_AS:
            self._parts.setdefault((index, field), []).append(self._hear(getattr(delta, field), _SHOWN_AS[field]))

    def _count(self, usage: Any) -> None:
        if usage is not None:
            whole = (self._meter.provider_usage or {}) | usage.to_dict(exclude_none=True, warnings=False)
            self._report(whole, Usage(*(whole.get(name, 0) for name in _COUNTS)))


class AnthropicProvider(StreamingProvider):
    sdk = anthropic
    reader = _Reader

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._client = anthropic.AsyncAnthropic(**self._client_options("x-api-key"))
        self._messages: Any = self._client.messages  # loads more of the SDK, which must not happen on an agent's clock

    async def count_tokens(self, request: ModelRequest) -> int | None:
        try:
            async with asyncio.timeout(min(_COUNT_SECONDS, self._endpoint.silence_seconds)):
                counted = int((await self._messages.count_tokens(**parameters(request))).input_tokens)
        except (anthropic.AnthropicError, TimeoutError, *NONSENSE):
            return None
        return counted if counted > 0 else None

    async def close(self) -> None:
        await self._client.close()

    async def _open(self, request: ModelRequest) -> Any:
        body = parameters(request)
        return await self._messages.create(**body, max_tokens=request.max_tokens, cache_control=CACHE, stream=True)

    def _read_error(self, error: Any) -> tuple[str, bool | None]:
        words = getattr(error, "api_message", None) or error.message
        return words, getattr(error, "type", None) in _PASSING_TYPES or None
