"""One line of text across the screen."""

from collections.abc import Callable

from textual.strip import Strip
from textual.widget import Widget

from workbench.tui.text import Part, strip


class Bar(Widget):
    """A bar is one line that a function draws."""

    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int], list[Part]], id: str) -> None:
        """`draw` is given the bar's width, and returns its parts."""
        super().__init__(id=id)
        self.auto_links = False
        self._draw = draw
        self._parts: list[Part] = []

    def sync(self) -> None:
        """Draw the line again, and repaint it if it has changed."""
        if self.size.width and (parts := self._draw(self.size.width)) != self._parts:
            self._parts = parts
            self.refresh()

    def on_resize(self) -> None:
        """Fit the line to the new width."""
        self.sync()

    def render_line(self, y: int) -> Strip:
        """Return the line for Textual to paint."""
        if not self._parts:  # The first resize event comes only after the first frame.
            self._parts = self._draw(self.size.width)
        return strip(self._parts).crop_extend(0, self.size.width, None).apply_style(self.rich_style)
