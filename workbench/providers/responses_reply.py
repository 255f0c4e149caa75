"""Turns a stream of the Responses API's events into our message blocks."""

from typing import Any

import httpx2
import openai

from workbench.providers.base import Meter, ModelReply, ModelRequest
from workbench.providers.streaming import StreamReader
from workbench.providers.tool_calls import read_arguments
from workbench.records.messages import Block, StopReason, TextBlock, ThinkingBlock, ToolCallBlock, attach_opaque
from workbench.records.results import Usage
from workbench.values import JsonObject, as_text

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_REASONING_DELTAS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_UNSHOWN_DELTAS = ("response.function_call_arguments.delta", "response.refusal.delta")
_PASSING_CODES = (None, "server_error", "server_is_overloaded", "rate_limit_exceeded", "slow_down")


class ResponseReader(StreamReader):
    """Builds a reply from the Responses API's finished items. Its deltas are only shown and counted."""

    def __init__(self, request: ModelRequest, meter: Meter, response: httpx2.Response) -> None:
        super().__init__(request, meter)
        self._http_request = response.request
        self._items: list[JsonObject] = []
        self._in_commentary = False
        self._summary_parts = 0
        self._ending: JsonObject | None = None

    def take(self, event: Any) -> bool:
        """Take in one event, and return whether it brought anything. Raises the SDK's error if the response failed."""
        data = event.to_dict(exclude_none=True, warnings=False)
        kind = data["type"]
        if kind == "response.output_text.delta":
            self._receive(data["delta"], "reasoning" if self._in_commentary else "text")
        elif kind in _REASONING_DELTAS:
            self._receive(data["delta"], "reasoning")
        elif kind in _UNSHOWN_DELTAS:
            self._receive(data["delta"])
        elif kind == "response.reasoning_summary_part.added":
            if self._summary_parts:
                self._meter.delta("reasoning", "\n\n")
            self._summary_parts += 1
        elif kind == "response.output_item.added":
            self._in_commentary = data["item"].get("phase") == "commentary"
        elif kind == "response.output_item.done":
            self._items.append(data["item"])
        elif kind == "error":
            raise self._failure(data)
        elif kind in _ENDINGS:
            self._take_ending(kind, data["response"])
        elif not kind.startswith("response."):
            return False
        return True

    def _as_sent(self) -> ModelReply | None:
        if self._ending is None:
            return None
        # Some servers list the items only at the end.
        items = self._items or self._ending.get("output", [])
        content = [block for item in items if (block := self._block(item))]
        refusal = "".join(part.get("refusal", "") for item in items for part in item.get("content", ()))
        reason = self._ending.get("incomplete_details", {}).get("reason")
        if refusal or reason == "content_filter":
            return ModelReply(content, StopReason.REFUSAL, refusal or None)
        if reason == "max_output_tokens":
            return ModelReply(content, self._why_cut_off())
        if self._ending.get("status") == "incomplete":
            return ModelReply(content, reason or "incomplete")
        return ModelReply(content, self._why_ended(content))

    def _take_ending(self, kind: str, response: JsonObject) -> None:
        self._ending = response | {"status": kind.removeprefix("response.")}
        if reported := response.get("usage"):
            details = reported.get("input_tokens_details", {})
            read = details.get("cached_tokens", 0)
            written = details.get("cache_write_tokens", 0)
            counts = Usage(
                input_tokens=reported.get("input_tokens", 0) - read - written,
                output_tokens=reported.get("output_tokens", 0),
                cache_read_tokens=read,
                cache_write_tokens=written,
            )
            self._record_usage(reported, counts)
        if kind == "response.failed":
            raise self._failure(response.get("error", {}))

    def _failure(self, error: JsonObject) -> openai.APIError:
        """Make the error that the SDK raises for other faults in mid-stream. It passes these on as plain events."""
        kind = "server_error" if error.get("code") in _PASSING_CODES else "invalid_request_error"
        message = error.get("message", "The response failed")
        return openai.APIError(message, self._http_request, body=error | {"type": kind})

    def _block(self, item: JsonObject) -> Block | None:
        """Translate one item, and keep what the API needs in order to take it back."""
        block: TextBlock | ThinkingBlock | ToolCallBlock
        own = _pick(item, "id", "phase")
        text = "".join(part.get("text", "") for part in item.get("content", ()))
        if item["type"] == "function_call":
            arguments = read_arguments(as_text(item.get("arguments", "")))
            block = {"type": "tool_use", "id": item.get("call_id", ""), "name": item["name"], "input": arguments}
        elif item["type"] == "reasoning":
            return self._reasoning(item, text)
        elif item["type"] != "message" or not text:
            return None
        elif item.get("phase") == "commentary":
            # Notes on the work in progress are no part of the answer.
            block = {"type": "thinking", "thinking": text}
        else:
            block = {"type": "text", "text": text}
        attach_opaque(block, self._request.origin, own)
        return block

    def _reasoning(self, item: JsonObject, text: str) -> ThinkingBlock:
        summary = item.get("summary", [])
        block: ThinkingBlock = {"type": "thinking", "thinking": text or "\n\n".join(part["text"] for part in summary)}
        # An id alone refers to what the server was told not to keep.
        if whole := _pick(item, "encrypted_content") or _pick(item, "content"):
            attach_opaque(block, self._request.origin, _pick(item, "type", "id") | {"summary": summary} | whole)
        return block


def _pick(item: JsonObject, *keys: str) -> JsonObject:
    return {key: item[key] for key in keys if item.get(key)}
