"""The workspaces and stores that the TUI's benchmarks open."""

import asyncio
import random

from tests.tui.driving import write
from workbench import Workbench
from workbench.api.examples import write_examples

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
_AT_ONCE = 100


def _message(chance):
    return " ".join(chance.sample(_WORDS, 4)) + f" ticket {chance.randrange(10**6)}"


def with_runs(folder, total):
    """The triage example, and that many real runs of a small graph. One in twenty fails."""
    write_examples(folder, ["triage"])
    write(
        folder,
        {
            "echo.yaml": "graph: {nodes: [{id: repeat, value: '{{input}}'}]}",
            "missing.yaml": "graph: {nodes: [{id: read, ref: read_file, input: {path: missing.txt}}]}",
        },
    )

    async def run():
        chance = random.Random(1)
        async with Workbench.open(folder) as bench:
            for made in range(0, total, _AT_ONCE):
                # The last hundred go one by one, so that stores of every size end in the same way.
                names = chance.choices(["echo", "missing"], [19, 1], k=_AT_ONCE)
                if made + _AT_ONCE < total:
                    await asyncio.gather(*(bench.run(name, _message(chance)) for name in names))
                else:
                    for _ in names:
                        await bench.run("echo", _message(chance))

    asyncio.run(run())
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
