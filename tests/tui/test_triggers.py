"""Triggers that need attention."""

from tests.tui.driving import opened, write
from workbench import Workbench

TRIGGER = '[triggers.drop]\nagent = "desk"\nfolder = { path = "data/in" }\ninput = "{{input.%s}}"\n'


async def test_a_failed_event_shows_in_the_header_and_can_be_retried(folder, monkeypatch):
    monkeypatch.setattr("workbench.triggers.folder.SETTLE_SECONDS", 0)
    write(folder, {"workbench.toml": TRIGGER % "subject", "data/in/[bold]note.txt": "It crashes"})
    async with Workbench.open(folder) as bench:
        await bench.poll_triggers()
    async with opened(folder, (120, 36)) as user:
        await user.sees("1 trigger", within="#header")
        await user.press("I")
        await user.sees("1 failed", "[bold]note.txt", "does not fit this event")

        write(folder, {"workbench.toml": TRIGGER % "text"})
        await user.press("escape", "ctrl+r")
        await user.sees("Retry an event")
        await user.press("1")
        await user.sees("1 waiting")
