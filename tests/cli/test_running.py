import json
import subprocess
import sys

import pytest

from tests.support.workspace import probe, wait_for

HOSTILE = "a\x1b[2J\x9b[/x]\u2028ü"


@pytest.fixture
def desk(ws):
    ws.question("which", "bug", "question")
    ws.agent("writer")
    ws.graph("desk", "which ?bug-> writer\nwhich ?question-> echo", description="Sorts")
    ws.script(writer=[{"text": "A ticket", "duration": 0.01, "usage": {"input_tokens": 10, "output_tokens": 1}}])
    return ws


def start(desk):
    return desk.json("run", "desk", "It looks odd", "--script", "agents/scripts/script.json", code=3)


def test_a_question_is_asked_in_one_process_and_answered_in_another(desk):
    paused = start(desk)
    [question] = desk.json("pending")
    assert [question] == paused["pending"] and question["token"] in desk.cli("pending").stdout
    assert "bug, question" in desk.cli("answer", question["token"], "feature", code=2).stderr

    *events, result = map(json.loads, desk.cli("answer", question["token"], "bug", "--stream").stdout.splitlines())
    assert "".join(event["delta"] for event in events if event["type"] == "text") == "A ticket"
    assert all({"type", "run_id", "path"} <= line.keys() for line in (*events, result))
    assert (result["type"], result["output"], result["cost_micros"], result["scripted"]) == (
        "result",
        "A ticket",
        30,
        True,
    )
    assert "already answered" in desk.cli("answer", question["token"], "bug", code=2).stderr


def test_history_commands_tell_the_same_story(desk):
    paused = start(desk)
    run = paused["run_id"][:6]
    desk.cli("answer", paused["pending"][0]["token"], "bug", "--no-resume")
    assert "A ticket" in desk.cli("resume", "--all").stdout

    shown = desk.json("show", run)
    [listed] = desk.json("runs", "desk")
    assert listed.items() <= shown.items()
    assert {step["node"]: step["status"] for step in shown["steps"] if step["node"]} == {
        "which": "done",
        "writer": "done",
        "echo": "skipped",
    }
    for command in ("show", "replay"):
        text = desk.cli(command, run).stdout
        assert "writer/model" in text and "the label is 'bug', not 'question'" in text and "scripted" in text
    assert json.loads(desk.cli("show", run, "--prompt", "writer/model").stdout)["system"] == "WRITER"
    numbers = [json.loads(line)["seq"] for line in desk.cli("events", run).stdout.splitlines()]
    assert [(number,) for number in numbers] == desk.sql("SELECT seq FROM events ORDER BY seq")

    assert desk.sql("SELECT head FROM runs")[0][0] in desk.cli("verify", run).stdout
    desk.sql("DELETE FROM events WHERE seq = 2")
    assert "event 2 is missing" in desk.cli("verify", code=1).stdout


def test_stdout_carries_only_the_result(ws):
    ws.write(
        "tools/noisy.py",
        """
        import os
        from workbench import tool
        print("importing")

        @tool
        def noisy(value: object):
            print("printing")
            os.system("echo from a child")
            return value
        """,
    )
    done = ws.cli("run", "noisy", stdin=f"\ufeff{HOSTILE}\r\n")
    assert done.stdout == HOSTILE + "\n" and all(word in done.stderr for word in ("importing", "printing", "child"))
    printed = ws.cli("run", "noisy", json.dumps([HOSTILE]), "--input-json").stdout
    assert json.loads(printed) == [HOSTILE] and not set(printed) & set("\x1b\x9b\u2028")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "dsek", "x"], "Did you mean 'desk'"),
        (["run", "writer", "x"], "ANTHROPIC_API_KEY"),
        (["run", "echo", "{", "--input-json"], "not valid JSON"),
        (["run", "broken", "x"], "broken.yaml:1"),
        (["--dir", "nowhere", "runs"], "workbench init"),
        (["runs", "--status", "pasued"], "Did you mean 'paused'"),
        (["resume"], "--all"),
        (["answer", "abc"], "--none"),
        (["run", "forever", "x"], "3650d"),
        ([], "needs a terminal"),
    ],
)
def test_bad_input_exits_2_with_the_way_out(desk, arguments, words):
    desk.write("broken.yaml", "max_stpes: 3")
    desk.question("forever", timeout="99999999d")
    refused = desk.cli(*arguments, code=2)
    assert words in refused.stderr and not refused.stdout and not (desk.dir / ".workbench").exists()


