"""A choice from a list."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static

from workbench.tui.text import KEY, Part, content, spread
from workbench.tui.widgets.rows import Rows

Option = tuple[list[Part], list[Part]]
"""The left and the right side of a row."""

_DIGITS = 9


class PickDialog(ModalScreen[int]):
    """This dialog offers a list of options. Its result is the index of the chosen one."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", priority=True),
        Binding("up,k", "move(-1)", priority=True),
        Binding("down,j", "move(1)", priority=True),
        Binding("pageup", "move(-10)", priority=True),
        Binding("pagedown", "move(10)", priority=True),
        Binding("enter", "take", priority=True),
        *(Binding(str(number + 1), f"take({number})", priority=True) for number in range(_DIGITS)),
    ]

    def __init__(self, title: str, about: str, options: Sequence[Option]) -> None:
        super().__init__()
        self._heading = title
        self._about = about
        self._options = options
        self._list = Rows(self._draw, lambda number: self._list.show(len(options), number))
        self._list.show(len(options), 0)

    def compose(self) -> ComposeResult:
        """Lay out the explanation and the list."""
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = content(self._heading)
            dialog.border_subtitle = "a number, or ↑↓ enter · esc close"
            yield Static(content(self._about))
            yield self._list

    def action_move(self, by: int) -> None:
        """Move the cursor by that many rows."""
        self._list.move(by)

    def action_take(self, number: int | None = None) -> None:
        """Choose the option with that index, by default the one under the cursor."""
        if number is None:
            self.dismiss(self._list.cursor)
        elif number < len(self._options):
            self.dismiss(number)

    def _draw(self, number: int, width: int) -> list[Part]:
        left, right = self._options[number]
        key = str(number + 1) if number < _DIGITS else " "
        row = spread([Part(f"{key} ", KEY), *left], right, width)
        return [part._replace(click=f"screen.take({number})") for part in row]
