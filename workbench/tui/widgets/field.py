"""A one-line text box."""

import asyncio

from textual import events
from textual.widgets import Input

from workbench.display.text import safe


class Field(Input):
    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(safe(value), placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False  # a blink would keep an idle screen busy

    async def catch_up(self) -> None:
        """Wait until every key that was sent here has been typed."""
        done = asyncio.Event()
        if self.call_later(done.set):
            await done.wait()

    def on_paste(self, event: events.Paste) -> None:
        """Input would keep only the first line, and any escape sequence in it."""
        event.text = " ".join(safe(event.text).splitlines())
