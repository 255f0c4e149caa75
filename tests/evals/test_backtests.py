"""Backtests, people's labels, and scripts that stand in for tools."""

import csv
import io

import pytest

from tests.engine.test_autonomy import SORTER
from tests.engine.test_compaction import NOTES, WINDOW, reading, serve
from tests.support.desk import SORTED
from tests.support.workspace import call, probe, rule
from workbench import Workbench
from workbench.analysis.labels import labels
from workbench.errors import Conflict
from workbench.evals import backtest_diff, exam, open_backtest, record_exam
from workbench.evals.allowance import Allowance

FLOW = "sort ?bug-> page\nsort ?question-> reply\nsort ?else-> ask\nask ?bug-> page\nask ?question-> reply"


def wire(ws, prompt="OLD", threshold=0.8):
    ws.define("sorter", system_prompt=prompt, output_schema=SORTED)
    sort = {"id": "sort", "ref": "sorter", "route_on": "kind", "min_confidence": threshold}
    ws.graph("job", FLOW, sort, probe("page", "send"), probe("reply", "send"))


def guess(kind, confidence):
    return {"json": {"kind": kind, "confidence": confidence}}


@pytest.fixture
async def history(ws, bench):
    ws.serve(
        rule("", guess("question", 0.9), user="how"),
        rule("new", guess("bug", 0.9)),
        rule("", guess("question", 0.5)),
    )
    ws.question("ask", "bug", "question")
    wire(ws)
    results = [await bench.run("job", "how")]
    for message, answer in (("=odd", "bug"), ("hm", "question")):
        results.append(await bench.answer((await bench.run("job", message)).pending[0].token, answer))
    return results


async def backtest(bench, name="job", budget=None):
    async with open_backtest(bench, name) as tester:
        estimate = await tester.survey()
        await tester.pay(Allowance(budget))
    return estimate, tester.report.to_dict()


def counts(report):
    return tuple(report[key] for key in ("same", "changed", "unknown", "fixed", "broken"))


async def test_only_what_changed_is_paid_for_and_nothing_acts(ws, bench, history):
    estimate, report = await backtest(bench)
    assert (counts(report), estimate.paying, list((bench.home / "exams").iterdir())) == ((3, 0, 0, 0, 0), 0, [])
    wire(ws, threshold=0.95)
    _, report = await backtest(bench)
    assert (counts(report), report["items"][2]["why"]) == ((2, 1, 0, 0, 0), "sort → ask, not → reply")
    assert len(ws.calls()) == 3

    billed = ws.billed()
    wire(ws, "NEW")
    assert counts((await backtest(bench, budget=0))[1]) == (0, 0, 3, 0, 0)
    estimate, report = await backtest(bench)
    assert (counts(report), report["cost_micros"]) == ((1, 2, 0, 1, 1), ws.billed() - billed)
    assert (estimate.paying, estimate.cost_micros) == (3, billed)
    assert counts((await backtest(bench, "sorter"))[1]) == (1, 2, 0, 1, 1)
    assert (ws.marks(), len(await bench.runs()), await bench.pending()) == (["reply", "page", "reply"], 3, [])

    item = report["items"][0]
    assert (await backtest_diff(bench, item["run_id"], item["new_run_id"])).parted.path == "sort"


async def test_a_backtests_run_cannot_be_made_to_act(ws, bench):
    ws.graph("job", None, probe("a", "send"))
    await bench.run("job")
    ws.graph("job", None, probe("a", "send", seconds=0.001))
    _, report = await backtest(bench)
    [item] = report["items"]
    assert item["verdict"] == "unknown" and "send would act" in item["why"]
    async with Workbench.open(ws.dir, home=next((bench.home / "exams").iterdir())) as apart:
        for go_on in (apart.resume(item["new_run_id"]), apart.fork(item["new_run_id"], "a")):
            with pytest.raises(Conflict, match="belongs to a backtest"):
                await go_on
    assert ws.marks() == ["a"]


