import gc
import os

import pytest
from hypothesis import settings

from tests.support.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Many tests start the command, which takes twice as long without bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_finish():
    gc.freeze()  # the libraries that are loaded by now make every full collection slow


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC", "OPENAI", "WORKBENCH")):
            monkeypatch.delenv(name)


@pytest.fixture
def ws(tmp_path):
    workspace = Workspace(tmp_path)
    with workspace.stack:
        yield workspace


@pytest.fixture
async def bench(ws):
    async with ws.open() as opened:
        yield opened
