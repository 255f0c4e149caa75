"""A one-line text box, and what all text boxes share."""

import asyncio

from textual import events
from textual.widget import Widget
from textual.widgets import Input

from workbench.display.text import safe


class TypedInOrder(Widget):
    """This mixin makes a text box handle keys in the order in which they were typed, however fast."""

    async def catch_up(self) -> None:
        """Wait until every key that was sent here has been typed."""
        done = asyncio.Event()
        if self.call_later(done.set):
            await done.wait()

    async def on_key(self, event: events.Key) -> None:
        """Run the key's binding at once.

        Textual would queue it, so that a backspace took effect only after the letters that were typed just after it.
        """
        for binding in self._bindings.key_to_bindings.get(event.key, ()):
            if await self.app.run_action(binding.action, self):
                event.prevent_default().stop()


class Field(Input, TypedInOrder):
    """This is a text box of one line."""

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(safe(value), placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False  # Blinking would keep an idle screen busy.

    def on_paste(self, event: events.Paste) -> None:
        """Join pasted lines and remove control characters. Textual would keep only the first line, unfiltered."""
        event.text = safe(" ".join(event.text.splitlines()))
