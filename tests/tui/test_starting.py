"""What a new process loads, and when."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.fake_anthropic import FakeAnthropic

WATCH = """
import asyncio, pathlib, sys
from tests.tui.driving import opened

async def main():
    at_first_frame = []
    async with opened(pathlib.Path(sys.argv[1]), on_open=lambda: at_first_frame.extend(sys.modules)) as user:
        await user.until(lambda: "anthropic.resources" in sys.modules, "the SDK")
    assert "workbench.engine.driver" in sys.modules and "openai" not in sys.modules
    assert "textual" in at_first_frame and not {"anthropic", "workbench.engine.driver"} & {*at_first_frame}

asyncio.run(main())
"""


def test_the_sdk_is_loaded_after_the_first_frame_and_before_any_run(folder):
    with FakeAnthropic([]) as api:
        environment = os.environ | {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "test"}
        subprocess.run(
            [sys.executable, "-c", WATCH, folder], env=environment, cwd=Path(__file__).parents[2], check=True
        )
        assert api.requests == []
