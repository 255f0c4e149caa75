"""Finds a text in blocks, and marks it in their wrapped lines."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from workbench.tui.render.blocks import Block

_MARK = Style.parse("reverse yellow")
_CURRENT_MARK = Style.parse("bold underline reverse cyan")
_LINE_BREAK = r"(?: *\n *)?"


class Occurrence(NamedTuple):
    """One match on a page."""

    block: int
    nth: int
    """How many matches come before it in its block."""


class Occurrences:
    """All the matches of a text on a page, whatever their case. There may be very many, so they are only counted."""

    def __init__(self, blocks: list[Block], text: str) -> None:
        sought = text.lower()
        counts = (_text_of(block).lower().count(sought) for block in blocks) if sought else ()
        self._before = [0, *accumulate(counts)]

    def __len__(self) -> int:
        return self._before[-1]

    def __getitem__(self, number: int) -> Occurrence:
        block = bisect_right(self._before, number) - 1
        return Occurrence(block, number - self._before[block])

    def before(self, block: int) -> int:
        """Return how many matches come before that block."""
        return self._before[min(block, len(self._before) - 1)]


def _text_of(block: Block) -> str:
    if len(block.parts) == 1 and not block.lead:
        return block.parts[0].text
    return "".join([part.text for part in (*block.lead, *block.parts)])


class Span(NamedTuple):
    """The cells of one line that a match takes."""

    line: int
    start: int
    end: int


def spans_in(lines: list[Strip], text: str) -> list[list[Span]]:
    """Return the place of each match in a block's wrapped lines. One that was wrapped has several spans."""
    pattern = r"\s+".join(_LINE_BREAK.join(map(re.escape, word)) for word in text.split())
    if not pattern:
        return []
    texts = [line.text for line in lines]
    starts = [0, *accumulate(len(each) + 1 for each in texts)]
    matches = []
    for match in re.finditer(pattern, "\n".join(texts), re.IGNORECASE):
        spans = []
        for number in range(bisect_right(starts, match.start()) - 1, bisect_right(starts, match.end() - 1)):
            start, end = max(0, match.start() - starts[number]), match.end() - starts[number]
            spans.append(Span(number, cell_len(texts[number][:start]), cell_len(texts[number][:end])))
        matches.append(spans)
    return matches


def marked(line: Strip, span: Span, *, is_current: bool) -> Strip:
    """Return the line with a span of it highlighted."""
    found = Segment(line.crop(span.start, span.end).text, _CURRENT_MARK if is_current else _MARK)
    return Strip([*line.crop(0, span.start), found, *line.crop(span.end)])
