import subprocess
import sys

import pytest

from workbench.definitions.catalog import fingerprint
from workbench.definitions.problems import DefinitionError, Problem
from workbench.definitions.signature import ToolFile
from workbench.errors import NotFound


def test_a_broken_file_stops_only_what_reaches_it(folder):
    broken = folder.write("one.yaml", "name: helper\ndescription: a: b\n")
    folder.write("lead.yaml", "delegates: [helper]\nmemory: true\nevaluators: [{check: echo}]")
    folder.write("job.yaml", "graph: {nodes: [{id: lead}]}")
    folder.write("fine.yaml", "description: Fine")
    catalog = folder.load()
    catalog.require("fine")
    with pytest.raises(DefinitionError, match=r"one\.yaml:2: ") as refusal:
        catalog.require("job")
    assert refusal.value.problems == catalog.problems()
    assert set(catalog.reach("job")) == {"job", "lead", "helper", "echo", "recall", "remember"}
    entries = {entry.name: (entry.kind, entry.errors) for entry in catalog.entries()}
    expected = {"job": ("graph", 1), "lead": ("team", 1), "helper": ("agent", 1), "fine": ("agent", 0)}
    assert entries.items() >= expected.items()
    assert catalog.files["helper"] == broken
    with pytest.raises(NotFound, match=r"Did you mean 'fine'.*helper, job, lead"):
        catalog.require("fien")


def test_a_clash_names_both_files(folder):
    folder.write("echo.yaml", "description: x")
    assert all(name in folder.only_problem().message for name in ("echo.yaml", "probes.py"))


def test_a_python_file_that_fails_refuses_its_users(folder):
    problem = Problem("error", str(folder.write("tools/bad.py", "")), 3, None, "No module named x")
    folder.tool_files["bad.py"] = ToolFile((), problem, ("lookup",))
    folder.write("wrapped.yaml", "implementation: lookup")
    folder.write("user.yaml", "tools: [wrapped]")
    catalog = folder.load()
    assert catalog.problems("user") == catalog.problems() == [problem]
    assert catalog.problems("echo") == []


def test_skills(folder):
    folder.write("skills/tact/SKILL.md", "---\ndescription: Kind\n---\nBe kind.\n")
    folder.write("skills/tact/example.json", "[]")
    folder.write("skills/torn/SKILL.md", "No front matter")
    folder.write("a.yaml", "skills: [tact]")
    folder.write("b.yaml", "skills: [torn]")
    catalog = folder.load()
    assert catalog.skills["tact"].instructions == "Be kind."
    assert (catalog.problems("a"), len(catalog.problems("b")), len(catalog.problems())) == ([], 1, 1)


def test_settings_lie_over_the_built_in_tiers(folder):
    folder.write("workbench.toml", "[models.fast]\nmaxOutputTokens = 5\n[models.myLocal]\nmodel = 'm'")
    tiers = folder.load().settings.models
    assert (tiers["fast"].max_output_tokens, tiers["fast"].thinking) == (5, False)
    assert set(tiers) == {"fast", "default", "best", "myLocal"}


def test_broken_settings_refuse_every_run_and_blame_no_agent(folder):
    folder.write("workbench.toml", "[models.local\n")
    folder.write("a.yaml", "model_tier: local")
    assert folder.only_problem().file.endswith("workbench.toml")
    with pytest.raises(DefinitionError):
        folder.load().require("echo")


def test_a_definition_fixes_a_python_tools_arguments(folder):
    folder.write("sub/mail.yaml", "implementation: send\nconfig: {to: me}\nroles: [boss]\nacts: false\nversion: 1.10")
    tool = folder.load().tools["mail"]
    assert (list(tool.parameters["properties"]), tool.parameters["required"]) == (["body"], ["body"])
    assert (tool.roles, tool.acts, tool.version, tool.folder) == (["clerk", "boss"], False, "1.10", "sub")


def test_built_in_settings_are_filled_in(folder):
    folder.write("nap.yaml", "implementation: run_command\nconfig: {command: [sleep, 1], timeoutMs: 1500}")
    config = {"command": ["sleep", "1"], "cwd": None, "timeout": 1.5, "network": True, "allow_options": False}
    assert folder.load().tools["nap"].config == config
    with pytest.raises(DefinitionError, match="tool definition"):
        folder.load().require("run_command")


def test_what_a_question_leaves_out_becomes_an_argument(folder):
    folder.write("fixed.yaml", "implementation: ask_human\nconfig: {question: Which, options: [1.50, true, no]}")
    folder.write("free.yaml", "implementation: ask_human\nconfig: {cardinality: text}")
    tools = folder.load().tools
    assert tools["fixed"].config["options"] == ["1.50", "true", "no"]
    assert [list(tools[name].parameters["properties"]) for name in ("fixed", "free", "ask_human")] == [
        ["context", "draft"],
        ["question", "context", "draft"],
        ["question", "context", "options", "draft"],
    ]


def test_the_fingerprint_follows_only_what_is_loaded(folder, monkeypatch):
    monkeypatch.setenv("WORKBENCH_HOME", str(folder.path / "state"))
    seen = {fingerprint(folder.path)}
    folder.write("data/a.json", "1")
    folder.write("state/output/a.json", "1")
    assert fingerprint(folder.path) in seen
    for name, text in (("a.yaml", "{}"), ("a.yaml", "{ }"), ("workbench.toml", ""), ("tools/probes.py", "#")):
        folder.write(name, text)
        seen.add(fingerprint(folder.path))
    assert len(seen) == 5


def test_jsonschema_loads_only_when_there_is_a_schema(folder):
    folder.write("ask.yaml", "implementation: ask_human\nconfig: {question: Which, options: [a]}")
    folder.write("g.yaml", "graph: {flow: ask -> END}")
    code = (
        "import sys, pathlib; from workbench.definitions import catalog, signature;"
        "catalog.load_catalog(pathlib.Path(sys.argv[1]), lambda path: signature.ToolFile(())).require('g');"
        "print('jsonschema' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, folder.path], text=True) == "False\n"
