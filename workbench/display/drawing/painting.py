"""Turns a layout into text for one moment of a run."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

from rich.cells import cell_len

from workbench.display.drawing.canvas import DIRECTIONS, HORIZONTAL, VERTICAL, Cell, Layout, Owner
from workbench.display.drawing.diagram import Box
from workbench.display.text import one_line, short_name

LinkState: TypeAlias = Literal["fired", "undecided", "ruled_out"]
Role: TypeAlias = LinkState | Literal["label", "border", "glyph", "name", "badge", "space"]
"""Lines and arrowheads have their link's state. A link's text is a label; a box has a glyph, a name and a badge."""

# By the weight of the arms up, right, down and left (none, light or heavy), read as a number in base three.
_JOINTS = " ╴╸╷╮┑╻┒┓╶─╾╭┬┭┎┰┱╺╼━┍┮┯┏┲┳╵╯┙│┤┥╽┧┪╰┴┵├┼┽┟╁╅┕┶┷┝┾┿┢╆╈╹┚┛╿┦┩┃┨┫┖┸┹┞╀╃┠╂╉┗┺┻┡╄╇┣╊╋"
_DASHED = {"│": "┆", "─": "┄"}
_HOLLOW = {"▼": "▽", "▲": "△", "▶": "▷", "◀": "◁"}
# A cell that several links share shows the first of these states that any of them has.
_PRECEDENCE: tuple[LinkState, ...] = ("fired", "undecided", "ruled_out")


class Mark(NamedTuple):
    """What a run adds to a box's title: a status glyph before the name, and a badge after it."""

    glyph: str = ""
    badge: str = ""


class Segment(NamedTuple):
    """A piece of a painted line whose characters all have the same role and owner."""

    text: str
    role: Role
    owner: Owner


def paint(
    layout: Layout,
    marks: Mapping[str, Mark] | None = None,
    states: Mapping[int, LinkState] | None = None,
    rows: slice = slice(None),
) -> list[list[Segment]]:
    """Return the lines of the drawing, or only some `rows`, without trailing space.

    Fired links are heavy. Those ruled out are dashed, with hollow arrowheads. A link with no state is undecided.
    """
    return [_paint_row(row, marks or {}, states or {}) for row in layout.rows[rows]]


def _paint_row(row: dict[int, Cell], marks: Mapping[str, Mark], states: Mapping[int, LinkState]) -> list[Segment]:
    line: list[Segment] = []
    column = 0
    for x, cell in row.items():
        for segment in (Segment(" " * (x - column), "space", None), *_paint_cell(cell, marks, states)):
            if not segment.text:
                continue
            if line and line[-1].role == segment.role and line[-1].owner == segment.owner:
                segment = segment._replace(text=line.pop().text + segment.text)
            line.append(segment)
        column = x + cell.width
    return line


def _paint_cell(cell: Cell, marks: Mapping[str, Mark], states: Mapping[int, LinkState]) -> Iterator[Segment]:
    if cell.box and cell.kind == "title":
        yield from _title(cell.box, cell.width, marks.get(cell.box.id, Mark()))
    elif cell.kind == "blank":
        yield Segment(" " * cell.width, "space", cell.owner)
    elif cell.kind == "label":
        yield Segment(cell.text, "label", cell.owner)
    elif cell.kind == "border":
        yield Segment(cell.text or _joint(cell.border, cell.arms, states), "border", cell.owner)
    else:
        yield _line(cell, states)


def _line(cell: Cell, states: Mapping[int, LinkState]) -> Segment:
    arms = cell.arms
    if set(arms.values()) == {VERTICAL, HORIZONTAL}:
        # Nothing turns here, so this is a crossing: the vertical line passes over without touching.
        arms = {link: directions for link, directions in arms.items() if directions == VERTICAL}
    state = min((states.get(link, "undecided") for link in arms), key=_PRECEDENCE.index)
    if cell.kind == "arrow":
        arrowhead = _HOLLOW[cell.text] if state == "ruled_out" else cell.text
        return Segment(arrowhead, state, frozenset(arms))
    joint = _joint(0, arms, states)
    if state == "ruled_out":
        joint = _DASHED.get(joint, joint)
    return Segment(joint, state, frozenset(arms))


def _joint(border: int, arms: dict[int, int], states: Mapping[int, LinkState]) -> str:
    """Return the box-drawing character that joins a cell's border and links. The arms of fired links are heavy."""
    drawn = border
    heavy = 0
    for link, directions in arms.items():
        drawn |= directions
        if states.get(link) == "fired":
            heavy |= directions
    index = 0
    for direction in DIRECTIONS:
        index *= 3
        if heavy & direction:
            index += 2
        elif drawn & direction:
            index += 1
    return _JOINTS[index]


def _title(box: Box, width: int, mark: Mark) -> Iterator[Segment]:
    """Paint a box's title. A badge that outgrows its room shortens the name, so that the layout never moves."""
    indent = box.indent or 0
    width -= indent
    glyph = ""
    if mark.glyph and cell_len(mark.glyph) + 1 < width:
        glyph = f"{mark.glyph} "
    room = width - cell_len(glyph)
    badge = one_line(mark.badge or box.badge, room - 2)
    if badge:
        badge = f" {badge}"
    name = short_name(box.label, room - cell_len(badge))
    spare = room - cell_len(name) - cell_len(badge)
    before = spare // 2 if box.indent is None else 0
    yield Segment(" " * (indent + before), "space", box.id)
    yield Segment(glyph, "glyph", box.id)
    yield Segment(name, "name", box.id)
    yield Segment(badge, "badge", box.id)
    yield Segment(" " * (spare - before), "space", box.id)
