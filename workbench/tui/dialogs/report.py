"""A report on the whole screen. It is drawn again for each width, and the runs that it names can be opened."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from workbench.display.formatting import SHORT
from workbench.errors import WorkbenchError
from workbench.records.enums import Status
from workbench.threads import in_thread
from workbench.tui.dialogs.elsewhere import open_elsewhere
from workbench.tui.render.blocks import BLANK, Block, line, plain
from workbench.tui.state.operations import Operations
from workbench.tui.state.reports import FurtherReport, Report, ReportMaker, RunElsewhere
from workbench.tui.state.session import RunSelection
from workbench.tui.text import DIM, Part, content, glyph
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.searching import SearchBox, place_among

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

    AUTO_FOCUS = "Document"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", priority=True),
        Binding("enter", "open", priority=True),
        Binding("q", "unless_typing('dismiss')", priority=True),
        Binding("slash", "unless_typing('search')", priority=True),
        Binding("n", "unless_typing('go_to_match(1)')", priority=True),
        Binding("N", "unless_typing('go_to_match(-1)')", priority=True),
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "turn_page(-1)"),
        Binding("pagedown,space", "turn_page(1)"),
        Binding("home,g", f"move({-_FAR})"),
        Binding("end,G", f"move({_FAR})"),
        Binding("tab,right,l", "unless_typing('choose(1)')", priority=True),
        Binding("shift+tab,left,h", "unless_typing('choose(-1)')", priority=True),
    ]

    def __init__(self, title: str, maker: ReportMaker, operations: Operations) -> None:
        super().__init__()
        self._maker = maker
        self._operations = operations
        self._page = _Page(self._changed)
        self._box = SearchBox("this report")
        self._frame = Vertical(self._box, self._page, classes="dialog")
        self._frame.border_title = content(title)
        self._report = Report(lambda _width: [])
        self._is_working = True
        self._refusal = ""
        self._stale = asyncio.Event()
        self._links: list[_Link] = []
        self._chosen = 0

    def compose(self) -> ComposeResult:
        """Lay out the page in its frame."""
        yield self._frame

    def on_mount(self) -> None:
        """Begin to make the report."""
        self.run_worker(self._make())
        self.run_worker(self._keep_drawn())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave keys to the search box while it has the focus."""
        return action != "unless_typing" or not self._box.is_typed_in

    async def action_unless_typing(self, action: str) -> None:
        """Run the action of a key that the search box also uses."""
        await self.run_action(action)

    def action_search(self) -> None:
        """Put the cursor in the search box."""
        self._box.begin()

    def on_input_changed(self, _event: Input.Changed) -> None:
        """Search as the user types."""
        self.action_go_to_match(0)

    def action_go_to_match(self, by: int) -> None:
        """Go to the next match, or with -1 to the previous one."""
        self._page.mark(self._box.sought)
        self._page.go_to_match(by)
        self._show_keys()

    def action_back(self) -> None:
        """End the search, or else close the report."""
        if self._box.display:
            self._box.end()
            self.set_focus(self._page)
        else:
            self.dismiss()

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
            self._changed()
            self._page.scroll_to(y=self._links[self._chosen].line - self._page.page // 2, animate=False)

    async def action_open(self, number: int | None = None) -> None:
        """Open what was clicked, or else what is chosen. In the search box, stop typing."""
        if number is None and self._box.is_typed_in:
            await self._box.catch_up()
            self.set_focus(self._page)
            self._box.display = bool(self._box.sought)
            self.action_go_to_match(0)
            return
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
                is_working = self._is_working
                blocks, self._links = await in_thread(_draw, self._report, self._page.width, self._chosen)
                self._show(blocks, is_working)

    def _show(self, blocks: list[Block], is_working: bool) -> None:
        if is_working:
            blocks = [line(Part("Working…", DIM), lead=(glyph(Status.RUNNING),)), BLANK, *blocks]
        if self._refusal:
            blocks += plain(self._refusal, "red")
        self._page.show(blocks)
        self._show_keys()

    def _show_keys(self) -> None:
        if self._box.sought:
            place = place_among(self._page.current_match, len(self._page.matches))
            self._frame.border_subtitle = f"{place} · n next · N previous · esc end the search"
            return
        keys = ["↑↓ scroll", "/ search"]
        if self._links:
            keys += ["tab next run", "enter open it"]
        keys.append("esc stop" if self._is_working else "esc close")
        self._frame.border_subtitle = " · ".join(keys)


def _draw(report: Report, width: int, chosen: int) -> tuple[list[Block], list[_Link]]:
    """Write a report as blocks, with the links that are in them."""
    runs = {selection.run_id[:SHORT]: selection for selection in reversed(report.runs)}
    named: dict[str, RunSelection | RunElsewhere | FurtherReport] = {**runs, **report.links}
    links: list[_Link] = []
    blocks = []
    for number, segments in enumerate(report.render(width)):
        parts = []
        for text, colour in segments:
            for piece in _ID.split(text):
                if piece in named:
                    place = len(links)
                    style = "bold reverse blue" if place == chosen else "underline blue"
                    parts.append(Part(piece, style, f"screen.open({place})"))
                    links.append(_Link(number, named[piece]))
                else:
                    parts.append(Part(piece, DIM if colour == "dim" else colour))
        blocks.append(line(*parts))
    return blocks, links
