"""One line of text across the screen."""

from collections.abc import Callable

from textual.strip import Strip
from textual.widget import Widget

from workbench.tui.text import Part, strip


class Bar(Widget):
    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int], list[Part]], id: str) -> None:
        """`draw` is given the width."""
        super().__init__(id=id)
        self.auto_links = False
        self._draw = draw
        self._parts: list[Part] = []

    def sync(self) -> None:
        if self.size.width and (parts := self._draw(self.size.width)) != self._parts:
            self._parts = parts
            self.refresh()

    def on_resize(self) -> None:
        self.sync()

    def render_line(self, y: int) -> Strip:
        self._parts = self._parts or self._draw(self.size.width)  # it is told its size only after the first frame
        return strip(self._parts).crop_extend(0, self.size.width, None).apply_style(self.rich_style)
