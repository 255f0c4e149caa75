"""One field of a form: its label, its text, its choices and what is wrong with it."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from workbench.display.text import safe
from workbench.tui.composer.menu import Step
from workbench.tui.composer.notation import LIST, TEXT, Notation
from workbench.tui.text import content
from workbench.tui.widgets.area import Area, too_long
from workbench.values import Json

_LONGEST_FAULT = _LONGEST_FRAGMENT = 600


class Choice(NamedTuple):
    label: str
    about: str = ""
    text: str | None = None
    """What it types, if not its label."""
    step: Step | None = None
    """What it does in place of typing."""


class Spec(NamedTuple):
    key: str
    """Its place in the form's data, with dots."""
    label: str
    about: str
    notation: Notation = TEXT
    choices: Callable[[], Sequence[Choice]] = tuple
    placeholder: str = ""
    is_required: bool = False


class TextBox(Area):
    def __init__(self, text: str, placeholder: str = "") -> None:
        super().__init__(placeholder)
        self.show(text)

    def show(self, text: str) -> None:
        """What is in the box gets saved, so a text that cannot be shown as it is cannot be edited."""
        self.text = too_long(text) or safe(text)
        self.read_only = self.text != text.replace("\r\n", "\n")

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        """A letter is never a command here, even where it cannot be typed."""
        return character is not None and character.isprintable()

    async def on_key(self, event: events.Key) -> None:
        if self.read_only and event.is_printable:
            event.prevent_default().stop()
            self.app.clear_notifications()
            self.notify("This is too long to change here, or holds control characters. Change it in your editor.")

    def break_line(self) -> None:
        if not self.read_only:
            row, column = self.cursor_location
            before = self.document[row][:column]
            indent = before[: len(before) - len(before.lstrip(" "))]
            self.replace("\n" + indent, *self.selection, maintain_selection_offset=False)


class Entry(Horizontal):
    def __init__(self, spec: Spec, value: Json) -> None:
        """A value of None is one that is left out."""
        super().__init__(classes="-tall" if spec.notation.is_tall else "")
        self.spec = spec
        self.box = TextBox("" if value is None else spec.notation.write(value), spec.placeholder)
        self._first = self.box.text
        self.is_invalid = False
        self.label, self._fault = Static(content(spec.label), classes="label"), Static(classes="fault")
        self._notes: list[str] = []
        self._fault.display = False

    def compose(self) -> ComposeResult:
        yield self.label
        yield Vertical(self.box, self._fault)

    def on_mount(self) -> None:
        if not self.spec.notation.is_tall:
            self.box.move_cursor(self.box.document.end)

    @property
    def is_changed(self) -> bool:
        return self.box.text != self._first

    @property
    def fragment(self) -> str:
        """What has been typed of the word that a choice would complete."""
        box = self.box
        before = box.text if self._is_whole else box.get_text_range((0, 0), box.cursor_location)
        found = re.search(self.spec.notation.fragment, before[-_LONGEST_FRAGMENT:])
        return found[0] if found else ""

    def read(self) -> Json:
        """None if it is empty. Raises ValueError."""
        if self.box.text.strip():
            return self.spec.notation.read(self.box.text)
        if self.spec.is_required:
            raise ValueError("This cannot be left empty.")
        return None

    def offers(self) -> tuple[list[Choice], int | None]:
        """The choices that fit what has been typed, and the one that `enter` would take."""
        choices, typed = list(self.spec.choices()), self.fragment.casefold()
        if self.spec.notation.is_tall:
            return [] if self.box.text.strip() else choices, None
        if not typed or not self.is_changed or any(typed == (c.text or c.label).casefold() for c in choices):
            return choices, None
        starting = [c for c in choices if c.label.casefold().lstrip("'+ ").startswith(typed.lstrip("'"))]
        others = [c for c in choices if c not in starting and (c.step or typed in c.label.casefold())]
        return starting + others, 0 if starting and self.spec.notation.completes else None

    def put(self, text: str) -> None:
        """In place of the fragment; or after it, if that is a finished item of a list."""
        box = self.box
        if self.spec.notation is LIST and any(choice.label == self.fragment for choice in self.spec.choices()):
            box.insert(", ")
        row, column = end = box.document.end if self._is_whole else box.cursor_location
        start = (0, 0) if self._is_whole else (row, max(0, column - len(self.fragment)))
        box.replace(safe(text), start, end, maintain_selection_offset=False)
        if self.spec.notation.is_tall:
            box.move_cursor((0, 0))

    def mark(self, errors: Sequence[str], warnings: Sequence[str] = ()) -> None:
        notes = [f"✗ {error}" for error in errors] or [f"! {warning}" for warning in warnings]
        if notes != self._notes:
            self._notes, self.is_invalid, self._fault.display = notes, bool(errors), bool(notes)
            self._fault.update(content("\n".join(notes)[:_LONGEST_FAULT]))
            for marked in (self.label, self._fault):
                marked.set_class(self.is_invalid, "-invalid")

    @property
    def _is_whole(self) -> bool:
        return self.spec.notation.fragment == TEXT.fragment
