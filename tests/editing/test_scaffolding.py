import pytest

from workbench.definitions.catalog import load_catalog
from workbench.editing import OUTPUT_STARTERS, Draft, config_schema, new_path, users_of
from workbench.errors import NotFound, WorkbenchError
from workbench.tools.python.loader import PythonTools


def catalog(ws):
    return load_catalog(ws.dir, PythonTools().import_file)


def test_users_are_those_that_name_a_thing(ws):
    ws.define("fixed", implementation="mark", config={"seconds": 1})
    ws.define("shop", implementation="mcp", config={"command": ["shop"]})
    ws.agent("clerk", tools=["fixed", "shop.buy"], evaluators=[{"check": "echo"}])
    ws.agent("boss", delegates=[{"to": "clerk"}])
    ws.graph("desk", "clerk -> echo")
    users = users_of(catalog(ws))
    assert {name: found for name, found in users.items() if found} == {
        "clerk": ["boss", "desk"],
        "echo": ["clerk", "desk"],
        "fixed": ["clerk"],
        "mark": ["fixed"],
        "mcp": ["shop"],
        "shop": ["clerk"],
    }
    assert users["boss"] == []


def test_config_schemas_have_descriptions_and_defaults(ws):
    command = config_schema(catalog(ws), "run_command")
    assert (command["required"], command["properties"]["timeout"]["default"]) == (["command"], 60)
    assert all(part["description"] for part in command["properties"].values())
    mark = config_schema(catalog(ws), "mark")
    assert (mark["required"], mark["properties"]["seconds"]["default"]) == ([], 0)
    with pytest.raises(NotFound, match="Did you mean 'mark'"):
        config_schema(catalog(ws), "marc")


@pytest.mark.parametrize("starter", OUTPUT_STARTERS)
def test_a_new_agent_with_a_starter_is_loaded(ws, starter):
    draft = Draft.new(new_path(ws.dir, "sales/desk", "agent"))
    draft.set(("output_schema",), OUTPUT_STARTERS[starter])
    draft.save(ws.dir, PythonTools().import_file)
    assert draft.path == ws.dir / "sales" / "desk.md"
    assert catalog(ws).agents["desk"].output_schema == OUTPUT_STARTERS[starter]


@pytest.mark.parametrize(
    "name",
    [
        *("", "a b", ".a", "a" * 65, "a\n", "../a", "/a", "out/a", "a\0/b", "data/a", ".git/a", "skills/tone/a"),
        *("named", "sub/named", "file", "read_file", "mark", "file.json/a"),
    ],
)
def test_unfit_names_are_refused(ws, name):
    ws.write("file.json", {"name": "named"})
    ws.write("skills/tone/SKILL.md", "---\nname: tone\n---\nBe kind.")
    (ws.dir / "out").symlink_to(ws.root)
    with pytest.raises(WorkbenchError):
        new_path(ws.dir, name, "graph")
