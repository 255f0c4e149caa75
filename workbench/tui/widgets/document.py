"""A scrolling page of blocks."""

from textual.geometry import Region, Size
from textual.strip import Strip

from workbench.tui.render.blocks import Block
from workbench.tui.render.wrapping import wrap
from workbench.tui.widgets.lines import Lines


class Document(Lines):
    """A document shows blocks. It wraps only those that have changed, so it keeps up with a fast stream."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self._blocks: list[Block] = []
        self._subject: object = None
        self._grows = False
        self._width = 0
        self._wrapped: dict[Block, list[Strip]] = {}
        self._lines: list[Strip] = []

    @property
    def width(self) -> int:
        """Return the width to which the text is wrapped."""
        return self.room - 1

    def show(self, blocks: list[Block], subject: object = None, *, grows: bool = False) -> None:
        """Show the blocks. `subject` is any value that identifies what the page is about.

        A new subject is shown from its top. A page that `grows` keeps its end in view until the user scrolls up.
        """
        is_new = (subject, grows) != (self._subject, self._grows)
        if is_new or blocks != self._blocks:
            at_end = is_new or self.is_vertical_scroll_end
            self._blocks = blocks
            self._subject = subject
            self._grows = grows
            self._wrap(at_end)
            if is_new and not grows:
                self.scroll_to(y=0, animate=False, force=True)

    def line(self, number: int, width: int) -> Strip | None:
        """Return one wrapped line."""
        if number >= len(self._lines):
            return None
        return self._lines[number]

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw the lines that are in view."""
        if self.width != self._width:  # A resize event comes only after the first frame at the new size.
            self._wrap(at_end=True)
        return super().render_lines(crop)

    def on_resize(self) -> None:
        """Wrap the text to the new width."""
        if self.width != self._width or self._grows:
            self._wrap(at_end=True)

    def _wrap(self, at_end: bool) -> None:
        width = self.width
        if width < 1:
            # A hidden widget has no size, and gets no resize event if it comes back as wide as before.
            width = self._width
        if width < 1:
            return
        known = self._wrapped if width == self._width else {}
        self._width = width
        self._wrapped = {block: known.get(block) or wrap(block, width) for block in self._blocks}
        self._lines = [row for block in self._blocks for row in self._wrapped[block]]
        self.virtual_size = Size(0, len(self._lines))
        if self._grows and at_end:
            self.scroll_to(y=len(self._lines), animate=False, force=True)
        self.refresh()
