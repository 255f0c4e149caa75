"""Blocks: the paragraphs of a page. They are plain values, so one that has not changed is not wrapped again."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from rich.cells import cell_len

from workbench.display.formatting import count
from workbench.display.text import one_line
from workbench.tui.text import DIM, HEADING, Part
from workbench.values import Json, as_text

WHOLE = 20_000_000
"""How many characters of a text are shown on a page that is there to be read in full."""

_MOST_CHARACTERS = 100_000
_MOST_MARKDOWN = 30_000
_CHUNK = 3000
_MOST_BLOCKS = 1000
_WIDEST_KEY = 20
_LONGEST_BESIDE_A_KEY = 400
_MARKUP = re.compile(r"[*_`~\[|\\]|^\s*([-+#>=]|\d+[.)])", re.MULTILINE)
_FENCE = re.compile(r"\s*(```|~~~)")


class Block(NamedTuple):
    """A block is one paragraph of styled text, before it is wrapped to a width."""

    parts: tuple[Part, ...] = ()
    lead: tuple[Part, ...] = ()
    """A prefix for the first line. The other lines are indented by its width."""
    is_markdown: bool = False
    most_lines: int | None = None
    """How many lines to show at most: the first ones, or the last ones if the number is negative."""


BLANK = Block()


def line(*parts: Part, lead: tuple[Part, ...] = (), most_lines: int | None = None) -> Block:
    """Make a block of the parts, cutting any that is very long."""
    return Block(tuple(map(_clipped, parts)), lead, most_lines=most_lines)


def _clipped(part: Part) -> Part:
    if len(part.text) > _CHUNK:
        return part._replace(text=part.text[:_CHUNK] + "…")
    return part


def note(text: str, style: str = DIM) -> Block:
    """Make a block of one short text, dim unless a style is given."""
    return line(Part(text, style))


def section(title: str, blocks: list[Block], *remarks: Part) -> list[Block]:
    """Put blocks under a heading, with the remarks beside it. Without blocks there is no section."""
    if not blocks:
        return []
    return [BLANK, line(Part(f"{title} ", HEADING), *remarks), *blocks]


def value_section(title: str, value: Json) -> list[Block]:
    """Put a value under a heading. An empty value gives no section."""
    if not value:
        return []
    return section(title, value_blocks(value))


def plain(text: str, style: str = "", lead: tuple[Part, ...] = (), most: int = _MOST_CHARACTERS) -> list[Block]:
    """Write text as it is. Long text becomes several blocks, so that only the last is wrapped again as it grows."""
    if len(text) <= min(most, _CHUNK):
        return [Block((Part(text.removesuffix("\n"), style),), lead)]
    blocks: list[Block] = []
    start = 0
    end = min(len(text), most)
    while start < end:
        if blocks:
            lead = _indent_of(lead)
        stop = _end_of_chunk(text, start, end)
        blocks.append(Block((Part(text[start:stop].removesuffix("\n"), style),), lead))
        start = stop
    if len(text) > end:
        blocks.append(note(f"… and {count(len(text) - end, 'more character')}. Copying takes them all."))
    return blocks


def _end_of_chunk(text: str, start: int, end: int) -> int:
    """Return where the chunk that begins at `start` stops, which is after a whole line if possible, or else a word."""
    limit = start + _CHUNK
    if end <= limit:
        return end
    for separator in "\n ":
        if (last := text.rfind(separator, start, limit)) != -1:
            return last + 1
    return limit


def prose(text: str, most: int = _MOST_CHARACTERS) -> list[Block]:
    """Write Markdown, with a block for each paragraph. Very long text is left plain."""
    if len(text) > _MOST_MARKDOWN:
        return plain(text, most=most)
    blocks: list[Block] = []
    for paragraph in _paragraphs(text):
        if blocks:
            blocks.append(BLANK)
        if len(paragraph) <= _CHUNK and _MARKUP.search(paragraph):
            blocks.append(Block((Part(paragraph),), is_markdown=True))
        else:
            blocks += plain(paragraph)
    return blocks


def _paragraphs(text: str) -> Iterator[str]:
    """Split Markdown wherever an unindented line follows a blank one, except inside fenced code."""
    lines: list[str] = []
    open_fence = None
    for row in text.strip().split("\n"):
        if open_fence is None and lines and not lines[-1].strip() and row[:1].strip():
            yield "\n".join(lines).rstrip()
            lines = []
        lines.append(row)
        if fence := _FENCE.match(row):
            if open_fence is None:
                open_fence = fence[1]
            elif open_fence == fence[1]:
                open_fence = None
    yield "\n".join(lines)


def value_blocks(value: Json, *, markdown: bool = False, most: int = _MOST_CHARACTERS) -> list[Block]:
    """Write a text as it is, and any other value as an outline of its fields and items."""
    if isinstance(value, str):
        if not value.strip():
            return [note("(empty)")]
        return prose(value, most) if markdown else plain(value, most=most)
    blocks = []
    size = 0
    for block in islice(_outline(value, (), most), _MOST_BLOCKS):
        blocks.append(block)
        size += sum(len(part.text) for part in block.parts)
        if size > 2 * most or len(blocks) == _MOST_BLOCKS:
            return [*blocks, note("… and more. Copying takes it all.")]
    return blocks


def _outline(value: Json, lead: tuple[Part, ...], most: int) -> Iterator[Block]:
    if isinstance(value, dict) and value:
        width = max(cell_len(one_line(key, _WIDEST_KEY)) for key in islice(value, _MOST_BLOCKS))
        for key, item in value.items():
            if cell_len(key[: _WIDEST_KEY + 1]) > _WIDEST_KEY or _needs_whole_width(item):
                yield line(Part(key, "cyan"), lead=lead)
                yield from _outline(item, (*_indent_of(lead), Part("  ")), most)
            else:
                yield from _outline(item, (*lead, Part(key + " " * (width - cell_len(key) + 2), "cyan")), most)
            lead = _indent_of(lead)
    elif isinstance(value, list) and value:
        for item in value:
            yield from _outline(item, (*lead, Part("• ", DIM)), most)
            lead = _indent_of(lead)
    elif isinstance(value, str):
        yield from plain(value, lead=lead, most=most)
    else:
        yield from plain(as_text(value), "yellow", lead)


def _needs_whole_width(value: Json) -> bool:
    """Tell whether a value goes below its key, and not beside it."""
    if isinstance(value, str):
        return len(value) > _LONGEST_BESIDE_A_KEY
    return bool(value) and isinstance(value, dict | list)


@lru_cache(64)
def _indent_of(lead: tuple[Part, ...]) -> tuple[Part, ...]:
    """Return spaces as wide as `lead`, for the blocks that continue below it."""
    if not lead:
        return ()
    return (Part(" " * sum(cell_len(part.text) for part in lead)),)
