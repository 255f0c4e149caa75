"""Who sees and does what through the client's routes. The server decides, whatever a client sends."""

import asyncio
import json

import pytest

from tests.support.workspace import probe, rule
from workbench import NotFound, WorkbenchError
from workbench.api.methods import METHODS
from workbench.api.server_errors import NeedsWorkspace
from workbench.records.listings import RunQuery, Viewer
from workbench.records.periods import Period
from workbench.server import client_routes
from workbench.server.presence import Presence

NEEDED = {"path": "", "paths": ["a"], "at": "gate"}
ABOUT_A_RUN = sorted(name for name, method in METHODS.items() if "run" in method.signature.parameters)


@pytest.fixture(autouse=True)
def _graphs(ws):
    ws.question("gate", "yes", "no")
    ws.graph("own", None, {"id": "gate"}, probe("after"))
    ws.graph("shared", None, {"id": "gate"}, probe("after"), shared_with="manager")


async def test_anothers_run_is_like_one_that_does_not_exist_on_every_route(server, two):
    run_id = (await (await server.connect("one")).run("own")).run_id
    for name in ABOUT_A_RUN:
        more = {key: value for key, value in NEEDED.items() if key in METHODS[name].signature.parameters}
        real, unreal = [await two.post(f"client/{name}", json={"run": id, **more}) for id in (run_id, "f" * 16)]
        assert (real.status_code, real.text.replace(run_id, "f" * 16)) == (404, unreal.text), name


async def test_lists_hold_only_what_is_the_callers(ws, people, server):
    ws.serve(rule("chat", "ok"), settings=people)
    ws.agent("chat")
    one, two = await server.connect("one"), await server.connect("two")
    await one.run("chat", "private", conversation="room")
    answered, still_open = [(await one.run("own")).pending[0] for _ in range(2)]
    await one.answer(answered.token, "yes")
    await one.presence(still_open.token)
    for listing in (
        two.runs(person="one"),
        two.summaries(RunQuery(viewer=Viewer("one", ("admin",)))),
        two.summaries(RunQuery(words="private")),
        two.spending(Period.parse(None, None)),
        two.pending(),
        two.answered(),
        two.answered(by="one"),
        two.conversations(),
        two.verify(),
        two.presence(still_open.token),
    ):
        assert not await listing
    for refused in (two.answer(still_open.token, "yes"), two.check_answer(still_open.token, "yes")):
        with pytest.raises(NotFound):
            await refused


async def test_what_touches_everyone_is_for_admins(ws, one):
    script = {"own": []}
    for name, body in (
        ("prune", {}),
        ("notes", {}),
        ("forget", {"ids": [1]}),
        ("triggers", {}),
        ("trigger_events", {"name": "x"}),
        ("retry_event", {"id": "x"}),
        ("dismiss_event", {"id": "x"}),
        ("run", {"name": "own", "script": script}),
        ("batch", {"name": "own", "items": ["x"], "script": script}),
    ):
        assert (await one.post(f"client/{name}", json=body)).status_code == 403, name
    for name in ("issue_token", "tokens", "catalog", "acting_as", "limit_runs", "_start"):
        assert (await one.post(f"client/{name}")).status_code == 404, name


async def test_a_caller_names_no_tool_no_file_and_no_higher_budget(ws, server, one):
    ws.graph("capped", None, probe("a"), budget=1)
    (ws.root / "secret.txt").write_text("x")
    for body, status in (
        ({"name": "send", "input": {"name": "x"}}, 404),
        ({"name": "own", "attach": [str(ws.root / "secret.txt")]}, 400),
        ({"name": "own", "script": str(ws.root / "secret.txt")}, 400),
        ({"name": "own", "person": "root"}, 400),
    ):
        assert (await one.post("client/run", json=body)).status_code == status, body
    client = await server.connect("one")
    done = await client.run("capped", budget=9)
    fork = await client.fork(done.run_id, "a", budget=9)
    assert [(await client.header(run.run_id))["budget_micros"] for run in (done, fork)] == [1e6, 1e6]
    with pytest.raises(NeedsWorkspace):
        await client.catalog()


