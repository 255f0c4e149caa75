"""What `Client` promises. Each test runs against the workspace itself, and against a server as an admin."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass

import pytest

from tests.support.workspace import call, probe, rule, until
from workbench import Conflict, NotFound, WorkbenchError
from workbench.api.methods import METHODS
from workbench.records.listings import RunQuery
from workbench.records.news import StreamedText
from workbench.records.periods import Period
from workbench.server.routes import OPERATIONS

AWKWARD = 'é 😀 "quoted" \\ \u2028 \x85 \x1b[31m {{ braces }}\r\nline'


@pytest.fixture(params=["local", "http"])
async def client(request, bench, server):
    return bench.acting_as("root") if request.param == "local" else await server.connect("root")


def test_every_method_of_the_protocol_is_served():
    served = {each.path.removeprefix("/api/client/") for each in OPERATIONS}
    assert METHODS.keys() - served == {"watch_workspace"}  # It is made of calls to `workspace`.


async def test_a_run_reads_the_same_as_in_its_store(ws, people, bench, client):
    ws.serve(rule("chat", {"tools": [call("echo", value=1)]}, times=1), rule("chat", AWKWARD), settings=people)
    ws.agent("chat", tools=["echo"])
    heard = []
    done = await client.run("chat", AWKWARD, conversation="room", on_event=heard.append)
    assert (done.status, done.input, done.output, done.person) == ("done", AWKWARD, AWKWARD, "root")
    assert "".join(each["delta"] for each in heard if each["type"] == "text") == AWKWARD
    own, id = bench.acting_as("root"), done.run_id[:8]
    assert [each for each in heard if "seq" in each] == await own.events(id)

    for method in ("result", "summary", "header", "journal", "steps", "events", "forks", "verify", "wait", "files"):
        assert await getattr(client, method)(id) == await getattr(own, method)(id), method
    for method in ("runs", "conversations", "pending", "answered", "notes", "due", "triggers", "check", "verify"):
        assert await getattr(client, method)() == await getattr(own, method)(), method
    [model_step, *_] = [step["path"] for step in await client.steps(id) if step["kind"] == "model"]
    assert await client.prompt(id, model_step) == await own.prompt(id, model_step)
    assert await client.conversation("room") == await own.conversation("room")
    assert await client.spending(Period.parse("1h", None)) == await own.spending(Period.parse("1h", None)) != []
    assert (await client.state(id)).result() == (await own.state(id)).result()
    assert (await client.plan(id)).agents == (await client.current_plan("chat")).agents == (await own.plan(id)).agents


async def test_a_question_is_checked_answered_once_and_listed(ws, client):
    ws.question("gate", "yes", "no")
    ws.graph("job", None, {"id": "gate"}, probe("after"))
    [question] = (await client.run("job")).pending
    assert await client.pending("job") == [question] and await client.presence(question.token) == {}
    with pytest.raises(WorkbenchError, match="yes"):
        await client.check_answer(question.token, "perhaps")
    heard = []
    done = await client.answer(question.token[:6], "yes", feedback="Fine.", on_event=heard.append)
    assert (done.output, heard[0]["type"], heard[-1]["type"]) == ("after", "run_resumed", "run_finished")
    with pytest.raises(Conflict, match="root said 'yes'"):
        await client.answer(question.token, "no")
    assert [each.question for each in await client.answered(by="root")] == [question]


async def test_runs_are_resumed_cancelled_forked_and_pruned(ws, client):
    ws.graph("job", None, probe("a"), probe("b", "fail", times=1))
    ws.graph("slow", None, probe("c", until="never"))
    failed = await client.run("job")
    assert (failed.status, failed.error.kind) == ("failed", "tool")
    with pytest.raises(Conflict):
        await client.resume(failed.run_id, reopen=False)
    assert (await client.resume(failed.run_id)).output == "b"
    again, given = await client.fork(failed.run_id, "b"), await client.fork(failed.run_id, "b", output="given")
    assert (again.output, given.output, ws.marks()) == ("b", "given", ["a", "b", "b", "b"])
    assert set(await client.forks(failed.run_id)) == {again.run_id, given.run_id}
    running = await client.run("slow", wait=False)
    assert (running.status, (await client.cancel(running.run_id)).status) == ("running", "cancelled")
    assert await client.prune(0) and await client.runs() == []


async def test_a_batch_a_key_a_script_and_a_type(ws, client):
    @dataclass
    class Pair:
        a: int

    ws.graph("job", None, {"id": "echo", "input": {"value": "{{ input }}"}})
    ws.agent("chat")
    assert (await client.batch("job", iter(["x", {"a": 1}]), concurrency=1)).output == ["x", {"a": 1}]
    first = await client.run("job", {"a": 1}, key="k", output_type=Pair)
    assert first.output == Pair(1) and (await client.run("job", key="k")).run_id == first.run_id
    assert (await client.result(first.run_id, output_type=Pair)).output == Pair(1)
    assert (await client.run("chat", "x", script=ws.script(chat=[{"text": "scripted"}]))).output == "scripted"


async def test_an_async_listener_is_awaited_and_a_faulty_one_spoils_nothing(ws, client):
    ws.graph("job", None, probe("a"))
    heard = []

    async def listen(event):
        await asyncio.sleep(0)
        heard.append(event["type"])

    await client.run("job", on_event=listen)
    assert (heard[0], heard[-1]) == ("run_started", "run_finished")
    assert (await client.run("job", on_event=lambda _: 1 / 0)).status == "done"


async def test_files_go_in_and_come_out(ws, client):
    ws.graph("job", None, {"id": "write_file", "input": {"path": "a b/é.txt", "content": "written"}})
    (ws.root / "note.txt").write_text("attached")
    done = await client.run("job", attach=[ws.root / "note.txt"])
    paths = [file["path"] for file in await client.files(done.run_id)]
    assert await client.read_files(done.run_id, paths) == [b"written", b"attached"]
    with pytest.raises(WorkbenchError):
        await client.read_files(done.run_id, ["../../runs.db"])


async def test_runs_are_searched_and_changes_are_noticed(ws, client):
    ws.graph("job", None, probe("a"))
    before = await client.revision()
    first, _ = [await client.run("job", text) for text in ("Refund the café", "other")]
    assert await client.revision() != before
    assert [run.run_id for run in await client.summaries(RunQuery(words="café"))] == [first.run_id]
    assert len(await client.runs("job", status="done", since="1h")) == 2 and await client.runs(until="1h") == []
    async with aclosing(client.watch_workspace()) as snapshots:
        assert "job" in (await anext(snapshots)).listed and "job" in (await client.workspace()).listed
    assert await client.autonomy("job") == {}


async def test_a_watch_begins_anywhere_and_ends_with_the_run(ws, client):
    ws.graph("job", None, probe("a", until="go"))
    run_id = (await client.run("job", wait=False)).run_id
    await until(ws.marks)
    heard = []
    async for batch in client.watch(run_id, after=1):
        heard += [news for news in batch if not isinstance(news, StreamedText)]
        ws.release("go")
    assert heard == (await client.journal(run_id, verified=True))[1:]


async def test_refusals_are_of_the_same_kinds(ws, client):
    ws.graph("job", None, probe("a"))
    for refused in (client.result("ffff"), client.answer("ffff", "x"), client.run("jbo"), client.conversation("no")):
        with pytest.raises(NotFound):
            await refused
    with pytest.raises(WorkbenchError, match="is a list"):
        await client.batch("job", "abc")
    for refused in (client.run("job", budget=-1), client.run("job", object()), client.forget(7)):
        with pytest.raises(WorkbenchError):
            await refused
    assert await client.runs() == []
