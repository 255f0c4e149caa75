"""What `diff` and `show` make of runs that are too long to read."""

import pytest

from tests.support import long_runs
from workbench.analysis import diff, render_diff
from workbench.records.search import search_steps


@pytest.fixture(autouse=True)
def defined(ws):
    long_runs.define(ws)


async def test_a_mended_prompt_leads_the_diff_and_the_copies_are_folded(ws, bench, drawn):
    first = await bench.run("survey", long_runs.tickets())
    long_runs.mend(ws)
    fork = await bench.fork(first.run_id, "rate[13]")
    report = await diff(bench, first.run_id, fork.run_id)
    text = drawn(render_diff(report, 100))
    order = ["Definition of rater: system_prompt", "Before and after: rate[13]", '"stars": 1', "13 steps copied"]
    assert sorted(order, key=text.index) == order
    assert "rate[12]" not in text and len(text.splitlines()) < 30
    assert set(report.to_dict()) == {"a", "b", "parted", "steps", "definitions"}


async def test_two_batches_are_compared_item_by_item(ws, bench, drawn):
    a = await bench.batch("rater", long_runs.tickets(15))
    long_runs.mend(ws)
    b = await bench.batch("rater", long_runs.tickets(16))
    text = drawn(render_diff(await diff(bench, a.run_id, b.run_id), 120))
    rows = {row.split()[0]: row for row in text.partition("Items of")[2].split("\n\n")[0].splitlines()}
    assert "Items of the batch: 16 of 16 changed" in text
    assert "About ticket 13." in rows["[13]"] and "✗" in rows["[13]"] and '✓ {"stars": 1}' in rows["[13]"]
    assert "no such item" in rows["[15]"] and "13 steps of other items" in text


async def test_show_names_a_failed_item_of_a_run_that_is_done(ws, bench):
    run = await bench.run("survey", long_runs.tickets())
    shown = ws.cli("show", run.run_id).stdout
    assert run.status == "done" and "1 item failed" in shown.splitlines()[0] and "1 of 20 items failed" in shown
    assert "rate[13]  About ticket 13." in shown.splitlines()[-1]


async def test_a_search_gives_the_first_appearance_first(ws, bench):
    run = await bench.run("sleuth", "Why is it slow?")
    found = ws.json("show", run.run_id, "--search", "DEADLOCK")
    assert [(match["path"], match["in"]) for match in found] == [
        ("read_log#17", "output"),
        ("read_log#23", "output"),
        ("model#31", "output"),
        ("", "output"),
    ]
    assert found[0]["excerpt"].startswith("…ERROR: Deadlock detected in log 17")
    assert search_steps(await bench.state(run.run_id), "tool_use") == []
