"""A text box of many lines."""

from textual import events
from textual.widgets import TextArea

from workbench.display.text import safe
from workbench.tui.text import content
from workbench.tui.widgets.field import TypedInOrder

LONGEST_EDITED = 50_000


def editable(text: str) -> str:
    """What a box shows of the text."""
    return safe(text) if len(text) <= LONGEST_EDITED else f"({len(text):,} characters, too many to edit here)"


class Area(TextArea, TypedInOrder):
    def __init__(self, text: str = "", placeholder: str = "", classes: str = "") -> None:
        super().__init__(
            editable(text), compact=True, highlight_cursor_line=False, placeholder=content(placeholder), classes=classes
        )
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        event.text = safe(event.text.replace("\r\n", "\n").replace("\r", "\n"))
