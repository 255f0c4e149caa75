"""Turns a stream of Chat Completions chunks into the engine's blocks."""

from dataclasses import dataclass, field
from typing import Any

from workbench.providers.base import Meter, ModelReply, ModelRequest
from workbench.providers.openai_request import REASONING_FIELDS
from workbench.providers.streaming import StreamReader, read_arguments
from workbench.records.results import Usage
from workbench.values import JsonObject, as_text

_ENDINGS = ("stop", "tool_calls", "eos", "eos_token")
_BROKEN_OFF = (None, "error", "abort")
_NEAR_THE_LIMIT = 0.9


@dataclass
class _Call:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def ends_before(self, id: str, name: str, arguments: str) -> bool:
        """Some servers give every call the same index, or none, and no id either."""
        if not (name and self.name):
            return False
        if id and self.id and id != self.id:
            return True
        so_far = "".join(self.arguments)
        return bool(arguments.strip() and so_far.strip()) and isinstance(read_arguments(so_far), dict)


class ChunkReader(StreamReader):
    def __init__(self, request: ModelRequest, meter: Meter) -> None:
        super().__init__(request, meter)
        self._reasoning_field = ""
        self._refusal: list[str] = []
        self._calls: list[_Call] = []
        self._latest: dict[int | None, _Call] = {}
        self._finish: str | None = None

    def take(self, event: Any) -> bool:
        chunk, said = event.to_dict(exclude_none=True, warnings=False), False
        for choice in chunk.get("choices", [])[:1]:
            delta = choice.get("delta", {})
            self._delta(delta)
            self._finish = choice.get("finish_reason") or self._finish
            said = any(value for key, value in delta.items() if key != "role") or bool(choice.get("finish_reason"))
        if usage := chunk.get("usage"):
            self._count(usage)
        return said

    def reply(self) -> ModelReply | None:
        if self._finish in _BROKEN_OFF:
            return None
        reasoning, text = ("".join(self._meter.streamed.get(kind, ())) for kind in ("reasoning", "text"))
        # Like a signature, the field's name is what the server needs in order to take the reasoning back.
        content = [{"type": "thinking", "thinking": reasoning, "signature": self._reasoning_field}] if reasoning else []
        content += [{"type": "text", "text": text}] if text else []
        return ModelReply([*content, *self._tool_uses()], self._stop_reason(), "".join(self._refusal) or None)

    def _delta(self, delta: JsonObject) -> None:
        # A server that is between the two names sends the same text under both.
        if name := next((name for name in REASONING_FIELDS if delta.get(name)), None):
            self._reasoning_field = name
            self._hear(delta[name], "reasoning")
        self._hear(delta.get("content", ""), "text")
        if refusal := delta.get("refusal"):
            self._refusal.append(self._hear(refusal))
        for part in delta.get("tool_calls", ()):
            function, id = part.get("function", {}), str(part.get("id", ""))
            name, arguments = self._hear(function.get("name", "")), self._hear(as_text(function.get("arguments", "")))
            call = self._latest.get(part.get("index"))
            if call is None or call.ends_before(id, name, arguments):
                call = self._latest[part.get("index")] = _Call(id)
                self._calls.append(call)
            call.name = call.name or name
            call.arguments.append(arguments)

    def _count(self, usage: JsonObject) -> None:
        prompt, details = usage.get("prompt_tokens", 0), usage.get("prompt_tokens_details", {})
        read, written = details.get("cached_tokens", 0), details.get("cache_write_tokens", 0)
        # Some servers count reasoning only in the total.
        output = max(usage.get("completion_tokens", 0), usage.get("total_tokens", 0) - prompt)
        self._report(usage, Usage(prompt - read - written, output, read, written))

    def _tool_uses(self) -> list[JsonObject]:
        messages = self._request.messages
        taken = {block["id"] for message in messages for block in message["content"] if block["type"] == "tool_use"}
        blocks = []
        for place, call in enumerate(self._calls):
            id = call.id if call.id and call.id not in taken else f"call_{len(messages)}_{place}"
            taken.add(id)
            arguments = read_arguments("".join(call.arguments))
            blocks.append({"type": "tool_use", "id": id, "name": call.name or "unnamed", "input": arguments})
        return blocks

    def _stop_reason(self) -> str:
        if self._refusal or self._finish == "content_filter":
            return "refusal"
        if self._finish == "length":
            # A full context window is reported in the same way, but stops the reply short of its limit.
            usage, counted = self._meter.usage, not self._meter.unreported_bytes
            early = counted and usage and usage.output_tokens < self._request.max_tokens * _NEAR_THE_LIMIT
            return "model_context_window_exceeded" if early else "max_tokens"
        if self._finish in _ENDINGS:
            return "tool_use" if self._calls else "end_turn"
        return str(self._finish)
