"""How long each key holds the screen, on runs that are far too large to draw or search at once.

The measure is the most CPU time that the UI's thread spends between two turns of its event loop, from the key until
all the work that it set off has ended. Unlike time on the clock, it holds while the machine is busy.
"""

import asyncio
import time

from tests.tui.driving import opened, write
from workbench import Workbench
from workbench.tui.garbage import resume_collecting

STEPS = 10_000
PROMPT_BYTES = 1_000_000
FILES = {
    "reader.yaml": "{system_prompt: Read the log., tools: [look]}",
    "many.yaml": "graph: {nodes: [{id: each, ref: reader, over: input, on_item_error: collect}]}",
    "tools/look.py": 'from workbench import tool\n@tool\ndef look() -> str:\n    """Look."""\n    return "a deadlock"',
    "data/samples.yaml": "{agent: reader, script: ../scripts/all.yaml, inputs: [x]}",
    "scripts/all.yaml": """
        reader:
          - {when: ticket 4321\\., turns: [{error: No such ticket}]}
          - {when: ticket, turns: [{text: Fine.}]}
          - turns: [{calls: [{tool: look, input: {}}]}, {text: "It was a **deadlock**."}]
    """,
}
SEARCH = ["/", *"e", "backspace", *"deadlock", "enter", "n", "N"]
MOVES = ["G", "pageup", "g", "pagedown", "j"]
REPLAY = ["[", "(", "{", ")", "]", "}"]
HUGE_PROMPT = ["2", "4", "p", "d", *MOVES, "+", "+", *SEARCH, "escape", "y", "escape", "4", *SEARCH, "escape", *REPLAY]
MANY_STEPS = ["2", "j", "3", "4", *MOVES, *SEARCH, "/", *"ticket", "enter", "n", "escape", *REPLAY, "!", "p", "p"]
RETRY = ["P", *"!", "enter", "G", *SEARCH, "escape", "escape", "D", "escape", "o"]


async def make_runs(folder):
    write(folder, FILES)
    script = folder / "scripts/all.yaml"
    line = "2026-03-31 14:00:00 checkpoint complete, wrote {} buffers\n"
    log = "".join(line.format(number) for number in range(PROMPT_BYTES // len(line)))
    write(folder, {"workbench.toml": "[models.default]\nmodel = 'claude-sonnet-4-5'\ncontext_window = 2000000\n"})
    async with Workbench.open(folder) as bench:
        many = await bench.run("many", [f"ticket {number}." for number in range(STEPS // 2)], script=script)
        huge = await bench.run("reader", log, script=script)
    assert (many.status, huge.status) == ("done", "done"), (many.error, huge.error)


async def longest_holds(folder):
    """Returns the seconds for which each key held the screen, with the key, for each part of the tour."""
    holds = {}
    async with opened(folder, (120, 36), on_open=resume_collecting) as user:
        await user.sees("verified")
        for name, keys in (("a 1 MB prompt", HUGE_PROMPT), ("10,000 steps", MANY_STEPS), ("their retry", RETRY)):
            holds[name] = [(await _hold(user, key), key) for key in keys]
        assert user.app.session.timeline.forks, "The tour never made its fork."
    return holds


async def _hold(user, key):
    longest = 0.0

    async def watch():
        nonlocal longest
        while True:
            before = time.thread_time()
            await asyncio.sleep(0.001)
            longest = max(longest, time.thread_time() - before)

    watcher = asyncio.create_task(watch())
    await asyncio.sleep(0)
    await user.press(key)
    while True:  # until the process has been all but idle for a while
        before = time.process_time()
        await asyncio.sleep(0.4)
        if time.process_time() - before < 0.05 and user.app.session.arrived.is_set():
            break
    watcher.cancel()
    return longest
