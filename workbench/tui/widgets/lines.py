"""The base of every view: it draws only the lines that are in sight, however many there are."""

from rich.style import Style
from textual import events
from textual.geometry import Offset, Region
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.tui.render.blocks import Block
from workbench.tui.render.wrapping import wrap


class Lines(ScrollView, inherit_bindings=False):
    """Keys come from the screen's table of actions, so it has none of its own."""

    ALLOW_SELECT = False
    can_focus = True

    class Scrolled(Message):
        """The user scrolled it."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._frame = 0, Offset(), Style()
        self._notice: list[Block] = []
        self._notice_lines: dict[int, list[Strip]] = {}

    @property
    def room(self) -> int:
        return self.scrollable_content_region.width

    @property
    def page(self) -> int:
        return max(1, self.scrollable_content_region.height - 1)

    def line(self, number: int, width: int) -> Strip | None:
        raise NotImplementedError

    def set_notice(self, notice: list[Block]) -> None:
        """Shown in place of the lines: what to do about a view that is empty."""
        if notice != self._notice:
            self._notice, self._notice_lines = notice, {}
            self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        # These are too slow to look up again for each line.
        self._frame = self.room, self.scroll_offset, self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        room, (left, top), style = self._frame
        if self._notice:
            if room not in self._notice_lines:
                self._notice_lines[room] = [row for block in self._notice for row in wrap(block, room - 2)]
            row, left = self._notice_lines[room][y] if y < len(self._notice_lines[room]) else None, 0
            row = row and Strip.join([Strip.blank(1), row])
        else:
            row = self.line(top + y, room)
        return row.crop_extend(left, left + room, None).apply_style(style) if row else Strip.blank(room, style)

    def move(self, by: int) -> None:
        self.scroll_to(y=self.scroll_offset.y + by, animate=False)
        self.post_message(self.Scrolled())

    def on_mouse_scroll_up(self, _event: events.MouseScrollUp) -> None:
        self.post_message(self.Scrolled())

    def on_mouse_scroll_down(self, _event: events.MouseScrollDown) -> None:
        self.post_message(self.Scrolled())
