"""The recipes run as written, but for their ports. The model is the local one of the recipe for that."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.fake_openai import FakeOpenAI
from tests.support.workspace import call
from workbench.api.examples import write_examples

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
SORTED = {"reasoning": "It asks.", "intent": "question", "confidence": 0.99}
RULES = [
    {"when": {"system": "confidence"}, "reply": {"json": SORTED}},
    {"when": {"system": "help docs", "turn": 0}, "reply": {"tools": [call("triage-read-help", path="billing.md")]}},
    {"reply": {"text": "Yes, you can.\n> You can pay yearly instead, at $30 a person, which saves two months."}},
]


def recipe(title, language="sh"):
    section = PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", section, re.DOTALL | re.MULTILINE))


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


@pytest.fixture
def desk(ws):
    ws.dir = ws.root / "desk/agents"
    write_examples(ws.dir, ["triage"])
    ws.api = ws.stack.enter_context(FakeOpenAI(RULES))
    settings = recipe("A local model", "toml").replace("http://127.0.0.1:11434/v1", ws.api.url)
    assert settings.count(ws.api.url) == settings.count("base_url")
    ws.write("workbench.toml", settings)
    (ws.dir.parent / "inbox.txt").write_text("Can I pay yearly?\nHow do I swap a shift?\n")
    return ws.dir.parent


@pytest.fixture
def run(ws, desk):
    def run(program, command=("bash", "-eo", "pipefail", "-c")):
        env = ws.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        options = {"cwd": desk, "env": env, "input": "", "capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run([*command, program], **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_completion_in_bash(run):
    if run("echo $((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404))") == "1\n":
        pytest.skip("needs bash 4.4")
    tab = 'COMP_WORDS=(workbench run triage-c); COMP_CWORD=2; _workbench_completion workbench; echo "${COMPREPLY[@]}"'
    assert run(recipe("Shell completion", "bash") + tab) == "triage-classifier\n"


def test_a_local_model(ws, run):
    printed = run(recipe("A local model"))
    assert "qwen3 at 127.0.0.1" in printed and "Yes, you can." in printed
    assert {body["model"] for body in ws.calls()} == {"qwen3"}


def test_cron(ws, desk, run):
    (desk / "keys.env").touch()
    daily, resuming = (line.split(None, 5)[5] for line in recipe("Cron", "crontab").splitlines()[1:])
    assert "%" not in daily + resuming  # cron would end the command there
    for job in (daily, daily, resuming):
        run(job, ("sh", "-c"))
    assert [json.loads(line)["status"] for line in (desk / "sorted.jsonl").read_text().splitlines()] == ["done"] * 2
    assert len(ws.sql("SELECT id FROM runs WHERE key = (SELECT min(key) FROM runs)")) == 1


@needs("jq", "curl")
def test_a_webhook(ws, run):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        program = recipe("A webhook").replace("2137", str(free.getsockname()[1]))
    assert run(f"trap 'kill $!; wait' EXIT\n{program}").strip() in ("running", "done")
    assert ws.sql("SELECT person, key FROM runs") == [("helpdesk", "ticket-4812")]


@needs("jq")
def test_pipelines(run):
    printed = run(recipe("Pipelines with jq"))
    assert "Yes, you can." in printed and "triage 0\n" in printed and len(re.findall(r"\d+ ms .*/model", printed)) == 6


def test_exams_in_ci(desk, run):
    run(recipe("Exams in CI"))
    report = ElementTree.parse(desk / "exam.xml")
    assert report.findall(".//testcase") and not report.findall(".//failure")


def test_events_in_python(run):
    printed = run(recipe("Events in Python", "python"), (sys.executable, "-c"))
    assert "/model#2 Yes, you can." in printed and printed.endswith("done\n")
