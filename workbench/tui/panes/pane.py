"""What all panes share: a frame, and the moves that keys make in them."""

from collections.abc import Awaitable, Callable
from typing import ClassVar, cast

from textual.containers import Container
from textual.widget import Widget
from textual.worker import WorkType

from workbench.tui.render.blocks import Block, line
from workbench.tui.state.session import Session
from workbench.tui.text import DIM, KEY, Part, click_action, content
from workbench.tui.widgets.lines import Lines
from workbench.values import Json


class Pane(Container):
    """A pane is a framed view of the session. Subclasses set `view`, and implement `sources` and `redraw`."""

    NAME: ClassVar[str]
    NUMBER: ClassVar[int]
    HINTS: ClassVar[tuple[str, ...]] = ()
    """The ids of the actions to suggest first while it has the focus."""
    OPENS: ClassVar[str] = ""
    """The footer's name for what the enter key does in this pane."""

    view: Lines

    def __init__(self, session: Session) -> None:
        super().__init__(id=self.NAME.lower())
        self.session = session
        self._shown: object = None
        self._titles: tuple[str, str] | None = None

    @property
    def entry(self) -> Widget:
        """Return the widget that takes the focus when the user comes to the pane."""
        return self.view

    def sync(self) -> None:
        """Redraw the pane if anything that it shows has changed."""
        if (sources := self.sources()) != self._shown:
            self._shown = sources
            self.redraw()

    def sources(self) -> tuple[object, ...]:
        """Return all the values that the pane is drawn from. It is redrawn only when they change."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Bring the view up to date with the session."""
        raise NotImplementedError

    def set_current(self, is_current: bool) -> None:
        """Highlight the frame, or stop doing so. Only the frame is restyled, as its contents would be slow to do."""
        if is_current != self.has_class("-current"):
            self.set_class(is_current, "-current", update=False)
            self.app.stylesheet.apply(self)

    def set_titles(self, about: str = "", below: str = "") -> None:
        """Title the frame with the pane's number and name followed by `about`, and write `below` under it."""
        title = f"{self.NUMBER} {self.NAME}"
        if about:
            title += f" · {about}"
        self.set_frame(title, below)

    def set_frame(self, title: str, below: str) -> None:
        """Set the whole text at the top and at the bottom of the frame."""
        if self._titles != (title, below):
            self._titles = title, below
            self.border_title = content(title)
            self.border_subtitle = content(below) if below else None

    def hint(self, action: str, does: str, style: str = DIM) -> Block:
        """Make the sentence "Press KEY ..." for an action. A click on it runs the action."""
        click = click_action(action)
        return line(
            Part("Press ", style, click), Part(self.session.keys[action], KEY, click), Part(f" {does}", style, click)
        )

    def load(self, work: Callable[[], Awaitable[None]]) -> None:
        """Read something in the background, and cancel the pane's previous read."""
        self.run_worker(cast(WorkType[None], work), exclusive=True)

    def enter(self) -> None:
        """React to the user coming to this pane."""

    def move(self, by: int) -> None:
        """Move down by that many rows, or up if `by` is negative."""
        self.view.move(by)

    def turn_page(self, by: int) -> None:
        """Move down by that many pages, or up if `by` is negative."""
        self.move(by * self.view.page)

    def move_across(self, by: int) -> None:
        """Move right, or left if `by` is negative."""

    def open(self) -> str | None:
        """Handle the enter key. Return the id of an action to run next, if any."""
        return None

    def back(self) -> bool:
        """Handle the escape key. Return False if there is nothing in this pane to step out of."""
        return False

    def copied(self) -> tuple[str, Json] | None:
        """Return the name and the value of what the copy key takes in this pane, if anything."""
        step = self.session.step
        if step is None:
            return None
        if step.error:
            return "the error", step.error.message
        if step.finished:
            return "the output", step.output
        return "the input", step.input
