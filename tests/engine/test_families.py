"""A run and all its forks never repeat an action unasked."""

import asyncio

import pytest

from tests.support.workspace import probe, until
from workbench import WorkbenchError
from workbench.api.families import finished_by

POST = """
    from pathlib import Path

    from workbench import ToolError, tool

    ROOT = Path(__file__).parents[2]

    @tool(acts=True)
    def post(name: str) -> str:
        if not (ROOT / "up").exists():
            raise ToolError("the service is down")
        with (ROOT / "marks").open("a") as file:
            file.write(name + "\\n")
        return name
"""


@pytest.fixture
def down(ws):
    ws.write("tools/post.py", POST)
    ws.graph("job", None, {"id": "echo"}, {"id": "post"})
    return ws


@pytest.mark.parametrize(("answer", "sent"), [("skip", 1), ("fail", 1), ("retry", 2)])
async def test_the_original_asks_before_it_repeats_what_its_fork_sent(down, bench, answer, sent):
    failed = await bench.run("job", "ana")
    assert await finished_by(bench, failed.run_id) is None
    down.release("up")
    fork = await bench.fork(failed.run_id, "echo")
    assert (fork.status, await finished_by(bench, failed.run_id)) == ("done", fork.run_id)

    [question] = (await bench.resume(failed.run_id)).pending
    assert fork.run_id[:8] in question.question and question.about == {"purpose": "recovery", "tool": "post"}
    result = await bench.answer(question.token, answer)
    assert down.marks() == ["ana"] * sent
    if answer == "fail":
        assert len((await bench.resume(result.run_id)).pending) == 1


async def test_of_members_that_run_at_once_exactly_one_acts(down, bench):
    failed = await bench.run("job", "ana")
    cousin = await bench.fork(failed.run_id, "echo")
    down.release("up")
    async with down.open() as other:
        results = await asyncio.gather(
            bench.resume(failed.run_id), other.fork(failed.run_id, "post"), other.fork(cousin.run_id, "echo")
        )
    assert sorted(result.status for result in results) == ["done", "paused", "paused"] and down.marks() == ["ana"]


async def test_a_call_in_flight_counts(ws, bench):
    ws.graph("job", None, probe("first", "fail", times=1), probe("mail", "send", until="go"))
    failed = await bench.run("job")
    fork = await bench.fork(failed.run_id, "first", wait=False)
    await until(lambda: "mail" in ws.marks())
    assert (await bench.resume(failed.run_id)).status == "paused"
    ws.release("go")
    assert (await bench.wait(fork.run_id)).status == "done" and ws.marks().count("mail") == 1


async def test_two_forks_of_a_batchs_failed_items_send_each_once(down, bench):
    batch = await bench.batch("job", ["ana", "bo"])
    down.release("up")
    first, second = [await bench.fork(batch.run_id, failed=True) for _ in range(2)]
    assert (first.status, len(second.pending), sorted(down.marks())) == ("done", 2, ["ana", "bo"])


async def test_the_guard_outlives_a_pruned_fork_but_not_the_family(down, bench):
    failed = await bench.run("job", "ana")
    down.release("up")
    await bench.fork(failed.run_id, "echo")
    await bench.prune("0")
    assert (await bench.resume(failed.run_id)).status == "paused"
    await bench.prune("0", statuses=["paused"])
    assert down.sql("SELECT * FROM actions") == []


async def test_unrelated_runs_do_not_hold_each_other_up(down, bench):
    down.release("up")
    assert [(await bench.run("job", "ana")).status for _ in range(2)] == ["done", "done"]


async def test_a_failed_run_can_be_dismissed_without_running_again(down, bench):
    failed = await bench.run("job", "ana")
    down.release("up")
    result = await bench.cancel(failed.run_id)
    assert (result.status, down.marks()) == ("cancelled", []) and "the service is down" in result.error.message
    assert all(verdict["ok"] for verdict in await bench.verify())
    with pytest.raises(WorkbenchError, match="cancelled"):
        await bench.resume(failed.run_id)
