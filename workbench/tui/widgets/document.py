"""A scrolling page of blocks."""

from bisect import bisect_right
from itertools import accumulate
from typing import ClassVar

from textual.geometry import Region, Size
from textual.strip import Strip

from workbench.tui.render.blocks import Block
from workbench.tui.render.marking import Occurrence, Occurrences, Span, marked, spans_in
from workbench.tui.render.wrapping import guess_height, wrap
from workbench.tui.widgets.lines import Lines


class Document(Lines):
    """A document shows blocks. It wraps only those that have changed, so it keeps up with a fast stream.

    Of a long page it wraps only the blocks near the view, and guesses the height of the others.
    """

    MOST_WRAPPED_AT_ONCE: ClassVar[int] = 120
    """A page of up to this many lines is wrapped whole, and so its height is exact."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self._blocks: list[Block] = []
        self._subject: object = None
        self._grows = False
        self._width = 0
        self._wrapped: dict[Block, list[Strip]] = {}
        self._heights: list[int] = []
        self._starts = [0]
        """The first line of each block, and last the number of lines."""
        self._goal: int | Occurrence | None = None
        """The block or the match to scroll to, once the page has a size."""
        self._sought = ""
        self._spans: dict[int, list[list[Span]]] = {}
        self.matches = Occurrences([], "")
        self.current_match: int | None = None

    @property
    def width(self) -> int:
        """Return the width to which the text is wrapped."""
        return self.room - 1

    def show(self, blocks: list[Block], subject: object = None, *, grows: bool = False, start: int = 0) -> None:
        """Show the blocks. `subject` is any value that identifies what the page is about.

        A new subject is shown from the block numbered `start`, or from the first match after that. A page that `grows`
        keeps its end in view until the user scrolls up.
        """
        is_new = (subject, grows) != (self._subject, self._grows)
        if not is_new and blocks == self._blocks:
            return
        at_end = is_new or self.is_vertical_scroll_end
        if subject != self._subject:
            self._wrapped = {}
        self._blocks = blocks
        self._subject = subject
        self._grows = grows
        self._count_matches()
        self._lay_out(at_end)
        if is_new:
            self._goal = None if grows else start
            self._choose_match_from(start)
        self._settle()

    def mark(self, text: str) -> None:
        """Mark a text wherever it is on the page, and go to its first match from the top of the view."""
        if text != self._sought:
            self._sought = text
            self._count_matches()
            self._choose_match_from(self._block_at(self.scroll_offset.y))
            if self.current_match is None:
                self.go_to_match(1)
            self._settle()
            self.refresh()

    def go_to_match(self, by: int) -> None:
        """Go to the next match, or with -1 to the previous one. After the last comes the first."""
        if not self.matches:
            return
        if self.current_match is None:
            number = self.matches.before(self._block_at(self.scroll_offset.y)) + min(by, 0)
        else:
            number = self.current_match + by
        self.current_match = number % len(self.matches)
        self._goal = self.matches[self.current_match]
        self._settle()
        self.refresh()

    def line(self, number: int, width: int) -> Strip | None:
        """Return one wrapped line."""
        if number >= self._starts[-1]:
            return None
        block = self._block_at(number)
        rows = self._wrapped.get(self._blocks[block], [])
        within = number - self._starts[block]
        if within >= len(rows):
            return None
        row = rows[within]
        if self.matches:
            before = self.matches.before(block)
            for nth, spans in enumerate(self._spans_of(block)):
                for span in spans:
                    if span.line == within:
                        row = marked(row, span, is_current=before + nth == self.current_match)
        return row

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw the lines that are in view."""
        if self.width != self._width:  # A resize event comes only after the first frame at the new size.
            self._lay_out(at_end=True)
        self._settle()
        return super().render_lines(crop)

    def on_resize(self) -> None:
        """Wrap the text to the new width."""
        if self.width != self._width or self._grows:
            self._lay_out(at_end=True)

    def _count_matches(self) -> None:
        self._spans = {}
        self.matches = Occurrences(self._blocks, self._sought)
        if self.current_match is not None and self.current_match >= len(self.matches):
            self.current_match = None

    def _choose_match_from(self, block: int) -> None:
        self.current_match = None
        if (number := self.matches.before(block)) < len(self.matches):
            self.current_match = number
            self._goal = self.matches[number]

    def _spans_of(self, block: int) -> list[list[Span]]:
        if block not in self._spans:
            self._spans[block] = spans_in(self._wrapped[self._blocks[block]], self._sought)
        return self._spans[block]

    def _block_at(self, line: int) -> int:
        return max(0, min(bisect_right(self._starts, line), len(self._blocks)) - 1)

    def _lay_out(self, at_end: bool) -> None:
        # A hidden widget has no size, and gets no resize event if it comes back as wide as before.
        width = self.width if self.width > 0 else self._width
        if width < 1:
            return
        if width != self._width:
            self._wrapped = {}
            self._spans = {}
            if self._goal is None and self.scroll_offset.y and not self._grows:
                self._goal = self._block_at(self.scroll_offset.y)
        self._width = width
        self._heights = [guess_height(block, width) for block in self._blocks]
        known, self._wrapped = self._wrapped, {}
        for number, block in enumerate(self._blocks if known else ()):
            if rows := known.get(block):
                self._wrapped[block] = rows
                self._heights[number] = len(rows)
        self._measure()
        if self._starts[-1] <= self.MOST_WRAPPED_AT_ONCE:
            self._wrap(range(len(self._blocks)))
        if self._grows and at_end:
            self._scroll(self._starts[-1])
        self.refresh()

    def _measure(self) -> None:
        self._starts = [0, *accumulate(self._heights)]
        self.virtual_size = Size(0, self._starts[-1])

    def _wrap(self, numbers: range) -> bool:
        """Wrap these blocks. Returns whether a guessed height has proved wrong."""
        has_moved = False
        for number in numbers:
            block = self._blocks[number]
            if block not in self._wrapped:
                self._wrapped[block] = wrap(block, self._width)
            has_moved |= self._heights[number] != len(self._wrapped[block])
            self._heights[number] = len(self._wrapped[block])
        if has_moved:
            self._measure()
        return has_moved

    def _wrap_around(self, line: int) -> bool:
        """Wrap a page from that line on, and one above it so that scrolling up meets no guess."""
        return self._wrap(range(self._block_at(line - self.page - 1), self._block_at(line + self.page + 1) + 1))

    def _settle(self) -> None:
        """Wrap what is in view. The line at the top stays there, or at the page's end the last one stays in view."""
        if self.width < 1 or self.width != self._width or not self._blocks:
            return
        if self._goal is not None:
            self._reach(self._goal)
            self._goal = None
        top = self.scroll_offset.y
        at_end = self.is_vertical_scroll_end and (top > 0 or self._grows)
        block = self._block_at(top)
        within = top - self._starts[block]
        while self._wrap_around(self.scroll_offset.y):
            self._scroll(self._starts[-1] if at_end else self._starts[block] + min(within, self._heights[block] - 1))

    def _reach(self, goal: int | Occurrence) -> None:
        block = min(goal.block if isinstance(goal, Occurrence) else goal, len(self._blocks) - 1)
        while self._wrap_around(self._starts[block]) or self._wrap_around(self._starts[block + 1]):
            pass
        line = self._starts[block]
        above = 0
        if isinstance(goal, Occurrence):
            above = self.page // 3
            if found := self._spans_of(block)[: goal.nth + 1]:
                line += found[-1][0].line
        is_on_first_page = line < self.page - 1
        self._scroll(0 if is_on_first_page else line - above)

    def _scroll(self, line: int) -> None:
        self.scroll_to(y=line, animate=False, force=True)
