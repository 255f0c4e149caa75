"""One field of a form: its label, its text, its choices and what is wrong with it."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from workbench.display.text import safe
from workbench.tui.composer.menu import Callback
from workbench.tui.composer.notation import LIST, TEXT, Notation
from workbench.tui.text import content
from workbench.tui.widgets.area import Area, too_long_notice
from workbench.values import Json

_LONGEST_FAULT = 600
_LONGEST_FRAGMENT = 600


class Choice(NamedTuple):
    """A suggestion for a field, listed beside the form."""

    label: str
    about: str = ""
    text: str | None = None
    """The text that choosing it puts in the field, if that is not its label."""
    step: Callback | None = None
    """What choosing it does in place of putting text in the field."""


class FieldSpec(NamedTuple):
    """The description of one field, from which a form builds its widget."""

    key: str
    """The dotted path of the field's value in the form's data."""
    label: str
    about: str
    notation: Notation = TEXT
    choices: Callable[[], Sequence[Choice]] = tuple
    placeholder: str = ""
    is_required: bool = False


class TextBox(Area):
    """The text area of a field."""

    def __init__(self, text: str, placeholder: str = "") -> None:
        super().__init__(placeholder)
        self.show(text)

    def show(self, text: str) -> None:
        """Put text in the box. Text that cannot be shown exactly is read-only, as what is in the box gets saved."""
        self.text = too_long_notice(text) or safe(text)
        self.read_only = self.text != text.replace("\r\n", "\n")

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        """Claim every printable key, so that a letter never runs a command, even in a read-only box."""
        return character is not None and character.isprintable()

    async def on_key(self, event: events.Key) -> None:
        """Say why nothing happens when the user types in a read-only box."""
        if self.read_only and event.is_printable:
            event.prevent_default().stop()
            self.app.clear_notifications()
            self.notify("This is too long to change here, or holds control characters. Change it in your editor.")

    def break_line(self) -> None:
        """Start a new line with the indentation of the current one."""
        if not self.read_only:
            row, column = self.cursor_location
            before = self.document[row][:column]
            indent = before[: len(before) - len(before.lstrip(" "))]
            self.replace("\n" + indent, *self.selection, maintain_selection_offset=False)


class FormEntry(Horizontal):
    """The widget of one field: a label, a text box, and any errors or warnings below it."""

    def __init__(self, spec: FieldSpec, value: Json) -> None:
        """A value of None means that the key is left out, and gives an empty box."""
        super().__init__()
        self.set_class(spec.notation.is_tall, "-tall")
        self.spec = spec
        text = "" if value is None else spec.notation.write(value)
        self.box = TextBox(text, spec.placeholder)
        self._initial_text = self.box.text
        self.is_invalid = False
        self.label = Static(content(spec.label), classes="label")
        self._notes: list[str] = []
        self._fault = Static(classes="fault")
        self._fault.display = False

    def compose(self) -> ComposeResult:
        """Put the label on the left of the box."""
        yield self.label
        yield Vertical(self.box, self._fault)

    def on_mount(self) -> None:
        """Put the cursor at the end of a one-line value."""
        if not self.spec.notation.is_tall:
            self.box.move_cursor(self.box.document.end)

    @property
    def is_changed(self) -> bool:
        """Whether the text differs from what the form opened with."""
        return self.box.text != self._initial_text

    @property
    def fragment(self) -> str:
        """The part of the text that a choice would complete."""
        box = self.box
        before = box.text
        if not self._is_whole:
            before = box.get_text_range((0, 0), box.cursor_location)
        found = re.search(self.spec.notation.fragment, before[-_LONGEST_FRAGMENT:])
        return found[0] if found else ""

    def read(self) -> Json:
        """Return the field's value, or None if it is empty. Raises ValueError if the text cannot be read."""
        if self.box.text.strip():
            return self.spec.notation.read(self.box.text)
        if self.spec.is_required:
            raise ValueError("This cannot be left empty.")
        return None

    def offers(self) -> tuple[list[Choice], int | None]:
        """Return the choices that fit what has been typed, and the index of the one that `enter` would take."""
        choices = list(self.spec.choices())
        if self.spec.notation.is_tall:
            # The choices of a tall field are starters, which would replace all of its text.
            if self.box.text.strip():
                return [], None
            return choices, None
        typed = self.fragment.casefold()
        is_complete = any(typed == (choice.text or choice.label).casefold() for choice in choices)
        if not typed or not self.is_changed or is_complete:
            return choices, None
        starting, others = [], []
        for choice in choices:
            label = choice.label.casefold()
            if label.lstrip("'+ ").startswith(typed.lstrip("'")):
                starting.append(choice)
            elif choice.step or typed in label:
                others.append(choice)
        if starting and self.spec.notation.completes:
            return starting + others, 0
        return starting + others, None

    def put(self, text: str) -> None:
        """Put a choice's text in place of the fragment, or after it if the fragment is a finished item of a list."""
        box = self.box
        if self.spec.notation is LIST and any(choice.label == self.fragment for choice in self.spec.choices()):
            box.insert(", ")
        if self._is_whole:
            start, end = (0, 0), box.document.end
        else:
            row, column = box.cursor_location
            start, end = (row, max(0, column - len(self.fragment))), (row, column)
        box.replace(safe(text), start, end, maintain_selection_offset=False)
        if self.spec.notation.is_tall:
            box.move_cursor((0, 0))

    def mark(self, errors: Sequence[str], warnings: Sequence[str] = ()) -> None:
        """Show the errors below the box, or the warnings if there are no errors."""
        notes = [f"✗ {error}" for error in errors] or [f"! {warning}" for warning in warnings]
        if notes != self._notes:
            self._notes = notes
            self.is_invalid = bool(errors)
            self._fault.display = bool(notes)
            self._fault.update(content("\n".join(notes)[:_LONGEST_FAULT]))
            for marked in (self.label, self._fault):
                marked.set_class(self.is_invalid, "-invalid")

    @property
    def _is_whole(self) -> bool:
        """Whether a choice replaces all of the text, not only the word at the cursor."""
        return self.spec.notation.fragment == TEXT.fragment
