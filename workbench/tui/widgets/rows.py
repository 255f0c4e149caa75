"""A list of any length. Its owner keeps the items and the selection."""

from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.geometry import Size
from textual.strip import Strip

from workbench.tui.text import Part, strip
from workbench.tui.widgets.lines import Lines


class Rows(Lines):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}

    def __init__(self, draw: Callable[[int, int], list[Part]], pick: Callable[[int], None]) -> None:
        """`draw` is given a row's number and width."""
        super().__init__()
        self._draw, self._pick = draw, pick
        self.length = 0
        self.cursor: int | None = None

    def show(self, length: int, cursor: int | None, *, reveal: bool = True) -> None:
        moved = cursor != self.cursor
        self.length, self.cursor = length, cursor
        self.virtual_size = Size(0, length)
        if moved and reveal:
            self._reveal()
        self.refresh()

    def line(self, number: int, width: int) -> Strip | None:
        if number >= self.length:
            return None
        is_cursor = number == self.cursor
        row = strip([Part("▌" if is_cursor else " ", "blue"), *self._draw(number, width - 2)])
        if not is_cursor:
            return row
        return row.crop_extend(0, width, None).apply_style(self.get_component_rich_style("rows--cursor"))

    def move(self, by: int) -> None:
        if self.length:
            start = self.cursor if self.cursor is not None else -1 if by > 0 else 0
            self._pick(max(0, min(start + by, self.length - 1)))
            self._reveal()

    def on_click(self, event: events.Click) -> None:
        spot = event.get_content_offset(self)
        if spot is not None and (number := spot.y + self.scroll_offset.y) < self.length:
            self._pick(number)
        else:
            event.stop()  # or a menu would take it for a choice of the current row

    def on_resize(self) -> None:
        self._reveal()

    def _reveal(self) -> None:
        if self.cursor is not None and self.size.height:
            margin = min(2, self.page // 3)
            top = max(min(self.scroll_offset.y, self.cursor - margin), self.cursor + margin - self.page)
            self.scroll_to(y=top, animate=False, force=True)
