"""Kills a run at each commit in turn, finishes it in a new process, and prints a JSON line on each try.

    python -m tests.support.crashing WORKSPACE AGENT [BUDGET]

It is a program of its own because it forks, which spares each try the cost of starting Python.
"""

import asyncio
import gc
import json
import os
import shutil
import sys
import traceback
from pathlib import Path

from workbench import Workbench
from workbench.api import workbench  # noqa: F401
from workbench.definitions.catalog import load_catalog
from workbench.definitions.parsing.script_file import read_script
from workbench.definitions.schemas import violations
from workbench.display.text import one_line
from workbench.engine import driver  # noqa: F401
from workbench.engine.planning import make_plan
from workbench.providers.scripted import ScriptedProvider
from workbench.records.plan import Plan
from workbench.store.sqlite.database import SqliteDatabase
from workbench.tools.python.loader import PythonTools

KILLED = 77


def watch_calls(log):
    """Write down the path of every model and tool call as it is made."""
    complete, call = ScriptedProvider.complete, PythonTools.call

    def note(path):
        with log.open("a") as file:
            file.write(path + "\n")

    async def noted_complete(self, request, meter):
        note(meter.on_delta.args[0])
        return await complete(self, request, meter)

    async def noted_call(self, name, arguments, context):
        note(context().path)
        return await call(self, name, arguments, context)

    ScriptedProvider.complete, PythonTools.call = noted_complete, noted_call


def die_next(mark):
    """Die just before or just after a commit: at the first such moment beyond the one in the file, and note it there.

    A moment is the number of events on disk, and how many moments ago that changed. A count of commits would not do:
    how events are grouped varies with the load, so some commit could be passed over in every try.
    """
    transact, last, moment = SqliteDatabase._transact, json.loads(mark.read_text()), [0, 0]

    def pass_moment(db):
        [(events,)] = db.execute("SELECT count(*) FROM events")
        moment[:] = events, moment[1] + 1 if events == moment[0] else 0
        if moment > last:
            mark.write_text(json.dumps(moment))
            os._exit(KILLED)

    def dying(self, operations):
        pass_moment(self._writer)
        outcomes = transact(self, operations)
        pass_moment(self._writer)
        return outcomes

    SqliteDatabase._transact = dying


async def finish(folder, agent, budget):
    """Take the run from wherever it is to its end, as its person would."""
    log = folder.parent / "calls"
    async with Workbench.open(folder) as bench:
        earlier = await bench.runs()
        report = {"made": log.read_text().split(), "finished": [], "found": earlier[0].status if earlier else None}
        if earlier:
            steps = await bench.steps(earlier[0].run_id)
            report["finished"] = [step["path"] for step in steps if step["status"] == "done"]
            result = await bench.resume(earlier[0].run_id) if earlier[0].status != "failed" else earlier[0]
        else:
            result = await bench.run(agent, "go", script=folder / "scripts/script.json", budget=budget)
        while result.status == "paused":
            question = result.pending[0]
            # A person can look whether a doubtful action took place.
            acted = question.path.rpartition("/")[0] in log.read_text().split()
            answer = "skip" if "skip" in question.options and acted else (question.options or ["text"])[0]
            # They also change the word DRAFT wherever a question lets them.
            edit = json.loads(json.dumps(question.draft).replace("DRAFT", "EDITED"))
            result = await bench.answer(question.token, answer, **({} if edit is None else {"value": edit}))
        report |= {"result": result.to_dict(), "steps": await bench.steps(result.run_id)}
        report |= {"later": log.read_text().split()[len(report["made"]) :], "verified": await bench.verify()}
        report["marks"] = (folder.parent / "marks").read_text().splitlines()
        print(json.dumps(report), flush=True)


def in_child(folder, agent, budget, mark):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        watch_calls(folder.parent / "calls")
        if mark:
            die_next(mark)
        asyncio.run(finish(folder, agent, budget))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def warm_up(folder, agent):
    """Load and build here, once, what every child would otherwise."""
    script = read_script(folder / "scripts/script.json")
    Plan.model_validate_json(make_plan(load_catalog(folder, PythonTools().import_file), agent, script).text)
    violations({"type": "object"}, {})
    one_line("", 1)
    gc.freeze()


def main(folder, agent, budget=None):
    folder, budget = Path(folder), budget and float(budget)
    warm_up(folder, agent)
    mark = folder.parent / "moment"
    mark.write_text("[0, 0]")
    while True:
        shutil.rmtree(folder / ".workbench", ignore_errors=True)
        for scratch in ("calls", "marks"):
            (folder.parent / scratch).write_text("")
        code = in_child(folder, agent, budget, mark)
        if code != KILLED or (code := in_child(folder, agent, budget, None)):
            sys.exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
