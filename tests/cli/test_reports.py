"""The morning after: runs by time, costs, and resuming what failed."""

import csv
import io
import json
from datetime import datetime

import pytest

from tests.support.workspace import rule
from workbench import WorkbenchError
from workbench.records import events
from workbench.records.periods import Period, moment_of

USAGE = {"input_tokens": 100, "output_tokens": 10}


@pytest.fixture
def set_clock(monkeypatch):
    def to(moment):
        monkeypatch.setattr(events, "now", lambda: int(datetime.fromisoformat(moment).timestamp() * 1000))

    return to


def table(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


async def test_costs_fall_on_the_local_day_of_each_call(ws, set_clock):
    ws.serve(rule("", {"text": "ok", "usage": USAGE}))
    ws.agent("writer")
    ws.question("gate", "go")
    ws.graph("desk", None, {"id": "first", "ref": "writer"}, {"id": "gate"}, {"id": "second", "ref": "writer"})
    ws.graph("free", None, {"id": "echo"})
    async with ws.open("ana") as bench:
        set_clock("2026-03-01T18:14Z")  # a minute before midnight in Kathmandu
        paused = await bench.run("desk", "x")
        set_clock("2026-03-01T18:16Z")
        await bench.answer(paused.pending[0].token, "go")
        await bench.run("writer", "y")
        await bench.run("free", "z")
        await bench.run("writer", "scripted", script=ws.script(writer=[{"text": "hi"}]))
    ws.env["TZ"] = "<+0545>-5:45"

    rows = ws.json("costs", "--by", "day,agent")
    assert [(row["day"], row["agent"], row["runs"], row["calls"], row["cost_micros"]) for row in rows] == [
        ("2026-03-01", "desk", 1, 1, 150),
        ("2026-03-02", "desk", 1, 1, 150),
        ("2026-03-02", "writer", 1, 1, 150),
        ("2026-03-02", "free", 1, 0, 0),
    ]
    [row] = table(ws.cli("costs", "--by", "person, model", "--since", "2026-03-02", "--format", "csv"))
    assert row["model"] == ws.calls()[0]["model"]
    assert (row["person"], row["runs"], row["input_tokens"], row["cost_micros"]) == ("ana", "2", "200", "300")
    _, first, second, total = ws.cli("costs").stdout.splitlines()
    assert second.count("█") == 2 * first.count("█") > 0
    assert total.split() == ["total", "3", "3", "300", "30", "$0.0004"]


async def test_calls_with_no_price_are_counted_apart_and_pruned_runs_not_at_all(ws):
    ws.serve(rule("", {"text": "ok", "usage": USAGE}))
    ws.tier(base_url=ws.api.url, model="home-made")
    ws.agent("writer")
    async with ws.open() as bench:
        await bench.run("writer", "x")
        assert "leaves out 1 call" in ws.cli("costs").stdout
        await bench.prune(0)
        assert await bench.spending(Period()) == []


async def test_runs_of_a_period_even_if_the_clock_was_set_back(ws, bench, set_clock):
    for moment in ("01T10:00", "02T00:00", "01T23:00", "02T23:59", "03T00:00"):
        set_clock(f"2026-03-{moment}Z")
        await bench.run("echo", moment)
    found = await bench.runs(since="2026-03-02T00:00Z", until="2026-03-03T01:00+01:00")
    assert [run.input for run in found] == ["02T23:59", "02T00:00"]
    assert [run.input for run in await bench.runs("echo", status="done", until="2026-03-01T12:00Z")] == ["01T10:00"]
    assert await bench.runs(since="2026-04-01") == []


async def test_the_csv_has_every_run_and_no_formula(ws, bench):
    inputs = ["=HYPERLINK(1)", 'two\nlines, "quoted"', {"a": "é"}, "x" * 40_000, *map(str, range(50))]
    for input in inputs:
        await bench.run("echo", {"value": input} if isinstance(input, dict) else input)
    await bench.run("fail", "boom")
    failed, *rows = table(ws.cli("runs", "--since", "1h", "--format", "csv"))
    assert (failed["status"], failed["output"]) == ("failed", "") and "boom broke" in failed["error"]
    formula, lines, mapping, long, *rest = (row["output"] for row in reversed(rows))
    assert (formula, lines, json.loads(mapping)) == ("'=HYPERLINK(1)", inputs[1], inputs[2])
    assert len(long) == 32_001 and len(rest) == 50


def test_times_as_people_write_them():
    assert moment_of("2026-03-01T10:00Z") == moment_of("2026-03-01 11:00+01:00") == 1_772_359_200_000
    assert moment_of("yesterday") < moment_of("Today") <= moment_of("1ms") + 1
    assert moment_of("2d") < moment_of("47h")
    with pytest.raises(WorkbenchError, match="'last week' is not a time"):
        moment_of("last week")
    with pytest.raises(WorkbenchError, match="No time lies between"):
        Period.parse("1h", "1d")


def test_a_mistaken_key_is_named(ws):
    assert "Did you mean 'agent'?" in ws.cli("costs", "--by", "day,agnet", code=2).stderr


async def test_resume_failed_leaves_out_what_is_old_dismissed_or_finished_by_a_fork(ws, bench, monkeypatch):
    ws.graph("job", None, {"id": "post", "ref": "fail", "input": {"name": "{{input}}", "times": 1}})
    with monkeypatch.context() as patch:
        patch.setattr(events, "now", lambda: 1_000_000)
        await bench.run("job", "old")
    forked, dismissed, left = [await bench.run("job", name) for name in ("forked", "dismissed", "left")]
    await bench.fork(forked.run_id, "post")
    await bench.cancel(dismissed.run_id)

    assert [run["input"] for run in ws.json("resume", "--failed", "--dry-run")] == ["old", "left"]
    [resumed] = ws.json("resume", "--failed", "--since", "1d")
    assert (resumed["run_id"], resumed["status"]) == (left.run_id, "done")
    assert ws.marks() == ["old", "forked", "dismissed", "left", "forked", "left"]
