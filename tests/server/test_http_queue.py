"""A server with few places: who works, who waits, and who is turned away."""

import asyncio
import contextlib
import errno
import json
from pathlib import Path

import pytest

from tests.server.conftest import Server
from tests.support.workspace import probe, rule, until
from workbench.server import descriptors
from workbench.store.sql.conversations import SqlConversations


@contextlib.asynccontextmanager
async def serving(ws, **limits):
    async with ws.open() as bench, contextlib.AsyncExitStack() as stack:
        server = Server(bench, stack)
        await server.start(**limits)
        yield server, await server.client("one")


async def send(client, agent="job", input="x", **more):
    response = await client.post("runs", json={"agent": agent, "input": input, "wait": False, **more})
    assert response.status_code == 202, response.text
    return response.json()


async def load(server, client):
    health = (await client.get(f"{server.url}/health", headers={"authorization": ""})).json()
    return health["working"], health["waiting"], health["queued"]


@pytest.fixture(autouse=True)
def _job(ws, people):
    ws.graph("job", None, {"id": "a", "ref": "mark", "input": {"name": "{{ input }}", "until": "go"}})


async def test_runs_past_the_places_wait_in_order_and_past_the_queue_are_refused(ws):
    async with serving(ws, max_runs=1, max_queued=3) as (server, one):
        first, *rest = [await send(one, input=name) for name in "abcd"]
        assert "queued" not in first and {(run["status"], run["queued"]) for run in rest} == {("running", True)}
        refused = await one.post("runs", json={"agent": "job"})
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")
        assert len((await one.get("runs?status=running")).json()) == 4
        assert await load(server, one) == (1, 0, 3)

        assert (await one.post(f"runs/{rest[1]['run_id']}/cancel")).json()["status"] == "cancelled"
        lines = {"accept": "application/x-ndjson"}
        streamed = asyncio.create_task(one.post("runs", json={"agent": "job", "input": "e"}, headers=lines))
        await until(lambda: ws.sql("SELECT 1 FROM runs WHERE preview = 'e'"))
        ws.release("go")
        assert json.loads((await streamed).text.splitlines()[-1])["output"] == "e"
        assert ws.marks() == ["a", "b", "d", "e"]


async def test_a_repeated_request_gets_its_run_even_when_the_queue_is_full(ws):
    async with serving(ws, max_runs=1, max_queued=0) as (_, one):
        request = {"json": {"agent": "job", "input": "a", "wait": False}, "headers": {"idempotency-key": "k"}}
        first, again = [(await one.post("runs", **request)).json() for _ in range(2)]
        assert first["run_id"] == again["run_id"]


async def test_the_queue_and_the_backlog_outlive_the_server_and_keep_to_its_places(ws):
    async with serving(ws, max_runs=3) as (_, one):
        runs = [await send(one, input=name) for name in "abcde"]
        await until(lambda: len(ws.marks()) == 3)
    async with serving(ws, max_runs=1) as (server, one):

        async def all_taken_up():
            return await load(server, one) == (1, 0, 4)

        await until(all_taken_up)
        ws.release("go")
        for run in runs:
            await server.reaches(run["run_id"], "done")


async def test_a_terminal_may_run_a_queued_run_itself(ws, bench):
    async with serving(ws, max_runs=1) as (_, one):
        await send(one)
        queued = await send(one, input="b")
    ws.release("go")
    assert (await bench.resume(queued["run_id"])).output == "b"


async def test_a_question_holds_no_place_and_its_answer_is_never_refused(ws):
    ws.question("ask", "yes")
    ws.graph("asking", None, {"id": "ask"})
    async with serving(ws, max_runs=1, max_queued=0) as (server, one):
        paused = (await one.post("runs", json={"agent": "asking"})).json()
        assert "queued" not in await send(one)
        answering = asyncio.create_task(one.post(f"pending/{paused['pending'][0]['token']}", json={"answer": "yes"}))
        await until(lambda: ws.sql("SELECT 1 FROM runs WHERE status = 'queued'"))
        ws.release("go")
        assert (await answering).json()["status"] == "done"
        assert await load(server, one) == (0, 0, 0)


