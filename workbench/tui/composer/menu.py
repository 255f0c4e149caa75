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

Callback = Callable[[], object]
"""A callback that takes no arguments, and may be async."""

_WIDEST_LABEL = 44


class MenuItem(NamedTuple):
    """One line of a menu: its label, what choosing it does, a description, and a key that chooses it."""

    label: str
    step: Callback
    about: str = ""
    key: str = ""


async def run_callback(app: App[Any], step: Callback) -> None:
    """Call a callback and await it if it is async. A WorkbenchError is shown as a notification."""
    try:
        if inspect.isawaitable(outcome := step()):
            await outcome
    except WorkbenchError as error:
        app.notify(str(error), severity="error")


class Menu(ModalScreen[None]):
    """A dialog that lists items, and closes when one is chosen."""

    CSS_PATH = "composer.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(KEYS[id].keys, action, priority=True, id=id)
        for id, action in {"up": "move(-1)", "down": "move(1)", "open": "choose", "back": "dismiss"}.items()
    ]

    def __init__(self, title: str, items: Sequence[MenuItem], intro: str = "") -> None:
        super().__init__()
        self._title = title
        self._items = items
        self._intro = intro
        self._rows = Rows(self._draw, lambda number: self._rows.show(len(items), number))
        for number, item in enumerate(items):
            if len(item.key) == 1:
                self._bindings.bind(item.key, f"choose({number})", priority=True)

    def compose(self) -> ComposeResult:
        """Put the introduction, if there is one, above the items."""
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = content(self._title)
            dialog.border_subtitle = "↑↓ move · enter choose · esc close"
            if self._intro:
                yield Static(content(self._intro))
            yield self._rows

    def on_mount(self) -> None:
        """Select the first item."""
        self._rows.show(len(self._items), 0)
        self.set_focus(self._rows)

    async def on_click(self, event: events.Click) -> None:
        """Choose the item that was clicked."""
        if event.widget is self._rows:
            self.app.call_later(self.action_choose)

    def action_move(self, by: int) -> None:
        """Move the selection by a number of lines."""
        self._rows.move(by)

    async def action_choose(self, number: int | None = None) -> None:
        """Close the menu and run an item, by default the selected one.

        It runs at once, so that the keys that follow reach the screen that it opens.
        """
        if not self.is_active:
            return
        if number is None:
            number = self._rows.cursor or 0
        app = self.app
        app.pop_screen()
        await run_callback(app, self._items[number].step)

    def _draw(self, number: int, width: int) -> list[Part]:
        item = self._items[number]
        key_width = max(len(other.key) for other in self._items)
        label_width = min(_WIDEST_LABEL, max(cell_len(other.label) for other in self._items))
        key = f" {item.key:<{key_width}}  " if key_width else " "
        gap = " " * max(2, label_width + 2 - cell_len(item.label))
        return spread([Part(key, KEY), Part(item.label), Part(gap + item.about, DIM)], [], width)
