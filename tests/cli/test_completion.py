import subprocess

import pytest

from tests.support.workspace import COMMAND


def offered(ws, line, shell="bash"):
    """What the shell is told for Tab at the end of the line."""
    words = f"workbench {line}".split(" ")
    position = words[-1] if shell == "fish" else str(len(words) - 1)
    env = ws.env | {"_WORKBENCH_COMPLETE": f"{shell}_complete", "COMP_WORDS": " ".join(words), "COMP_CWORD": position}
    done = subprocess.run([COMMAND], cwd=ws.root, env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return [line.removeprefix("plain,") for line in done.stdout.splitlines() if line]


def test_commands_options_and_paths(ws):
    assert offered(ws, "resu") == ["resume"]
    assert offered(ws, "run --bud") == ["--budget"]
    assert offered(ws, "run x --script s") == ["file,s"] and offered(ws, "--dir a") == ["dir,a"]


def test_agents_are_offered_without_running_any_tool_or_making_a_store(ws):
    ws.write("tools/loud.py", "open('imported', 'w')")
    ws.agent("talker", description="Says\n\x1b[31mthings")
    ws.write("deep/file.yaml", "name: tamer")
    ws.write("tangled.yaml", "a: [")
    ws.write("odd.yaml", "name: ta;reboot")
    assert offered(ws, "run ta") == ["talker", "tamer", "tangled"]
    [kind, word, note] = offered(ws, "graph tal", "zsh")
    assert (kind, word) == ("plain", "talker") and note.startswith("Says") and "\x1b" not in note
    assert offered(ws, "stats tam", "fish") == ["tamer"]
    assert offered(ws, "show ") == offered(ws, "answer ") == []
    assert not (ws.root / "imported").exists() and not (ws.dir / ".workbench").exists()


async def test_runs_and_open_questions_of_the_named_workspace(ws):
    ws.question("ask", "yes", "no")
    async with ws.open() as bench:
        old, new = await bench.run("ask", "x"), await bench.run("ask", "y")
        await bench.answer(old.pending[0].token, "yes")
    ws.dir.rename(ws.root / "elsewhere")
    assert offered(ws, "--dir elsewhere show ") == [new.run_id, old.run_id]
    assert offered(ws, f"diff --dir elsewhere x {old.run_id[:9]}") == [old.run_id]
    assert offered(ws, "answer --dir elsewhere ") == [new.pending[0].token]


def test_a_fault_is_silent(ws):
    ws.write(".workbench/runs.db", "not a database")
    assert offered(ws, "cancel ") == offered(ws, "--dir nowhere run ") == []
    assert (ws.dir / ".workbench/runs.db").read_text() == "not a database"


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_each_shell_gets_its_script(ws, shell):
    ws.env["_WORKBENCH_COMPLETE"] = f"{shell}_source"
    assert f"_WORKBENCH_COMPLETE={shell}_complete" in ws.cli().stdout
