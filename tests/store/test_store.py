import json
import os
import resource
import shutil
import signal
import stat
import subprocess
import sys

import pytest

from tests.support.workspace import COMMAND, probe, until, wait_for
from workbench import WorkbenchError

WORKER = """
import asyncio, json, sys
from workbench import Workbench, WorkbenchError

async def main(me):
    async with Workbench.open("agents", person=me) as bench:
        print("ready", flush=True)
        sys.stdin.readline()
        await asyncio.gather(*(bench.run("job", f"{me}-{n}") for n in range(3)))
        won = []
        while questions := await bench.pending():
            try:
                await bench.answer(questions[0].token, me)
                won.append(questions[0].token)
            except WorkbenchError as error:
                assert "already answered" in str(error), error
        print(json.dumps(won))

asyncio.run(main(sys.argv[1]))
"""


def db_bytes(ws):
    return sum(file.stat().st_size for file in (ws.dir / ".workbench").glob("runs.db*"))


async def test_sixteen_processes_run_and_answer_at_once(ws):
    ws.question("gate")
    nodes = [{"id": "left", "ref": "gate"}, {"id": "right", "ref": "gate"}, {"id": "after", "ref": "mark"}]
    ws.graph("job", "mark -> left, right -> after", *nodes[:2], nodes[2] | {"input": "after {{run.input}}"})
    options = {"cwd": ws.root, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = {}
    for name in (f"p{n}" for n in range(16)):
        workers[name] = ws.stack.enter_context(subprocess.Popen([sys.executable, "-c", WORKER, name], **options))
        ws.stack.callback(workers[name].kill)
    assert all(worker.stdout.readline() == "ready\n" for worker in workers.values())
    for worker in workers.values():
        worker.stdin.close()
    won = [(token, name) for name, worker in workers.items() for token in json.loads(worker.stdout.read())]

    async with ws.open() as bench:
        runs = await bench.runs(limit=100)
        steps = [step for run in runs for step in await bench.steps(run.run_id)]
        assert all(verdict["ok"] for verdict in await bench.verify())
    assert [run.status for run in runs] == ["done"] * 48
    assert sorted(won) == sorted((step["token"], step["answer"]) for step in steps if step["kind"] == "question")
    assert sorted(ws.marks()) == sorted(f"{before}{run.input}" for run in runs for before in ("", "after "))
    assert ws.sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("across", ["one run", "a conversation"])
async def test_storage_grows_linearly_with_turns(ws, across):
    ws.agent("worker", tools=["echo"], max_steps=1000)
    sizes = []
    for turns in (15, 60):
        before = ws.sql("SELECT sum(length(data)) FROM events")[0][0] if sizes else 0
        texts = [f"{turns} {n} " + "x" * 2000 for n in range(turns)]
        async with ws.open() as bench:
            if across == "one run":
                calls = [{"calls": [{"tool": "echo", "input": {"value": text}}]} for text in texts]
                assert (
                    await bench.run("worker", "go", script=ws.script(worker=[*calls, {"text": "ok"}]))
                ).output == "ok"
            for text in texts if across == "a conversation" else ():
                await bench.run("worker", text, conversation=str(turns), script=ws.script(worker=[{"text": "ok"}]))
        sizes.append(ws.sql("SELECT sum(length(data)) FROM events")[0][0] - before)
    assert 3.5 < sizes[1] / sizes[0] < 4.2 and db_bytes(ws) < 3 * sum(sizes) + 200_000
    assert ws.sql("SELECT count(*) <= 2 FROM plans") == [(1,)]


async def test_a_large_value_is_stored_once_however_far_it_travels(ws):
    ws.question("gate", "go")
    nodes = [{"id": f"n{n}", "value": "{{run.input}}"} for n in range(10)]
    ws.graph("job", None, *nodes[:5], {"id": "gate", "input": "ok?"}, *nodes[5:])
    big = "é" * 100_000
    async with ws.open() as bench:
        result = await bench.answer((await bench.run("job", big)).pending[0].token, "go")
        assert (
            result.output == (await bench.runs())[0].output == (await bench.events(result.run_id))[-1]["output"] == big
        )
    assert ws.sql("SELECT count(*) FROM events WHERE length(data) > 1000") == [(1,)]


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE events SET data = replace(data, 'first', 'frist')",
        "UPDATE events SET at = at + 1 WHERE seq = 3",
        "UPDATE events SET path = 'other' WHERE seq = 3",
        "UPDATE events SET data = x'ff' WHERE seq = 3",
        "UPDATE events SET data = cast(x'ff00' AS TEXT) WHERE seq = 3",
        "DELETE FROM events WHERE seq = 3",
        "DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)",
        "DELETE FROM events",
        "DELETE FROM runs",
        "INSERT INTO events SELECT run_id, max(seq) + 1, type, path, at, data, hash FROM events",
        "UPDATE events SET seq = -seq WHERE seq IN (3, 4); UPDATE events SET seq = 7 + seq WHERE seq < 0",
        "UPDATE plans SET data = replace(data, 'first', 'frist')",
    ],
)
async def test_verify_finds_any_tampering_and_resume_refuses_it(ws, bench, tampering):
    ws.graph("job", None, probe("first"), probe("broken", "fail", times=1))
    failed = await bench.run("job")
    [sound] = await bench.verify()
    assert (sound["ok"], [(sound["head"],)]) == (True, ws.sql("SELECT hash FROM events ORDER BY seq DESC LIMIT 1"))
    for statement in tampering.split(";"):
        ws.sql(statement)
    [damaged] = await bench.verify()
    assert not damaged["ok"] and damaged["problem"]
    with pytest.raises(WorkbenchError, match=r"damaged|no run"):
        await bench.resume(failed.run_id)
    assert ws.marks() == ["first", "broken"]


