"""Workers that die or freeze, and services that go down."""

import asyncio
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.support.postgres import Relay
from tests.support.workers import ready, start_worker, working
from tests.support.workspace import probe, rule, until
from workbench.api.resources import Resources
from workbench.store.postgres.segments import Attempt
from workbench.store.protocol import Action, TakenOver

TAKEOVER = 2
HARMFUL = """
import os, signal
from pathlib import Path
import psycopg
from workbench import tool

@tool
async def die() -> None:
    os.kill(os.getpid(), signal.SIGKILL)

@tool
async def freeze_in_a_transaction() -> None:
    if Path("frozen").exists():
        return
    commit = psycopg.Connection.commit

    def freezing(connection):
        psycopg.Connection.commit = commit
        Path("frozen").touch()
        signal.raise_signal(signal.SIGSTOP)
        commit(connection)

    psycopg.Connection.commit = freezing
"""


@pytest.fixture(autouse=True)
def _quick_takeover(ws):
    ws.use_temporal(ws.temporal, takeover=f"{TAKEOVER}s")


async def finish(ws, bench, run_id):
    """Answer as a person would, who can look whether a doubtful action took place."""
    # A command that dies as it answers leaves the run interrupted, for the moment until a worker takes it.
    while (result := await bench.wait(run_id)).status in ("paused", "interrupted") and not result.held_up:
        for question in result.pending:
            has_acted = result.input in ws.marks()
            await bench.answer(question.token, ("skip" if has_acted else "retry") if question.about else "go")
        await asyncio.sleep(0.2)
    assert (await bench.verify(run_id))[0]["ok"]
    return result


