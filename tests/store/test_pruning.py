from pathlib import Path

import pytest

from tests.support.workspace import probe, until
from workbench import WorkbenchError
from workbench.records.listings import RunQuery


async def kept(bench):
    assert all(verdict["ok"] for verdict in await bench.verify())
    return {run.run_id for run in await bench.runs()}


async def test_by_default_only_old_runs_that_are_over_are_deleted(ws, bench):
    ws.question("gate", "go")
    ws.graph("save", None, {"id": "write_file", "input": {"path": "a.txt", "content": "{{input}}"}})
    ws.graph("slow", None, probe("slow", until="never"))
    done, failed, paused = await bench.run("save", "x" * 2_000_000), await bench.run("fail"), await bench.run("gate")
    cancelled = await bench.cancel((await bench.run("gate")).run_id)
    running = await bench.run("slow", wait=False)
    await until(lambda: "slow" in ws.marks())

    assert (await bench.prune())["runs"] == []
    assert (await bench.prune(0, dry_run=True))["runs"] == [done.run_id, cancelled.run_id] and len(
        await kept(bench)
    ) == 5
    assert ws.json("prune", "--older-than", "0")["bytes_freed"] > 4_000_000
    assert await kept(bench) == {failed.run_id, paused.run_id, running.run_id}
    assert not Path(done.output["path"]).exists() and (ws.dir / ".workbench/runs.db").stat().st_size < 300_000
    assert await bench.summaries(RunQuery(words="save")) == []

    await bench.prune(0, statuses=["failed", "paused", "interrupted"])
    assert (await kept(bench), await bench.pending()) == ({running.run_id}, [])
    for age, statuses in (("soon", ["done"]), (0, ["running"]), (30, ["done"]), ("1.5", ["done"]), (0, "done")):
        with pytest.raises(WorkbenchError, match=r"not a duration|cannot be pruned|a unit|is a list"):
            await bench.prune(age, statuses=statuses)


@pytest.mark.both_stores
async def test_a_conversation_goes_whole_or_not_at_all(ws, bench):
    ws.agent("chat")
    script = ws.script(chat=[{"text": "noted"}])
    runs = [
        await bench.run("chat", "hi", conversation=name, script=script) for name in ("live", "live", "over", "over")
    ]
    ws.sql("UPDATE runs SET updated_at = 0 WHERE id != ?", runs[1].run_id)
    assert (await bench.prune())["spared"] == 1
    assert await kept(bench) == {run.run_id for run in runs[:2]}
    assert [(each["id"], each["messages"]) for each in await bench.conversations()] == [("live", 2)]


@pytest.mark.both_stores
async def test_a_fork_keeps_its_original_and_a_cached_result_outlives_its_run(ws, bench):
    ws.question("gate", "go")
    ws.graph("job", None, probe("first", cache=True), {"id": "gate"}, probe("last"))
    original = await bench.answer((await bench.run("job")).pending[0].token, "go")
    fork = await bench.fork(original.run_id, "gate")
    assert (await bench.prune(0))["runs"] == []
    assert (await bench.answer(fork.pending[0].token, "go")).output == "last"
    assert len((await bench.prune(0))["runs"]) == 2
    await bench.run("job")
    assert ws.marks().count("first") == 1
    await bench.prune(0, cache=True)
    await bench.run("job")
    assert ws.marks().count("first") == 2


@pytest.mark.both_stores
async def test_a_cached_result_that_names_a_deleted_file_goes_with_it(ws, bench):
    ws.graph("job", None, {"id": "whereabouts", "cache": True})
    await bench.run("job")
    await bench.prune(0)
    assert Path((await bench.run("job")).output["output_dir"]).is_dir()


async def test_a_folder_that_cannot_be_removed_is_named(ws, bench):
    run_id = (await bench.run("echo", "x")).run_id
    (ws.dir / ".workbench" / "output").mkdir()
    (link := ws.dir / ".workbench" / "output" / run_id).symlink_to(ws.dir / "tools")
    assert (await bench.prune(0))["left"] == [str(link)] and (ws.dir / "tools" / "probes.py").exists()
