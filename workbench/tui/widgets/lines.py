"""The base of every view: it draws only the lines that are in sight, however many there are."""

from typing import NamedTuple

from rich.style import Style
from textual import events
from textual.geometry import Offset, Region
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.tui.render.blocks import Block
from workbench.tui.render.wrapping import wrap


class _Frame(NamedTuple):
    """These values hold for a whole repaint, and are too slow to look up again for each line."""

    width: int
    scroll: Offset
    style: Style


class Lines(ScrollView, inherit_bindings=False):
    """This is a scrolling view whose subclasses implement `line`.

    It has no key bindings, because keys go through the screen's table of actions.
    """

    ALLOW_SELECT = False
    can_focus = True

    class Scrolled(Message):
        """The user has scrolled the view."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._frame = _Frame(width=0, scroll=Offset(), style=Style())
        self._notice: list[Block] = []
        self._notice_lines: dict[int, list[Strip]] = {}

    @property
    def room(self) -> int:
        """Return the width that is left for content."""
        return self.scrollable_content_region.width

    @property
    def page(self) -> int:
        """Return how many lines a page up or down moves."""
        return max(1, self.scrollable_content_region.height - 1)

    def line(self, number: int, width: int) -> Strip | None:
        """Return the content's line of that number, or None if there is none."""
        raise NotImplementedError

    def set_notice(self, notice: list[Block]) -> None:
        """Show a notice in place of the content, such as advice about an empty view. An empty list removes it."""
        if notice != self._notice:
            self._notice = notice
            self._notice_lines = {}
            self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw the lines that are in view."""
        self._frame = _Frame(width=self.room, scroll=self.scroll_offset, style=self.rich_style)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        """Draw the line that is `y` rows below the top of the view."""
        frame = self._frame
        if self._notice:
            row = self._notice_line(y, frame.width)
            left = 0
        else:
            row = self.line(frame.scroll.y + y, frame.width)
            left = frame.scroll.x
        if not row:
            return Strip.blank(frame.width, frame.style)
        return row.crop_extend(left, left + frame.width, None).apply_style(frame.style)

    def _notice_line(self, number: int, width: int) -> Strip | None:
        if width not in self._notice_lines:
            self._notice_lines[width] = [row for block in self._notice for row in wrap(block, width - 2)]
        rows = self._notice_lines[width]
        if number >= len(rows) or not rows[number]:
            return None
        return Strip.join([Strip.blank(1), rows[number]])

    def move(self, by: int) -> None:
        """Scroll down by that many lines, or up if `by` is negative."""
        self.scroll_to(y=self.scroll_offset.y + by, animate=False)
        self.post_message(self.Scrolled())

    def on_mouse_scroll_up(self, _event: events.MouseScrollUp) -> None:
        """Report that the user has scrolled."""
        self.post_message(self.Scrolled())

    def on_mouse_scroll_down(self, _event: events.MouseScrollDown) -> None:
        """Report that the user has scrolled."""
        self.post_message(self.Scrolled())
