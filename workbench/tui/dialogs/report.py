"""A report on the whole screen. It is drawn again for each width, and the runs that it names can be opened."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen

from workbench.display.formatting import SHORT
from workbench.errors import WorkbenchError
from workbench.records.enums import Status
from workbench.tui.dialogs.elsewhere import open_elsewhere
from workbench.tui.render.blocks import BLANK, Block, line, plain
from workbench.tui.state.operations import Operations
from workbench.tui.state.reports import FurtherReport, Report, ReportMaker, RunElsewhere
from workbench.tui.state.session import RunSelection
from workbench.tui.text import DIM, Part, content, glyph
from workbench.tui.widgets.document import Document

if TYPE_CHECKING:
    from workbench.display.lines import Line

_ID = re.compile(rf"\b([0-9a-f]{{{SHORT}}}\b(?:\[\d+\])?)")
"""The start of a run's id, and after it perhaps the path of an item."""
_FAR = 10**9


class _Link(NamedTuple):
    """Something in the report that can be opened."""

    line: int
    target: RunSelection | RunElsewhere | FurtherReport


class _Page(Document):
    def __init__(self, resized: Callable[[], None]) -> None:
        super().__init__()
        self._resized = resized

    def on_resize(self) -> None:
        self._resized()


class ReportView(ModalScreen[RunSelection]):
    """Makes a report and shows it. It is dismissed with the run to open, if any, and that stops the work."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss", priority=True),
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "turn_page(-1)"),
        Binding("pagedown,space", "turn_page(1)"),
        Binding("home,g", f"move({-_FAR})"),
        Binding("end,G", f"move({_FAR})"),
        Binding("tab,right,l", "choose(1)"),
        Binding("shift+tab,left,h", "choose(-1)"),
        Binding("enter", "open"),
    ]

    def __init__(self, title: str, maker: ReportMaker, operations: Operations) -> None:
        super().__init__()
        self._maker = maker
        self._operations = operations
        self._page = _Page(self._changed)
        self._frame = Vertical(self._page, classes="dialog")
        self._frame.border_title = content(title)
        self._report = Report(lambda _width: [])
        self._is_working = True
        self._refusal = ""
        self._stale = asyncio.Event()
        self._lines: list[Line] = []
        self._links: list[_Link] = []
        self._chosen = 0

    def compose(self) -> ComposeResult:
        """Lay out the page in its frame."""
        yield self._frame

    def on_mount(self) -> None:
        """Begin to make the report."""
        self.run_worker(self._make())
        self.run_worker(self._keep_drawn())

    def action_move(self, by: int) -> None:
        """Scroll by lines."""
        self._page.move(by)

    def action_turn_page(self, by: int) -> None:
        """Scroll by pages."""
        self._page.move(by * self._page.page)

    def action_choose(self, by: int) -> None:
        """Go to the next or the previous run that the report names."""
        if self._links:
            self._chosen = (self._chosen + by) % len(self._links)
            self._show()
            self._page.scroll_to(y=self._links[self._chosen].line - self._page.page // 2, animate=False)

    def action_open(self, number: int | None = None) -> None:
        """Open what was clicked, or else what is chosen."""
        if not self._links:
            return
        match self._links[self._chosen if number is None else number].target:
            case FurtherReport(title, maker):
                self.app.push_screen(ReportView(title, maker, self._operations), self._pass_on)
            case RunElsewhere() as run:
                try:
                    open_elsewhere(self.app, self._operations.client.folder, run)
                except WorkbenchError as error:
                    self.notify(str(error), severity="error")
            case RunSelection() as selection:
                self.dismiss(selection)

    def _pass_on(self, selection: RunSelection | None) -> None:
        if selection:
            self.dismiss(selection)

    def _changed(self, report: Report | None = None) -> None:
        self._report = report or self._report
        self._stale.set()

    async def _make(self) -> None:
        loop = asyncio.get_running_loop()

        def show_progress(so_far: Report) -> None:  # called on the thread that makes the report
            loop.call_soon_threadsafe(self._changed, so_far)

        try:
            self._report = await self._operations.off_screen(
                partial(self._maker, self._operations.client, show_progress)
            )
        except WorkbenchError as error:
            self._refusal = str(error)
        self._is_working = False
        self._changed()

    async def _keep_drawn(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            if self._page.width > 0:
                self._lines = await asyncio.to_thread(self._report.render, self._page.width)
                self._show()

    def _show(self) -> None:
        blocks = self._blocks()
        if self._is_working:
            blocks = [line(Part("Working…", DIM), lead=(glyph(Status.RUNNING),)), BLANK, *blocks]
        if self._refusal:
            blocks += plain(self._refusal, "red")
        self._page.show(blocks)
        keys = ["↑↓ scroll"]
        if self._links:
            keys += ["tab next run", "enter open it"]
        keys.append("esc stop" if self._is_working else "esc close")
        self._frame.border_subtitle = " · ".join(keys)

    def _blocks(self) -> list[Block]:
        runs = {selection.run_id[:SHORT]: selection for selection in reversed(self._report.runs)}
        named: dict[str, RunSelection | RunElsewhere | FurtherReport] = {**runs, **self._report.links}
        self._links = []
        blocks = []
        for number, segments in enumerate(self._lines):
            parts = []
            for text, colour in segments:
                for piece in _ID.split(text):
                    if piece in named:
                        place = len(self._links)
                        style = "bold reverse blue" if place == self._chosen else "underline blue"
                        parts.append(Part(piece, style, f"screen.open({place})"))
                        self._links.append(_Link(number, named[piece]))
                    else:
                        parts.append(Part(piece, DIM if colour == "dim" else colour))
            blocks.append(line(*parts))
        return blocks