async def test_messages_wait_for_their_conversation_in_order_without_a_place_or_a_write(ws, people, monkeypatch):
    joins, join = [], SqlConversations.join
    monkeypatch.setattr(SqlConversations, "join", lambda *given: joins.append(given) or join(*given))
    hold = {"tools": [{"name": "mark", "input": {"name": "held", "until": "go"}}]}
    ws.serve(rule("chat", hold, times=1), rule("chat", "ok"), settings=people)
    ws.agent("chat", tools=["mark"])
    ws.graph("other", None, probe("b"))
    ws.graph("failing", "START -> chat, c", {"id": "chat", "conversation": "room"}, probe("c", "fail", seconds=0.1))
    async with serving(ws, max_runs=2) as (server, one):
        runs = [await send(one, "chat", f"m{number}", conversation_id="room") for number in range(6)]

        async def all_wait():
            return await load(server, one) == (1, 5, 0) and ws.marks()

        await until(all_wait)
        assert (await one.post("runs", json={"agent": "other"})).json()["status"] == "done"
        assert len(joins) <= len(runs)
        sibling = (await one.post("runs", json={"agent": "failing"})).json()
        assert sibling["error"]["kind"] == "tool"
        assert (await one.post(f"runs/{runs[2]['run_id']}/cancel")).json()["status"] == "cancelled"
        ws.release("go")
        await server.reaches(runs[-1]["run_id"], "done")
        turns = (await one.get("conversations/room")).json()["turns"]
        assert [turn["run_id"] for turn in turns] == [run["run_id"] for run in runs if run is not runs[2]]


async def test_a_remote_call_to_the_same_server_needs_only_one_place(ws, monkeypatch):
    ws.release("go")
    async with serving(ws, max_runs=1) as (server, one):
        monkeypatch.setenv("OWN_TOKEN", one.headers["authorization"].split()[1])
        ws.define("far", implementation="remote", config={"url": server.url, "agent": "job", "token_env": "OWN_TOKEN"})
        ws.graph("caller", None, {"id": "far"})
        asked = [one.post("runs", json={"agent": "caller", "input": name}) for name in "abc"]
        assert [reply.json()["output"] for reply in await asyncio.gather(*asked)] == ["a", "b", "c"]


async def test_callers_who_wait_cannot_take_the_descriptors_of_runs(ws, monkeypatch):
    monkeypatch.setattr(descriptors, "requests_allowed", lambda _max_runs: 1)
    async with serving(ws) as (server, one):
        waiting = asyncio.create_task(one.post("runs", json={"agent": "job", "input": "a"}))
        await until(ws.marks)
        assert (await one.post("runs", json={"agent": "job", "input": "b"})).status_code == 503
        ws.release("go")
        assert (await waiting).json()["status"] == "done" and len(await server.bench.runs()) == 1


async def test_a_shortage_is_a_503_and_is_not_remembered(ws, one, monkeypatch):
    ws.agent("chat")
    real = Path.open

    def short(path, *args, **options):
        if path.name == "chat.json":
            raise OSError(errno.EMFILE, "Too many open files")
        return real(path, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", short)
        refused = await one.get("agents/chat")
        assert (refused.status_code, "short of resources" in refused.text) == (503, True)
    assert (await one.get("agents/chat")).status_code == 200


async def test_a_shortage_in_a_tools_import_is_not_remembered_either(ws, one):
    ws.write("tools/greedy.py", f"import os\nif not os.path.exists({str(ws.root / 'go')!r}): raise OSError(24, 'Many')")
    assert (await one.get("agents")).status_code == 503
    ws.release("go")
    assert (await one.post("runs", json={"agent": "job", "input": "a"})).json()["status"] == "done"


async def test_health_tells_of_broken_settings(ws, server, one):
    ws.write("workbench.toml", "[")
    assert (await one.get(f"{server.url}/health")).status_code == 503


async def test_each_request_and_run_is_one_line_of_the_log_without_private_text(ws, server, one):
    ws.release("go")
    run = (await one.post("runs", json={"agent": "job", "input": "private"})).json()
    await one.get("runs/a%0Ab?private=1")
    await until(lambda: len(server.logged) == 3)
    ran, posted, got = (line.split(" ", 1)[1] for line in server.logged)
    assert ran.startswith(f"run id={run['run_id']} agent=job status=done person=one ")
    assert posted.startswith("request method=POST path=/api/runs status=200 person=one ")
    assert got.startswith("request method=GET path=/api/runs/a%0Ab status=404 ")
    assert "private" not in "".join(server.logged)
