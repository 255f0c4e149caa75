"""The cells of a finished layout, and the strokes that fill them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from rich.cells import cell_len

from workbench.display.drawing.diagram import Box

Point: TypeAlias = tuple[int, int]
Owner: TypeAlias = str | frozenset[int] | None
"""The id of a box, the ids of links, or nobody."""

# Directions are bits, so that one number holds all those in which lines leave a cell.
UP = 1
RIGHT = 2
DOWN = 4
LEFT = 8
DIRECTIONS = (UP, RIGHT, DOWN, LEFT)
VERTICAL = UP | DOWN
HORIZONTAL = LEFT | RIGHT
BOX_HEIGHT = 3

# The arrowhead for a link that reaches its box from each side.
_ARROWHEADS = {UP: "▼", DOWN: "▲", LEFT: "▶", RIGHT: "◀"}
# For each step, the direction in which it leaves one cell, and the side from which it enters the next.
_STEPS = {(0, -1): (UP, DOWN), (1, 0): (RIGHT, LEFT), (0, 1): (DOWN, UP), (-1, 0): (LEFT, RIGHT)}


class Rectangle(NamedTuple):
    """An area of cells, given by its top left corner and its size."""

    x: int
    y: int
    width: int
    height: int

    def holds(self, x: int, y: int) -> bool:
        """Say whether a cell is inside the area."""
        return self.x <= x < self.x + self.width and self.y <= y < self.y + self.height


@dataclass(slots=True)
class Cell:
    """One cell of a line or border, or a run of cells that holds text."""

    kind: Literal["line", "arrow", "label", "border", "title", "blank"] = "line"
    width: int = 1
    text: str = ""
    box: Box | None = None
    border: int = 0
    """The directions in which the box's border leaves the cell."""
    arms: dict[int, int] = field(default_factory=dict)
    """The directions in which each link leaves the cell."""

    @property
    def owner(self) -> Owner:
        """The box or the links that the cell belongs to."""
        return self.box.id if self.box else frozenset(self.arms)


@dataclass(frozen=True)
class Layout:
    """A diagram with everything in its place, ready to be painted."""

    width: int
    height: int
    boxes: dict[str, Rectangle]
    rows: list[dict[int, Cell]]
    """The cells of each row by column, from left to right. Empty ones are left out."""

    def owner_at(self, x: int, y: int) -> Owner:
        """Return the box or the links that are drawn in a cell, or None if it is empty."""
        if 0 <= y < self.height:
            for start, cell in self.rows[y].items():
                if start <= x < start + cell.width:
                    return cell.owner
        return None


def natural_width(box: Box) -> int:
    """Return the width that a box needs for its label, its badge and its border."""
    badge = cell_len(box.badge) + 1 if box.badge else 0
    width = max(1, cell_len(box.label) + max(box.reserve, badge))
    if box.has_border:
        width += 4  # A border and a space on each side.
    elif box.slim:
        width += 2
    return width + (box.indent or 0)


class Canvas:
    """A grid that boxes, links and labels are drawn on. Columns may be negative until it is finished."""

    def __init__(self) -> None:
        self._rows: defaultdict[int, defaultdict[int, Cell]] = defaultdict(lambda: defaultdict(Cell))
        self._boxes: dict[str, Rectangle] = {}

    def box(self, box: Box, place: Rectangle) -> None:
        """Draw a box."""
        self._boxes[box.id] = place
        left, top, width, height = place
        right, bottom = left + width - 1, top + height - 1
        if box.slim:
            self._rows[top][left] = Cell("border", text="[", box=box)
            self._rows[top][left + 1] = Cell("title", width - 2, box=box)
            self._rows[top][right] = Cell("border", text="]", box=box)
        elif box.small:
            self._rows[top][left] = Cell("title", width, box=box)
        if not box.has_border:
            for y in range(top + 1, bottom + 1):
                self._rows[y][left] = Cell("blank", width, box=box)
            return
        for (x, y), arms in _trace([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]).items():
            self._rows[y][x] = Cell("border", box=box, border=arms)
        self._rows[top + 1][left + 1] = Cell("title", width - 2, box=box)
        for y in range(top + 2, bottom):
            self._rows[y][left + 1] = Cell("blank", width - 2, box=box)

    def link(self, link: int, corners: Sequence[Point]) -> None:
        """Draw a link from a cell on the edge of one box to a cell on the edge of another. Draw the boxes first."""
        cells = _trace(corners)
        start, *between, _ = cells
        for x, y in between:
            self._rows[y][x].arms[link] = cells[x, y]
        start_x, start_y = start
        port = self._rows[start_y].get(start_x)
        if port and port.kind == "border":
            port.arms[link] = cells[start]
        x, y = between[-1]
        head = self._rows[y][x]
        head.kind = "arrow"
        head.text = _ARROWHEADS[cells[corners[-1]]]

    def stub(self, link: int, x: int, y: int) -> None:
        """Draw the start of a link that leaves the right side of a box at this cell, and ends in the next."""
        self._rows[y][x].arms[link] = RIGHT
        self._rows[y][x + 1].arms[link] = HORIZONTAL

    def label(self, link: int, text: str, x: int, y: int) -> None:
        """Write a link's label, over its own line or beside it."""
        width = cell_len(text)
        for covered in range(x, x + width):
            self._rows[y].pop(covered, None)
        self._rows[y][x] = Cell("label", width, text, arms={link: 0})

    def finish(self) -> Layout:
        """Return the layout, moved so that its first column is zero."""
        left = min((x for row in self._rows.values() for x in row), default=0)
        height = max(self._rows, default=-1) + 1
        rows = [{x - left: self._rows[y][x] for x in sorted(self._rows[y])} for y in range(height)]
        width = max((x + cell.width for row in rows for x, cell in row.items()), default=0)
        boxes = {box: place._replace(x=place.x - left) for box, place in self._boxes.items()}
        return Layout(width, height, boxes, rows)


def _trace(corners: Sequence[Point]) -> dict[Point, int]:
    """Return each cell along a path, in order, with the directions in which the path leaves it."""
    cells: dict[Point, int] = defaultdict(int)
    for (x, y), (to_x, to_y) in pairwise(corners):
        step_x, step_y = _sign(to_x - x), _sign(to_y - y)
        for _ in range(abs(to_x - x) + abs(to_y - y)):
            onward, backward = _STEPS[step_x, step_y]
            cells[x, y] |= onward
            x, y = x + step_x, y + step_y
            cells[x, y] |= backward
    return cells


def _sign(number: int) -> int:
    return max(-1, min(1, number))
