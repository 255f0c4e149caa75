"""Who may see and answer what."""


async def paused(client, agent="job"):
    run = (await client.post("runs", json={"agent": agent, "input": "private words"})).json()
    return run["run_id"], run["pending"][0]["token"]


def asking(ws, **config):
    ws.question("gate", "go", "stop", **config)
    ws.graph("job", None, {"id": "gate", "input": {"context": "public"}})


async def test_anothers_run_is_as_if_it_were_not_there(ws, server, one, two, root):
    asking(ws)
    run_id, token = await paused(one)
    for method, path in (("GET", "runs/{}"), ("GET", "runs/{}/events"), ("POST", "runs/{}/cancel")):
        for id in (run_id, run_id[:1]):
            response = await two.request(method, path.format(id))
            assert (response.status_code, response.json()) == (404, {"error": f"You have no run {id!r}."})
    assert (
        (await two.get("runs")).json() == (await two.get("pending")).json() == (await root.get("pending")).json() == []
    )
    assert [run["run_id"] for run in (await root.get("runs")).json()] == [run_id]
    assert (await root.get(f"runs/{run_id}")).json()["person"] == "one"

    assert (await one.post(f"pending/{token}", json={"answer": "maybe"})).status_code == 400
    assert (await one.post(f"pending/{token[:6]}", json={"answer": "go"})).json()["output"] == {"answer": "go"}
    assert [(await each.post(f"pending/{token}", json={"answer": "go"})).status_code for each in (one, two, root)] == [
        409,
        404,
        404,
    ]

    fork = await server.bench.acting_as("two").fork(run_id, "gate")
    assert [(await each.get(f"runs/{run_id}")).json()["forks"] for each in (one, root)] == [[], [fork.run_id]]


async def test_a_short_id_is_matched_among_ones_own_runs(ws, server, one, two):
    ws.graph("job", None, {"id": "a", "value": 1})
    others = [(await server.bench.acting_as("two").run("job")).run_id for _ in range(17)]
    shared = next(id[0] for id in others if sum(other[0] == id[0] for other in others) > 1)
    assert (await one.get(f"runs/{shared}")).status_code == 404
    ambiguous = await two.get(f"runs/{shared}")
    assert ambiguous.status_code == 400 and not any(id in ambiguous.text for id in others)


async def test_a_question_to_a_role_is_for_that_role_alone(ws, server, one, root):
    asking(ws, to="manager")
    boss = await server.client("boss")
    run_id, token = await paused(one)
    for other in (one, root):
        assert (await other.get("pending")).json() == []
        assert (await other.post(f"pending/{token}", json={"answer": "go"})).status_code == 404
    assert [question["token"] for question in (await boss.get("pending")).json()] == [token]
    assert (await boss.post(f"pending/{token}", json={"answer": "go"})).json() == {"token": token, "answered": True}
    await server.reaches(run_id, "done")
    assert (await one.get(f"runs/{run_id}")).json()["steps"][-1]["answered_by"] == "boss"
    assert (await boss.get(f"runs/{run_id}")).status_code == 404


async def test_without_people_no_one_is_an_admin_or_holds_a_role(ws, server):
    ws.write("workbench.toml", "")
    asking(ws)
    run_id, token = await paused(await server.client("one"))
    admin = await server.client("admin")
    assert (await admin.get(f"runs/{run_id}")).status_code == 404
    assert (await admin.post(f"pending/{token}", json={"answer": "go"})).status_code == 404
    assert (await admin.post("agents", json={"name": "new"})).status_code == 403


async def test_a_token_works_only_while_its_person_is_listed(ws, people, one):
    for settings, status in (("[people.two]", 401), ("", 401), ("[people.one", 503), (people, 200)):
        ws.write("workbench.toml", settings)
        assert (await one.get("runs")).status_code == status
