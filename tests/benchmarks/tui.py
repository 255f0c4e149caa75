"""The TUI's benchmarks: `python -m tests.benchmarks.tui [NAME...]`. Each is shown against its target."""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import tui_keys
from tests.benchmarks import tui_stores as stores
from tests.benchmarks.tui_terminal import WORKBENCH, Terminal
from tests.support import fake_anthropic
from tests.tui.driving import opened, write
from workbench.tui.state.run_list import Query

FILTERINGS, STARTS, FIRST_RUNS = 15, 25, 5
MINIMAL = """
from textual.app import App
from textual.widgets import Static
class Minimal(App):
    def compose(self):
        yield Static("ready")
Minimal().run()
"""
FILTERS = (
    "refund",
    "status:failed agent:triage refund",
    "status:cancelled refund",
    "agent:echo status:stopped",
    "退货",
)
STREAM_SECONDS, TOKENS_A_SECOND = 5, 200
IDLE_SECONDS = 10


def report(name, figure, target, detail, unit="×"):
    verdict = "ok" if figure <= target else "MISSED"
    print(f"{name:<34} {figure:5.2f}{unit}  target {target:g}{unit}  {verdict:<6}  {detail}", flush=True)


def compare(name, seconds, base, target):
    report(name, seconds / base, target, f"{seconds * 1000:.0f} ms against {base * 1000:.0f} ms")


def first_frame(scratch):
    """The real command, until the graph, the steps and the list of runs are all on the terminal."""
    content = ("repeat", "Output", "1 of 100")
    programs = [((sys.executable, "-c", MINIMAL), ("ready",))]
    programs += [((*WORKBENCH, "--dir", str(_stored(scratch, total))), content) for total in (100, 100_000)]
    times = [[], [], []]
    for _ in range(STARTS):
        for (command, texts), taken in zip(programs, times, strict=True):
            with Terminal(*command) as terminal:
                taken.append(terminal.seconds_until(*texts))
    # Not the best: a short start fits into a quiet moment more often than a long one, so that ratio swings widely.
    minimal, few, many = map(statistics.median, times)
    compare("first frame / minimal app", few, minimal, 2)
    compare("first frame, 100,000 / 100 runs", many, few, 1.5)


def first_run(scratch):
    """From `enter` to the reply on the terminal, through the real SDK and a local server, once the start has ended."""
    folder = scratch / "first-run"
    write(folder, {"echo.yaml": "{system_prompt: Reply.}"})
    replies = {"one": "Alpha", "two": "Omega"}
    times = {message: [] for message in replies}
    with fake_anthropic.FakeAnthropic([{"when": {"user": k}, "reply": {"text": v}} for k, v in replies.items()]) as api:
        command = ("env", f"ANTHROPIC_BASE_URL={api.url}", "ANTHROPIC_API_KEY=none", *WORKBENCH, "--dir", str(folder))
        for _ in range(FIRST_RUNS):
            with Terminal(*command) as terminal:
                terminal.seconds_until("echo")
                for message, reply in replies.items():
                    terminal.send("n")
                    terminal.rest_until_idle()
                    terminal.send(f"{message}\r")
                    times[message].append(terminal.seconds_until(reply))
            shutil.rmtree(folder / ".workbench")
    compare("first run / second run", *map(statistics.median, times.values()), 2)


def filtering(scratch):
    """From a whole filter arriving in the box to its runs being drawn. The filter with the worst ratio counts."""

    async def measure(folder):
        times = {text: [] for text in FILTERS}
        async with opened(folder, (120, 36)) as user:
            await user.press("/")
            for text in FILTERS * FILTERINGS:
                await _filter(user, "")
                await asyncio.sleep(0.1)
                times[text].append(await _filter(user, text))
        return {text: statistics.median(taken) for text, taken in times.items()}

    few, many = (asyncio.run(measure(_stored(scratch, total))) for total in (100, 100_000))
    worst = max(FILTERS, key=lambda text: many[text] / few[text])
    compare("filtering, 100,000 / 100 runs", many[worst], few[worst], 1.5)
    for text in FILTERS:
        print(f"    {many[text] * 1000:3.0f} ms against {few[text] * 1000:3.0f} ms: {text}")


async def _filter(user, text):
    session, start = user.app.session, time.perf_counter()
    user.app.main.runs.filter.value = text
    while session.runs.rows_query != Query.parse(text, session.snapshot.listed):
        await asyncio.sleep(0.001)
    await user.app.main.runs.view.wait_for_refresh()
    return time.perf_counter() - start


