"""What works on one machine, done by workers."""

import asyncio
import json
import signal
import subprocess

import httpx2
import pytest

from tests.support.intake import drop, mail, trigger_settings
from tests.support.workers import start_worker, working
from tests.support.workspace import call, probe, rule, until
from workbench import Workbench, WorkbenchError, analysis
from workbench.api.cluster.setup import import_store
from workbench.api.doctor import diagnose_workspace


async def diagnoses(bench):
    return {each.subject: (each.status, each.message) for each in await diagnose_workspace(bench)}


async def test_a_run_says_that_it_has_no_worker_until_one_comes(ws, bench):
    ws.graph("job", None, probe("one"))
    detached = ws.json("run", "job", "x", "--detach")
    assert (detached["status"], detached["queued"]) == ("running", True) and "No worker" in detached["held_up"]
    assert (await diagnoses(bench))["workers"] == ("error", f"{detached['held_up']} 1 run is queued.")
    follower = ws.start("run", "job", "x", stderr=subprocess.PIPE)
    assert "No worker is running" in follower.stderr.readline()
    follower.send_signal(signal.SIGINT)
    assert "goes on in the cluster" in follower.stderr.read() and ws.marks() == []

    async with working(ws):
        assert [(await bench.wait(run.run_id)).output for run in await bench.runs()] == ["one", "one"]
        found = await diagnoses(bench)
    assert [found[subject][0] for subject in ("store", "temporal", "workers")] == ["ok"] * 3
    assert "0 of 8" in found["workers"][1]


async def test_a_follower_hears_what_a_local_listener_would(ws, bench):
    ws.agent("helper", memory=True, tools=["gate"])
    ws.question("gate", "go")
    asking = {"tools": [call("gate"), call("remember", text="Likes tea")]}
    ws.serve(rule("helper", asking, turn=0), rule("helper", {"text": "Tea it is", "chunk_size": 3, "chunk_delay": 0.2}))
    heard = []
    async with working(ws):
        paused = await bench.run("helper", "A drink?", on_event=heard.append)
        done = await bench.answer(paused.pending[0].token, "go", on_event=heard.append)
    assert done.output == "Tea it is" and [note["text"] for note in await bench.notes()] == ["Likes tea"]
    assert [event for event in heard if "seq" in event] == await bench.events(done.run_id)
    assert "Tea it is".startswith("".join(event["delta"] for event in heard if event["type"] == "text"))


async def test_a_paused_run_has_no_workflow_and_goes_on_at_its_deadline(ws, bench, temporal):
    ws.question("gate", "go", timeout="1h")
    ws.question("hurried", "ship", "hold", timeout="1s", default="hold")
    async with working(ws):
        waiting, hurried = await bench.run("gate"), await bench.run("hurried")
        await until(lambda: bench.runs(status="done"))
        assert (await bench.result(hurried.run_id)).output["answer"] == "hold"
        open_ones = ["workflow", "list", "--query", "ExecutionStatus='Running'"]
        await until(lambda: waiting.run_id not in temporal.ask(*open_ones).stdout)
        # Nobody starts a workflow for this answer, as after a crash straight after its commit.
        await bench.answer(waiting.pending[0].token, "go", resume=False)
        await until(lambda: not ws.sql("SELECT 1 FROM segments"))
    assert (await bench.result(waiting.run_id)).status == "done"


async def test_a_message_that_waits_for_its_conversation_holds_no_place(ws, bench):
    ws.agent("chat", tools=["mark"])
    slow = {"tools": [call("mark", name="first", until="go")]}
    ws.serve(rule("chat", slow, turn=0), rule("chat", "ok"))
    async with working(ws, max_runs=2), ws.open() as elsewhere:
        senders = [bench, elsewhere, bench, elsewhere]
        sent = [await each.run("chat", f"m{n}", conversation="c", wait=False) for n, each in enumerate(senders)]
        await until(ws.marks)
        assert (await bench.run("echo", "passes")).output == "passes"
        ws.release("go")
        assert [(await bench.wait(each.run_id)).output for each in sent] == ["ok"] * 4
    history = json.dumps(ws.calls()[-1]["messages"])
    assert sorted(range(4), key=lambda n: history.index(f'"m{n}"')) == [0, 1, 2, 3]


