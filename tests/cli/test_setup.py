import json
from pathlib import Path

import pytest


@pytest.fixture
def empty(ws):
    """Somewhere with no workspace in or above it."""
    ws.dir.rename(ws.root / "unused")
    return ws


def test_the_demo_runs_headless_and_says_that_it_is_scripted(empty):
    done = empty.cli("demo")
    assert "scripted" in done.stderr and "ANTHROPIC_API_KEY" in done.stderr
    assert "yearly" in Path(done.stdout.split("Saved as ")[1].strip()).read_text()
    assert "Did you mean 'triage'" in empty.cli("demo", "triag", code=2).stderr


def test_the_demo_goes_without_a_wall_that_the_machine_cannot_put_up(empty):
    for program in ("unshare", "sandbox-exec"):
        empty.write(f"../bin/{program}", "#!/bin/sh\nexit 1\n").chmod(0o755)
    empty.env["PATH"] = f"{empty.root / 'bin'}:{empty.env['PATH']}"
    assert "cannot enforce `network: false`" in empty.cli("demo", "code-review", code=3).stderr


def test_init_writes_a_sound_starter_and_overwrites_nothing(empty):
    assert empty.json("doctor", code=1)[-1]["subject"] == "workspace"
    assert "workbench run triage" in empty.cli("init").stderr
    assert empty.json("check") == [] and "triage" in [entry["name"] for entry in empty.json("list")]
    assert "classify" in empty.cli("graph", "triage").stdout
    assert empty.cli("graph", "triage", "--format", "mermaid").stdout.startswith("flowchart")
    assert "ANTHROPIC_API_KEY" in empty.cli("doctor").stdout

    mine = empty.write("triage/triage.yaml", "system_prompt: mine")
    assert "already exists" in empty.cli("init", code=2).stderr
    empty.cli("init", "--examples")
    assert mine.read_text() == "system_prompt: mine" and (empty.dir / "bureau").is_dir()


def test_check_reports_every_error_and_allow_mends_a_root(ws):
    (ws.root / "outside").mkdir()
    ws.write("roam.yaml", "implementation: list_files\nconfig:\n  root: ../outside")
    ws.write("typo.yaml", "max_stpes: 3\ntools: [mrak]")
    found = [(Path(problem["file"]).name, problem["line"], problem["field"]) for problem in ws.json("check", code=2)]
    assert found == [("roam.yaml", 3, "config.root"), ("typo.yaml", 1, "max_stpes"), ("typo.yaml", 2, "tools.0")]
    assert "agents/typo.yaml:2: error: tools.0" in ws.cli("check", "typo", code=2).stdout
    ws.cli("allow", "outside")
    assert json.loads(ws.cli("run", "roam", ".").stdout) == []
