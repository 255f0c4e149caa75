"""A text box of many lines."""

from textual import events
from textual.widgets import TextArea

from workbench.display.text import safe
from workbench.tui.text import content
from workbench.tui.widgets.field import TypedInOrder

_LONGEST_EDITED = 50_000


def too_long_notice(text: str) -> str | None:
    """Return a notice to show in place of a text that would make the box slow, or None if the text is short."""
    if len(text) > _LONGEST_EDITED:
        return f"({len(text):,} characters, too many to edit here)"
    return None


class Area(TextArea, TypedInOrder):
    """This is a text box of many lines."""

    def __init__(self, placeholder: str = "", classes: str = "") -> None:
        super().__init__(compact=True, highlight_cursor_line=False, placeholder=content(placeholder), classes=classes)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        """Make line endings uniform in pasted text, and remove its control characters."""
        event.text = safe(event.text.replace("\r\n", "\n").replace("\r", "\n"))