async def test_a_worker_keeps_to_its_places_and_any_run_can_be_cancelled(ws, bench):
    ws.graph("job", None, probe("slow", until="never"))
    async with working(ws, max_runs=1):
        at_work = await bench.run("job", wait=False)
        await until(ws.marks)
        queued = await bench.run("job", wait=False)
        assert [(await bench.cancel(each.run_id)).status for each in (queued, at_work)] == ["cancelled"] * 2
        assert (await bench.run("echo", "next")).output == "next"
    assert ws.marks() == ["slow"]


async def test_one_key_and_one_trigger_from_two_machines(ws, bench):
    ws.graph("job", None, {"id": "send"})
    ws.write("workbench.toml", trigger_settings(drop={"folder": {"path": "data/in"}, "input": "{{input.subject}}"}))
    for number in range(6):
        drop(ws, f"{number}.eml", mail(str(number)))
    async with working(ws), working(ws), ws.open() as elsewhere:
        keyed = await asyncio.gather(*(each.run("job", "keyed", key="k") for each in (bench, elsewhere)))
        polled = await asyncio.gather(bench.poll_triggers(), elsewhere.poll_triggers())
        assert sorted(ws.marks()) == [*"012345", "keyed"]
    assert keyed[0] == keyed[1] and len(polled[0] + polled[1]) == 6


async def test_cache_forks_resumes_evidence_and_prune(ws, bench):
    ws.question("which", "bug", "query")
    answer = {"kind": "bug", "confidence": 0.9}
    ws.write("tools/sort.py", f"from workbench import tool\n@tool\ndef sort(text: str) -> dict:\n    return {answer}")
    sort = {"id": "sort", "route_on": "kind", "min_confidence": "auto", "max_error": 0.25}
    flow = "START -> first -> sort\nsort ?bug-> fix\nsort ?query-> fix\nsort ?else-> which\nwhich ?bug-> fix"
    ws.graph("job", f"{flow}\nwhich ?query-> fix", probe("first", cache=True), sort, probe("fix", "fail", times=1))
    async with working(ws):
        failed = await bench.answer((await bench.run("job", "x")).pending[0].token, "bug")
        assert (failed.status, (await bench.resume(failed.run_id)).output) == ("failed", "fix")
        assert (await bench.fork(failed.run_id, "fix")).output == "fix"
        await bench.cancel((await bench.run("job", "x")).run_id)
    assert ws.marks().count("first") == 1 and [each["ok"] for each in await bench.verify()] == [True] * 3
    nodes = (await analysis.stats(bench, "job")).to_dict()["nodes"]
    assert [node["autonomy"]["labels"] for node in nodes if "autonomy" in node] == [1]
    assert len((await bench.prune(0))["runs"]) == 3 and await bench.verify() == []