async def test_an_agents_tools_and_checks_are_taken_from_the_record_of_a_batch(ws, bench):
    ws.serve(rule("", "Done", turn=1), rule("", {"tools": [call("send", name="mail")]}))
    ws.define("checker", implementation="run_command", config={"command": ["true"]})
    ws.agent("helper", tools=["send"], evaluators=[{"check": "checker"}])
    assert (await bench.batch("helper", ["a", "b"])).output == ["Done", "Done"]
    assert counts((await backtest(bench, "helper"))[1]) == (2, 0, 0, 0, 0)
    ws.define("checker", implementation="run_command", config={"command": ["touch", str(ws.root / "acted")]})
    assert counts((await backtest(bench, "helper"))[1]) == (0, 0, 2, 0, 0)
    assert (len(ws.calls()), ws.marks(), (ws.root / "acted").exists()) == (4, ["mail"] * 2, False)


async def test_compactions_are_taken_from_the_record(ws, bench):
    ws.agent("reader", tools=["page"], max_steps=13)
    serve(ws, NOTES, *reading(8, size=5, note="note " * 500), window=WINDOW)
    result = await bench.run("reader", "find the word")
    assert (await bench.state(result.run_id)).steps["compaction"].cost_micros
    estimate, report = await backtest(bench, "reader")
    assert (estimate.paying, report["same"]) == (0, 1)


async def test_runs_whose_definitions_have_gone(ws, bench, history):
    (ws.dir / "sorter.json").unlink()
    ws.graph("job", None, {"id": "only", "value": "reply"})
    assert counts((await backtest(bench))[1]) == (0, 3, 0, 0, 0)
    assert len(await labels(bench, "sorter")) == 2


async def test_labels_are_what_people_themselves_said(ws, bench, history):
    await bench.fork(history[1].run_id, "ask", output="question")
    scripted = await bench.run("job", "odd", script=ws.script(sorter=[{"output": {"kind": "bug", "confidence": 0}}]))
    await bench.answer(scripted.pending[0].token, "bug")
    ws.question("ask", "bug", "question", timeout="1ms", default="bug")
    await bench.resume((await bench.run("job", "odd")).run_id)

    rows = list(csv.DictReader(io.StringIO(ws.cli("labels", "job", "--format", "csv").stdout)))
    assert [list(row.values()) for row in rows] == [
        [history[1].run_id, "sort", "'=odd", "question", "0.5", "bug", bench.person],
        [history[2].run_id, "sort", "hm", "question", "0.5", "question", bench.person],
    ]


async def test_a_tools_turns_are_taken_in_order_within_each_case(ws, bench):
    ws.graph("job", "a -> b -> c", probe("a", "send", retries=1), probe("b", "send"), probe("c", "send"))
    cases = [{"when": '"b"', "turns": [{"text": "for b"}]}, {"turns": [{"error": "down"}, {"output": {"sent": 1}}]}]
    result = await bench.run("job", script=ws.write("scripts/s.json", {"send": cases}))
    steps = (await bench.state(result.run_id)).steps
    assert [steps[node].output for node in "abc"] == [{"sent": 1}, "for b", {"sent": 1}]
    assert (steps["a"].earlier[0].error.message, ws.marks()) == ("send: down", [])


async def test_an_exam_made_from_a_run_does_not_act_again(ws, bench):
    ws.graph("job", "a -> b", probe("a", "send"), probe("b", "send"))
    recording = await record_exam(bench, (await bench.run("job")).run_id)
    assert not (await exam(bench, recording.name)).failed and ws.marks() == ["a", "b"]


def test_a_name_that_the_workspace_lacks_gets_a_warning(ws):
    ws.graph("job", None, probe("a"))
    said = ws.cli("run", "job", "x", "--script", ws.script(sned=[{"text": "no"}])).stderr
    assert "'sned', but no agent or tool has that name. Did you mean 'send'?" in said


async def test_a_tools_labels_as_csv_hold_the_message_itself(ws, bench):
    ws.write("tools/sorter.py", SORTER)
    ws.question("ask", "bug", "query")
    sort = {"id": "sort", "ref": "sorter", "route_on": "kind", "min_confidence": 0.8}
    ws.graph("job", "sort ?bug-> echo\nsort ?else-> ask", sort)
    await bench.answer((await bench.run("job", "maybe a crash")).pending[0].token, "query")
    [row] = csv.DictReader(io.StringIO(ws.cli("labels", "job", "--format", "csv").stdout))
    assert (row["input"], row["label"]) == ("maybe a crash", "query")
