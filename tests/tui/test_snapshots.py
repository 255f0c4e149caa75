"""The whole screen as text. After a deliberate change: `pytest tests/tui --snapshot-update`."""

import re
import time

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.tui.driving import opened, run_headless
from workbench.records import events


class Screens(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


@pytest.fixture(autouse=True)
def still_clock(monkeypatch):
    monkeypatch.setattr(events, "now", lambda: 1_800_000_000_000)
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("size", [(80, 24), (120, 36), (200, 50)], ids=lambda size: "{}x{}".format(*size))
async def test_screens(folder, size, snapshot):
    runs = await run_headless(folder, "desk", "It looks odd", "doomed export", "It crashes")
    screens = []
    async with opened(folder, size, demo=True, agent="desk") as user:
        for keys, *awaited in [
            ((), "press n"),
            (("2",), "✓ verified"),
            (("4", "j", "t"), "Edges"),
            (("3",), "✓ sort"),
            (("a",), "Too vague", "⏸ paused · scripted"),
            (("escape", "n"), "earlier"),
        ]:
            await user.press(*keys)
            await user.sees(*awaited, *["✓ verified"] * bool(keys))
            screens.append(await user.settled())
    ids = "|".join(run.run_id[:8] for run in runs)
    assert re.sub(ids, "(run id)", "\n\n".join(screens) + "\n") == snapshot.use_extension(Screens)
