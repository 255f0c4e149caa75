"""What all panes share: a frame, and the moves that keys make in them."""

from collections.abc import Awaitable, Callable
from typing import ClassVar, cast

from textual.containers import Container
from textual.widget import Widget
from textual.worker import WorkType

from workbench.tui.render.blocks import Block, line
from workbench.tui.state.session import Session
from workbench.tui.text import DIM, KEY, Part, content
from workbench.tui.widgets.lines import Lines
from workbench.values import Json


class Pane(Container):
    NAME: ClassVar[str]
    NUMBER: ClassVar[int]
    HINTS: ClassVar[tuple[str, ...]] = ()
    """The ids of the actions to suggest first while it has the focus."""
    OPENS: ClassVar[str] = ""
    """What `enter` does here."""

    view: Lines

    def __init__(self, session: Session) -> None:
        super().__init__(id=self.NAME.lower())
        self.session = session
        self._shown: object = None
        self._titles: tuple[str, str] | None = None

    @property
    def entry(self) -> Widget:
        """What takes the focus."""
        return self.view

    def sync(self) -> None:
        if (sources := self.sources()) != self._shown:
            self._shown = sources
            self.redraw()

    def sources(self) -> tuple[object, ...]:
        """All that it draws from. It is drawn again only when this changes."""
        raise NotImplementedError

    def redraw(self) -> None:
        raise NotImplementedError

    def set_current(self, is_current: bool) -> None:
        """Only the frame changes. To style all that is inside it again would make the key feel slow."""
        if is_current != self.has_class("-current"):
            self.set_class(is_current, "-current", update=False)
            self.app.stylesheet.apply(self)

    def set_titles(self, about: str = "", below: str = "") -> None:
        self.set_frame(f"{self.NUMBER} {self.NAME}" + (about and f" · {about}"), below)

    def set_frame(self, title: str, below: str) -> None:
        if self._titles != (title, below):
            self._titles = title, below
            self.border_title = content(title)
            self.border_subtitle = content(below) if below else None

    def hint(self, action: str, does: str, style: str = DIM) -> Block:
        """A sentence that names the key of an action. A click on it runs the action."""
        click = f"screen.act({action!r})"
        return line(
            Part("Press ", style, click), Part(self.session.keys[action], KEY, click), Part(f" {does}", style, click)
        )

    def load(self, work: Callable[[], Awaitable[None]]) -> None:
        """Read something in the background, in place of whatever was being read."""
        self.run_worker(cast(WorkType[None], work), exclusive=True)

    def enter(self) -> None:
        """The user has come to this pane."""

    def move(self, by: int) -> None:
        self.view.move(by)

    def turn_page(self, by: int) -> None:
        self.move(by * self.view.page)

    def move_across(self, by: int) -> None:
        """Left or right."""

    def open(self) -> str | None:
        """Returns the id of an action to go on with."""
        return None

    def back(self) -> bool:
        """False if there is nothing here to step out of."""
        return False

    def copied(self) -> tuple[str, Json] | None:
        """What copying takes here, and its name."""
        step = self.session.step
        if step is None:
            return None
        if step.error:
            return "the error", step.error.message
        return ("the output", step.output) if step.finished else ("the input", step.input)
