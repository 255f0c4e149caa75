"""What is to be drawn, without any positions."""

from typing import NamedTuple


class Box(NamedTuple):
    """A labelled box, which stands for a node, an agent or a tool."""

    id: str
    label: str
    reserve: int = 0
    """Cells kept free for a status glyph and a badge, with the space that parts each from the label."""
    small: bool = False
    """Whether it is one row without a border."""
    badge: str = ""
    """A note after the label, shown until a run gives the box another."""
    slim: bool = False
    """Whether it is one row between brackets."""
    indent: int | None = None
    """The cells before its title, in a list. Any other title is centred."""

    @property
    def has_border(self) -> bool:
        """Whether it is drawn with a border all round."""
        return not (self.small or self.slim)


class Link(NamedTuple):
    """An arrow from one box to another."""

    id: int
    source: str
    target: str
    label: str = ""
    back: bool = False
    """Whether it closes a loop, and so runs upward."""
    named: bool = False
    """Whether its target's name is written beside its source, in place of a line."""


class Diagram(NamedTuple):
    """The boxes and links of one drawing."""

    boxes: tuple[Box, ...]
    links: tuple[Link, ...] = ()
    listed: bool = False
    """The links have no labels and lead from the first box to each of the others, which are listed below it."""

    def slimmed(self) -> "Diagram":
        """Return the same diagram with boxes of one row, which makes it about half as tall."""
        return self._replace(boxes=tuple(box._replace(slim=not box.small) for box in self.boxes))
