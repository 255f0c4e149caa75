"""Starting, following and carrying on runs."""

import asyncio
import json

import httpx2

from tests.support.workspace import call, probe, rule, until
from workbench.api import resumer, watching
from workbench.server import streaming
from workbench.server.app import make_app
from workbench.server.callers import Service

LINES = {"accept": "application/x-ndjson"}
JOB = {"agent": "job", "input": "x"}


def parsed(response):
    return [json.loads(line) for line in response.text.splitlines()]


async def test_a_run_is_started_once_for_each_persons_key_and_can_be_polled(ws, server, one, two):
    ws.graph("job", None, probe("a", until="go"))
    request = {"json": JOB | {"wait": False}, "headers": {"idempotency-key": "k"}}
    first, again, other = await asyncio.gather(*(each.post("runs", **request) for each in (one, one, two)))
    run_id = first.json()["run_id"]
    assert (first.status_code, first.json()["status"], first.json()["person"]) == (202, "running", "one")
    assert again.json()["run_id"] == run_id != other.json()["run_id"]

    ws.release("go")
    assert (await one.post("runs", json=JOB, headers=request["headers"])).json()["output"] == "a"
    assert [step["path"] for step in (await one.get(f"runs/{run_id[:8]}")).json()["steps"]] == ["", "a"]
    events = (await one.get(f"runs/{run_id}/events?after=2")).json()
    assert (events[0]["seq"], events[-1]["type"]) == (3, "run_finished")
    assert parsed(await one.get(f"runs/{run_id}/events?after=2", headers=LINES)) == events
    replayed = parsed(await one.post("runs", json=JOB, headers=request["headers"] | LINES))
    assert (replayed[2:-1], replayed[-1]["type"]) == (events, "result")


async def test_cancel_ends_the_run_and_its_waiting_request(ws, one):
    ws.graph("job", None, probe("a", until="never"))
    waiting = asyncio.create_task(one.post("runs", json=JOB))
    await until(ws.marks)
    [run] = (await one.get("runs?status=running&agent=job")).json()
    assert (await one.post(f"runs/{run['run_id']}/cancel")).json()["status"] == "cancelled"
    assert (await waiting).json()["status"] == "cancelled"
    assert (await one.post(f"runs/{run['run_id']}/cancel")).status_code == 409


async def test_an_answer_may_carry_a_value_and_feedback(ws, one):
    ws.question("form", schema={"type": ["integer", "null"]})
    ws.graph("job", None, {"id": "form", "input": {"draft": 1}})
    [question] = (await one.post("runs", json=JOB)).json()["pending"]
    route = f"pending/{question['token']}"
    assert (await one.post(route, json={"answer": "submit", "value": "two"})).status_code == 400
    done = await one.post(route, json={"answer": "submit", "value": None, "feedback": "None is due."})
    assert done.json()["output"] == {"answer": "submit", "value": None, "edited": True, "feedback": "None is due."}


async def test_a_budget_only_lowers_the_cap(ws, people, one):
    ws.write("workbench.toml", "budget = 2\n" + people)
    ws.graph("job", None, probe("a"))
    ws.graph("capped", None, probe("a"), budget=1)
    for agent, budget, cap in (("job", 9, 2e6), ("job", 0, 0), ("capped", 1.5, 1e6), ("capped", 0.5, 5e5)):
        run = (await one.post("runs", json={"agent": agent, "budget": budget})).json()
        assert (await one.get(f"runs/{run['run_id']}/events")).json()[0]["budget_micros"] == cap


async def test_only_its_owner_resumes_a_run_and_never_above_the_cap(ws, one, two, root):
    ws.graph("job", None, probe("a", "fail", times=3), budget=1)
    path = f"runs/{(await one.post('runs', json=JOB | {'budget': 0.5})).json()['run_id']}"
    assert [(await other.post(f"{path}/resume")).status_code for other in (two, root)] == [404, 404]
    for budget, cap in ((9, 1e6), (0.25, 25e4)):
        assert (await one.post(f"{path}/resume", json={"budget": budget})).json()["status"] == "failed"
        assert (await one.get(path)).json()["steps"][0]["budget_micros"] == cap
    assert (await one.post(f"{path}/resume")).json()["output"] == "a"
    assert (await one.post(f"{path}/resume", json={"wait": False})).status_code == 202


async def test_messages_to_a_busy_conversation_are_recorded_and_keep_their_order_over_a_stop(ws, people, server, one):
    ws.serve(
        rule("chat", {"tools": [call("mark", name="a", until="go")]}, times=1), rule("chat", "Yes."), settings=people
    )
    ws.agent("chat", tools=["mark"])
    body = {"agent": "chat", "conversation_id": "c", "wait": False}
    ids = [(await one.post("runs", json=body | {"input": str(n)})).json()["run_id"] for n in range(5)]
    await until(ws.marks)
    server.stopping = True
    server.bench.interrupt()
    assert [(await server.bench.wait(id)).status for id in ids] == ["interrupted"] * 5
    for id in reversed(ids):
        await server.bench.resume(id, wait=False)
    ws.release("go")
    assert [(await server.bench.wait(id)).output for id in ids] == ["Yes."] * 5
    assert [turn["run_id"] for turn in (await server.bench.acting_as("one").conversation("c"))["turns"]] == ids


