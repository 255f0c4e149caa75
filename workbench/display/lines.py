"""Builds the lines of reports: paragraphs, tables and bars. Any text that passes through here is safe to print."""

import textwrap
from collections.abc import Sequence
from typing import TypeAlias

from rich.cells import cell_len, chop_cells, set_cell_size

from workbench.display.text import one_line, safe

Segment: TypeAlias = tuple[str, str]
"""Text and its colour: a terminal colour's name, "dim", "bold" or ""."""
Line: TypeAlias = list[Segment]


_EIGHTHS = " ▏▎▍▌▋▊▉"
_GAP = 2
_LEAST_COLUMN = 4


def wrapped(text: str, width: int) -> list[str]:
    """Break text into rows of at most `width` cells, at spaces where it can. Blank lines are kept."""
    width = max(width, 2)
    rows = [row for line in safe(text).split("\n") for row in textwrap.wrap(line, width, tabsize=4) or [""]]
    return [part for row in rows for part in chop_cells(row, width) or [""]]


def paragraph(text: str, width: int, colour: str = "", indent: int = 0) -> list[Line]:
    """Wrap text into indented lines of one colour."""
    return [[(" " * indent + row, colour)] for row in wrapped(text, width - indent)]


def heading(text: str, width: int) -> list[Line]:
    """Return a blank line, followed by the text in bold."""
    return [[], *paragraph(text, width, "bold")]


def table(titles: Sequence[str], rows: Sequence[Sequence[str | Segment]], width: int) -> list[Line]:
    """Lay out a table with one line for each row. While it is too wide, its widest column is narrowed."""
    if titles:
        rows = [[(title, "dim") for title in titles], *rows]
    cells = [[_cell(cell, width) for cell in row] for row in rows]
    sizes = [max(cell_len(text) for text, _ in column) for column in zip(*cells, strict=True)]
    while sum(sizes) + _GAP * (len(sizes) - 1) > width and max(sizes) > _LEAST_COLUMN:
        sizes[sizes.index(max(sizes))] -= 1
    lines = []
    for row in cells:
        line = [
            (set_cell_size(one_line(text, size), size + _GAP), colour)
            for (text, colour), size in zip(row, sizes, strict=True)
        ]
        lines.append(_clipped(line, width))
    return lines


def bar(value: float, most: float, cells: int) -> str:
    """Draw a bar that is `cells` wide when the value is `most`. Any value above zero gets at least a sliver."""
    if value > 0:
        whole, eighths = divmod(max(1, round(8 * cells * value / most)), 8)
        return "█" * whole + _EIGHTHS[eighths].strip()
    return ""


def percent(part: int, whole: int) -> str:
    """Write a share as a whole percentage."""
    return f"{part / whole:.0%}"


def _cell(cell: str | Segment, width: int) -> Segment:
    if isinstance(cell, str):
        return one_line(cell, width), ""
    text, colour = cell
    return one_line(text, width), colour


def _clipped(line: Line, width: int) -> Line:
    kept = []
    for text, colour in line:
        if width > 0:
            kept.append((set_cell_size(text, min(width, cell_len(text))), colour))
        width -= cell_len(text)
    return kept
