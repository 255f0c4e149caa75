"""A graph's drawing: centred if it fits, and scrolled if it does not."""

from collections.abc import Callable, Mapping

from textual import events
from textual.geometry import Offset, Region, Size, Spacing
from textual.strip import Strip

from workbench.display.drawing import Layout, LinkState, Mark, Segment, paint
from workbench.display.formatting import COLOURS, GLYPHS
from workbench.tui.state.levels import Standing, is_selectable
from workbench.tui.text import BREAKPOINT, DIM, Part, strip
from workbench.tui.widgets.lines import Lines

_LINKS: dict[str, str] = {"fired": "green", "undecided": "white", "ruled_out": DIM}


class Drawing(Lines):
    def __init__(self, pick: Callable[[str], None]) -> None:
        super().__init__()
        self._pick = pick
        self._margin = Offset()
        self._drawn: Layout | None = None
        self._standings: Mapping[str, Standing] = {}
        self._marks: dict[str, Mark] = {}
        self._links: Mapping[int, LinkState] = {}
        self._selected: str | None = None
        self._watched: str | None = None
        self._breakpoints: list[str] = []

    def mark_breakpoints(self, boxes: list[str]) -> None:
        if boxes != self._breakpoints:
            self._breakpoints = boxes
            self.refresh()

    def show(
        self,
        layout: Layout | None,
        standings: Mapping[str, Standing],
        links: Mapping[int, LinkState],
        selected: str | None,
        watched: str | None,
    ) -> None:
        """`watched` is the box to keep in view."""
        moved = layout is not self._drawn or watched != self._watched
        if not moved and (standings, links, selected) == (self._standings, self._links, self._selected):
            return
        self._drawn, self._standings, self._links = layout, standings, links
        self._selected, self._watched = selected, watched
        self._marks = {box: Mark(GLYPHS[status], badge) for box, (status, badge) in standings.items()}
        self.virtual_size = Size(layout.width, layout.height) if layout else Size(0, 0)
        if moved:
            self._reveal()
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        spare = self.scrollable_content_region.size - self.virtual_size
        self._margin = Offset(spare.width // 2, min(1, spare.height // 2))
        return super().render_lines(crop)

    def line(self, number: int, width: int) -> Strip | None:
        left, top = self._margin
        if self._drawn is None or not 0 <= number - top < self._drawn.height:
            return None
        [segments] = paint(self._drawn, self._marks, self._links, slice(number - top, number - top + 1))
        row = strip([Part(" " * left), *(Part(segment.text, self._style(segment)) for segment in segments)])
        for place in filter(None, map(self._drawn.boxes.get, self._breakpoints)):
            if place.y == number - top:  # it takes the corner, which no edge uses
                corner = max(0, left) + place.x
                row = Strip.join([row.crop(0, corner), strip([BREAKPOINT]), row.crop(corner + 1)])
        return row

    def move(self, by: int) -> None:
        """To the nearest box so many rows of boxes up or down."""
        if self._drawn and (boxes := self._in_reading_order()):
            if self._selected not in boxes:
                self._pick(boxes[0])
                return
            places = self._drawn.boxes
            here, rows = places[self._selected], sorted({places[box].y for box in boxes})
            row = rows[max(0, min(rows.index(here.y) + by, len(rows) - 1))]
            beside = [box for box in boxes if places[box].y == row]
            self._pick(min(beside, key=lambda box: abs(2 * (places[box].x - here.x) + places[box].width - here.width)))

    def move_across(self, by: int) -> None:
        if boxes := self._in_reading_order():
            place = boxes.index(self._selected) + by if self._selected in boxes else 0
            self._pick(boxes[max(0, min(place, len(boxes) - 1))])

    def on_click(self, event: events.Click) -> None:
        if self._drawn and (spot := event.get_content_offset(self)) is not None:
            owner = self._drawn.owner_at(*(spot + self.scroll_offset - self._margin))
            if isinstance(owner, str) and is_selectable(owner):
                self._pick(owner)

    def on_resize(self) -> None:
        self._reveal()

    def _in_reading_order(self) -> list[str]:
        places = self._drawn.boxes if self._drawn else {}
        return sorted(filter(is_selectable, places), key=lambda box: (places[box].y, places[box].x))

    def _reveal(self) -> None:
        if self._drawn and self._drawn.boxes and self.size.height:
            place = self._drawn.boxes.get(self._watched or "") or next(iter(self._drawn.boxes.values()))
            view = self.scrollable_content_region.size
            around = Spacing.vertical(max(0, (view.height - place.height) // 3))
            around += Spacing.horizontal(max(0, (view.width - place.width) // 3))
            by = Region.get_scroll_to_visible(Region(*self.scroll_offset, *view), Region(*place).grow(around))
            self.scroll_to(*(self.scroll_offset + by), animate=False, force=True)

    def _style(self, segment: Segment) -> str:
        owner, role = segment.owner, segment.role
        if isinstance(owner, frozenset):
            state = self._links.get(min(owner), "undecided") if role == "label" else role
            return f"italic {_LINKS[state]}" if role == "label" else _LINKS[state]
        if owner is None:
            return ""
        standing = self._standings.get(owner)
        colour = COLOURS[standing.status] if standing else "white"
        if owner == self._selected:
            colour = "blue" if colour in ("white", DIM) else colour
            return f"bold {colour}" if role == "border" else f"bold reverse {colour}"
        if role == "name":
            return DIM if colour == DIM or not is_selectable(owner) else "bold"
        return colour
