"""The workspaces and stores that the TUI's benchmarks open."""

import asyncio
import contextlib
import random
import sqlite3

from tests.tui.driving import write
from workbench import Workbench
from workbench.api.examples import write_examples
from workbench.store.sql.search import spaced

BRANCHES = 8
_WORDS = [
    "refund",
    "export",
    "shift",
    "payroll",
    "invoice",
    "login",
    "swap",
    "billing",
    "empty",
    "report",
    "hours",
    "sunday",
    "password",
    "请求",
    "退款",
]
_STATUSES = ["done"] * 94 + ["failed"] * 5 + ["stopped"]


def _message(chance):
    return " ".join(chance.sample(_WORDS, 4)) + f" ticket {chance.randrange(10**6)}"


def with_runs(folder, total):
    """The triage example. The newest 100 runs are real; older ones are only rows in the list and its index."""
    write_examples(folder, ["triage"])
    write(folder, {"echo.yaml": "graph: {nodes: [{id: repeat, value: '{{input}}'}]}"})

    async def run(count):
        chance = random.Random(1)
        async with Workbench.open(folder) as bench:
            await bench.pending()  # makes the store
            for _ in range(count):
                await bench.run("echo", _message(chance))

    asyncio.run(run(0))
    chance = random.Random(2)
    rows = [
        (
            f"{chance.getrandbits(64):016x}",
            chance.choice(["echo", "triage"]),
            _message(chance),
            chance.choice(_STATUSES),
        )
        for _ in range(total - 100)
    ]
    with contextlib.closing(sqlite3.connect(folder / ".workbench/runs.db")) as db, db:
        db.executemany(
            "INSERT INTO runs (id, agent, preview, status, person, plan, scripted, started_at, updated_at, length,"
            " head) VALUES (?, ?, ?, ?, 'ines', '', 0, 0, 0, 1, '')",
            rows,
        )
        texts = db.execute("SELECT number, id || ' ' || agent || ' ' || preview FROM runs").fetchall()
        db.executemany("INSERT INTO run_words (rowid, words) VALUES (?, ?)", [(n, spaced(text)) for n, text in texts])
    asyncio.run(run(100))
    return folder


def with_long_run(folder, events):
    """One run that fans out, with two events for each item."""
    write(folder, {"many.yaml": "graph: {nodes: [{id: each, over: input, value: '{{item}}'}]}"})

    async def run():
        async with Workbench.open(folder) as bench:
            return await bench.run("many", list(range(events // 2 - 3)))

    return asyncio.run(run()).run_id


def with_branches(folder):
    branches = ", ".join(f"b{number}" for number in range(BRANCHES))
    nodes = ", ".join(f"{{id: b{number}, ref: talker}}" for number in range(BRANCHES))
    write(
        folder,
        {
            "talker.yaml": "system_prompt: Talk.",
            "chorus.yaml": f"graph: {{nodes: [{nodes}], flow: 'START -> {branches}'}}",
        },
    )
    return folder
