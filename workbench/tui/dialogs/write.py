"""A dialog for a text of many lines, such as an output that is given by hand."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from workbench.errors import WorkbenchError
from workbench.tui.composer.editor import edit_text
from workbench.tui.dialogs.form import Editor, ErrorMessage, Form
from workbench.tui.text import content


class TextDialog(ModalScreen[None]):
    """This dialog passes a text to `send`. If that raises WorkbenchError, it shows the error and keeps the text."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", priority=True),
        Binding("ctrl+g", "edit_outside", priority=True),
    ]

    def __init__(
        self,
        title: str,
        about: str,
        text: str,
        verb: str,
        send: Callable[[str], Awaitable[None]],
        *,
        to_amend: bool = False,
    ) -> None:
        """Typing replaces the text, unless it is there `to_amend`."""
        super().__init__()
        self._to_amend = to_amend
        self._heading = title
        self._about = about
        self._text = text
        self._verb = verb
        self._send = send
        self._form = Form({"type": "string"})
        self._error = ErrorMessage()
        self._is_sending = False

    def compose(self) -> ComposeResult:
        """Lay out the explanation, the text box and the buttons."""
        with VerticalScroll(classes="dialog", can_focus=False) as dialog:
            dialog.border_title = content(self._heading)
            dialog.border_subtitle = f"enter {self._verb.lower()} · ctrl+o new line · ctrl+g $EDITOR · esc close"
            yield Static(content(self._about))
            yield self._form
            yield self._error
            with Horizontal(classes="buttons"):
                yield Button(self._verb, "primary", compact=True, action="screen.send")
                yield Button("Close", compact=True, action="screen.close")

    def on_mount(self) -> None:
        """Fill the text box and focus it."""
        self._form.fill(self._text, to_amend=self._to_amend)
        self.set_focus(self._form.first)

    def action_close(self) -> None:
        """Close the dialog, unless the text is being sent."""
        if not self._is_sending:
            self.dismiss()

    async def action_edit_outside(self) -> None:
        """Open the text in the user's editor."""
        box = self.query_one(Editor)
        await box.catch_up()
        try:
            await edit_text(self.app, box.whole_text, box.take)
        except WorkbenchError as error:
            self._error.show_error(error)

    async def on_editor_submitted(self) -> None:
        """Send the text when the user presses enter."""
        await self.action_send()

    async def action_send(self) -> None:
        """Send the text, and close the dialog if it is accepted."""
        if self._is_sending:
            return
        self._is_sending = True
        try:
            await self._send(self._form.read())
        except WorkbenchError as error:
            self._is_sending = False
            self._error.show_error(error)
        else:
            self.dismiss()
