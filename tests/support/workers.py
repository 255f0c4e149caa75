"""Workers, as processes and within a test's own event loop."""

import asyncio
import contextlib
import os
import subprocess

from tests.support.workspace import until


def start_worker(ws, *options, env=None):
    """Start `workbench worker`, and return its process. `said()` gives its stderr so far."""
    log = ws.root / f"worker-{os.urandom(4).hex()}.log"
    with log.open("w") as stderr:
        process = ws.start("worker", *options, env=ws.env | (env or {}), stdout=subprocess.DEVNULL, stderr=stderr)
    process.said = log.read_text
    return process


async def ready(*workers):
    for worker in workers:
        await until(lambda worker=worker: "takes up to" in worker.said() or worker.poll() is not None)
        assert worker.poll() is None, worker.said()
    return workers[0]


@contextlib.asynccontextmanager
async def working(ws, max_runs=8):
    """A worker that starts quickly. Gives the list of what it has said."""
    said = []
    async with ws.open() as bench:
        task = asyncio.create_task(bench.work(max_runs, said.append))
        await until(lambda: said or task.done())
        try:
            yield said
        finally:
            bench.interrupt()
            await task
