import gc
import os

import pytest
from hypothesis import settings

from tests.support.postgres import PROGRAMS, Postgres
from tests.support.temporal import PROGRAM, Temporal
from tests.support.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Many tests start the command, which takes twice as long without bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Or each of those starts would search all the development packages for a plugin.
os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep the runs of every test's workspace in PostgreSQL.")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_stores"):
        metafunc.parametrize("store_kind", ["sqlite", "postgres"])


def pytest_collection_finish():
    # With so many libraries loaded, the usual pace of collections takes a fifth of the time.
    gc.freeze()
    gc.set_threshold(100_000, 10, 100)


def pytest_xdist_auto_num_workers():
    return min(8, (os.cpu_count() or 1) + 1)  # one more, as tests often wait


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC", "OPENAI", "WORKBENCH")):
            monkeypatch.delenv(name)


def _require(program, reason):
    if program is None:
        # In CI a skip would hide that nothing was tested.
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres():
    _require(PROGRAMS, "PostgreSQL is not installed (apt install postgresql).")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def temporal():
    _require(PROGRAM, "`temporal` is not on PATH (conda-forge has it, as temporalio-cli).")
    with Temporal() as server:
        yield server


@pytest.fixture
def store_kind(request):
    return "postgres" if request.config.getoption("--postgres") else "sqlite"


@pytest.fixture
def ws(tmp_path, store_kind, request):
    workspace = Workspace(tmp_path)
    with workspace.stack:
        if store_kind == "postgres":
            workspace.use_postgres(workspace.stack.enter_context(request.getfixturevalue("postgres").database()))
        yield workspace


@pytest.fixture
async def bench(ws):
    async with ws.open() as opened:
        yield opened
