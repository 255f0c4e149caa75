"""Reading and writing definitions."""

import json

from tests.support.workspace import probe


def files(ws):
    return {path: path.read_bytes() for path in ws.root.rglob("*") if path.is_file() and ".workbench" not in path.parts}


async def test_an_admin_writes_what_anyone_then_reads_and_runs(ws, root, one):
    tool = {"name": "gate", "implementation": "ask_human", "config": {"question": "1e3", "options": ["yes", "no"]}}
    agent = {"name": "job", "graph": {"flow": "START -> gate\ngate ?yes-> END\n"}}
    assert (await one.post("tools", json=tool)).status_code == 403
    assert (
        (await root.post("tools", json=tool)).status_code == (await root.post("agents", json=agent)).status_code == 201
    )
    assert [(await one.get(path)).json() for path in ("tools", "agents", "agents/job")] == [[tool], [agent], agent]
    assert (await one.post("runs", json={"agent": "job"})).json()["pending"][0]["question"] == "1e3"


async def test_a_known_name_is_replaced_in_its_own_file(ws, root):
    markdown = ws.write("team/poet.md", "---\nmaxSteps: 2\n---\nOld words.\n")
    ws.write("team/other.json", {"name": "plain"})
    before = files(ws).keys()
    assert (await root.get("agents/poet")).json() == {"name": "poet", "maxSteps": 2, "system_prompt": "Old words."}
    for name in ("poet", "plain"):
        changed = (await root.get(f"agents/{name}")).json() | {"system_prompt": "New\n---\nwords."}
        assert (await root.post("agents", json=changed)).status_code == 200
        assert (await root.get(f"agents/{name}")).json() == changed
    assert files(ws).keys() == before and markdown.read_text().endswith("---\nNew\n---\nwords.\n")


async def test_what_is_refused_writes_nothing(ws, root):
    ws.write("taken.yaml", "name: another")
    ws.write("package.json", {"name": "app", "dependencies": {}})
    ws.define("lint", implementation="run_command", config={"command": ["true"]})
    ws.define("stamp", implementation="mark")
    ws.graph("job", None, probe("a", "stamp"))
    (ws.root / "outside.yaml").write_text("description: outside")
    (ws.dir / "linked.yaml").symlink_to(ws.root / "outside.yaml")
    before = files(ws)
    bad_names = ("../up", "/tmp/abs", "a/b", ".hidden", "", "x" * 300, "a\n", 7, None)
    held_names = ("taken", "app", "lint", "stamp", "mark", "read_file", "linked")
    for route, definition, field in (
        *(("agents", {"name": name}, "name") for name in bad_names + held_names),
        *(("tools", {"name": name, "implementation": "echo"}, "name") for name in ("job", "lint", "mark")),
        ("agents", {"name": "new", "tools": ["serch"]}, "tools.0"),
        ("agents", {"name": "new", "implementation": "echo"}, "implementation"),
        ("tools", {"name": "new"}, "implementation"),
        ("tools", {"name": "new", "implementation": ["echo"]}, "implementation"),
        ("tools", {"name": "new", "implementation": "read_file", "config": {"root": ".."}}, "config.root"),
        ("tools", {"name": "stamp", "implementation": "echo"}, ""),
    ):
        response = await root.post(route, json=definition)
        assert (response.status_code, list(response.json()["fields"])) == (400, [field]), definition
    assert response.json()["fields"][""][0].startswith("job.json:1: graph.nodes.0")
    for implementation in ("run_command", "mcp", "remote"):
        definition = {"name": "new", "implementation": implementation, "config": {"command": ["true"]}}
        assert [(await root.post(route, json=definition)).status_code for route in ("tools", "agents")] == [403, 403]
    assert files(ws) == before
    assert (await root.post("agents", json={"name": "new"})).status_code == 201, "others' old errors are no bar"


async def test_a_broken_definition_can_be_replaced_unless_it_starts_a_command(ws, root):
    ws.write("torn.yaml", "system_prompt: [")
    ws.write("odd.yaml", "system_prompt: Hi\nmax_steps: many")
    ws.write("lint.yaml", "implementation: run_command\nconfig: [")
    for name, status in (("torn", 200), ("odd", 200), ("lint", 400)):
        assert (await root.post("agents", json={"name": name, "system_prompt": "Hi"})).status_code == status
    assert [agent["name"] for agent in (await root.get("agents")).json()] == ["odd", "torn"]


async def test_a_masked_value_that_is_posted_back_keeps_what_is_stored(ws, root):
    ws.define("stamp", implementation="mark", config={"name": "hunter2", "seconds": 1})
    [shown] = (await root.get("tools")).json()
    moved = await root.post("tools", json=shown | {"implementation": "send"})
    assert (moved.status_code, list(moved.json()["fields"])) == (400, ["config.name", "config.seconds"])
    saved = await root.post("tools", json=shown | {"config": shown["config"] | {"seconds": 2}})
    assert (saved.status_code, saved.json()) == (200, shown)
    assert json.loads((ws.dir / "stamp.json").read_text())["config"] == {"name": "hunter2", "seconds": 2}


async def test_commands_and_keys_are_not_shown(ws, root):
    ws.define("lint", implementation="run_command", config={"command": ["lint", "hunter2"]})
    ws.define(
        "far", implementation="remote", config={"url": "http://127.0.0.1/hunter2", "agent": "a", "token_env": "T"}
    )
    ws.define("stamp", implementation="mark", config={"name": "hunter2"})
    assert (await root.get("tools")).json() == [{"name": "stamp", "implementation": "mark", "config": {"name": None}}]
    assert (await root.get("agents")).json() == []
    for name in ("lint", "far", "stamp", "..%2Fworkbench.toml"):
        assert (await root.get(f"agents/{name}")).status_code == 404