def test_a_failed_run_exits_1_and_says_how_to_go_on(ws):
    failed = ws.cli("run", "fail", "x", code=1)
    assert not failed.stdout and "x broke" in failed.stderr and "workbench resume" in failed.stderr


def test_shared_options_go_before_or_after_the_command(ws):
    moved = ws.dir.rename(ws.root / "elsewhere")
    assert ws.json("--dir", moved, "run", "echo", "x", "--as", "ann")["person"] == "ann"
    assert ws.json("--as", "bob", "run", "echo", "x", "--dir", moved)["person"] == "bob"


def test_a_cancel_ends_another_process_even_inside_a_sync_tool(ws):
    ws.write("tools/stuck.py", "import time\nfrom workbench import tool\n@tool\ndef stuck():\n    time.sleep(1000)")
    ws.graph("job", "START -> stuck, first\nstuck -> after", probe("first"), probe("after"))
    process = ws.start("run", "job", "go")
    wait_for(ws.marks)
    assert ws.json("cancel", ws.json("runs")[0]["run_id"])["status"] == "cancelled"
    assert (process.wait(60), ws.marks()) == (1, ["first"])


def test_a_closed_pipe_does_not_stop_the_run(ws):
    ws.graph("job", None, probe("first", until="go"), probe("last"))
    process = ws.start("run", "job", "go", "--stream", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert json.loads(process.stdout.readline())["type"] == "run_started"
    process.stdout.close()
    ws.release("go")
    assert (process.stderr.read(), process.wait(), ws.marks()) == ("", 0, ["first", "last"])


def test_conversations_and_notes_can_be_read_and_forgotten(ws):
    ws.agent("chat", memory=True)
    script = ws.script(
        chat=[{"reasoning": "Keep it.", "calls": [{"tool": "remember", "input": {"text": "Tea"}}]}, {"text": "Noted"}]
    )
    ws.cli("run", "chat", "I like tea", "--conversation", "c1", "--script", script)
    assert "c1" in ws.cli("conversations").stdout
    trail = ws.cli("conversations", "c1").stdout
    assert all(
        part in trail for part in ("I like tea", "reasoning: Keep it.", "call: remember", "result:", "chat: Noted")
    )
    [note] = ws.json("memory", "tea")
    assert ws.json("memory", "--forget", note["id"]) == {"forgotten": 1} and ws.json("memory") == []


def test_a_headless_run_loads_no_library_that_it_does_not_use(ws):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); import workbench.__main__"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "run", "echo", "x"], cwd=ws.root, capture_output=True, text=True
    )
    assert done.stdout == "x\n" and not {"textual", "anthropic", "pypdf", "jsonschema", "rich"} & set(
        done.stderr.split()
    )


def test_no_async_tool_can_kill_the_process_or_hold_up_its_exit(ws):
    ws.write(
        "tools/wild.py",
        """
        import asyncio, sys, time
        from workbench import tool

        async def leave():
            sys.exit(4)

        @tool
        async def wild(how: str):
            if how == "stuck":
                await asyncio.to_thread(time.sleep, 1000)
            if how == "exit":
                await asyncio.gather(leave())
            raise {"interrupt": KeyboardInterrupt, "base": BaseException, "cancel": asyncio.CancelledError}[how]
        """,
    )
    ws.graph("job", None, {"id": "wild", "over": "input", "timeout": 2, "on_item_error": "collect"})
    result = ws.json("run", "job", json.dumps(["stuck", "exit", "interrupt", "base", "cancel"]), "--input-json")
    assert [item["error"]["kind"] for item in result["output"]] == ["timeout"] + ["tool"] * 4
