"""What the Python interface promises beyond what a run does."""

import asyncio

import pytest

from tests.support.workspace import probe, until
from workbench import Conflict, WorkbenchError


@pytest.mark.parametrize("commit", ["INSERT INTO runs", "UPDATE runs SET status = 'running'"])
async def test_a_call_cancelled_as_it_takes_its_run_leaves_it_resumable(ws, bench, commit):
    ws.question("gate", "yes")
    ws.graph("job", None, {"id": "gate"}, probe("work", until="free"))
    paused, loop = await bench.run("job"), asyncio.get_running_loop()
    database = (await bench._resources.store())._database

    def cancel_at(statement):
        if statement.startswith(commit):
            loop.call_soon_threadsafe(task.cancel)

    await database.write(lambda db: db.set_trace_callback(cancel_at))
    task = asyncio.ensure_future(
        bench.run("job") if "INSERT" in commit else bench.answer(paused.pending[0].token, "yes")
    )
    with pytest.raises(asyncio.CancelledError):
        await task
    [latest] = await bench.runs(limit=1)
    assert latest.status == "interrupted"
    ws.release("free")
    assert (await bench.resume(latest.run_id)).status == ("paused" if "INSERT" in commit else "done")


async def test_a_key_repeats_only_the_same_kind_of_run(ws, bench):
    ws.graph("job", None, probe("mail", "send"))
    await bench.run("job", stub=True, key="rehearsed")
    real = await bench.run("job", key="real")
    with pytest.raises(Conflict, match="a stubbed run of 'job'"):
        await bench.run("job", key="rehearsed")
    with pytest.raises(Conflict, match="a run of 'job'"):
        await bench.batch("job", ["a"], key="real")
    ws.write("job.json", "{")
    assert (await bench.run("job", key="real"), ws.marks()) == (real, ["mail"])


async def test_the_listener_of_an_answer_hears_a_run_that_is_already_held(ws, bench):
    ws.question("gate", "yes")
    ws.graph("job", "START -> gate, slow", probe("slow", until="free"))
    await bench.run("job", wait=False)
    [question] = await until(bench.pending)
    heard = []
    running = await bench.answer(question.token, "yes", on_event=heard.append, wait=False)
    ws.release("free")
    await bench.wait(running.run_id)
    assert heard[-1]["type"] == "run_finished"


async def test_misuse_is_refused_in_words(ws):
    ws.graph("job", None, probe("a", "fail"))
    async with ws.open() as bench:
        await bench.run("job")
        for call in (bench.batch("job", "abc"), bench.run("job", breaks="a")):
            with pytest.raises(WorkbenchError, match="is a list"):
                await call
    for call in (bench.runs(), bench.run("job")):
        with pytest.raises(WorkbenchError, match="is closed"):
            await call
