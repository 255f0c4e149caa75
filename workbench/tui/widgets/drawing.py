"""A graph's drawing: centred if it fits, and scrolled if it does not."""

from collections.abc import Callable, Mapping

from textual import events
from textual.geometry import Offset, Region, Size, Spacing, clamp
from textual.strip import Strip

from workbench.display.drawing import Layout, LinkState, Mark, Segment, paint
from workbench.display.formatting import COLOURS, GLYPHS
from workbench.tui.state.levels import BoxStatus, is_selectable
from workbench.tui.text import BREAKPOINT, DIM, Part, strip
from workbench.tui.widgets.lines import Lines

_LINK_COLOURS: dict[str, str] = {"fired": "green", "undecided": "white", "ruled_out": DIM}


class Drawing(Lines):
    """This shows the boxes and links of a diagram. It calls `pick` with each box that the user selects."""

    def __init__(self, pick: Callable[[str], None]) -> None:
        super().__init__()
        self._pick = pick
        self._margin = Offset()
        self._drawn: Layout | None = None
        self._standings: Mapping[str, BoxStatus] = {}
        self._marks: dict[str, Mark] = {}
        self._links: Mapping[int, LinkState] = {}
        self._selected: str | None = None
        self._watched: str | None = None
        self._breakpoints: list[str] = []

    def mark_breakpoints(self, boxes: list[str]) -> None:
        """Put the sign of a breakpoint on these boxes, and on no others."""
        if boxes != self._breakpoints:
            self._breakpoints = boxes
            self.refresh()

    def show(
        self,
        layout: Layout | None,
        standings: Mapping[str, BoxStatus],
        links: Mapping[int, LinkState],
        selected: str | None,
        watched: str | None,
    ) -> None:
        """Show a layout with the state of its boxes and links. `watched` is the box to keep in view."""
        moved = layout is not self._drawn or watched != self._watched
        if not moved and (standings, links, selected) == (self._standings, self._links, self._selected):
            return
        self._drawn = layout
        self._standings = standings
        self._links = links
        self._selected = selected
        self._watched = watched
        self._marks = {box: Mark(GLYPHS[standing.status], standing.badge) for box, standing in standings.items()}
        self.virtual_size = Size(layout.width, layout.height) if layout else Size(0, 0)
        if moved:
            self._reveal()
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        """Centre the drawing, and draw the lines that are in view."""
        spare = self.scrollable_content_region.size - self.virtual_size
        self._margin = Offset(spare.width // 2, min(1, spare.height // 2))
        return super().render_lines(crop)

    def line(self, number: int, width: int) -> Strip | None:
        """Paint one line of the drawing."""
        y = number - self._margin.y
        if self._drawn is None or not 0 <= y < self._drawn.height:
            return None
        [segments] = paint(self._drawn, self._marks, self._links, slice(y, y + 1))
        row = strip([Part(" " * self._margin.x), *(Part(segment.text, self._style(segment)) for segment in segments)])
        for box in self._breakpoints:
            place = self._drawn.boxes.get(box)
            if place and place.y == y:  # The sign replaces the top left corner, which no edge uses.
                corner = max(0, self._margin.x) + place.x
                row = Strip.join([row.crop(0, corner), strip([BREAKPOINT]), row.crop(corner + 1)])
        return row

    @property
    def rows_of_boxes_per_page(self) -> int:
        """How many rows of boxes are in view at a time, on average."""
        if self._drawn is None or not self._drawn.height:
            return 1
        rows = {place.y for place in self._drawn.boxes.values()}
        return max(1, self.page * len(rows) // self._drawn.height)

    def move(self, by: int) -> None:
        """Select the nearest box that is `by` rows of boxes down, or up if `by` is negative."""
        boxes = self._in_reading_order()
        if self._drawn is None or not boxes:
            return
        if self._selected not in boxes:
            self._pick(boxes[0])
            return
        places = self._drawn.boxes
        here = places[self._selected]
        rows = sorted({places[box].y for box in boxes})
        row = rows[clamp(rows.index(here.y) + by, 0, len(rows) - 1)]
        centres = {box: places[box].x + places[box].width / 2 for box in boxes if places[box].y == row}
        own_centre = here.x + here.width / 2
        self._pick(min(centres, key=lambda box: abs(centres[box] - own_centre)))

    def move_across(self, by: int) -> None:
        """Select the box that is `by` places further on in reading order."""
        boxes = self._in_reading_order()
        if self._selected in boxes:
            self._pick(boxes[clamp(boxes.index(self._selected) + by, 0, len(boxes) - 1)])
        elif boxes:
            self._pick(boxes[0])

    def on_click(self, event: events.Click) -> None:
        """Select the box under the pointer."""
        if self._drawn and (spot := event.get_content_offset(self)) is not None:
            owner = self._drawn.owner_at(*(spot + self.scroll_offset - self._margin))
            if isinstance(owner, str) and is_selectable(owner):
                self._pick(owner)

    def on_resize(self) -> None:
        """Keep the watched box in view."""
        self._reveal()

    def _in_reading_order(self) -> list[str]:
        if self._drawn is None:
            return []
        places = self._drawn.boxes
        return sorted(filter(is_selectable, places), key=lambda box: (places[box].y, places[box].x))

    def _reveal(self) -> None:
        """Scroll until the watched box is in view, with some of its surroundings."""
        if self._drawn and self._drawn.boxes and self.size.height:
            place = self._drawn.boxes.get(self._watched or "") or next(iter(self._drawn.boxes.values()))
            view = self.scrollable_content_region.size
            around = Spacing.vertical(max(0, (view.height - place.height) // 3))
            around += Spacing.horizontal(max(0, (view.width - place.width) // 3))
            by = Region.get_scroll_to_visible(Region(*self.scroll_offset, *view), Region(*place).grow(around))
            self.scroll_to(*(self.scroll_offset + by), animate=False, force=True)

    def _style(self, segment: Segment) -> str:
        owner = segment.owner
        role = segment.role
        if isinstance(owner, frozenset):  # The segment belongs to one or more links.
            if role == "label":
                return f"italic {_LINK_COLOURS[self._links.get(min(owner), 'undecided')]}"
            return _LINK_COLOURS[role]
        if owner is None:
            return ""
        standing = self._standings.get(owner)
        colour = COLOURS[standing.status] if standing else "white"
        if owner == self._selected:
            if colour in ("white", DIM):
                colour = "blue"
            if role == "border":
                return f"bold {colour}"
            return f"bold reverse {colour}"
        if role != "name":
            return colour
        if colour == DIM or not is_selectable(owner):
            return DIM
        return "bold"
