"""Exams over a dataset."""

import asyncio

import pytest

from tests.support.workspace import probe, rule, until
from workbench.errors import WorkbenchError
from workbench.evals import exam, render_exam
from workbench.evals.scores import label_of, mcnemar, wilson

KIND = {"type": "object", "properties": {"kind": {"enum": ["bug", "question"]}}, "required": ["kind"]}
ROWS = "text,kind\n" + "".join(f"crash {n},bug\nhow {n},question\n" for n in range(6)) + "how else, Question \n"
TASK = {
    "name": "sorts",
    "agent": "sorter",
    "dataset": "../data/rows.csv",
    "input": "{{row.text}}",
    "label": {"got": "output.kind", "want": "row.kind"},
}


def set_task(ws, **keys):
    ws.write("exams/sorter.json", [{key: value for key, value in (TASK | keys).items() if value is not None}])


@pytest.fixture
def sorter(ws):
    ws.serve(rule("new", {"json": {"kind": "bug"}}, user="crash"), rule("", {"json": {"kind": "question"}}))
    ws.define("sorter", system_prompt="OLD", output_schema=KIND)
    ws.write("data/rows.csv", ROWS)
    set_task(ws)


def test_the_statistics_agree_with_the_tables():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert [mcnemar(0, 0), mcnemar(5, 5), mcnemar(8, 0), mcnemar(1, 9)] == [1, 1, 2 / 256, 22 / 1024]
    assert mcnemar(1500, 1400) == pytest.approx(0.066, abs=1e-3)


def test_labels_that_read_alike_are_one():
    assert [label_of(each) for each in ("cafe\u0301", " ｂｕｇ\u00a0", 2.0, ["b", "a"])] == ["café", "bug", "2", "a, b"]


async def test_two_prompts_are_scored_and_compared(ws, sorter, bench, drawn):
    old, new = ws.root / "old.json", ws.root / "new.json"
    report = await exam(bench, save=old)
    [task] = report.to_dict()["tasks"]
    assert task["scores"]["confusion"] == {"bug": {"question": 6}, "question": {"question": 7}}
    assert (task["passed"], task["scores"]["macro_f1"], task["cost_micros"]) == (False, 0.35, ws.billed())
    assert "Accuracy 53.8% (7 of 13 rows)" in drawn(render_exam(report, 80))
    assert await bench.runs() == []

    ws.define("sorter", system_prompt="NEW", output_schema=KIND)
    header, *rows = ROWS.splitlines()
    ws.write("data/rows.csv", "\n".join([header, *reversed(rows)]))
    report = await exam(bench, against=old, save=new)
    assert report.to_dict()["tasks"][0]["against"] == {"fixed": 6, "broken": 0, "p": 2 / 64}
    assert not report.failed and "unlikely to be chance" in drawn(render_exam(report, 200))

    ws.define("sorter", system_prompt="OLD", output_schema=KIND)
    set_task(ws, require=["accuracy >= 0.5"])
    [outcome] = (await exam(bench, against=new)).outcomes
    assert [miss.expected for miss in outcome.failures] == ["no worse than the saved results"]

    ws.write("data/rows.csv", ROWS + "one more,bug\n")
    with pytest.raises(WorkbenchError, match=r"another dataset.*13 rows, it has 14"):
        await exam(bench, against=old)
    assert len(ws.calls()) == 39


async def test_a_budget_stops_the_exam_and_a_higher_one_pays_only_for_the_rest(ws, sorter, bench):
    ws.write("workbench.toml", (ws.dir / "workbench.toml").read_text().replace("input = 1,", "input = 100,"))
    ws.write("data/rows.csv", ROWS)
    [whole] = (await exam(bench)).outcomes
    [stopped] = (await exam(bench, budget=whole.cost_micros / 2e6)).outcomes
    assert stopped.failures[0].expected == "every row to run" and 0 < stopped.dataset.scores.rows < 13
    assert stopped.cost_micros <= whole.cost_micros / 2
    [finished] = (await exam(bench)).outcomes
    assert (finished.dataset.scores, len(ws.calls())) == (whole.dataset.scores, 26)


