"""The manual's examples run, its links lead somewhere, and its command reference is the real one."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tests.support.workspace import rule
from workbench.api.examples import write_examples
from workbench.cli.app import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

REFERENCE_HEADING = """# Command line

This page lists every command and its options. A typical session runs an agent and then looks at what it did:

```sh
workbench run triage "Can I pay yearly?"
workbench runs          # the latest runs, with their ids
workbench show 6bb5     # the steps of one run
```

Every command takes `--dir DIR` (the [workspace](workspace.md)) and `--as NAME` (the [person](teams.md#rights)), before
or after its name. With no command, `workbench` opens the [TUI](tui.md). [Runs](runs.md) has exit codes and JSON.
Put `--` before an argument that starts with a dash.
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def reference():
    sections = [REFERENCE_HEADING]
    for name, command in cli.commands.items():
        context = click.Context(command, info_name=name)
        arguments = " ".join(command.collect_usage_pieces(context)[1:])
        options = [p for p in command.params if isinstance(p, click.Option) and p.name not in ("dir", "person")]
        records = [option.get_help_record(context) for option in options]
        rows = [f"| `{flag.replace('|', ', ')}` | {text.split('  [')[0]} |\n" for flag, text in filter(None, records)]
        table = "\n| Option | |\n|---|---|\n" + "".join(rows) if rows else ""
        sections.append(f"## {name}\n\n`{f'workbench {name} {arguments}'.strip()}`\n\n{command.help}\n{table}")
    return "\n".join(sections)


def test_the_command_reference_is_up_to_date():
    page = ROOT / "docs/cli.md"
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(reference())
    assert page.read_text() == reference(), "Run the tests with UPDATE_DOCS=1."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
    assert [
        path for path in re.findall(r"`((?:tests|workbench)/[\w/]+\.py)`", text) if not (ROOT / path).exists()
    ] == []


def test_the_tests_that_hold_the_guarantees_exist():
    written = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/runs.md").read_text())
    assert named and [name for name in named if f"def {name}(" not in written] == []


def test_ci_runs_the_readmes_test_line():
    assert blocks("README.md", "sh")[1].strip() in (ROOT / ".ci/run").read_text()


async def test_the_readmes_graph_runs(ws, bench):
    write_examples(ws.dir, ["triage"])
    ws.write("desk.yaml", blocks("README.md", "yaml")[0])
    result = await bench.run("desk", "It looks odd", script=ws.dir / "triage/scripts/triage.yaml")
    assert (await bench.answer(result.pending[0].token, "bug")).output.startswith("#")


def test_the_python_example_runs(ws):
    write_examples(ws.dir, ["triage"])
    done = subprocess.run(
        [sys.executable, "-c", blocks("docs/python.md", "python")[0]], cwd=ws.root, capture_output=True
    )
    assert b"ask done" in done.stdout and done.stdout.splitlines()[-1].startswith(b"done"), done.stderr


def python_example(words):
    return next(block for block in blocks("docs/python.md", "python") if words in block)


def test_the_synchronous_example_runs(ws, monkeypatch, capsys):
    ws.agent("sorter")
    ws.serve(rule("sorter", '{"kind": "bug"}'))
    monkeypatch.chdir(ws.root)
    runpy.run_path(ws.write("../program.py", python_example("output_type=Verdict")))
    assert capsys.readouterr().out == "bug\n"


def test_the_example_of_a_test_passes_under_pytest(ws):
    ws.agent("refunds", tools=["refund"], approval="acts")
    ws.write("tools/shop.py", "from workbench import tool\n@tool(acts=True)\ndef refund(order: str): raise SystemExit")
    ws.write("../test_refunds.py", python_example("def test_"))
    env = ws.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=ws.root, env=env, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


@pytest.mark.parametrize("page", ["docs/tutorial.md", "docs/concepts.md"])
def test_the_walkthrough_runs_as_written(page, tmp_path):
    """`# exits N` after a command gives its exit code, and `# ... TEXT` below one is part of what it prints."""
    program, expected = ["set -e", "exec 2>&1"], []
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("# ... "):
            expected.append(line.removeprefix("# ... "))
            program.append("echo '<printed>'")
        else:
            program.append(re.sub(r"  # exits (\d)$", r" && exit 9 || [ $? = \1 ]", line))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", "\n".join(program)], cwd=tmp_path, env=env, input="", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    for words, printed in zip(expected, done.stdout.split("<printed>")[:-1], strict=True):
        assert words in printed
