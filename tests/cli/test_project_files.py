"""A workspace inside a project: its `.env`, its own modules and its Claude Code files."""

import json
import sys

from tests.support.workspace import call, rule

READS = """
import os, subprocess, sys
from workbench import tool

@tool
def reads(names: str) -> dict:
    child = subprocess.run([sys.executable, "-c", "import os; print(*os.environ)"], capture_output=True, text=True)
    return {name: [os.environ.get(name), name in child.stdout.split()] for name in names.split()}
"""
IMPORTS = """
from shop.prices import PEN
from workbench import tool

@tool
def price(item: str) -> int:
    return PEN
"""


def test_env_files_fill_in_what_is_not_set_and_reach_no_child(ws):
    ws.write("tools/reads.py", READS)
    ws.write(".env", "export NEAR='from the workspace'\r\nSET=file\nnot a binding sesame\nJOINED=${NEAR}!\n")
    (ws.root / ".env").write_bytes("NEAR=far\nFAR=é # a comment\n".encode("utf-16"))
    ws.env["SET"] = "shell"
    done = ws.cli("run", "reads", "NEAR SET FAR JOINED", "--json")
    assert json.loads(done.stdout)["output"] == {
        "NEAR": ["from the workspace", False],
        "SET": ["shell", True],
        "FAR": ["é", False],
        "JOINED": ["from the workspace!", False],
    }
    assert ".env:3: this line is not used" in done.stderr and "sesame" not in done.stderr


async def test_a_program_keeps_its_own_environment_and_search_path(ws):
    ws.write("tools/reads.py", READS)
    ws.write(".env", "NEAR=here\n")
    ws.write("workbench.toml", 'python_path = [".."]')
    before = list(sys.path)
    async with ws.open() as bench:
        assert (await bench.run("reads", "NEAR")).output == {"NEAR": [None, False]}
    assert sys.path == before


def test_a_key_that_is_not_set_is_named_before_any_call(ws):
    ws.serve(rule("writer", "Hello."))
    ws.tier(model="claude-haiku-5-5", base_url=ws.api.url, api_key_env="DESK_KEY")
    ws.agent("writer")
    assert "DESK_KEY is not set" in ws.cli("run", "writer", "Hi", code=2).stderr
    assert ws.calls() == []
    ws.write(".env", "DESK_KEY=made-up\n")
    assert ws.json("run", "writer", "Hi")["output"] == "Hello."


def test_a_failed_import_says_how_to_mend_it(ws):
    ws.write("tools/price.py", IMPORTS)
    assert "pip install" in ws.cli("run", "price", "pen", code=2).stderr
    ws.write("../src/shop/prices.py", "PEN = 3")
    assert f"{ws.root / 'src'}: add that folder to `python_path`" in ws.cli("run", "price", "pen", code=2).stderr
    ws.write("workbench.toml", 'python_path = ["../src"]')
    assert ws.json("run", "price", "pen")["output"] == 3


def test_claude_code_files_are_pointed_out_and_then_run(ws):
    ws.write("../.claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Use: now\ntools: Read\n---\nREVIEWER")
    ws.write("../src/cart.py", "total = -1")
    entry = 'include = ["../.claude/agents"]'
    assert entry in ws.cli("doctor").stdout
    assert entry in ws.cli("run", "reviewer", "Look", code=2).stderr

    ws.define("Read", implementation="read_file", config={"root": ".."})
    reading = rule("reviewer", {"tools": [call("Read", path="src/cart.py")]}, times=1)
    ws.serve(reading, rule("reviewer", "It is negative."), settings=f'{entry}\nallow = [".."]')
    assert ws.json("run", "reviewer", "Look")["output"] == "It is negative."
    assert "total = -1" in json.dumps(ws.calls()[-1])
    assert "include" not in ws.cli("doctor").stdout


def test_a_file_that_a_tool_leaves_open_is_written_at_exit(ws):
    ws.write(
        "tools/diary.py",
        """
        from workbench import tool
        DIARY = open("diary.txt", "a")

        @tool
        def jot(text: str) -> None:
            DIARY.write(text)
        """,
    )
    ws.cli("run", "jot", "Dear diary")
    assert (ws.root / "diary.txt").read_text() == "Dear diary"
