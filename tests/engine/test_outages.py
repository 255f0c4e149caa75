"""What runs do while a provider turns calls away, or cannot be used at all."""

import asyncio

import pytest

from tests.support.workspace import call, rule, statuses, until

ITEMS = [f"item {number}" for number in range(12)]
BUSY = {"status": 529, "retry_after": 60}


def tier(ws, **keys):
    ws.tier(base_url=ws.api.url, **keys)


async def waits(bench, run):
    return [step["waiting"] for step in await bench.steps(run.run_id) if "waiting" in step]


async def test_refusals_are_waited_out_and_do_not_count_as_tries(ws, bench):
    ws.agent("talker")
    refusals = [rule("talker", {"status": status, "retry_after": 0}, times=2) for status in (429, 500, 529)]
    ws.serve(*refusals, rule("talker", "ok"))
    assert (await bench.run("talker", "go")).output == "ok" and len(ws.calls()) == 7


@pytest.mark.parametrize(
    "reply",
    [{"status": 401}, {"status": 402}, {"status": 429, "retry_after": 5}, BUSY],
    ids=["bad key", "no credit", "rate limit", "overload"],
)
async def test_a_fault_of_the_whole_provider_leaves_the_rest_of_a_batch_to_resume(ws, bench, reply):
    ws.agent("talker")
    ws.serve(rule("talker", "ok", times=2), rule("talker", reply))
    tier(ws, patience=0.1)
    failed = await bench.batch("talker", ITEMS, concurrency=2)
    assert (failed.status, failed.error.kind) == ("failed", "model") and len(ws.calls()) <= 6
    ws.serve(rule("talker", "ok"))
    assert (await bench.resume(failed.run_id)).output == ["ok"] * 12 and len(ws.calls()) == 10


async def test_neither_collect_nor_a_coordinator_hides_it(ws, bench):
    ws.agent("talker")
    ws.agent("lead", delegates=["talker"])
    ws.graph("each", None, {"id": "lead", "over": "input", "on_item_error": "collect", "concurrency": 1, "retries": 1})
    ws.serve(rule("lead", {"tools": [call("talker", input="hi")]}), rule("talker", {"status": 402}))
    failed = await bench.run("each", ITEMS)
    assert (failed.status, failed.error.kind, len(ws.calls("talker"))) == ("failed", "model", 2)


async def test_an_error_edge_may_catch_it(ws, bench):
    ws.agent("talker")
    each = {"id": "talker", "over": "input", "on_item_error": "collect", "concurrency": 1}
    ws.graph("job", "talker ?error-> sorry", each, {"id": "sorry", "value": "{{input.error.kind}}"})
    ws.serve(rule("talker", {"status": 402}))
    assert (await bench.run("job", ITEMS)).output == "model" and len(ws.calls()) == 1


async def test_a_wait_shows_its_reason_holds_other_runs_and_can_be_cancelled(ws, bench):
    ws.agent("talker")
    ws.serve(rule("talker", BUSY))
    first = await bench.run("talker", "go", wait=False, budget=1)
    assert await until(lambda: waits(bench, first)) == ["claude-sonnet-5-6 is overloaded"]
    second = await bench.run("talker", "go", wait=False)
    await until(lambda: waits(bench, second))
    for run in (first, second):
        await bench.cancel(run.run_id)
        result = await bench.wait(run.run_id)
        assert (result.status, result.cost_micros, await waits(bench, run)) == ("cancelled", 0, [])
    assert len(ws.calls()) == 1


async def test_a_wait_counts_against_the_timeout_of_a_run_but_not_of_an_item(ws, bench):
    ws.agent("talker", timeout=2)
    ws.serve(rule("talker", "ok", times=1), rule("talker", BUSY | {"retry_after": 3}, times=1), rule("talker", "ok"))
    await bench.run("talker", "warm up")
    batch = await bench.batch("talker", ITEMS[:2], wait=False)
    await until(lambda: waits(bench, batch))
    alone, batch = await asyncio.gather(bench.run("talker", "go"), bench.wait(batch.run_id))
    assert (alone.error.kind, batch.output) == ("time", ["ok"] * 2)


async def test_a_tiers_concurrency_is_shared_by_all_runs(ws, bench):
    ws.agent("talker")
    ws.serve(
        rule("talker", {"text": "slowly " * 500, "chunk_size": 1, "chunk_delay": 0.1}, times=1), rule("talker", "ok")
    )
    tier(ws, concurrency=1)
    first = await bench.run("talker", "go", wait=False)
    await until(ws.calls)
    second = await bench.run("talker", "go", wait=False)
    assert await until(lambda: waits(bench, second)) == ["the tier default is at its concurrency"]
    await bench.cancel(first.run_id)
    assert (await bench.wait(second.run_id)).output == "ok"


@pytest.mark.parametrize("status", [400, 402], ids=["of one item", "of the whole provider"])
async def test_a_fork_of_failed_items_keeps_the_turns_before_the_model_failed(ws, bench, status):
    ws.agent("clerk", tools=["mark", "send"])
    ws.graph("job", None, {"id": "clerk"})
    turns = [
        rule("clerk", {"tools": [call(tool, name=f"{tool} {item}")]}, turn=turn, user=item)
        for item in ITEMS[:3]
        for turn, tool in enumerate(["mark", "send"])
    ]
    ws.serve(*turns, rule("clerk", {"status": status}))
    original = await bench.batch("job", ITEMS[:3], concurrency=1)
    before = len(ws.calls()) // 3
    ws.serve(*turns, rule("clerk", "sent"))
    assert (await bench.fork(original.run_id, failed=True)).output == ["sent"] * 3
    assert len(ws.calls()) == before + (3 - before) * 3
    assert len(ws.marks()) == len(set(ws.marks())) == 6


async def test_an_item_that_is_always_refused_does_not_keep_the_others_from_their_turn(ws, bench, monkeypatch):
    monkeypatch.setattr("workbench.providers.gate._STUCK_SECONDS", 0)
    ws.agent("talker")
    ws.serve(rule("talker", {"status": 429, "retry_after": 1}, user="huge"), rule("talker", "ok"))
    batch = await bench.batch("talker", ["huge", "small"], concurrency=1, wait=False)

    async def small_is_done():
        return (await statuses(bench, batch)).get("[1]") == "done"

    await until(small_is_done)
    await bench.cancel(batch.run_id)
