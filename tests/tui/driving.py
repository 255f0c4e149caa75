"""Drives the real app with real keys, and reads its screen as text."""

import asyncio
import contextlib
import textwrap
import time

from textual import events
from textual.keys import _character_to_key, key_to_character

from workbench import Workbench
from workbench.tui.app import WorkbenchApp

PATIENCE_SECONDS = 15


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip())


async def run_headless(folder, agent, *inputs, script="desk/scripts/desk.yaml", **options):
    async with Workbench.open(folder, person="ines") as bench:
        return [await bench.run(agent, given, script=script and folder / script, **options) for given in inputs]


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    def text(self, within=None):
        """All of the screen, or the part that a widget such as `#graph` takes."""
        if within is None:
            return "\n".join(line.rstrip() for line in self.lines())
        x, y, width, height = self.app.main.query_one(within).region
        strips = self.app.screen._compositor.render_strips()[y : y + height]
        return "\n".join(strip.crop(x, x + width).text for strip in strips)

    async def press(self, *keys):
        """As a terminal sends them, without a pause between."""

        for key in keys:
            name = _character_to_key(key) if len(key) == 1 else key
            self.app.post_message(events.Key(name, key if len(key) == 1 else key_to_character(key)))
        await self.pilot.pause(0.01)

    async def type(self, text):
        await self.press(*("space" if character == " " else character for character in text))

    async def paste(self, text):
        """As tmux sends it, with a carriage return for each line break."""
        self.app.post_message(events.Paste(text.replace("\n", "\r")))
        await self.pilot.pause(0.01)

    async def until(self, holds, what="that"):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            assert self.app.is_running, "The app has ended."
            assert time.monotonic() < deadline, f"Waited in vain for {what}:\n{self.text()}"
            await asyncio.sleep(0.02)

    async def sees(self, *texts, within=None):
        await self.until(lambda: all(text in self.text(within) for text in texts), texts)

    async def stops_seeing(self, text, within=None):
        await self.until(lambda: text not in self.text(within), f"{text!r} to go")

    async def settled(self):
        """The screen, once it has stopped changing."""
        while True:
            before = self.text()
            await self.pilot.pause(0.1)
            if self.text() == before:
                return before

    async def click_in_dialog(self, text):
        await self.sees(text)
        await self.settled()
        await self.click(text)

    async def click(self, text, within=None):
        await self.sees(text, within=within)
        left, top = self.app.main.query_one(within).region.offset if within else (0, 0)
        y, line = next((y, line) for y, line in enumerate(self.text(within).split("\n")) if text in line)
        await self.pilot.click(offset=(left + line.index(text) + 1, top + y))


@contextlib.asynccontextmanager
async def opened(folder, size=(140, 44), **options):
    app = WorkbenchApp(folder, person="ines", **options)
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.until(lambda: app.session.is_loaded, "the workspace")
        yield user
