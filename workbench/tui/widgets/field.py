"""A one-line text box, and what all text boxes share."""

import asyncio

from textual import events
from textual.widget import Widget
from textual.widgets import Input

from workbench.display.text import safe


class TypedInOrder(Widget):
    async def catch_up(self) -> None:
        """Wait until every key that was sent here has been typed."""
        done = asyncio.Event()
        if self.call_later(done.set):
            await done.wait()

    async def on_key(self, event: events.Key) -> None:
        """Left to Textual, a backspace would take effect only after the letters that were typed just behind it."""
        for binding in self._bindings.key_to_bindings.get(event.key, ()):
            if await self.app.run_action(binding.action, self):
                event.prevent_default().stop()


class Field(Input, TypedInOrder):
    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(safe(value), placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False  # a blink would keep an idle screen busy

    def on_paste(self, event: events.Paste) -> None:
        """Input would keep only the first line, and any escape sequence in it."""
        event.text = " ".join(safe(event.text).splitlines())
