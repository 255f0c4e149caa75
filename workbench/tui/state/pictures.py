"""Chooses how to show a diagram in the room that there is."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from textual.geometry import Size

from workbench.display.drawing import Diagram, Layout, LinkState, lay_out, outline

_SCREENFULS = 2  # A drawing that is taller than this is easier to follow as a list.
_MOST_BOXES_DRAWN = 30


class View(StrEnum):
    """The ways to show a graph. The values are the names that the user sees."""

    DRAWING = "drawing"
    LIST = "list"
    PATH = "path taken"


class Picture(NamedTuple):
    """A layout, and whether it is a drawing or a list."""

    view: View
    layout: Layout


_drawn = lru_cache(32)(lay_out)
_listed = lru_cache(8)(outline)


def drawing_for(diagram: Diagram, room: Size) -> Layout:
    """Draw a diagram with full boxes if they fit, and else with boxes of one row."""
    full = _drawn(diagram)
    if diagram.listed or (full.width <= room.width and full.height <= room.height):
        return full
    return _drawn(diagram.slimmed())


def picture_of(diagram: Diagram, room: Size, wanted: View | None) -> Picture:
    """Lay a diagram out as a drawing or as a list. If neither is `wanted`, it is a drawing unless that is too big."""
    if diagram.listed or wanted == View.DRAWING:
        return Picture(View.DRAWING, drawing_for(diagram, room))
    if wanted != View.LIST and len(diagram.boxes) <= _MOST_BOXES_DRAWN:
        layout = drawing_for(diagram, room)
        screenfuls = 1 if wanted == View.PATH else _SCREENFULS  # A path has few branches that a list would hide.
        if layout.width <= room.width and layout.height <= screenfuls * room.height:
            return Picture(View.DRAWING, layout)
    return Picture(View.LIST, _listed(diagram, room.width - 1))  # A scroll bar may take the last column.


def path_taken(diagram: Diagram, ran: Collection[str], links: Mapping[int, LinkState]) -> Diagram:
    """Keep only the links that fired, their boxes, and the boxes that `ran`."""
    fired = tuple(link for link in diagram.links if links.get(link.id) == "fired")
    kept = {*ran, *(link.source for link in fired), *(link.target for link in fired)}
    return Diagram(tuple(box for box in diagram.boxes if box.id in kept), fired)