async def test_an_interrupted_exam_goes_on(ws, bench):
    ws.graph("job", None, {"id": "a", "ref": "mark", "input": {"name": "{{input.name}}", "until": "{{input.until}}"}})
    ws.write("data/rows.csv", "name,until\na,\nb,\nc,go\n")
    set_task(ws, agent="job", input="{{row}}", label=None, expect=["output == row.name"])
    seen = []
    going = asyncio.create_task(exam(bench, on_rows=seen.append))
    await until(lambda: seen and seen[-1].ended == 2 and len(ws.marks()) == 3)
    going.cancel()
    await asyncio.wait([going])
    ws.release("go")
    assert not (await exam(bench)).failed
    assert sorted(ws.marks()) == ["a", "b", "c", "c"] and not list((bench.home / "exams").iterdir())


async def test_a_tier_replaces_each_agents_own(ws, sorter, bench):
    await exam(bench, tier="best")
    assert {body["model"] for body in ws.calls()} == {(await bench.catalog()).settings.models["best"].model}
    with pytest.raises(WorkbenchError, match="no tier 'bst'"):
        await exam(bench, tier="bst")


async def test_rows_that_fail_wait_or_miss_an_expectation_are_wrong(ws, desk, bench):
    ws.write("data/rows.csv", "text,kind\ncrash,bug\nodd,bug\nhm,neither\nunscripted,bug\npay,question\n")
    keys = {"agent": "desk", "script": "../scripts/desk.json", "answers": {"ask": {"answer": "{{row.kind}}"}}}
    set_task(ws, **keys, label={"got": "nodes.sort.output.kind", "want": "row.kind"}, expect=["output == 'A ticket'"])
    found = (await exam(bench)).outcomes[0].dataset
    assert ([row.passed for row in found.rows], found.scores.errors) == ([True, True, False, False, False], 2)
    assert "waits for an answer at 'ask'" in found.rows[2].error and "'Yes'" in found.rows[4].missed


async def test_a_judge_reads_each_row(ws, bench):
    ws.graph("job", None, probe("a"))
    ws.write("data/rows.csv", "text\ngood\nbad\n")
    verdict = {"when": "bad", "turns": [{"output": {"route": "fail", "feedback": "Rude."}}]}
    ws.write("scripts/s.json", {"judge": [verdict, {"turns": [{"output": {"route": "pass", "feedback": ""}}]}]})
    set_task(ws, agent="job", label=None, script="../scripts/s.json", expect=[{"judge": "Polite"}])
    assert [row.missed for row in (await exam(bench)).outcomes[0].dataset.rows] == [None, "judge: Polite: Rude."]


async def test_a_label_that_leaks_or_cannot_be_given_gets_a_warning(ws, sorter, bench):
    ws.write("data/rows.csv", "text,kind\na,bug.\n")
    set_task(ws, input="{{row}}")
    warnings = []
    await exam(bench, on_warning=warnings.append)
    assert "sees the answer" in warnings[0] and "the label of 1 row, such as 'bug.'" in warnings[1]


@pytest.mark.parametrize(
    ("keys", "rows", "said"),
    [
        ({"input": "{{row.txt}}"}, ROWS, "no column 'txt'.*The columns are: text, kind"),
        ({"label": {"got": "output.kind", "want": "row.Kind"}}, ROWS, "no column 'Kind'"),
        ({"label": {"got": "output.knd", "want": "row.kind"}}, ROWS, "knd"),
        ({"input": None}, ROWS, "Say what the agent gets"),
        ({"require": ["acuracy > 0.9"]}, ROWS, "Unknown score 'acuracy'"),
        ({"dataset": "rows.csv"}, ROWS, "no file 'rows.csv'"),
        ({}, "text,kind\n", "has no items"),
        ({}, "text,kind\na,bug\nb,\n", "empty in 1 row, first in row 2"),
    ],
)
async def test_mistakes_are_refused_before_anything_is_paid_for(ws, sorter, bench, keys, rows, said):
    ws.write("data/rows.csv", rows)
    set_task(ws, **keys)
    with pytest.raises(WorkbenchError, match=said):
        await exam(bench)
    assert ws.calls() == []