def replay(scratch):
    """Steps back from the end, each until the terminal shows its new place."""
    medians = []
    for events in (100, 10_000):
        folder = scratch / f"replay-{events}"
        run_id = stores.with_long_run(folder, events)
        stops, times = events - 1, []
        with Terminal(*WORKBENCH, "--dir", str(folder), "replay", run_id) as terminal:
            terminal.seconds_until("REPLAY")
            terminal.send("}")
            terminal.rest(2)
            for back in range(1, 41):
                terminal.send("[")
                times.append(terminal.seconds_until(f" {stops - back}/{stops}"))
                terminal.rest(0.08)
        medians.append(statistics.median(times))
    compare("replay step, 10,000 / 100 events", medians[1], medians[0], 2)


def streaming(scratch):
    """The real SDK against a local server. Meanwhile keys move the focus, each timed until the terminal shows it."""
    folder, rules = stores.with_branches(scratch / "streaming"), scratch / "rules.json"
    reply = {"text": "many more wide ones here " * (STREAM_SECONDS * TOKENS_A_SECOND // 5), "chunk_size": 5}
    rules.write_text(json.dumps([{"when": {}, "reply": reply | {"chunk_delay": 1 / TOKENS_A_SECOND}}]))
    command, headless, watched, keys = (*WORKBENCH, "--dir", str(folder)), [], [], []
    with subprocess.Popen([sys.executable, fake_anthropic.__file__, rules], stdout=subprocess.PIPE, text=True) as api:
        try:
            os.environ.update(ANTHROPIC_BASE_URL=api.stdout.readline().strip(), ANTHROPIC_API_KEY="none")
            for _ in range(3):
                headless.append(_json(*command, "run", "chorus", "Go", "--json")["duration_ms"] / 1000)
                keys += _watch_a_run(command)
                [run] = _json(*command, "runs", "--limit", "1", "--json")
                assert run["status"] == "done", run
                watched.append(run["duration_ms"] / 1000)
        finally:
            api.kill()
    compare("8 streams, watched / headless", min(watched), min(headless), 1.15)
    p95 = statistics.quantiles(keys, n=20)[-1]
    print(f"    {len(keys)} keys meanwhile: median {statistics.median(keys) * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms")


def _watch_a_run(command):
    with Terminal(*command) as terminal:
        terminal.seconds_until("Output")
        terminal.send("n")
        terminal.seconds_until("New run")
        terminal.send("Go\r")
        terminal.seconds_until("In hand")
        times, end = [], time.perf_counter() + STREAM_SECONDS - 0.5
        while time.perf_counter() < end:
            for key, hint in (("2", " steps"), ("4", " read")):
                terminal.send(key)
                times.append(terminal.seconds_until(hint))
                terminal.rest(0.2)
        terminal.seconds_until("✓ verified")
    return times


def keys(scratch):
    """A tour of keys through a huge prompt and a huge run. The one that holds the screen longest counts."""
    folder = scratch / "keys"
    asyncio.run(tui_keys.make_runs(folder))
    for name, holds in asyncio.run(tui_keys.longest_holds(folder)).items():
        slowest = sorted(holds, reverse=True)[:3]
        detail = f"of {len(holds)} keys: " + ", ".join(f"{key} {seconds * 1000:.0f}" for seconds, key in slowest)
        report(f"slowest key, {name}", slowest[0][0] * 1000, 100, detail, " ms")


def idle(scratch):
    with Terminal(*WORKBENCH, "--dir", str(_stored(scratch, 100))) as terminal:
        terminal.seconds_until("verified")
        terminal.rest(2)
        before = terminal.cpu_seconds()
        terminal.rest(IDLE_SECONDS)
        used = terminal.cpu_seconds() - before
    report("idle, of a core", 100 * used / IDLE_SECONDS, 2, f"{used * 1000:.0f} ms in {IDLE_SECONDS} s", "%")


def _json(*command):
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def _stored(scratch, total):
    folder = scratch / f"runs-{total}"
    return folder if folder.exists() else stores.with_runs(folder, total)


def main():
    benchmarks = {each.__name__: each for each in (first_frame, first_run, filtering, replay, keys, streaming, idle)}
    if unknown := set(sys.argv[1:]) - set(benchmarks):
        sys.exit(f"There is no benchmark {min(unknown)!r}. There are: {', '.join(benchmarks)}.")
    with tempfile.TemporaryDirectory() as scratch:
        for variable in ("WORKBENCH_HOME", "PYTHONDONTWRITEBYTECODE"):  # an installed package has its bytecode
            os.environ.pop(variable, None)
        os.environ.update(XDG_CONFIG_HOME=scratch, PYTHONPYCACHEPREFIX=f"{scratch}/bytecode")
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(scratch))


if __name__ == "__main__":
    main()