async def test_a_server_that_is_stopping_starts_nothing(bench):
    secret, _ = await bench.acting_as("one").issue_token()
    transport = httpx2.ASGITransport(make_app(Service(bench, lambda: None, lambda: True)))
    async with httpx2.AsyncClient(transport=transport, headers={"authorization": f"Bearer {secret}"}) as client:
        assert (await client.post("http://127.0.0.1/api/runs", json=JOB)).status_code == 503


async def test_a_conversation_streams_and_keeps_its_trail(ws, people, one, two):
    turn = {"thinking": "Look first.", "tools": [call("mark", name="seen")]}
    ws.serve(rule("chat", turn, turn=0), rule("chat", "Hello there, how are you?"), settings=people)
    ws.agent("chat", tools=["mark"])
    stream = parsed(
        await one.post("runs", json={"agent": "chat", "input": "Hi", "conversation_id": "a/b"}, headers=LINES)
    )
    assert (stream[0]["type"], stream[0]["conversation_id"], stream[-1]["type"]) == ("run_started", "a/b", "result")
    assert "".join(each["delta"] for each in stream if each["type"] == "text") == stream[-1]["output"]
    trail = (await one.get("conversations/a/b")).text
    assert "Look first." in trail and "seen" in trail
    assert (await two.get("conversations/a/b")).status_code == 404


async def test_only_the_first_request_with_a_key_is_streamed_live_text(ws, people, one):
    ws.serve(rule("chat", "Hello there, how are you?"), settings=people)
    ws.agent("chat")
    ws.graph("job", "a -> chat", probe("a", until="go"), {"id": "chat"})
    headers = LINES | {"idempotency-key": "k"}
    async with (
        one.stream("POST", "runs", json=JOB, headers=headers) as first,
        one.stream("POST", "runs", json=JOB, headers=headers) as repeat,
    ):
        ws.release("go")
        await first.aread()
        await repeat.aread()
    assert "".join(each["delta"] for each in parsed(first) if each["type"] == "text") == "Hello there, how are you?"
    assert parsed(repeat) == [each for each in parsed(first) if each["type"] != "text"]


async def test_a_quiet_stream_has_keepalives_and_hanging_up_ends_no_run(ws, server, one, monkeypatch):
    monkeypatch.setattr(streaming, "KEEPALIVE_SECONDS", 0.01)
    ws.graph("job", None, probe("a", until="go"))
    async with one.stream("POST", "runs", json=JOB, headers=LINES) as response:
        async for line in response.aiter_lines():
            if (event := json.loads(line))["type"] == "keepalive":
                break
    waiting = asyncio.create_task(one.post("runs", json=JOB))
    await until(lambda: len(ws.marks()) == 2)
    waiting.cancel()
    runs = (await one.get("runs")).json()
    ws.release("go")
    for run in runs:
        await server.reaches(run["run_id"], "done")
    assert event["run_id"] == runs[1]["run_id"] and ws.marks() == ["a", "a"]


async def test_a_reader_who_falls_behind_still_gets_every_event_once(ws, one, monkeypatch):
    monkeypatch.setattr(watching, "MAX_BACKLOG", 3)
    ws.graph("job", None, {"id": "each", "ref": "echo", "over": "input"})
    stream = parsed(await one.post("runs", json={"agent": "job", "input": list(range(40))}, headers=LINES))
    assert "lagged" in {each["type"] for each in stream}
    assert [each for each in stream if "seq" in each] == (await one.get(f"runs/{stream[0]['run_id']}/events")).json()
    assert stream[-1]["output"] == list(range(40))


async def test_it_carries_on_what_can_go_on_and_leaves_the_rest(ws, server):
    ws.question("gate", "go")
    ws.question("timed", "go", timeout="50ms", default="go")
    ws.graph("job", None, probe("a", until="go"))
    ws.graph("broken", None, probe("b", "fail"))
    async with ws.open("one") as other:
        waiting, answered, timed, failed = [await other.run(name) for name in ("gate", "gate", "timed", "broken")]
        length = len(await other.events(waiting.run_id))
        await other.answer(answered.pending[0].token, "go", resume=False)
        interrupted = await other.run("job", wait=False)
    ws.release("go")
    for run in (answered, timed, interrupted):
        await server.reaches(run.run_id, "done")
    assert len(await server.bench.events(waiting.run_id)) == length
    assert (failed.status, ws.marks().count("b")) == ("failed", 1)


async def test_a_refused_resume_is_tried_again_ever_later(ws, server, monkeypatch):
    monkeypatch.setattr(resumer, "_FIRST_RETRY_SECONDS", 0.1)
    monkeypatch.setattr(resumer, "_LOOK_SECONDS", 0.02)
    ws.graph("job", None, probe("a", until="go"))
    async with ws.open("one") as other:
        run = await other.run("job", wait=False)
        tools = (ws.dir / "tools/probes.py").rename(ws.root / "away")

    def complaints():
        return [line for line in server.said if run.run_id in line]

    await until(lambda: len(complaints()) >= 2)
    assert "in 0.1s" in complaints()[0] and "in 0.2s" in complaints()[1] and "'mark'" in complaints()[0]
    ws.release("go")
    tools.rename(ws.dir / "tools/probes.py")
    await server.reaches(run.run_id, "done")
