"""Estimates how long a prompt is, and decides what must go for it to fit a window. It does no I/O."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from workbench.engine.agent.shortening import (
    holds_results,
    result_length,
    summary_tokens,
    with_results_cut,
    without_results,
)
from workbench.providers.base import likely_tokens
from workbench.records.compaction import CompactionPlan
from workbench.records.file_blocks import as_file, files_in, likely_tokens_of
from workbench.records.messages import Block, Message
from workbench.records.model_config import ModelConfig
from workbench.values import as_text

# Shares of the window.
NEARLY_FULL = 0.8
_FULL = 0.9
_WORTH_FREEING = 0.1

_BLOCK_TOKENS = 5
_SUMMARY_FRAME_TOKENS = 50
_SHORTEST_RESULT = 200


def setting_tokens(config: ModelConfig) -> int:
    """Estimate the part of every prompt that is not messages."""
    return _text_tokens(config.system) + (_text_tokens(as_text(config.tools)) if config.tools else 0)


def message_tokens(messages: Iterable[Message]) -> int:
    """Estimate messages from their size. Reasoning is left out, as only the provider knows what it counts for."""
    return sum(_block_tokens(block) for message in messages for block in message["content"])


class RunningTotal:
    """Sums up a list of messages that grows, without reading the whole of it at every turn."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._counted = 0
        self._tokens = 0
        self._files = 0

    def tokens(self, messages: list[Message]) -> int:
        """Return what `message_tokens` would."""
        self._catch_up(messages)
        return self._tokens

    def files(self, messages: list[Message]) -> int:
        """Return how many files the messages hold."""
        self._catch_up(messages)
        return self._files

    def _catch_up(self, messages: list[Message]) -> None:
        if messages is not self._messages:  # as after a compaction
            self._messages, self._counted, self._tokens, self._files = messages, 0, 0, 0
        if added := messages[self._counted :]:
            self._tokens += message_tokens(added)
            self._files += len(files_in(added))
            self._counted = len(messages)


def _block_tokens(block: Block) -> int:
    if block["type"] == "text":
        return _BLOCK_TOKENS + _text_tokens(block["text"])
    if block["type"] == "tool_use":
        return 2 * _BLOCK_TOKENS + _text_tokens(as_text(block["input"]))
    if block["type"] == "tool_result":
        return _BLOCK_TOKENS + _text_tokens(block["content"]) + sum(map(_block_tokens, block.get("files", ())))
    file = as_file(block)
    return likely_tokens_of(file) if file else 0


def _text_tokens(text: str) -> int:
    return likely_tokens(len(text) if text.isascii() else len(text.encode(errors="replace")))


class LongPrompt(NamedTuple):
    """A prompt that is near its window, or over it."""

    messages: list[Message]
    task: int
    """The position of the message that the agent is working on."""
    setting_tokens: int
    tokens: int
    """The best figure for the whole prompt."""
    window: int


def plan_compaction(prompt: LongPrompt, before: str) -> CompactionPlan | None:
    """Decide how to shorten a prompt for the call at `before`. Returns None if nothing would help."""
    return _Planner(prompt, before).plan()


class _Planner:
    """Works in estimated tokens throughout, with the window scaled by how far the estimate is from the best figure."""

    def __init__(self, prompt: LongPrompt, before: str) -> None:
        self._prompt = prompt
        self._messages = prompt.messages
        self._sizes = [message_tokens([message]) for message in prompt.messages]
        self._total = prompt.setting_tokens + sum(self._sizes)
        scale = self._total / prompt.tokens
        self._window = prompt.window * scale
        self._summary_size = (summary_tokens(prompt.window) + _SUMMARY_FRAME_TOKENS) * scale
        last = len(prompt.messages) - 1
        self._latest_turn = last - 1 if holds_results(prompt.messages[last]) else last
        self._plan: CompactionPlan = {
            "before": before,
            "tokens": prompt.tokens,
            "window": prompt.window,
            "messages": len(prompt.messages),
            "drop_results": [],
            "summarise": [],
            "cut_results_to": None,
        }

    def plan(self) -> CompactionPlan | None:
        size = self._shorten_older_turns(kept={0, self._prompt.task})
        if size > self._window * _FULL:
            size = self._cut_latest_results(size)
        if size > self._window and self._prompt.task > 0:
            # The first message of a conversation is not worth more than the one that is to be answered.
            self._plan["cut_results_to"] = None
            size = self._shorten_older_turns(kept={self._prompt.task})
            if size > self._window * _FULL:
                size = self._cut_latest_results(size)
        freed = self._total - size
        is_needed = self._total > self._window
        if size > self._window or freed <= 0 or not (is_needed or freed >= self._window * _WORTH_FREEING):
            return None
        return self._plan

    def _shorten_older_turns(self, kept: set[int]) -> float:
        """Drop old results or, if that is not enough, summarise old turns. Returns the size that is left."""
        older = [position for position in range(self._latest_turn) if position not in kept]
        least = self._total - sum(self._sizes[position] for position in older)
        # Going half-way down leaves room for several turns, so that the provider's cache is not lost at each.
        target = max(least, (least + self._window * NEARLY_FULL) / 2)
        dropped, size_after_dropping = self._dropping(older, target)
        summarised, size_after_summary = self._summarising(older, target)
        if size_after_dropping <= max(target, size_after_summary):
            self._plan["drop_results"], self._plan["summarise"] = dropped, []
            return size_after_dropping
        self._plan["drop_results"], self._plan["summarise"] = [], summarised
        return size_after_summary

    def _dropping(self, older: list[int], target: float) -> tuple[list[int], float]:
        positions = []
        size = self._total
        for position in older:
            if size <= target:
                break
            message = self._messages[position]
            if holds_results(message) and (freed := self._sizes[position] - message_tokens([without_results(message)])):
                positions.append(position)
                size -= freed
        return positions, size

    def _summarising(self, older: list[int], target: float) -> tuple[list[int], float]:
        positions = []
        size = self._total + self._summary_size
        for position in older:
            if size <= target and not holds_results(self._messages[position]):
                break
            positions.append(position)
            size -= self._sizes[position]
        return positions, size

    def _cut_latest_results(self, size: float) -> float:
        """Give the latest tool results half of the room that the rest leaves. Returns the size that is left."""
        latest = self._messages[-1]
        if not holds_results(latest):
            return size
        rest = size - self._sizes[-1]

        def size_when_cut(characters: int) -> int:
            return message_tokens([with_results_cut(latest, characters)])

        longest = max(result_length(block) for block in latest["content"] if block["type"] == "tool_result")
        too_long = bisect_right(range(longest), (self._window - rest) / 2, key=size_when_cut)
        characters = max(_SHORTEST_RESULT, too_long - 1)
        if size_when_cut(characters) >= self._sizes[-1]:
            return size
        self._plan["cut_results_to"] = characters
        return rest + size_when_cut(characters)
