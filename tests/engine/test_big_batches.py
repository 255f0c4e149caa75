"""An answer to a batch skips what it need not look at, and must come to the same."""

import pytest

from tests.support.workspace import rule, until
from workbench import WorkbenchError
from workbench.records.failures import failed_items

LONG = "A long text that is stored once. " * 30


@pytest.fixture
def desk(ws):
    """Items that start with "odd" wait for a person. The others are done at once."""
    ws.question("check", "yes", "no")
    ws.agent("writer")
    ws.serve(rule("writer", LONG))
    nodes = [
        {"id": "draft", "ref": "writer"},
        {"id": "ask", "ref": "check", "input": {"context": "{{run.input}}"}},
        {"id": "end", "value": {"item": "{{run.input}}", "draft": "{{nodes.draft.output}}"}},
    ]
    edges = [
        {"from": "draft", "to": "ask", "condition": "run.input.startsWith('odd')"},
        {"from": "draft", "to": "end", "route": "else"},
        {"from": "ask", "to": "end"},
    ]
    ws.define("desk", graph={"nodes": nodes, "edges": edges})


async def test_outputs_and_costs_are_whole_after_answers_in_any_order(ws, desk):
    items = ["even 0", "odd 1", "even 2", "odd 3", "odd 4"]
    async with ws.open() as bench:
        result = await bench.batch("desk", items, concurrency=1)
    for place in (1, 1, 0):
        async with ws.open() as bench:
            result = await bench.answer(result.pending[place].token, "yes")
    assert result.output == [{"item": item, "draft": LONG} for item in items]
    assert result.cost_micros == ws.billed() and len(ws.calls()) == 5
    async with ws.open() as bench:
        whole = await bench.state(result.run_id)
        outline = await bench.state(result.run_id, outline=True)
    assert whole.result() == outline.result() and whole.result().output == result.output
    assert "[0]/draft/model" in whole.steps and list(outline.steps) == ["", *(f"[{n}]" for n in range(5))]


async def test_failed_items_of_a_fan_out_inside_a_finished_item_are_still_counted(ws, bench):
    each = {"id": "each", "ref": "fail", "over": "run.input", "input": {"name": "{{item}}"}, "on_item_error": "collect"}
    ws.graph("job", None, each)
    run_id = (await bench.batch("job", [["a", "b"], []])).run_id
    async with ws.open() as later:
        outline = await later.state(run_id, outline=True)
    assert [step.path for step in failed_items(outline)] == ["[0]/each[0]", "[0]/each[1]"]
    assert "[1]/each" not in outline.steps


async def test_an_answer_reaches_an_item_that_was_left_dormant(ws, desk):
    ws.graph("slow", "check -> hold", {"id": "hold", "ref": "mark", "input": {"name": "{{run.input}}", "until": "go"}})
    async with ws.open() as bench:
        first, second = (await bench.batch("slow", ["a", "b"])).pending
    async with ws.open() as bench:
        await bench.answer(first.token, "yes", wait=False)
        await until(lambda: "a" in ws.marks())
        await bench.answer(second.token, "yes", wait=False)
        await until(lambda: "b" in ws.marks())
        ws.release("go")
        assert (await bench.wait(first.run_id)).status == "done"


async def test_damage_below_a_finished_item_still_refuses_the_resume(ws, desk, bench):
    paused = await bench.batch("desk", ["even", "odd"])
    ws.sql("UPDATE events SET at = at + 1 WHERE path = '[0]/draft/model'")
    with pytest.raises(WorkbenchError, match="was changed"):
        await bench.answer(paused.pending[0].token, "yes")