async def test_a_kill_at_every_commit_strands_nothing_and_repeats_no_action(ws, bench):
    ws.question("gate", "go")
    ws.graph("job", None, {"id": "gate"}, {"id": "send", "input": "{{run.input}}"}, {"id": "end", "value": "over"})
    command = [sys.executable, "-m", "tests.support.crashing_cluster", ws.dir, "job"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    runs = await bench.runs(limit=None)
    async with working(ws):
        finishing = asyncio.gather(*(finish(ws, bench, run.run_id) for run in runs))
        results = await asyncio.wait_for(finishing, 120)
    assert len(runs) > 15 and {result.output for result in results} == {"over"}
    assert sorted(ws.marks()) == sorted(run.input for run in runs)


async def test_a_takeover_on_an_empty_disk_has_the_files_and_asks_before_it_repeats_an_action(ws, bench):
    write = {"id": "write_file", "input": {"path": "a.txt", "content": "kept"}}
    read = {"id": "read_file", "input": {"path": "{{nodes.write_file.output.path}}"}}
    ws.graph("job", None, write, probe("post", "send", until="never"), read)
    first = start_worker(ws)
    follower = asyncio.create_task(bench.run("job"))
    await until(ws.marks)
    first.kill()
    first.wait()
    shutil.rmtree(ws.dir / ".workbench")
    assert [run.status for run in await bench.runs()] == ["running"]
    async with working(ws):
        [question] = (await follower).pending
        assert "kept" in str((await bench.answer(question.token, "skip")).output)
    assert ws.marks() == ["post"]


async def test_a_sleeper_that_wakes_is_fenced_off_and_takes_over_when_its_successor_dies(ws, bench):
    """It freezes in a model call, an action and a transaction at once."""
    ws.write("tools/harmful.py", HARMFUL)
    ws.agent("helper")
    ws.serve(rule("helper", {"text": "late", "delay": 3600}, times=1), rule("helper", "ok"))
    last = {"id": "last", "ref": "mark", "input": {"name": "last {{run.input}}", "until": "end"}}
    ws.graph("model", None, {"id": "helper"}, last)
    ws.graph("action", None, probe("action", "send", until="wake"), last)
    ws.graph("commit", None, {"id": "freeze_in_a_transaction"}, last)
    sleeper = start_worker(ws)
    runs = [await bench.run(name, name, wait=False) for name in ("model", "action")]
    await until(lambda: ws.calls() and ws.marks())
    runs.append(await bench.run("commit", "commit", wait=False))
    await until((ws.root / "frozen").exists)

    successor = start_worker(ws)
    finishing = asyncio.gather(*(finish(ws, bench, run.run_id) for run in runs))
    await until(lambda: len(ws.marks()) == 4)
    ws.release("wake")
    sleeper.send_signal(signal.SIGCONT)
    await until(lambda: sleeper.said().count("taken over") == 3)
    successor.kill()
    ws.release("end")
    assert [result.status for result in await finishing] == ["done"] * 3
    assert Counter(ws.marks()) == {"action": 1, "last model": 2, "last action": 2, "last commit": 2}


async def test_a_late_attempt_takes_nothing_and_a_fenced_worker_writes_nothing(ws, bench):
    run_id = (await bench.run("echo", "x", wait=False)).run_id
    processes = [Resources(ws.dir, None) for _ in range(2)]
    old, new = [await each.store() for each in processes]
    [segment] = await old.segments.waiting_of(run_id)
    log, _ = await old.take_over(segment, Attempt(1, 1))
    assert await new.take_over(segment, Attempt(3, 3)) and await old.take_over(segment, Attempt(2, 2)) is None

    (folder := ws.dir / ".workbench/output" / run_id).mkdir(parents=True)
    (folder / "late.txt").touch()
    log.stream("model", "text", "late")
    for write in (
        log.commit(),
        old.actions.claim(Action(run_id, "", "send", ["x"]), ()),
        old.notes.add("ana", "late", run_id, ""),
        old.conversations.join("ana", "c", run_id, "", "echo"),
        old.blobs.put(run_id, {"0" * 64: b"late"}),
        old.outputs.save(run_id),
    ):
        with pytest.raises(TakenOver):
            await write
    for each in processes:
        await each.close()


async def test_a_run_that_kills_its_workers_is_left_interrupted_with_the_reason(ws, bench):
    ws.write("tools/harmful.py", HARMFUL)
    follower = asyncio.create_task(bench.run("die"))
    for _ in range(3):
        assert await asyncio.to_thread(start_worker(ws).wait, 60) == -signal.SIGKILL
    survivor = start_worker(ws)
    result = await follower
    assert result.status == "interrupted" and "3 workers in a row" in result.held_up
    assert result.held_up in " ".join(ws.cli("show", result.run_id).stdout.split())
    assert (await bench.run("echo", "next")).output == "next" and survivor.poll() is None


async def test_a_run_whose_worker_is_dead_can_be_cancelled_without_another(ws, bench):
    worker = start_worker(ws)
    run_id = (await bench.run("mark", {"name": "slow", "until": "never"}, wait=False)).run_id
    await until(ws.marks)
    worker.kill()
    assert (await bench.cancel(run_id)).status == "cancelled"


async def test_a_damaged_run_leaves_the_queue(ws, bench):
    run_id = (await bench.run("echo", "true", wait=False)).run_id
    ws.sql("UPDATE events SET data = replace(data, '\"true\"', '\"fake\"')")
    async with working(ws) as said:
        assert (await bench.wait(run_id)).status == "interrupted"
        await until(lambda: "damaged" in said[-1])


async def test_either_service_may_go_down_for_less_or_more_than_a_takeover(ws, bench, postgres, temporal):
    ws.graph("job", None, {"id": "send", "input": {"name": "{{run.input}}", "until": "{{run.input}}"}})
    worker = await ready(start_worker(ws))
    for service in (postgres, temporal):
        for seconds in (0, TAKEOVER + 1):
            name = f"{type(service).__name__}-{seconds}"
            run_id = (await bench.run("job", name, wait=False)).run_id
            await until(lambda name=name: name in ws.marks())
            with service.down():
                if service is postgres:  # The action ends, and its result has to wait.
                    ws.release(name)
                await asyncio.sleep(seconds)
            later = await bench.run("echo", "x")
            ws.release(name)
            assert ((await bench.wait(run_id)).output, later.output) == (name, "x")
    assert len(ws.marks()) == 4 and worker.poll() is None and "Traceback" not in worker.said()


async def test_runs_wait_while_temporal_is_gone_and_outlive_its_memory(ws, bench, temporal, caplog):
    async with ws.open() as early:
        forgotten = await early.run("echo", "forgotten", wait=False)
    temporal.stop()
    try:
        async with ws.open() as late:
            unannounced = await late.run("echo", "unannounced", wait=False)
    finally:
        temporal.start()
    assert "Cannot reach Temporal" in caplog.text
    async with working(ws):
        assert [(await bench.wait(run.run_id)).status for run in (forgotten, unannounced)] == ["done"] * 2


@pytest.mark.parametrize("fate", ["lose the request", "lose the reply"])
async def test_a_commit_that_is_cut_off_takes_effect_once(ws, postgres, fate):
    ws.question("gate", "go")
    ws.graph("job", None, {"id": "gate"}, probe("post", "send"))
    relay = Relay(postgres.port)
    ws.stack.callback(relay.close)
    ws.use_postgres(ws.database.replace(f":{postgres.port}/", f":{relay.port}/"))
    ws.use_temporal(ws.temporal)
    fates = iter([fate, None] * 1000)
    async with working(ws), ws.open() as bench:
        relay.at_commit = lambda: next(fates)
        done = await bench.answer((await bench.run("job")).pending[0].token, "go")
        assert (done.output, ws.marks()) == ("post", ["post"]) and [each["ok"] for each in await bench.verify()] == [
            True
        ]


async def test_an_answer_races_a_pause_an_expiry_a_cancel_and_another_answer(ws, bench):
    ws.use_temporal(ws.temporal)
    ws.question("gate", "a", "b", "late", timeout="400ms", default="late")
    ws.graph("job", None, {"id": "gate"}, {"id": "mark", "input": "{{run.input}} {{input.answer}}"})

    async def race(number, elsewhere):
        asked = asyncio.Future()
        listener = lambda event: event["type"] == "question_asked" and asked.set_result(event["token"])  # noqa: E731
        run_id = (await bench.run("job", str(number), wait=False, on_event=listener)).run_id
        token = await asked
        await asyncio.sleep(0.04 * number)
        rival = elsewhere.cancel(run_id) if number % 3 == 2 else elsewhere.answer(token, "b")
        outcomes = await asyncio.gather(bench.answer(token, "a"), rival, return_exceptions=True)
        while (result := await bench.wait(run_id)).status == "paused":
            await asyncio.sleep(0.1)
        accepted = [name for name, each in zip("ab", outcomes, strict=True) if not isinstance(each, Exception)]
        if number % 3 != 2:
            assert [result.output] == [f"{number} {name}" for name in accepted or ["late"]]

    async with working(ws, max_runs=12), ws.open() as elsewhere:
        await asyncio.gather(*(race(number, elsewhere) for number in range(12)))
    assert len({mark.split()[0] for mark in ws.marks()}) == len(ws.marks())
    assert all(each["ok"] for each in await bench.verify()) and ws.sql("SELECT * FROM segments") == []
