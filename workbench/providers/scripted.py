"""Replies from a script, in place of every model."""

import asyncio
import re

from workbench.definitions.script import Script, Turn
from workbench.providers.base import Meter, ModelError, ModelReply, ModelRequest, Unscripted
from workbench.records.results import Usage
from workbench.values import JsonObject, as_text

_MATCH_SECONDS = 2
_PIECES = 200


class ScriptedProvider:
    def __init__(self, script: Script) -> None:
        self._script = script

    async def complete(self, request: ModelRequest, meter: Meter) -> ModelReply:
        turn = self._turn(request)
        text = as_text(turn.output) if "output" in turn.model_fields_set else turn.text or ""
        await _stream(meter, {"reasoning": turn.reasoning or "", "text": text}, turn.duration)

        spent = turn.usage
        output_tokens = min(spent.output_tokens, request.max_tokens)
        meter.usage = Usage(spent.input_tokens, output_tokens, spent.cache_read_tokens, spent.cache_write_tokens)
        if turn.error is not None:
            raise ModelError(turn.error)
        content: list[JsonObject] = [{"type": "thinking", "thinking": turn.reasoning}] if turn.reasoning else []
        content += [{"type": "text", "text": text}] if text else []
        content += [
            {"type": "tool_use", "id": f"call_{len(request.messages)}_{place}", "name": call.tool, "input": call.input}
            for place, call in enumerate(turn.calls)
        ]
        cut = output_tokens < spent.output_tokens
        return ModelReply(content, "max_tokens" if cut else "tool_use" if turn.calls else "end_turn")

    async def count_tokens(self, request: ModelRequest) -> int | None:
        try:
            spent = self._turn(request).usage
        except Unscripted:
            return None
        return spent.input_tokens + spent.cache_read_tokens + spent.cache_write_tokens

    async def close(self) -> None:
        """A script holds nothing open."""

    def _turn(self, request: ModelRequest) -> Turn:
        name = request.speaker.name
        # The judges of `writer` answer to `writer/judge`, or else to `judge`.
        cases = self._script.get(name, self._script.get(name.rpartition("/")[2]))
        if cases is None:
            raise Unscripted(f"The script has no replies for {name!r}. Add them under that name.")
        problem = ""
        for message, replies in request.openings:
            case = next((case for case in cases if case.when is None or _matches(case.when, message)), None)
            if case is None:
                problem = f"No case of the script for {name!r} matches {message[:200]!r}. Add one without `when`."
            elif turn := _choose(case.replies[replies] if replies < len(case.replies) else [], request):
                return turn
            else:
                problem = f"The script has no turn {replies + 1} for {name!r}. Add one to its case."
        raise Unscripted(problem)


def _choose(alternatives: list[Turn], request: ModelRequest) -> Turn | None:
    last = "\n".join(block.get("text", block.get("content", "")) for block in request.messages[-1]["content"])
    return next((turn for turn in alternatives if turn.when is None or _matches(turn.when, last)), None)


def _matches(pattern: str, message: str) -> bool:
    import regex

    try:
        return regex.search(pattern, message, timeout=_MATCH_SECONDS) is not None
    except TimeoutError:
        raise Unscripted(f"The script's pattern {pattern!r} takes too long to match. Simplify it.") from None


async def _stream(meter: Meter, texts: dict[str, str], seconds: float | None) -> None:
    pieces = []
    for kind, text in texts.items():
        words = re.findall(r"\S+\s*|\s+", text) if seconds else [text]
        size = len(words) // _PIECES + 1
        pieces += [(kind, "".join(words[start : start + size])) for start in range(0, len(words), size)]
    for kind, piece in pieces or [("text", "")]:
        if seconds:
            await asyncio.sleep(seconds / max(1, len(pieces)))
        meter.delta(kind, piece)