async def test_a_server_only_queues_and_a_worker_leaves_a_notice(ws, bench):
    ws.question("gate", "go")
    ws.graph("asks", None, {"id": "gate"})
    ws.graph("job", None, {"id": "echo"})
    ws.write("workbench.toml", '[[notify]]\nurl_env = "DESK_NOTIFY"')
    token, _ = await bench.issue_token()
    url = (
        ws.start("serve", "--port", 0, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr.readline().split()[-1]
    )
    async with Workbench.connect(url, token) as remote:
        queued = await remote.run("asks", wait=False)
        assert "No worker" in queued.held_up
        async with working(ws):
            paused = await remote.wait(queued.run_id)
            assert (await bench.channel_status("DESK_NOTIFY"))["waiting"] == 1
            heard = []
            assert (await remote.answer(paused.pending[0].token, "go", on_event=heard.append)).status == "done"
            options = {"headers": {"authorization": f"Bearer {token}"}, "trust_env": False}
            async with httpx2.AsyncClient(**options) as plain:
                reply = await plain.post(f"{url}/api/runs", json={"agent": "job", "input": "hi"})
    assert heard[-1]["type"] == "run_finished" and reply.json()["output"] == "hi"


async def test_sigterm_hands_runs_back_at_once(ws, bench):
    ws.use_temporal(ws.temporal, takeover="1h")
    ws.graph("job", None, probe("one"), probe("two", until="go"))
    first = start_worker(ws)
    run_id = (await bench.run("job", wait=False)).run_id
    follower = asyncio.create_task(bench.wait(run_id))
    await until(lambda: "two" in ws.marks())
    first.terminate()
    assert (first.wait(30), first.said().count("\n")) == (143, 1)
    assert (await bench.result(run_id)).queued
    ws.release("go")
    async with working(ws):
        assert (await follower).output == "two"
    assert ws.marks() == ["one", "two", "two"]


async def test_a_worker_that_lacks_a_key_leaves_the_run_to_one_that_has_it(ws, bench, monkeypatch):
    ws.agent("helper")
    ws.serve(rule("helper", "ok"))
    ws.tier(base_url=ws.api.url, api_key_env="DESK_KEY")
    async with working(ws) as said:
        run_id = (await bench.run("helper", "hi", wait=False)).run_id
        await until(lambda: len(said) == 2)
        assert "DESK_KEY" in said[1] and "DESK_KEY" in (await bench.result(run_id)).held_up
        assert "DESK_KEY" in (await diagnoses(bench))["queue"][1]
        start_worker(ws, env={"DESK_KEY": "key"})
        assert (await bench.wait(run_id)).output == "ok"


async def test_a_worker_that_lacks_a_tool_goes_on_once_it_has_it(ws, bench):
    tool = ws.write("tools/rare.py", "from workbench import tool\n@tool\ndef rare():\n    return 'found'")
    run_id = (await bench.run("rare", wait=False)).run_id
    tool.rename(ws.root / "away")
    async with working(ws) as said:
        await until(lambda: len(said) == 2)
        assert "'rare'" in (await bench.result(run_id)).held_up
        (ws.root / "away").rename(tool)
        assert (await bench.wait(run_id)).output == "found"


async def test_a_program_that_gives_its_own_tools_runs_them_itself(ws):
    async with Workbench.open(ws.dir, tools={"mark": lambda name: f"given {name}"}) as bench:
        assert (await bench.run("mark", "x")).output == "given x"


async def test_a_worker_is_refused_another_state_folder_and_a_wrong_namespace(ws):
    async with working(ws):
        elsewhere = start_worker(ws, env={"WORKBENCH_HOME": str(ws.root / "other")})
    assert elsewhere.wait(60) == 2 and f"set WORKBENCH_HOME to {ws.dir / '.workbench'}" in elsewhere.said()
    ws.use_temporal(ws.temporal, namespace="nowhere")
    async with ws.open() as bench:
        with pytest.raises(WorkbenchError, match="no namespace 'nowhere'"):
            await bench.work(1, print)
        assert (await diagnoses(bench))["temporal"][0] == "error"


async def test_an_imported_store_verifies_and_its_runs_go_on(ws, postgres):
    ws.question("gate", "go")
    ws.graph("job", None, {"id": "write_file", "input": {"path": "a.txt", "content": "kept"}}, {"id": "gate"})
    ws.graph("flaky", None, probe("post", "fail", times=1))
    async with Workbench.open(ws.dir, home=ws.root / "old") as old:
        paused, answered, failed = await old.run("job"), await old.run("job"), await old.run("flaky")
        await old.answer(answered.pending[0].token, "go", resume=False)
        before = await old.verify()
        ws.use_postgres(ws.stack.enter_context(postgres.database(prepared=False)))
        ws.cli("store", "init")
        with pytest.raises(WorkbenchError, match="is in use, as by a server"):
            await import_store(ws.dir, str(ws.root / "old"))
    assert "Copied 3 runs" in ws.cli("store", "import", ws.root / "old").stderr
    async with ws.open() as bench, working(ws):
        assert sorted(each["head"] for each in before if each["run_id"] != answered.run_id) == sorted(
            each["head"] for each in await bench.verify() if each["ok"] and each["run_id"] != answered.run_id
        )
        assert (await bench.resume(failed.run_id)).output == "post"
        assert (await bench.answer(paused.pending[0].token, "go")).status == "done"
        await until(lambda: not ws.sql("SELECT 1 FROM runs WHERE status != 'done'"))
    assert (ws.dir / ".workbench/output" / paused.run_id / "a.txt").read_text() == "kept"


async def test_definitions_are_checked_without_the_database(ws, postgres):
    ask = {"question": "Which?", "options": ["bug"]}
    nodes = [
        {"id": "sort", "value": {"kind": "bug", "confidence": 1}, "route_on": "kind", "min_confidence": "auto"},
        {"id": "ask", "ref": "ask_human", "input": ask},
        {"id": "fix", "value": "fixed"},
    ]
    ws.graph("job", "START -> sort\nsort ?bug-> fix\nsort ?else-> ask\nask ?bug-> fix", *nodes)
    ws.use_postgres(postgres.url("missing"))
    async with ws.open() as bench:
        assert await bench.check() == []
        found = await diagnoses(bench)
    assert (found["definitions"][0], found["store"][0]) == ("ok", "error")
