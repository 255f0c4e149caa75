"""A text box of many lines."""

from rich.text import Text
from textual import events
from textual.widgets import TextArea

from workbench.display.text import safe
from workbench.tui.text import content
from workbench.tui.widgets.field import TypedInOrder

_LONGEST_EDITED = 50_000
_NEW_LINE_KEYS = ("shift+enter", "alt+enter", "ctrl+o")


def with_plain_line_ends(text: str) -> str:
    """Return the text with a line feed at the end of each line, as a text box holds it."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
        """Make the line endings of pasted text uniform. A terminal sends each as a carriage return."""
        event.text = with_plain_line_ends(event.text)

    def get_line(self, line_index: int) -> Text:
        """Return a line to draw. Control characters stay in the text, but never reach the terminal."""
        line = super().get_line(line_index)
        line.plain = safe(line.plain)
        return line


class MessageBox(Area):
    """This is a text box in which `enter` is left to mean "send", so other keys start a new line."""

    def put(self, text: str) -> None:
        """Replace the text, and put the cursor at its end."""
        self.text = with_plain_line_ends(text)
        self.move_cursor(self.document.end)

    def move_by_lines(self, by: int) -> None:
        """Move the cursor a line down, or up if `by` is negative, for a screen that takes the arrows for itself."""
        if by > 0:
            self.action_cursor_down()
        else:
            self.action_cursor_up()

    async def on_key(self, event: events.Key) -> None:
        """Start a new line on the keys for that."""
        if event.key in _NEW_LINE_KEYS:
            event.prevent_default().stop()
            self.replace("\n", *self.selection, maintain_selection_offset=False)
