"""A page that someone must read before they answer."""

from collections.abc import Callable

from textual.geometry import Region
from textual.strip import Strip

from workbench.display.formatting import count
from workbench.tui.text import Part, strip
from workbench.tui.widgets.document import Document


class Reading(Document):
    """This is a document that says how much of it is still below, and tells its owner when it is painted."""

    can_focus = False
    MOST_WRAPPED_AT_ONCE = 1000

    def __init__(self, page_key: str, on_paint: Callable[[], None] = lambda: None, id: str | None = None) -> None:
        super().__init__(id)
        self._page_key = page_key
        self._on_paint = on_paint

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw the lines that are in view."""
        self._on_paint()
        return super().render_lines(crop)

    def line(self, number: int, width: int) -> Strip | None:
        """Return one wrapped line, or in place of the last one in view, the count of those that are left."""
        left = self.virtual_size.height - number
        if left > 1 and number == self.scroll_offset.y + self.page:
            return strip([Part(f"↓ {count(left, 'more line')} · {self._page_key}", "bold yellow")])
        return super().line(number, width)
