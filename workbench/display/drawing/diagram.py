"""What is to be drawn, without any positions."""

from typing import NamedTuple


class Box(NamedTuple):
    id: str
    label: str
    reserve: int = 0
    """Cells kept free for a status glyph and a badge, with the space that parts each from the label."""
    small: bool = False
    """One row without a border."""
    badge: str = ""
    """Shown until a run gives the box another."""


class Link(NamedTuple):
    id: int
    source: str
    target: str
    label: str = ""
    back: bool = False


class Diagram(NamedTuple):
    boxes: tuple[Box, ...]
    links: tuple[Link, ...] = ()
    listed: bool = False
    """The links have no labels and lead from the first box to each of the others, which are listed below it."""
