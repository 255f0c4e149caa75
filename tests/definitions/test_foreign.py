"""Subagents, skills and lists of MCP servers that were written for other programs."""

import pytest

from workbench.definitions.catalog import fingerprint
from workbench.tools.connections import Connection

SERVERS = {"mcpServers": {"shop": {"command": "shop"}, "notes.v2": {"type": "http", "url": "http://127.0.0.1/mcp"}}}


@pytest.fixture
def project(folder):
    folder.write("workbench.toml", 'include = ["../.claude", "../.mcp.json"]\n[models.local]\nmodel = "tiny-1"')
    folder.write("../.mcp.json", SERVERS)
    folder.write("../.claude/skills/tone/SKILL.md", "---\nname: tone\ndescription: Style.\n---\nBe brief.")
    folder.write("../.claude/skills/tone/forms/memo.md", "---\nname: not-an-agent\n---\n")
    folder.write("../.claude/commands/ship.md", "---\ndescription: Not an agent either.\n---\n")
    return folder


def subagent(project, keys, place="../.claude/agents/team", description="Helps."):
    project.write(f"{place}/a.md", f"---\nname: helper\ndescription: {description}\n{keys}\n---\nYou help.".encode())
    catalog = project.load()
    return catalog.agents.get("helper"), catalog.problems()


@pytest.mark.parametrize("place", ["../.claude/agents/team", "."])
@pytest.mark.parametrize(
    ("keys", "expected", "warned_of"),
    [
        ("model: haiku", {"model_tier": "fast", "tools": []}, None),
        ("model: Opus", {"model_tier": "best"}, None),
        ("model: inherit\nmaxTurns: 30\neffort: low", {"model_tier": "default", "max_steps": 30}, None),
        ("model: tiny-1", {"model_tier": "local"}, None),
        ("model: opus\nmodel_tier: local", {"model_tier": "local"}, None),
        ("model: claude-3-opus-20240229", {"model_tier": "best"}, "claude-3-opus"),
        ("tools: Read, Grep Glob,", {"tools": ["read_file", "search_files", "list_files"]}, None),
        ("tools: [Write, Edit, Write, echo]", {"tools": ["write_file", "edit_file", "echo"]}, None),
        ("tools: Bash(git add, git log), Read(src/**), Glob", {"tools": ["list_files"]}, "Bash(git add, git log)"),
        ("tools: Read, MultiEdit, kubectl", {"tools": ["read_file"]}, "kubectl"),
        ('tools: "*"', {"tools": []}, "*"),
        ("tools: Read, Write\ndisallowedTools: Write(*.py), Bash", {"tools": ["read_file"]}, None),
        ("tools: mcp__shop__stock, mcp__notes_v2__*", {"tools": ["shop.stock", "notes.v2"]}, None),
        ("tools: mcp__shop__stock\ndisallowedTools: mcp__shop", {"tools": []}, None),
        ("tools: mcp__shop\ndisallowedTools: mcp__shop__order", {"tools": []}, "mcp__shop"),
        ("tools: mcp__elsewhere__get", {"tools": []}, ".mcp.json"),
        ("model: sonnet\nskills: tone, absent", {"skills": ["tone"]}, "absent"),
        ("memory: project\ncolor: red\nhooks: {Stop: []}", {"memory": False}, "'memory', 'color', 'hooks'"),
        ("category: testing", {}, "category"),
    ],
)
def test_a_subagent_is_translated_and_what_we_lack_is_named(project, place, keys, expected, warned_of):
    agent, problems = subagent(project, keys, place)
    assert agent.model_dump(include=set(expected)) == expected and agent.system_prompt == "You help."
    assert [(p.severity, warned_of in p.message) for p in problems] == ([("warning", True)] if warned_of else [])
    assert set(project.load().agents) == {"helper"}


@pytest.mark.parametrize("place", ["../.claude/agents", "."])
@pytest.mark.parametrize(
    ("keys", "meant"),
    [
        ("modle: opus", "model"),
        ("model: sonet", "sonnet"),
        ("max_stpes: 3", "max_steps"),
        ("tool: Read", "tools"),
        ("tools: Read, Grpe", "Grep"),
        ("tools: Read, read_fiel", "read_file"),
        ("disalowedTools: Write", "disallowedTools"),
        ("disallowedTools: Wrte", "Write"),
        ("skills: [tones]", "tone"),
    ],
)
def test_typos_are_errors(project, place, keys, meant):
    _, [problem] = subagent(project, keys, place)
    assert (problem.severity, problem.line) == ("error", 4) and f"Did you mean {meant!r}" in problem.message


@pytest.mark.parametrize("keys", ["tools: [lookup]", "skills: [absent]", "budget: 1\nflavour: mint"])
def test_an_agent_of_ours_is_as_strict_as_ever(project, keys):
    _, [problem] = subagent(project, keys, ".")
    assert problem.severity == "error"


