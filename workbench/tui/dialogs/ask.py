"""A yes or no, with a line of text if one is needed."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from workbench.tui.text import content
from workbench.tui.widgets.field import Field


class ConfirmDialog(ModalScreen[str | None]):
    """This dialog asks for a yes or a no, with a field if `text` is given.

    Its result is None for no. For yes it is the field's text, or an empty text if there is no field.
    """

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
        """Lay out the question, the field and the buttons."""
        with Vertical(classes="dialog") as dialog:
            dialog.border_subtitle = "enter yes · esc no"
            yield Static(content(self._question))
            if self._field:
                yield self._field
            yield Horizontal(self._yes, self._no, classes="buttons")

    def on_mount(self) -> None:
        """Focus the field, or else the button for yes."""
        self.set_focus(self._field or self._yes)

    def on_input_submitted(self) -> None:
        """Take enter in the field as a yes."""
        self.action_agree()

    def action_agree(self) -> None:
        """Close the dialog with a yes."""
        self.dismiss(self._field.value if self._field else "")
