"""A page of blocks. It takes a fast stream, as only the blocks that changed are wrapped again."""

from textual.geometry import Region, Size
from textual.strip import Strip

from workbench.tui.render.blocks import Block
from workbench.tui.render.wrapping import wrap
from workbench.tui.widgets.lines import Lines


class Document(Lines):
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
        """Of its text."""
        return self.room - 1

    def show(self, blocks: list[Block], subject: object = None, *, grows: bool = False) -> None:
        """A new subject is shown from its top. One that `grows` keeps its end in view, until the user scrolls up."""
        is_new = (subject, grows) != (self._subject, self._grows)
        if is_new or blocks != self._blocks:
            at_end = is_new or self.is_vertical_scroll_end
            self._blocks, self._subject, self._grows = blocks, subject, grows
            self._wrap(at_end)
            if is_new and not grows:
                self.scroll_to(y=0, animate=False, force=True)

    def line(self, number: int, width: int) -> Strip | None:
        return self._lines[number] if number < len(self._lines) else None

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._width:  # it is told its size only after the first frame
            self._wrap(at_end=True)
        return super().render_lines(crop)

    def on_resize(self) -> None:
        if self.width != self._width or self._grows:
            self._wrap(at_end=True)

    def _wrap(self, at_end: bool) -> None:
        # While hidden it has no size, and it is not told of one that is the same as before.
        if (width := self.width if self.width > 0 else self._width) < 1:
            return
        known = self._wrapped if width == self._width else {}
        self._width, self._wrapped = width, {block: known.get(block) or wrap(block, width) for block in self._blocks}
        self._lines = [row for block in self._blocks for row in self._wrapped[block]]
        self.virtual_size = Size(0, len(self._lines))
        if self._grows and at_end:
            self.scroll_to(y=len(self._lines), animate=False, force=True)
        self.refresh()
