"""The Messages API, through the official SDK. Importing this module takes over a second."""

import asyncio
import os
from typing import Any

import anthropic

from workbench.journal.results import Usage
from workbench.models.anthropic_request import CACHE, parameters
from workbench.models.base import Meter, ModelError, Reply, Request
from workbench.models.endpoint import Endpoint
from workbench.values import JsonObject, clean_text, parse_json, to_json

# The SDK limits each read, not the whole call.
_CALL_SECONDS = 1800
_COUNT_SECONDS = 10
_MAX_TOKENS = 10**9
_PASSING_STATUSES = {408, 409, 429}
_PASSING_TYPES = {"overloaded_error", "rate_limit_error", "api_error", "timeout_error"}


class AnthropicProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        # These headers often hold a gateway's credentials, which a tier's own server must not see.
        custom = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines() if endpoint.own_server else []
        omitted: Any = {line.partition(":")[0].strip(): anthropic.omit for line in custom if ":" in line}
        self._client = anthropic.AsyncAnthropic(
            # Any explicit key stops the SDK from looking for the user's real credentials.
            api_key=endpoint.key or "none",
            base_url=endpoint.url,
            default_headers=omitted,
            max_retries=0,
        )
        self._messages = self._client.messages  # loads more of the SDK, which must not happen on an agent's clock

    async def complete(self, request: Request, meter: Meter) -> Reply:
        reader = _StreamReader(meter)
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                stream: Any = await self._messages.create(
                    **parameters(request), max_tokens=request.max_tokens, cache_control=CACHE, stream=True
                )  # type: ignore[call-overload]
                async with stream:
                    async for event in stream:
                        reader.take(event)
            return reader.reply()
        except anthropic.APIStatusError as error:
            raise self._refusal(error, request) from None
        except (anthropic.APIConnectionError, TimeoutError) as error:
            reason = str(error.__cause__ or error) or "it took too long"
            raise self._error(f"The connection to {self._endpoint.host} failed: {reason}", passing=True) from None
        except (anthropic.AnthropicError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise self._error(
                f"{self._endpoint.host} sent a reply that makes no sense: {error}", passing=True
            ) from None

    async def count_tokens(self, request: Request) -> int | None:
        try:
            counted = await self._messages.count_tokens(**parameters(request), timeout=_COUNT_SECONDS)
            return int(counted.input_tokens)
        except (anthropic.AnthropicError, AttributeError, TypeError, ValueError):
            return None

    async def close(self) -> None:
        await self._client.close()

    def _refusal(self, error: anthropic.APIStatusError, request: Request) -> ModelError:
        status = error.status_code
        # An error in mid-stream comes with status 200.
        passing = error.type in _PASSING_TYPES or status in _PASSING_STATUSES or status >= 500
        what = error.type or "an error" if status == 200 else status
        message = f"{self._endpoint.host} answered {what}: {(error.api_message or error.message)[:500]}"
        if status in (401, 403):
            message += f" ({self._endpoint.key_advice})"
        elif status == 404:
            message += f" (check `model` and `base_url` under [models.{request.speaker.tier}] in workbench.toml)"
        try:
            retry_after = float(error.response.headers["retry-after"])
        except (KeyError, ValueError):
            retry_after = None
        return self._error(message, passing=passing, retry_after=retry_after)

    def _error(self, message: str, *, passing: bool, retry_after: float | None = None) -> ModelError:
        return ModelError(clean_text(self._endpoint.redact(message)), passing=passing, retry_after=retry_after)


class _StreamReader:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._blocks: dict[int, JsonObject] = {}
        self._parts: dict[tuple[int, str], list[str]] = {}
        self._stop: Any = None

    def take(self, event: Any) -> None:
        if event.type == "message_start":
            self._count(event.message.usage)
        elif event.type == "content_block_start":
            self._blocks[event.index] = event.content_block.to_dict(exclude_none=True, warnings=False)
        elif event.type == "content_block_delta":
            self._delta(event.index, event.delta)
        elif event.type == "message_delta":
            self._count(event.usage)
            self._stop = event.delta

    def reply(self) -> Reply:
        if self._stop is None or self._stop.stop_reason is None:
            raise ModelError("The stream ended before the reply was complete", passing=True)
        reason = self._stop.stop_reason
        for (index, field), parts in self._parts.items():
            block, text = self._blocks[index], "".join(parts)
            if field != "partial_json":
                block[field] = block.get(field, "") + text
            elif text.strip() and reason in ("tool_use", "end_turn"):
                block["input"] = parse_json(text)
        explanation = getattr(self._stop.stop_details, "explanation", None)
        return Reply(to_json(list(self._blocks.values())), reason, explanation)

    def _delta(self, index: int, delta: Any) -> None:
        field = "partial_json" if delta.type == "input_json_delta" else delta.type.removesuffix("_delta")
        if field not in ("text", "thinking", "signature", "partial_json"):
            return
        text = clean_text(getattr(delta, field))
        self._parts.setdefault((index, field), []).append(text)
        if field != "signature":
            self._meter.unreported_bytes += len(text.encode())
        if field in ("text", "thinking"):
            self._meter.delta("text" if field == "text" else "reasoning", text)

    def _count(self, usage: Any) -> None:
        if usage is None:
            return
        meter = self._meter
        whole = meter.provider_usage = (meter.provider_usage or {}) | usage.to_dict(exclude_none=True, warnings=False)
        names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        meter.usage = Usage(*(min(max(0, int(whole.get(name, 0))), _MAX_TOKENS) for name in names))
        meter.unreported_bytes = 0
