"""Turns a stream of Chat Completions chunks into our message blocks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from workbench.providers.base import Meter, ModelReply, ModelRequest
from workbench.providers.openai_request import IN_CONTENT, REASONING_FIELDS
from workbench.providers.streaming import StreamReader
from workbench.providers.tool_calls import read_arguments
from workbench.records.messages import Block, StopReason, ThinkingBlock, ToolCallBlock, attach_opaque
from workbench.records.results import Usage
from workbench.values import Json, JsonObject, as_text

_ENDINGS = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "tool_use", "stop_sequence")
_CUT_OFF = ("length", "max_tokens")
# Another try may not meet these. Gemini's name for a garbled tool call comes after a prefix.
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource", "malformed_function_call")
# The fields of OpenRouter's reasoning details that arrive a piece at a time.
_STREAMED_DETAILS = ("text", "summary")


@dataclass
class _PartialCall:
    """A tool call that is still arriving."""

    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    opaque: JsonObject = field(default_factory=dict)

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
    """Builds a reply from the chunks of Chat Completions. `said_done` tells whether the stream's last line came."""

    def __init__(self, request: ModelRequest, meter: Meter, said_done: Callable[[], bool]) -> None:
        super().__init__(request, meter)
        self._said_done = said_done
        self._ends_with_usage = False
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._opaque: JsonObject = {}
        """What the server attached to the whole message."""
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
                self._finish = str(finish).lower()
                progressed = True
        if usage := chunk.get("usage"):
            self._take_usage(usage)
        self._ends_with_usage = bool(usage) and not choices
        return progressed

    def _as_sent(self) -> ModelReply | None:
        is_whole = self._finish is not None or self._ends_with_usage or self._said_done()
        if not is_whole or (self._finish or "").endswith(_BROKEN_OFF):
            return None
        content: list[Block] = []
        if self._reasoning or self._opaque:
            # Like a signature, the field's name is what the server needs in order to take the reasoning back.
            reasoning = "".join(self._reasoning)
            thought: ThinkingBlock = {"type": "thinking", "thinking": reasoning, "signature": self._reasoning_field}
            attach_opaque(thought, self._request.origin, self._opaque)
            content.append(thought)
        if text := "".join(self._text):
            content.append({"type": "text", "text": text})
        content += map(self._call_block, self._calls)
        return ModelReply(content, self._stop_reason(content), "".join(self._refusal) or None)

    def _take_delta(self, delta: JsonObject) -> None:
        for name in REASONING_FIELDS:
            if delta.get(name):
                self._take_reasoning(name, delta[name])
                break  # Some servers send the same text under both names.
        for detail in delta.get("reasoning_details", ()):
            self._take_reasoning_detail(detail)
        if extra := delta.get("extra_content"):
            self._opaque["extra_content"] = extra
        for part in _parts(delta.get("content", "")):
            if part["type"] == "text":
                self._text.append(self._receive(part["text"], "text"))
            elif part["type"] == "thinking":
                self._take_reasoning(IN_CONTENT, "".join(each.get("text", "") for each in _parts(part["thinking"])))
        if refusal := delta.get("refusal"):
            self._refusal.append(self._receive(refusal))
        for piece in delta.get("tool_calls", ()):
            self._take_call_piece(piece)
        if function := delta.get("function_call"):  # The API's older form.
            self._take_call_piece({"function": function})

    def _take_reasoning(self, field: str, text: str) -> None:
        if text:
            self._reasoning_field = field
            self._reasoning.append(self._receive(text, "reasoning"))

    def _take_reasoning_detail(self, piece: JsonObject) -> None:
        """Add a piece to the detail that it continues, as a signature is for a whole text. Any other is a new one."""
        details = self._opaque.setdefault("reasoning_details", [])
        if not (details and _continues(details[-1], piece)):
            details.append(dict(piece))
            return
        for key, value in piece.items():
            if key in _STREAMED_DETAILS:
                details[-1][key] = (details[-1].get(key) or "") + (value or "")
            elif value:
                details[-1][key] = value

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
        if extra := piece.get("extra_content"):
            call.opaque["extra_content"] = extra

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

    def _call_block(self, call: _PartialCall) -> ToolCallBlock:
        arguments = read_arguments("".join(call.arguments))
        block: ToolCallBlock = {"type": "tool_use", "id": call.id, "name": call.name or "unnamed", "input": arguments}
        attach_opaque(block, self._request.origin, call.opaque)
        return block

    def _stop_reason(self, content: list[Block]) -> str:
        if self._refusal or self._finish == "content_filter":
            return StopReason.REFUSAL
        if self._finish is None:
            return self._why_ended_unsaid(content)
        if self._finish == "model_length":
            return StopReason.CONTEXT_FULL
        if self._finish in _CUT_OFF:
            return self._why_cut_off()
        return self._why_ended(content) if self._finish in _ENDINGS else self._finish


def _parts(content: Json) -> list[JsonObject]:
    """Return content as a list of parts, which is how Mistral sends it."""
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _continues(detail: JsonObject, piece: JsonObject) -> bool:
    is_streamed = piece.get("type") in ("reasoning.text", "reasoning.summary")
    same_place = all(detail.get(key) == piece.get(key) for key in ("type", "index"))
    return is_streamed and same_place and not detail.get("signature")
