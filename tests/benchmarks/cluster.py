"""A cluster on loopback, with real services: python -m tests.benchmarks.cluster [NAME...]

It needs PostgreSQL and `temporal`, as the tests do, and Linux for the processor times. PostgreSQL syncs each commit.
"""

import asyncio
import contextlib
import json
import logging
import os
import random
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.benchmarks.engine import report
from tests.support.postgres import PROGRAMS, Postgres
from tests.support.temporal import PROGRAM, Temporal
from tests.support.workers import ready, start_worker
from tests.support.workspace import Workspace, probe, rule, until

TAKEOVER = 5
IDLE_SECONDS = 20


@contextlib.contextmanager
def workspace(postgres=None, temporal=None):
    with tempfile.TemporaryDirectory() as folder:
        ws = Workspace(Path(folder))
        with ws.stack:
            if postgres:
                ws.use_postgres(ws.stack.enter_context(postgres.database()))
            if temporal:
                ws.use_temporal(temporal.address, takeover=f"{TAKEOVER}s")
            yield ws


async def timed(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def imports(_postgres, _temporal):
    with workspace() as ws:
        ws.env["PYTHONPROFILEIMPORTTIME"] = "1"
        loaded = [line.rpartition("|")[2].strip() for line in ws.cli("run", "echo", "x").stderr.splitlines()]
    theirs = ("psycopg", "temporalio", "workbench.api.cluster", "workbench.store.postgres")
    report("cluster modules that a run on SQLite loads", sum(name.startswith(theirs) for name in loaded), 0, unit="")


async def one_run(postgres, _temporal):
    """Without `temporal` in its settings, a process executes its own runs. The two stores take turns."""
    with workspace() as local, workspace(postgres) as shared:
        for ws in (local, shared):
            ws.agent("helper", tools=["echo"])
            ws.serve(rule("helper", {"tools": [{"name": "echo", "input": {"value": 1}}]}, turn=0), rule("helper", "ok"))
            ws.graph("desk", None, *({"id": f"n{n}", "ref": "helper"} for n in range(3)))
            ws.graph("chain", None, *({"id": f"n{n}", "ref": "echo"} for n in range(100)))
        async with local.open() as one, shared.open() as other:
            for name, title in (("desk", "six instant model calls"), ("chain", "100 tools that do nothing")):
                rounds = [[await timed(bench.run(name, "x")) for bench in (one, other)] for _ in range(30)]
                sqlite, ours = (statistics.median(column) * 1000 for column in zip(*rounds, strict=True))
                report(f"PostgreSQL against SQLite, {title}", ours / sqlite, 1.5, f"{ours:.0f} ms, {sqlite:.0f} ms")


async def two_workers(postgres, temporal):
    with workspace(postgres, temporal) as ws:
        ws.agent("helper")
        ws.serve(rule("helper", {"text": "ok", "delay": 2}))
        seconds = []
        async with ws.open() as bench:
            for _ in range(2):
                await ready(start_worker(ws, "--max-runs", 4))
                await asyncio.gather(*(bench.run("helper", "warm up") for _ in range(8)))
                seconds.append(await timed(asyncio.gather(*(bench.run("helper", "x") for _ in range(48)))))
            dispatch = statistics.median([await timed(bench.run("echo", "x")) for _ in range(20)])
    gain = seconds[0] / seconds[1]
    detail = f"{gain:.2f} times the throughput: 48 runs in {seconds[0]:.1f} s, then {seconds[1]:.1f} s"
    report("time with two workers against one", 1 / gain, round(1 / 1.7, 3), detail)
    print(f"A run that does nothing takes {dispatch * 1000:.0f} ms, from its start until its caller knows.")


async def takeovers(postgres, temporal):
    """From the signal until the other worker has begun the step again. The worst of three."""
    for title, number, target in (
        ("kill -9", signal.SIGKILL, TAKEOVER + 2),
        ("a freeze", signal.SIGSTOP, 2.5 * TAKEOVER),
    ):
        seconds = [await _takeover(postgres, temporal, number) for _ in range(3)]
        report(f"takeover after {title}, at {TAKEOVER} s", max(seconds), target, f"best {min(seconds):.1f} s", " s")


async def _takeover(postgres, temporal, number):
    with workspace(postgres, temporal) as ws:
        ws.graph("job", None, probe("slow", until="never"))
        first = start_worker(ws)
        async with ws.open() as bench:
            await bench.run("job", wait=False)
        await until(ws.marks)
        await ready(start_worker(ws))
        first.send_signal(number)
        return await timed(until(lambda: len(ws.marks()) == 2))


async def paused_runs(postgres, temporal):
    """Half of the questions have a deadline, a day away."""
    with workspace(postgres, temporal) as ws:
        ws.use_temporal(temporal.address)
        ws.question("gate0", "go")
        ws.question("gate1", "go", timeout="24h")
        processes = [(await ready(start_worker(ws))).pid, postgres.pid, temporal.pid]
        before = await _idle_load(processes)
        async with ws.open() as bench:
            for _ in range(50):
                await asyncio.gather(*(bench.run(f"gate{n % 2}") for n in range(100)))
        # Temporal has a timer of its own for each heartbeat, and PostgreSQL vacuums what was written.
        await asyncio.sleep(90)
        after = await _idle_load(processes)
        assert ws.sql("SELECT count(*) FROM runs WHERE status = 'paused'") == [(5000,)]
        [(store_id,)] = ws.sql("SELECT current_database() || '-' || id FROM store_id")
        query = f"ExecutionStatus='Running' AND TaskQueue='workbench-{store_id}'"
        still_open = int(json.loads(temporal.ask("workflow", "count", "--query", query).stdout).get("count", 0))
    report("workflows open for 5,000 paused runs", still_open, 0, unit="")
    names = ("worker", "PostgreSQL", "Temporal")
    detail = ", ".join(f"{name} {old:.1f} to {new:.1f}" for name, old, new in zip(names, before, after, strict=True))
    report("more of a core for 5,000 paused runs", sum(after) - sum(before), 2, detail, " %")


async def _idle_load(processes):
    """The percentage of a core that each process takes, with its children."""

    def ticks(pid):
        total = 0
        for file in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                fields = file.read_text().rpartition(")")[2].split()
                if pid in (int(file.parent.name), int(fields[1])):
                    total += sum(map(int, fields[11:15]))
        return total

    await asyncio.sleep(3)
    before = [ticks(pid) for pid in processes]
    await asyncio.sleep(IDLE_SECONDS)
    per_percent = os.sysconf("SC_CLK_TCK") * IDLE_SECONDS / 100
    return [(ticks(pid) - old) / per_percent for pid, old in zip(processes, before, strict=True)]


async def chaos(postgres, temporal):
    """A worker is killed, frozen or stopped, or a service is restarted, three seconds after the last came back."""
    dice, harms = random.Random(20), Counter()
    with workspace(postgres, temporal) as ws:
        ws.question("gate", "go")
        act = {"id": "send", "input": {"name": "sent {{run.input}}", "seconds": 0.5}}
        ws.graph("job", None, probe("before", seconds=0.5), {"id": "gate"}, act, probe("after", seconds=0.5))
        workers = [start_worker(ws, "--max-runs", 8) for _ in range(3)]
        await ready(*workers)

        async def harm():
            while True:
                await asyncio.sleep(3)
                kind, at = dice.choice(["kill", "kill", "freeze", "stop", "postgres", "temporal"]), dice.randrange(3)
                harms[kind] += 1
                if service := {"postgres": postgres, "temporal": temporal}.get(kind):
                    await asyncio.to_thread(service.stop)
                    await asyncio.sleep(dice.uniform(0, 2 * TAKEOVER))
                    await asyncio.to_thread(service.start)
                elif kind == "freeze":
                    workers[at].send_signal(signal.SIGSTOP)
                    wake = workers[at].send_signal
                    asyncio.get_running_loop().call_later(dice.uniform(1, 3 * TAKEOVER), wake, signal.SIGCONT)
                else:
                    workers[at].send_signal(signal.SIGKILL if kind == "kill" else signal.SIGTERM)
                    workers[at] = await ready(start_worker(ws, "--max-runs", 8))

        async def person(bench, number):
            await asyncio.sleep(number * 0.3)
            result = await bench.run("job", str(number))
            while result.status == "paused":
                question = result.pending[0]
                verdict = "skip" if f"sent {number}" in ws.marks() else "retry"
                result = await bench.answer(question.token, verdict if question.about else "go")

        async with ws.open() as bench:
            harming = asyncio.create_task(harm())
            done, stuck = await asyncio.wait([asyncio.create_task(person(bench, n)) for n in range(300)], timeout=600)
            assert not harming.done(), harming.exception()
            for task in (harming, *stuck):
                task.cancel()
            for service in (postgres, temporal):
                service.start()
            for task in done:
                task.result()
            statuses = Counter(run.status.value for run in await bench.runs(limit=None))
            broken = sum(not verdict["ok"] for verdict in await bench.verify())
        sent = Counter(mark for mark in ws.marks() if mark.startswith("sent"))
    detail = f"{dict(statuses)} after {dict(harms)}"
    report("of 300 runs under random harm: not done", 300 - statuses["done"], 0, detail, "")
    report("of 300 runs under random harm: acted twice", sum(times > 1 for times in sent.values()), 0, unit="")
    report("of 300 runs under random harm: broken chains", broken, 0, unit="")


BENCHMARKS = {each.__name__: each for each in (imports, one_run, two_workers, takeovers, paused_runs, chaos)}


def main(names):
    if not (PROGRAMS and PROGRAM):
        print("The cluster's benchmarks are skipped: they need PostgreSQL and `temporal`.")
        return
    logging.disable()  # Each outage would be reported.
    with Postgres(durable=True) as postgres, Temporal() as temporal:
        for name in names or BENCHMARKS:
            asyncio.run(BENCHMARKS[name](postgres, temporal))


if __name__ == "__main__":
    main(sys.argv[1:])
