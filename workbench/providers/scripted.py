"""Replies from a script, in place of every model."""

import asyncio
import re

from workbench.definitions.script import Script, Turn
from workbench.providers.base import Meter, ModelError, ModelReply, ModelRequest, Unscripted, made_up_call_id
from workbench.records.enums import TextKind
from workbench.records.messages import Block, Message, StopReason
from workbench.records.results import Usage
from workbench.values import as_text

_MATCH_SECONDS = 2
_MAX_PIECES = 200


class ScriptedProvider:
    """Answers each call with the turn that the script has for it."""

    def __init__(self, script: Script) -> None:
        self._script = script

    async def complete(self, request: ModelRequest, meter: Meter) -> ModelReply:
        """Stream the script's turn, and report the usage that is written there."""
        turn = self._turn(request)
        text = turn.text or ""
        if "output" in turn.model_fields_set:
            text = as_text(turn.output)
        await _stream(meter, {"reasoning": turn.reasoning or "", "text": text}, turn.duration)

        meter.usage = Usage(
            input_tokens=turn.usage.input_tokens,
            output_tokens=min(turn.usage.output_tokens, request.max_tokens),
            cache_read_tokens=turn.usage.cache_read_tokens,
            cache_write_tokens=turn.usage.cache_write_tokens,
        )
        if turn.error is not None:
            raise ModelError(turn.error)

        content: list[Block] = []
        if turn.reasoning:
            content.append({"type": "thinking", "thinking": turn.reasoning})
        if text:
            content.append({"type": "text", "text": text})
        for index, call in enumerate(turn.calls):
            id = made_up_call_id(request, index)
            content.append({"type": "tool_use", "id": id, "name": call.tool, "input": call.input})
        if turn.usage.output_tokens > request.max_tokens:
            return ModelReply(content, StopReason.MAX_TOKENS)
        return ModelReply(content, StopReason.TOOL_USE if turn.calls else StopReason.END_TURN)

    async def count_tokens(self, request: ModelRequest) -> int | None:
        """Return the input that the script's turn says it uses."""
        try:
            spent = self._turn(request).usage
        except Unscripted:
            return None
        return spent.input_tokens + spent.cache_read_tokens + spent.cache_write_tokens

    async def close(self) -> None:
        """Do nothing, as a script holds nothing open."""

    def _turn(self, request: ModelRequest) -> Turn:
        """Find the turn that answers the request, trying each of its openings. Raises Unscripted."""
        name = request.config.name
        # The judges of `writer` answer to `writer/judge`, or else to `judge`.
        cases = self._script.get(name, self._script.get(name.rpartition("/")[2]))
        if cases is None and name.endswith("/compaction"):
            return Turn(text=f"[scripted summary of {name}]")
        if cases is None:
            raise Unscripted(f"The script has no replies for {name!r}. Add them under that name.")
        problem = ""
        for message, replies in request.openings:
            case = next((case for case in cases if case.when is None or matches(case.when, message)), None)
            if case is None:
                problem = f"No case of the script for {name!r} matches {message[:200]!r}. Add one without `when`."
            elif replies < len(case.replies) and (turn := _choose(case.replies[replies], request.messages[-1])):
                return turn
            else:
                problem = f"The script has no turn {replies + 1} for {name!r}. Add one to its case."
        raise Unscripted(problem)


def _choose(alternatives: list[Turn], last: Message) -> Turn | None:
    """Return the first turn whose `when` matches the text or tool results of the last message."""
    parts = []
    for block in last["content"]:
        if block["type"] == "text":
            parts.append(block["text"])
        elif block["type"] == "tool_result":
            parts.append(block["content"])
    text = "\n".join(parts)
    return next((turn for turn in alternatives if turn.when is None or matches(turn.when, text)), None)


def matches(pattern: str, message: str) -> bool:
    """Tell whether a script's `when` is found in a text. Raises Unscripted if that takes too long."""
    import regex

    try:
        return regex.search(pattern, message, timeout=_MATCH_SECONDS) is not None
    except TimeoutError:
        raise Unscripted(f"The script's pattern {pattern!r} takes too long to match. Simplify it.") from None


async def _stream(meter: Meter, texts: dict[TextKind, str], seconds: float | None) -> None:
    """Give the texts to the meter: at once, or a few words at a time over so many seconds."""
    if not seconds:
        for kind, text in texts.items():
            meter.delta(kind, text)
        return
    pieces: list[tuple[TextKind, str]] = []
    for kind, text in texts.items():
        words = re.findall(r"\S+\s*|\s+", text)
        size = len(words) // _MAX_PIECES + 1
        pieces += [(kind, "".join(words[start : start + size])) for start in range(0, len(words), size)]
    if not pieces:
        await asyncio.sleep(seconds)
    for kind, piece in pieces:
        await asyncio.sleep(seconds / len(pieces))
        meter.delta(kind, piece)
