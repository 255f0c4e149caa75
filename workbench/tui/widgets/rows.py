"""A list of any length. Its owner keeps the items and the selection."""

from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.geometry import Size, clamp
from textual.strip import Strip

from workbench.tui.text import Part, strip
from workbench.tui.widgets.lines import Lines


class Rows(Lines):
    """This is a list with a cursor. It asks its owner to draw only the rows that are in view."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}

    def __init__(self, draw: Callable[[int, int], list[Part]], pick: Callable[[int], None]) -> None:
        """`draw` is given a row's number and width. `pick` is given the number of a row that the user selects."""
        super().__init__()
        self._draw = draw
        self._pick = pick
        self.length = 0
        self.cursor: int | None = None

    def show(self, length: int, cursor: int | None, *, reveal: bool = True) -> None:
        """Set the number of rows and the selected one. With `reveal`, scroll to the cursor if it has moved."""
        moved = cursor != self.cursor
        self.length = length
        self.cursor = cursor
        self.virtual_size = Size(0, length)
        if moved and reveal:
            self._reveal()
        self.refresh()

    def line(self, number: int, width: int) -> Strip | None:
        """Draw one row, highlighted if the cursor is on it."""
        if number >= self.length:
            return None
        parts = self._draw(number, width - 2)
        if number != self.cursor:
            return strip([Part(" ", "blue"), *parts])
        row = strip([Part("▌", "blue"), *parts])
        return row.crop_extend(0, width, None).apply_style(self.get_component_rich_style("rows--cursor"))

    def move(self, by: int) -> None:
        """Select the row that is `by` rows down, or up if `by` is negative."""
        if not self.length:
            return
        start = -1 if self.cursor is None else self.cursor  # Without a cursor, start just above the first row.
        self._pick(clamp(start + by, 0, self.length - 1))
        self._reveal()

    def on_click(self, event: events.Click) -> None:
        """Select the row under the pointer."""
        spot = event.get_content_offset(self)
        if spot is not None and (number := spot.y + self.scroll_offset.y) < self.length:
            self._pick(number)
        else:
            event.stop()  # A menu would otherwise take the click as a choice of the current row.

    def on_resize(self) -> None:
        """Keep the cursor in view."""
        self._reveal()

    def _reveal(self) -> None:
        if self.cursor is not None and self.size.height:
            margin = min(2, self.page // 3)
            top = max(min(self.scroll_offset.y, self.cursor - margin), self.cursor + margin - self.page)
            self.scroll_to(y=top, animate=False, force=True)
