"""Turns a stream of Chat Completions chunks into our message blocks."""

from dataclasses import dataclass, field
from typing import Any

from workbench.providers.base import Meter, ModelReply, ModelRequest, made_up_call_id
from workbench.providers.openai_request import REASONING_FIELDS
from workbench.providers.streaming import StreamReader, read_arguments
from workbench.records.messages import Block, StopReason, ToolCallBlock, tool_calls_of
from workbench.records.results import Usage
from workbench.values import JsonObject, as_text

_ENDINGS = ("stop", "tool_calls", "eos", "eos_token")
_BROKEN_OFF = (None, "error", "abort")
_NEAR_THE_LIMIT = 0.9


@dataclass
class _PartialCall:
    """A tool call that is still arriving."""

    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def ends_before(self, id: str, name: str, arguments: str) -> bool:
        """Tell whether a piece with these fields begins a new call.

        The index cannot tell, because some servers give every call the same one, or none, and no id either.
        """
        if not (name and self.name):
            return False
        if id and self.id and id != self.id:
            return True
        so_far = "".join(self.arguments)
        return bool(arguments.strip() and so_far.strip()) and isinstance(read_arguments(so_far), dict)


class ChunkReader(StreamReader):
    """Builds a reply from the chunks of Chat Completions."""

    def __init__(self, request: ModelRequest, meter: Meter) -> None:
        super().__init__(request, meter)
        self._reasoning_field = ""
        self._refusal: list[str] = []
        self._calls: list[_PartialCall] = []
        self._latest: dict[int | None, _PartialCall] = {}
        """The last call that was begun under each index."""
        self._finish: str | None = None

    def take(self, event: Any) -> bool:
        """Take in one chunk, and return whether it brought anything."""
        chunk = event.to_dict(exclude_none=True, warnings=False)
        progressed = False
        if choices := chunk.get("choices"):
            delta = choices[0].get("delta", {})
            self._take_delta(delta)
            progressed = any(value for key, value in delta.items() if key != "role")
            if finish := choices[0].get("finish_reason"):
                self._finish = finish
                progressed = True
        if usage := chunk.get("usage"):
            self._take_usage(usage)
        return progressed

    def reply(self) -> ModelReply | None:
        """Return the whole reply, or None if the stream ended too soon."""
        if self._finish in _BROKEN_OFF:
            return None
        content: list[Block] = []
        if reasoning := self._meter.text("reasoning"):
            # Like a signature, the field's name is what the server needs in order to take the reasoning back.
            content.append({"type": "thinking", "thinking": reasoning, "signature": self._reasoning_field})
        if text := self._meter.text("text"):
            content.append({"type": "text", "text": text})
        content += self._tool_calls()
        return ModelReply(content, self._stop_reason(), "".join(self._refusal) or None)

    def _take_delta(self, delta: JsonObject) -> None:
        for name in REASONING_FIELDS:
            if delta.get(name):
                self._reasoning_field = name
                self._receive(delta[name], "reasoning")
                break  # Some servers send the same text under both names.
        self._receive(delta.get("content", ""), "text")
        if refusal := delta.get("refusal"):
            self._refusal.append(self._receive(refusal))
        for piece in delta.get("tool_calls", ()):
            self._take_call_piece(piece)

    def _take_call_piece(self, piece: JsonObject) -> None:
        function = piece.get("function", {})
        id = str(piece.get("id", ""))
        name = self._receive(function.get("name", ""))
        arguments = self._receive(as_text(function.get("arguments", "")))
        call = self._latest.get(piece.get("index"))
        if call is None or call.ends_before(id, name, arguments):
            call = _PartialCall(id)
            self._latest[piece.get("index")] = call
            self._calls.append(call)
        call.name = call.name or name
        call.arguments.append(arguments)

    def _take_usage(self, reported: JsonObject) -> None:
        prompt = reported.get("prompt_tokens", 0)
        details = reported.get("prompt_tokens_details", {})
        read = details.get("cached_tokens", 0)
        written = details.get("cache_write_tokens", 0)
        counts = Usage(
            input_tokens=prompt - read - written,
            # Some servers count reasoning only in the total.
            output_tokens=max(reported.get("completion_tokens", 0), reported.get("total_tokens", 0) - prompt),
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        self._record_usage(reported, counts)

    def _tool_calls(self) -> list[ToolCallBlock]:
        """Return the reply's calls, each with an id that no other call of the conversation has."""
        taken = {call["id"] for message in self._request.messages for call in tool_calls_of(message["content"])}
        blocks: list[ToolCallBlock] = []
        for index, call in enumerate(self._calls):
            id = call.id
            if not id or id in taken:
                id = made_up_call_id(self._request, index)
            taken.add(id)
            arguments = read_arguments("".join(call.arguments))
            blocks.append({"type": "tool_use", "id": id, "name": call.name or "unnamed", "input": arguments})
        return blocks

    def _stop_reason(self) -> str:
        if self._refusal or self._finish == "content_filter":
            return StopReason.REFUSAL
        if self._finish == "length":
            # A full context window is reported in the same way, but stops the reply short of its limit.
            return StopReason.CONTEXT_FULL if self._stopped_short() else StopReason.MAX_TOKENS
        if self._finish in _ENDINGS:
            return StopReason.TOOL_USE if self._calls else StopReason.END_TURN
        return str(self._finish)

    def _stopped_short(self) -> bool:
        """Tell whether the server's own count shows the reply to be well below its limit."""
        usage = self._meter.usage
        if usage is None or self._meter.unreported_bytes:
            return False
        return usage.output_tokens < self._request.max_tokens * _NEAR_THE_LIMIT
