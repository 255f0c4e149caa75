"""Blocks: the paragraphs of a page. They are plain values, so one that has not changed is not wrapped again."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from rich.cells import cell_len

from workbench.display.formatting import count
from workbench.display.text import one_line
from workbench.tui.text import DIM, HEADING, Part
from workbench.values import Json, as_text

_MOST_CHARACTERS = 100_000
_MOST_MARKDOWN = 30_000
_CHUNK = 3000
_MOST_BLOCKS = 1000
_WIDEST_KEY = 20
_MARKUP = re.compile(r"[*_`~\[|\\]|^\s*([-+#>=]|\d+[.)])", re.MULTILINE)
_FENCE = re.compile(r"\s*(```|~~~)")


class Block(NamedTuple):
    parts: tuple[Part, ...] = ()
    lead: tuple[Part, ...] = ()
    """Stands before the first line. The other lines hang below it."""
    is_markdown: bool = False
    most_lines: int | None = None
    """If negative, the last lines are kept."""


BLANK = Block()


def line(*parts: Part, lead: tuple[Part, ...] = (), most_lines: int | None = None) -> Block:
    clipped = (part._replace(text=part.text[:_CHUNK] + "…") if len(part.text) > _CHUNK else part for part in parts)
    return Block(tuple(clipped), lead, most_lines=most_lines)


def note(text: str, style: str = DIM) -> Block:
    return line(Part(text, style))


def section(title: str, blocks: list[Block], *remarks: Part) -> list[Block]:
    return [BLANK, line(Part(f"{title} ", HEADING), *remarks), *blocks] if blocks else []


def plain(text: str, style: str = "", lead: tuple[Part, ...] = ()) -> list[Block]:
    """Text as it is. It is cut into chunks, so that only the last is wrapped again as it grows."""
    blocks: list[Block] = []
    start, end = 0, min(len(text), _MOST_CHARACTERS)
    while start < end or not blocks:
        stop = end if end - start <= _CHUNK else text.rfind("\n", start, start + _CHUNK) + 1 or start + _CHUNK
        blocks.append(Block((Part(text[start:stop].removesuffix("\n"), style),), _hang(lead) if blocks else lead))
        start = stop
    if len(text) > end:
        blocks.append(note(f"… and {count(len(text) - end, 'more character')}. Copying takes them all."))
    return blocks


def prose(text: str) -> list[Block]:
    """Markdown, a paragraph to a block. Very long text is left plain."""
    if len(text) > _MOST_MARKDOWN:
        return plain(text)
    blocks: list[Block] = []
    for paragraph in _paragraphs(text):
        blocks += [BLANK] if blocks else []
        is_marked = len(paragraph) <= _CHUNK and _MARKUP.search(paragraph)
        blocks += [Block((Part(paragraph),), is_markdown=True)] if is_marked else plain(paragraph)
    return blocks


def _paragraphs(text: str) -> Iterator[str]:
    lines: list[str] = []
    fence = None
    for row in text.strip().split("\n"):
        if fence is None and lines and not lines[-1].strip() and row[:1].strip():
            yield "\n".join(lines).rstrip()
            lines = []
        lines.append(row)
        if mark := _FENCE.match(row):
            fence = None if mark[1] == fence else fence or mark[1]
    yield "\n".join(lines)


def value_blocks(value: Json, *, markdown: bool = False) -> list[Block]:
    """Text as text, and anything else as an outline of its fields and items."""
    if isinstance(value, str):
        return [note("(empty)")] if not value.strip() else prose(value) if markdown else plain(value)
    blocks, size = [], 0
    for block in islice(_outline(value, ()), _MOST_BLOCKS):
        blocks.append(block)
        size += sum(len(part.text) for part in block.parts)
        if size > 2 * _MOST_CHARACTERS or len(blocks) == _MOST_BLOCKS:
            return [*blocks, note("… and more. Copying takes it all.")]
    return blocks


def _outline(value: Json, lead: tuple[Part, ...]) -> Iterator[Block]:
    if isinstance(value, dict) and value:
        width = max(cell_len(one_line(key, _WIDEST_KEY)) for key in islice(value, _MOST_BLOCKS))
        for key, item in value.items():
            if cell_len(key[: _WIDEST_KEY + 1]) > _WIDEST_KEY or (item and isinstance(item, dict | list)):
                yield line(Part(key, "cyan"), lead=lead)
                yield from _outline(item, (*_hang(lead), Part("  ")))
            else:
                yield from _outline(item, (*lead, Part(key + " " * (width - cell_len(key) + 2), "cyan")))
            lead = _hang(lead)
    elif isinstance(value, list) and value:
        for item in value:
            yield from _outline(item, (*lead, Part("• ", DIM)))
            lead = _hang(lead)
    else:
        yield from plain(as_text(value), "" if isinstance(value, str) else "yellow", lead)


def _hang(lead: tuple[Part, ...]) -> tuple[Part, ...]:
    return (Part(" " * sum(cell_len(part.text) for part in lead)),) if lead else ()
