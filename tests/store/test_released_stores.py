"""Stores written by released versions still open, verify and finish.

A fixture is never made again. For a new format, add one: python -m tests.store.test_released_stores
"""

import asyncio
import gzip
import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.workspace import Workspace, call, probe, rule, wait_for
from workbench.records.periods import Period
from workbench.records.results import Usage
from workbench.store.sqlite.migrations import VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
USAGE = {"input_tokens": 100, "output_tokens": 10}
RULES = [
    rule("rubric", {"json": {"route": "pass", "feedback": "Fine."}, "usage": USAGE}),
    rule("chat", {"thinking": "Hm.", "text": "noted", "usage": USAGE}),
    rule("lead", {"thinking": "Hand over.", "tools": [call("clerk", input="mail it")], "usage": USAGE}, turn=0),
    rule("clerk", {"thinking": "Look.", "tools": [call("mark", name="é" * 600), call("fail", name="x")]}, turn=0),
    rule("clerk", {"thinking": "Send.", "tools": [call("send", name="invoice")], "usage": USAGE}, turn=1),
    rule("", {"text": "done", "usage": USAGE}),
]


# Dies, with no clean-up, as SQLite begins the statement that holds the given text.
DYING = """
import os, signal, sqlite3, sys
from workbench.cli import main

connect, last_words = sqlite3.connect, sys.argv.pop()

def connect_and_watch(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda sql: last_words in sql and os.kill(os.getpid(), signal.SIGKILL))
    return db

sqlite3.connect = connect_and_watch
main()
"""


def unpack(ws, version):
    home = ws.dir / ".workbench"
    home.mkdir()
    (home / "runs.db").write_bytes(gzip.decompress((FIXTURES / f"store-v{version}.db.gz").read_bytes()))


async def test_a_migration_that_is_killed_is_made_again_whole(ws):
    unpack(ws, 1)
    tables = ws.sql("SELECT name FROM sqlite_master")
    for last_words in ("CREATE TABLE charges", "INTO charges", "PRAGMA user_version = 2"):
        dying = subprocess.run([sys.executable, "-c", DYING, "runs", last_words], cwd=ws.root, env=ws.env)
        assert dying.returncode == -signal.SIGKILL
        assert (ws.sql("PRAGMA user_version"), ws.sql("SELECT name FROM sqlite_master")) == ([(1,)], tables)
    await finish_its_runs(ws)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
async def test_a_released_store_opens_and_its_runs_finish(ws, version):
    unpack(ws, version)
    await finish_its_runs(ws)


async def finish_its_runs(ws):
    ws.serve(*RULES)
    ws.release("go")
    async with ws.open("ines") as bench:
        runs = {run.agent: run for run in await bench.runs()}
        assert {agent: run.status for agent, run in runs.items()} == {
            "chat": "done",
            "lead": "paused",
            "loop": "interrupted",
            "flaky": "failed",
            "remember": "done",
        }
        assert (runs["chat"].output, runs["chat"].cost_micros, len(await bench.notes("tea"))) == ("noted", 150, 1)
        spent = [each for each in await bench.spending(Period()) if not each.is_empty]
        assert spent and all(each.model.startswith("claude") for each in spent)
        for run in runs.values():
            assert sum(each.cost_micros for each in spent if each.run_id == run.run_id) == run.cost_micros
            assert sum((each.usage for each in spent if each.run_id == run.run_id), Usage()) == run.usage

        # The API checks the old reasoning's signatures, so these also prove that prompts are rebuilt exactly.
        assert (await bench.answer(runs["lead"].pending[0].token, "approve")).output == "done"
        assert (ws.marks(), len(ws.calls())) == (["invoice"], 3)
        ws.agent("chat")
        assert (await bench.run("chat", "again", conversation="c")).status == "done"
        assert "Hm." in json.dumps(ws.calls()[-1])

        [question] = (await bench.resume(runs["loop"].run_id)).pending
        assert (await bench.answer(question.token, "skip")).output == {"skipped": True}
        assert (await bench.resume(runs["flaky"].run_id)).status == "failed"
        assert (await bench.resume(runs["flaky"].run_id)).output == "flaky"
        assert ws.marks() == ["invoice", "flaky", "flaky"] and all(verdict["ok"] for verdict in await bench.verify())


async def write_fixture(ws):
    ws.serve(*RULES)
    ws.agent("chat")
    ws.agent("lead", delegates=[{"to": "clerk", "budget": 0.1}], approval="acts", budget=1, timeout="1h")
    ws.agent("clerk", tools=["mark", "fail", "send"], evaluators=[{"judge": "RUBRIC"}])
    flow = "START -> a -> each\neach ?(visits < 2)-> a\neach ?else-> mail"
    ws.graph(
        "loop", flow, probe("a"), {"id": "each", "ref": "echo", "over": "[1, 2]"}, probe("mail", "send", until="go")
    )
    ws.graph("flaky", None, probe("first"), probe("flaky", "fail", times=1))
    async with ws.open("ines") as bench:
        await bench.run("chat", "hello", conversation="c")
        for name in ("lead", "flaky", "remember"):
            await bench.run(name, "Likes tea")
    process = ws.start("run", "loop", "go", "--as", "ines")
    wait_for(lambda: "mail" in ws.marks())
    process.kill()
    process.wait()
    ws.sql("VACUUM")
    with (FIXTURES / f"store-v{VERSION}.db.gz").open("xb") as fixture:
        fixture.write(gzip.compress((ws.dir / ".workbench/runs.db").read_bytes()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, (workspace := Workspace(Path(folder))).stack:
        asyncio.run(write_fixture(workspace))
