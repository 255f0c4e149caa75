"""A yes or no, with a line of text if one is needed."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from workbench.tui.text import content
from workbench.tui.widgets.field import Field


class Ask(ModalScreen[str | None]):
    """It is dismissed with the text for yes, and with None for no."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "agree", priority=True),
        Binding("escape,n", "dismiss", priority=True),
    ]

    def __init__(self, question: str, yes: str, no: str, text: str | None = None) -> None:
        super().__init__()
        self._question = question
        self._field = None if text is None else Field(text)
        self._yes = Button(yes, "primary", compact=True, action="screen.agree")
        self._no = Button(no, compact=True, action="screen.dismiss")

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_subtitle = "enter yes · esc no"
            yield Static(content(self._question))
            yield from [self._field] if self._field else []
            yield Horizontal(self._yes, self._no, classes="buttons")

    def on_mount(self) -> None:
        self.set_focus(self._field or self._yes)

    def on_input_submitted(self) -> None:
        self.action_agree()

    def action_agree(self) -> None:
        self.dismiss(self._field.value if self._field else "")
