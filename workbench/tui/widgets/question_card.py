"""One question in full, above the means to answer it."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from workbench.tui.render.blocks import BLANK, Block
from workbench.tui.render.question import Page
from workbench.tui.text import width_of
from workbench.tui.widgets.area import MessageBox
from workbench.tui.widgets.choices import Choices
from workbench.tui.widgets.reading import Reading

_MARGINS = 3
_ALWAYS_TWO_COLUMNS = 120
_SHORT_PAGE = 12
_LONGEST_HEADING = 2
_FILLED = 0.85
"""About how much of a line is used when words are wrapped."""


class QuestionCard(Vertical):
    """This shows a page: in two columns if the card is wide or the page is a long pair, or else in one."""

    def __init__(self, box: MessageBox, page_key: str, on_paint: Callable[[], None]) -> None:
        super().__init__()
        self._heading = Reading(page_key, id="heading")
        self._first = Reading(page_key, on_paint)
        self._second = Reading(page_key)
        self._box = box
        self.choices = Choices()

    def compose(self) -> ComposeResult:
        """Lay out the page, the box for a text answer, and the buttons."""
        yield self._heading
        yield Horizontal(self._first, self._second, id="halves")
        yield self._box
        yield self.choices

    def show(self, page: Page, subject: object, width: int) -> int:
        """Show a page in a card of that width. Returns about how many lines it needs."""
        one_column = _height(page.blocks, width)
        has_halves = page.first and page.second and _height(page.heading, width) <= _LONGEST_HEADING
        is_split = bool(has_halves) and (width >= _ALWAYS_TWO_COLUMNS or (page.is_pair and one_column > _SHORT_PAGE))
        self._heading.display = self._second.display = is_split
        if not is_split:
            self._first.show(page.blocks, subject)
            return one_column
        self._heading.show(page.heading, subject)
        self._first.show(_without_top_margin(page.first), subject)
        self._second.show(_without_top_margin(page.second), subject)
        return _LONGEST_HEADING + max(_height(page.first, width // 2), _height(page.second, width // 2))

    def turn_page(self, by: int) -> None:
        """Scroll both halves by pages."""
        for half in (self._first, self._second):
            half.move(by * half.page)


def _without_top_margin(blocks: list[Block]) -> list[Block]:
    return blocks[1:] if blocks[0] == BLANK else blocks


def _height(blocks: list[Block], width: int) -> int:
    """Estimate the lines that blocks take, without the cost of wrapping them."""
    lines = 0
    for block in blocks:
        room = max(1, int((width - _MARGINS - width_of(block.lead)) * _FILLED))
        rows = "".join(part.text for part in block.parts).split("\n")
        lines += sum(1 + len(row) // room for row in rows)
    return lines
