"""What reports are drawn with. Any text that passes through here is safe for a terminal."""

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
    width = max(width, 2)
    rows = [row for line in safe(text).split("\n") for row in textwrap.wrap(line, width, tabsize=4) or [""]]
    return [part for row in rows for part in chop_cells(row, width) or [""]]


def paragraph(text: str, width: int, colour: str = "", indent: int = 0) -> list[Line]:
    return [[(" " * indent + row, colour)] for row in wrapped(text, width - indent)]


def heading(text: str, width: int) -> list[Line]:
    return [[], *paragraph(text, width, "bold")]


def table(titles: Sequence[str], rows: Sequence[Sequence[str | Segment]], width: int) -> list[Line]:
    """One line a row. While it is too wide, its widest column gives way."""
    given = [[(title, "dim") for title in titles], *rows] if titles else rows
    pairs = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in given]
    cells = [[(one_line(text, width), colour) for text, colour in row] for row in pairs]
    sizes = [max(cell_len(text) for text, _ in column) for column in zip(*cells, strict=True)]
    while sum(sizes) + _GAP * (len(sizes) - 1) > width and max(sizes) > _LEAST_COLUMN:
        sizes[sizes.index(max(sizes))] -= 1
    lines = [
        [
            (set_cell_size(one_line(text, size), size + _GAP), colour)
            for (text, colour), size in zip(row, sizes, strict=True)
        ]
        for row in cells
    ]
    return [_clipped(line, width) for line in lines]


def bar(value: float, most: float, cells: int) -> str:
    """Only nothing is drawn as nothing."""
    eighths = max(1, round(8 * cells * value / most)) if value > 0 else 0
    return "█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()


def percent(part: int, whole: int) -> str:
    return f"{part / whole:.0%}"


def _clipped(line: Line, width: int) -> Line:
    kept = []
    for text, colour in line:
        if width > 0:
            kept.append((set_cell_size(text, min(width, cell_len(text))), colour))
        width -= cell_len(text)
    return kept
