"""Starts a run and works on it, and dies just before or after its first commit. Then its second, with a new run...

    python -m tests.support.crashing_cluster WORKSPACE AGENT

Each run's input is the number of its moment. It forks, as `crashing.py` does, and leaves every run as it died.
"""

import asyncio
import gc
import itertools
import os
import sys
import traceback
from pathlib import Path

from workbench import Workbench
from workbench.api.cluster import following, setup, temporal  # noqa: F401
from workbench.api.cluster.worker import Worker
from workbench.definitions.catalog import load_catalog
from workbench.engine import driver  # noqa: F401
from workbench.engine.planning import make_plan
from workbench.records.plan import Plan
from workbench.store.postgres.database import PostgresDatabase
from workbench.tools.python.loader import PythonTools

KILLED = 77
PUT_OFF_SECONDS = 3


def die_at(moment):
    transact, moments = PostgresDatabase._transact, itertools.count()

    def pass_moment():
        if next(moments) == moment:
            os._exit(KILLED)

    def dying(self, operations):
        pass_moment()
        outcomes = transact(self, operations)
        pass_moment()
        return outcomes

    PostgresDatabase._transact = dying


async def work(folder, agent, moment):
    do, mine = Worker._do, asyncio.Future()

    async def do_only_mine(self, segment, attempt):
        return await do(self, segment, attempt) if segment.run_id == await mine else PUT_OFF_SECONDS

    Worker._do = do_only_mine
    async with Workbench.open(folder) as bench:
        is_ready = asyncio.Event()
        working = asyncio.create_task(bench.work(8, lambda _line: is_ready.set()))
        await asyncio.wait([working, asyncio.create_task(is_ready.wait())], return_when=asyncio.FIRST_COMPLETED)
        die_at(moment)
        mine.set_result((await bench.run(agent, str(moment), wait=False)).run_id)
        paused = await bench.wait(mine.result())
        await bench.answer(paused.pending[0].token, "go")
        os._exit(0)


def main(folder, agent):
    # Built here, once, is what every child would otherwise build.
    Plan.model_validate_json(make_plan(load_catalog(Path(folder), PythonTools().import_file), agent).text)
    gc.freeze()
    for moment in itertools.count():
        if not (child := os.fork()):
            try:
                asyncio.run(work(folder, agent, moment))
            finally:
                traceback.print_exc()
                os._exit(1)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != KILLED:
            sys.exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