async def test_an_altered_record_is_shown_with_a_warning_and_makes_no_exam(ws, bench):
    run_id = (await bench.run("echo", "true")).run_id
    ws.sql("UPDATE events SET data = replace(data, '\"true\"', '\"fake\"')")
    assert "do not trust it" in ws.cli("show", run_id).stderr
    assert "damaged" in ws.cli("exam", "--from", run_id, code=2).stderr


async def test_damage_in_a_page_that_no_run_needs_is_found(ws):
    async with ws.open() as bench:
        await bench.run("echo", "x")
    [(page, size)] = ws.sql("SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'notes'")
    with (ws.dir / ".workbench" / "runs.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xa5" * size)
    assert "damaged" in ws.cli("verify", code=1).stderr and "damaged" in ws.cli("doctor", code=1).stdout


async def test_an_output_folder_that_cannot_be_made_fails_the_step(ws, bench):
    await bench.runs()
    (ws.dir / ".workbench" / "output").touch()
    assert "cannot be made" in (await bench.run("whereabouts")).error.message


@pytest.mark.parametrize("fault", ["newer", "foreign", "garbage", "truncated"])
async def test_a_store_that_cannot_be_read_is_refused_and_left_untouched(ws, fault):
    async with ws.open() as bench:
        await bench.run("echo", "x")
    file = ws.dir / ".workbench" / "runs.db"
    if fault in ("newer", "foreign"):
        ws.sql("PRAGMA user_version = 99" if fault == "newer" else "PRAGMA application_id = 1")
    else:
        file.write_bytes(b"not a database" * 500 if fault == "garbage" else file.read_bytes()[:6000])
    before = file.read_bytes()
    words = {"newer": "newer workbench", "foreign": "not a workbench store"}.get(fault, "damaged")
    async with ws.open() as bench:
        with pytest.raises(WorkbenchError, match=words):
            await bench.run("echo", "x")
    assert file.read_bytes() == before


async def test_the_state_folder_is_private_and_can_be_moved(ws, monkeypatch):
    monkeypatch.setenv("WORKBENCH_HOME", str(home := ws.root / "state"))
    async with ws.open() as bench:
        await bench.run("echo", "x")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (home, home / "runs.db")] == [0o700, 0o600]
    assert (home / ".gitignore").read_text() == "*\n" and not (ws.dir / ".workbench").exists()


def test_a_full_disk_interrupts_the_run_and_loses_nothing(ws):
    ws.write("tools/big.py", "from workbench import tool\n@tool\ndef big():\n    return 'x' * 3_000_000")
    ws.graph("job", None, probe("first"), {"id": "big"}, probe("last"))

    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    process = ws.start("run", "job", "go", preexec_fn=fill_up, stderr=subprocess.PIPE)
    message = process.stderr.read()
    assert process.wait() == 1 and "disk has room" in message and "Traceback" not in message
    assert ws.marks() == ["first"]
    [resumed] = ws.json("resume", "--all")
    assert (resumed["output"], ws.marks()) == ("last", ["first", "last"])


@pytest.mark.parametrize("store_kind", ["sqlite", "postgres"])
async def test_a_worker_forked_by_a_tool_does_not_keep_a_dead_run_alive(ws, bench):
    ws.write(
        "tools/forks.py",
        """
        import os, time
        from pathlib import Path
        from workbench import tool

        @tool
        async def forks():
            if os.fork() == 0:
                Path("forked").touch()
                for _ in range(600):
                    time.sleep(0 if Path("go").exists() else 0.1)
                os._exit(0)
        """,
    )
    ws.graph("job", None, {"id": "forks"}, probe("stuck", until="go"))
    process = ws.start("run", "job", "go")
    wait_for(lambda: ws.marks() and (ws.root / "forked").exists())
    assert (await bench.runs())[0].status == "running"
    process.kill()
    process.wait()
    try:
        await until(lambda: bench.runs(status="interrupted"), seconds=20)  # The child lives for a minute.
    finally:
        ws.release("go")


async def test_runs_are_listed_newest_first_and_found_by_prefix(ws, bench):
    results = [await bench.run(name, "'; DROP TABLE runs; --\0") for name in ("echo", "fail", "echo")]
    assert [run.run_id for run in await bench.runs()] == [result.run_id for result in reversed(results)]
    assert await bench.runs("echo", limit=1) == [results[2]] and await bench.runs(status="failed") == [results[1]]
    assert await bench.result(results[0].run_id[:8]) == results[0]
    for wrong in ("%", "", "zz", "\ud800"):
        with pytest.raises(WorkbenchError, match="There is no run"):
            await bench.result(wrong)


def test_a_read_only_folder_is_refused_with_the_way_out(ws):
    # Root writes anywhere, except from a user namespace of its own.
    wrapper = ["unshare", "--user"] if os.geteuid() == 0 else []
    if wrapper and (not shutil.which("unshare") or subprocess.run([*wrapper, "true"]).returncode):
        pytest.skip("root cannot be kept from writing here")
    ws.dir.chmod(0o555)
    ws.stack.callback(ws.dir.chmod, 0o755)

    def cli(*arguments, **env):
        options = {"cwd": ws.root, "env": ws.env | env, "capture_output": True, "text": True}
        return subprocess.run([*wrapper, COMMAND, *arguments], **options)

    refused = cli("run", "mark", "x")
    assert (refused.returncode, ws.marks(), cli("check").returncode) == (2, [], 0)
    assert cli("verify").returncode == 2, "1 would say that the store is damaged"
    assert "WORKBENCH_HOME" in refused.stderr and "Traceback" not in refused.stderr
    assert cli("run", "mark", "x", WORKBENCH_HOME=str(ws.root / "state")).stdout == "x\n"
