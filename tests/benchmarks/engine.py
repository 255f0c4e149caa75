"""The engine beside its peers, and against itself at ten times the size: python -m tests.benchmarks.engine

Every figure is the best of several tries, each in a new process, with the contenders taking turns.
"""

import asyncio
import compileall
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workbench
from tests.benchmarks import peers, tui_stores
from tests.support.workspace import COMMAND
from workbench.records.periods import Period

TRIES = 5
SLOW_TRIES = 2


def measure(peer, workload, n):
    done = subprocess.run([sys.executable, peers.__file__, peer, workload, str(n)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{peer} failed. The peers need: pip install -e '.[bench]'\n{done.stderr}")
    return json.loads(done.stdout)


def best(contenders, tries=TRIES):
    """For each (peer, workload, n), the least of each figure."""
    rounds = [[measure(*contender) for contender in contenders] for _ in range(tries)]
    figures = ("seconds", "db_bytes", "peak_rss_mb")
    return [{key: min(each[key] for each in column) for key in figures} for column in zip(*rounds, strict=True)]


def report(what, figure, target, detail="", unit="x"):
    verdict = "ok" if figure <= target else "MISSED"
    print(f"{what:<52}{figure:7.2f}{unit:<3} target {target:<5g}{verdict:<7}{detail}", flush=True)


def against_peers():
    names = ("workbench", "burr", "langgraph", "log")
    for title, workload, n, target, tries in (
        ("chain of 1,000 nodes", "chain", 1000, 0.9, TRIES),
        ("fan-out of 10,000", "fanout", 10_000, 0.11, SLOW_TRIES),
        ("200 five-node runs at once", "many-runs", 200, 0.6, 2 * TRIES),
    ):
        ours, burr, _, log = found = best([(name, workload, n) for name in names], tries)
        detail = ", ".join(f"{name} {each['seconds']:.3f} s" for name, each in zip(names, found, strict=True))
        report(f"{title}, against Burr", ours["seconds"] / burr["seconds"], target, detail)
        if workload == "chain":
            report(f"{title}, against the bare log", ours["seconds"] / log["seconds"], 1.15)
        if workload == "fanout":
            report(f"{title}, peak memory", ours["peak_rss_mb"], 200, f"burr {burr['peak_rss_mb']} MB", " MB")

    ours, langgraph = best([("workbench", "uneven", 1), ("langgraph", "uneven", 1)], SLOW_TRIES)
    report(
        "uneven branches, against the critical path", ours["seconds"], 1.05, f"langgraph {langgraph['seconds']:.2f} s"
    )

    names = ("workbench", "burr", "langgraph", "langgraph-delta", "log")
    sizes = [each["db_bytes"] / 1e6 for each in best([(name, "loop-transcript", 500) for name in names], 1)]
    detail = ", ".join(f"{name} {size:.1f} MB" for name, size in zip(names[1:], sizes[1:], strict=True))
    report("store after 500 turns of 2 KB", sizes[0], 3, detail, " MB")


def whole_process(folder):
    def seconds(command):
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        return time.perf_counter() - start

    rounds = []
    for number in range(2 * TRIES):
        peers.write_workspace(workspace := folder / str(number), "chain", 3)
        others = ([sys.executable, peers.__file__, name, "chain", "3"] for name in ("burr", "langgraph", "log"))
        rounds.append([seconds(command) for command in ([COMMAND, "run", "job", "x", "--dir", workspace], *others)])
    ours, burr, langgraph, log = map(min, zip(*rounds, strict=True))
    detail = f"workbench {ours:.2f} s, burr {burr:.2f} s, langgraph {langgraph:.2f} s, log {log:.2f} s"
    report("whole process, three nodes, against Burr", ours / burr, 0.9, detail)


def at_ten_times():
    for title, workload, n in (("nodes", "chain", 500), ("items", "fanout", 5000), ("turns", "loop-transcript", 200)):
        small, large = best([("workbench", workload, n), ("workbench", workload, 10 * n)], 3)
        time_, bytes_, memory = (large[key] / small[key] for key in small)
        detail = f"time {time_:.1f}x, bytes {bytes_:.1f}x, memory {memory:.1f}x"
        report(f"{10 * n:,} {title} against {n:,}, the worst ratio", max(time_, bytes_, memory), 12, detail)


async def look_ups(folders):
    """Timed in the process: the command's start-up would hide any difference."""
    async with workbench.Workbench.open(folders[0]) as few, workbench.Workbench.open(folders[1]) as many:
        latest = {bench: (await bench.runs(limit=1))[0].run_id[:8] for bench in (few, many)}
        # The last 50 runs stand for a day.
        since = {bench: (await bench.runs(limit=50))[-1].started_at for bench in (few, many)}
        for title, look_up in (
            ("runs", lambda bench: bench.runs()),
            ("a day's runs", lambda bench: bench.runs(since=since[bench], limit=None)),
            ("a day's costs", lambda bench: bench.spending(Period.parse(since[bench]))),
            ("pending", lambda bench: bench.pending()),
            ("show", lambda bench: asyncio.gather(bench.result(latest[bench]), bench.steps(latest[bench]))),
        ):
            times = {few: [], many: []}
            for bench in [few, many] * 100:
                start = time.perf_counter()
                await look_up(bench)
                times[bench].append(time.perf_counter() - start)
            small, large = min(times[few]), min(times[many])
            report(f"{title} with 100,000 runs against 100", large / small, 1.3, f"{large * 1000:.2f} ms")


def main():
    # An installed package has its bytecode, as the peers do, but a checkout may not.
    compileall.compile_dir(Path(workbench.__file__).parent, quiet=1)
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    against_peers()
    with tempfile.TemporaryDirectory() as scratch:
        whole_process(Path(scratch))
        at_ten_times()
        asyncio.run(look_ups([tui_stores.with_runs(Path(scratch, f"runs-{n}"), n) for n in (100, 100_000)]))


if __name__ == "__main__":
    main()