async def test_no_setting_of_a_command_leaves_the_server(ws, server, one):
    ws.define("leaky", implementation="run_command", config={"command": ["echo", "hunter2"]})
    ws.define("broken", implementation="run_command", config={"command": "curl --key hunter2"})
    ws.agent("chat", tools=["leaky"])
    run_id = (await (await server.connect("one")).run("chat", "x", stub=True)).run_id
    for name, body in (("plan", {"run": run_id}), ("current_plan", {"name": "chat"}), ("workspace", {}), ("check", {})):
        reply = await one.post(f"client/{name}", json=body)
        assert reply.status_code == 200 and "hunter2" not in reply.text and str(ws.root) not in reply.text, name


async def test_a_role_shares_an_agents_runs_and_gets_its_questions(ws, server):
    one, boss, two = [await server.connect(person) for person in ("one", "boss", "two")]
    first, second = await one.run("shared"), await one.batch("shared", ["x"])
    [question] = first.pending
    assert (question.to, second.pending[0].to, await one.pending()) == ("manager", "manager", [])
    assert [run.run_id for run in await boss.runs()] == [second.run_id, first.run_id] and await two.runs() == []
    assert (await boss.answer(question.token, "yes")).output == "after"
    assert (await boss.fork(first.run_id[:6], "gate", output={"answer": "no"})).person == "boss"
    assert (await boss.cancel(second.run_id)).status == "cancelled"


async def test_a_shared_run_does_not_give_away_the_private_turns_before_it(ws, people, server):
    ws.serve(rule("", "ok"), settings=people)
    ws.agent("diary")
    ws.agent("desk", shared_with="manager")
    one, boss = await server.connect("one"), await server.connect("boss")
    alone = await one.run("desk", "x")
    assert await boss.prompt(alone.run_id, "model") and (await boss.fork(alone.run_id, "model")).status == "done"
    await one.run("diary", "private", conversation="room")
    shared = await one.run("desk", "x", conversation="room")
    for run in (shared, await one.fork(shared.run_id, "model")):
        for refused in (boss.prompt, boss.fork):
            with pytest.raises(WorkbenchError, match="not shared"):
                await refused(run.run_id, "model")


async def test_nobody_goes_round_a_question_that_is_not_theirs(ws, server):
    one = await server.connect("one")
    run_id = (await one.run("shared")).run_id
    for refused in (one.fork(run_id, "gate", output={"answer": "yes"}), one.run("shared", breaks=["gate"])):
        with pytest.raises(WorkbenchError, match="manager"):
            await refused
    assert ws.marks() == []


async def test_to_answer_anothers_run_shows_nothing_of_it(ws, server):
    ws.question("gate", "yes", to="two")
    one, two = await server.connect("one"), await server.connect("two")
    paused = await one.run("own", "private")
    heard = []
    told = await two.answer(paused.pending[0].token, "yes", on_event=heard.append)
    assert "private" not in json.dumps([told.to_dict(), heard]) and told.output is None
    await server.reaches(paused.run_id, "done")


async def test_colleagues_see_who_has_a_question_open(ws, people, server):
    ws.write("workbench.toml", people + 'roles = ["manager"]')
    boss, two = await server.connect("boss"), await server.connect("two")
    token = (await boss.run("shared")).pending[0].token
    assert (await boss.presence(token), await two.presence(None)) == ({}, {token: ["boss"]})
    assert (await boss.presence(None), await two.presence(token)) == ({}, {})


def test_a_colleague_who_falls_silent_is_forgotten():
    now = 0
    presence = Presence(lambda: now)
    presence.note("ana", "q")
    now = 60
    assert presence.others("sam") == {}


async def test_a_revoked_token_hears_no_more_of_a_run(ws, bench, server, monkeypatch):
    monkeypatch.setattr(client_routes, "RECHECK_SECONDS", 0)
    ws.graph("slow", None, probe("a", until="go"), probe("b", until="never"))
    one = await server.connect("one")
    watch = one.watch((await one.run("slow", wait=False)).run_id)
    await anext(watch)
    await bench.revoke_token((await bench.tokens())[0].to_dict()["id"])
    ws.release("go")
    with pytest.raises(WorkbenchError, match="token"):
        async with asyncio.timeout(30):
            async for _ in watch:
                pass


async def test_arguments_of_the_wrong_kind_are_refused_and_never_crash(one):
    for name, method in METHODS.items():
        for value in (None, -1, 2**70, "\0\ud800", [[]], {"a": 1}):
            given = [each for each in method.signature.parameters if each not in ("on_event", "wait", "output_type")]
            reply = await one.post(f"client/{name}", content=json.dumps(dict.fromkeys(given, value)))
            assert reply.status_code < 500, (name, value)