def test_a_tool_of_the_users_keeps_its_name_and_is_not_granted_for_another(project):
    project.write("Bash.yaml", "implementation: run_command\nconfig: {command: [ls]}")
    project.write("edit_file.yaml", "implementation: send")
    agent, [warning] = subagent(project, "tools: Bash, Edit")
    assert agent.tools == ["Bash"] and "'Edit'" in warning.message


def test_the_workspace_wins_a_name_and_a_server_makes_way_for_an_agent(project):
    project.write("helper.yaml", "system_prompt: Ours.")
    project.write("../.claude/agents/shop.md", "---\nname: shop\ndescription: Sells.\ntools: mcp__shop__stock\n---\n")
    agent, [warning] = subagent(project, "")
    assert (agent.system_prompt, warning.severity) == ("Ours.", "warning") and "helper.yaml" in warning.message
    assert project.load().agents["shop"].tools == ["mcp__shop.stock"]


@pytest.mark.parametrize(
    ("keys", "severity"),
    [("license: MIT\nmetadata: {a: b}\nallowed-tools: Bash(git:*) Read", []), ("version: 2", ["warning"])],
)
def test_a_skill_may_have_other_keys(folder, keys, severity):
    folder.write("skills/tone/SKILL.md", f"---\nname: tone\n{keys}\n---\nBe brief.")
    catalog = folder.load()
    assert [p.severity for p in catalog.problems()] == severity and catalog.skills["tone"].instructions == "Be brief."
    folder.write("skills/tone/SKILL.md", "---\ndescripton: Style.\n---\n")
    assert "Did you mean 'description'" in folder.only_problem().message


@pytest.mark.parametrize(
    "description",
    [
        "Use it when: a test fails",
        'Reviews. Examples:\n<example>\nContext: a bug\nuser: "Fix it"\nassistant: "I will"\n</example>',
        "[Beta] reviews `code`: quickly",
    ],
)
def test_a_description_that_is_not_yaml_is_taken_as_written(project, description):
    agent, problems = subagent(project, "model: haiku", description=description)
    assert (agent.description, agent.model_tier, problems) == (description, "fast", [])
    _, [problem] = subagent(project, "modle: haiku", description=description)
    assert problem.line == 4 + description.count("\n")


def test_an_entry_that_gives_nothing_is_a_warning(folder):
    folder.write("../common/a.yaml", "{}")
    folder.write("workbench.toml", 'include = ["../common", "../absent"]')
    empty, absent = folder.load().problems()
    assert "nothing to read" in empty.message and "does not exist" in absent.message
    assert {empty.severity, absent.severity} == {"warning"}


def test_a_change_to_an_included_file_is_noticed(project):
    seen = {fingerprint(project.path)}
    for name in ("../.claude/agents/new.md", "../.claude/skills/tone/SKILL.md", "../.mcp.json", ".mcp.json"):
        project.write(name, "changed")
        seen.add(fingerprint(project.path))
    assert len(seen) == 5


def test_a_listed_server_takes_only_braced_variables_also_in_its_command(project, monkeypatch):
    monkeypatch.setenv("TOP", "/srv/top")
    server = {"command": "${RUNNER:-./run}", "args": ["${TOP}/x", "$TOP", 8], "env": {"P": "a$$b"}, "timeout": 90_000}
    project.write("../.mcp.json", {"mcpServers": {"shop": server}})
    project.write("own.yaml", {"implementation": "mcp", "config": {"command": ["run", "${TOP}"]}})
    catalog = project.load()
    connection = Connection.of(catalog.tools["shop"], project.path)
    assert connection.command == (f"{project.path}/../run", "/srv/top/x", "$TOP", "8")
    assert (connection.env, connection.folder.resolve()) == ((("P", "a$$b"),), project.path.parent)
    assert catalog.tools["shop"].config["timeout"] == 90
    assert Connection.of(catalog.tools["own"], project.path).command == ("run", "${TOP}")


def test_a_bad_server_spoils_no_other(project):
    servers = {"old": {"type": "sse", "url": "http://a"}, "off": {"disabled": True}, "odd": {"url": "ftp://a"}}
    project.write(
        "../.mcp.json", {"mcpServers": servers | {"typo": {"command": "a", "arg": []}, "ok": {"command": "a"}}}
    )
    catalog = project.load()
    assert [(p.severity, p.field, p.line) for p in catalog.problems()] == [
        ("warning", "mcpServers.old.type", 4),
        ("error", "mcpServers.odd.url", 11),
        ("error", "mcpServers.typo.arg", 15),
    ]
    assert catalog.is_fit("ok") and "off" not in catalog.tools
