"""A short list to choose from."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from rich.cells import cell_len
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static

from workbench.errors import WorkbenchError
from workbench.tui.composer.keys import KEYS
from workbench.tui.text import DIM, KEY, Part, content, spread
from workbench.tui.widgets.rows import Rows

Step = Callable[[], object]
"""It may give something to await."""

_WIDEST_LABEL = 44


class Item(NamedTuple):
    label: str
    step: Step
    about: str = ""
    key: str = ""


async def take(app: App[Any], step: Step) -> None:
    try:
        if inspect.isawaitable(outcome := step()):
            await outcome
    except WorkbenchError as error:
        app.notify(str(error), severity="error")


class Menu(ModalScreen[None]):
    CSS_PATH = "composer.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(KEYS[id].keys, action, priority=True, id=id)
        for id, action in {"up": "move(-1)", "down": "move(1)", "open": "choose", "back": "dismiss"}.items()
    ]

    def __init__(self, title: str, items: Sequence[Item], intro: str = "") -> None:
        super().__init__()
        self._title, self._items, self._intro = title, items, intro
        self._rows = Rows(self._draw, lambda number: self._rows.show(len(items), number))
        for number, item in enumerate(items):
            if len(item.key) == 1:
                self._bindings.bind(item.key, f"choose({number})", priority=True)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = content(self._title), "↑↓ move · enter choose · esc close"
            yield from [Static(content(self._intro))] if self._intro else []
            yield self._rows

    def on_mount(self) -> None:
        self._rows.show(len(self._items), 0)
        self.set_focus(self._rows)

    async def on_click(self, event: events.Click) -> None:
        if event.widget is self._rows:
            self.app.call_later(self.action_choose)

    def action_move(self, by: int) -> None:
        self._rows.move(by)

    async def action_choose(self, number: int | None = None) -> None:
        """The step is taken at once, so that the keys that follow reach the screen that it opens."""
        if self.is_active:
            app, item = self.app, self._items[self._rows.cursor or 0 if number is None else number]
            app.pop_screen()
            await take(app, item.step)

    def _draw(self, number: int, width: int) -> list[Part]:
        item, keys = self._items[number], max(len(item.key) for item in self._items)
        labels = min(_WIDEST_LABEL, max(cell_len(item.label) for item in self._items))
        key = Part(f" {item.key:<{keys}}  " if keys else " ", KEY)
        gap = " " * max(2, labels + 2 - cell_len(item.label))
        return spread([key, Part(item.label), Part(gap + item.about, DIM)], [], width)
