import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.workspace import call, probe, rule, wait_for

USAGE = {"input_tokens": 100, "output_tokens": 10}
LABEL = {"type": "object", "properties": {"route": {"type": "string"}}, "required": ["route"]}


def tries(ws, agent, *budget):
    """One report for each moment at which the run was killed, and last the run that was left alone."""
    command = [sys.executable, "-m", "tests.support.crashing", ws.dir, agent, *budget]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    *killed, whole = (json.loads(line) for line in done.stdout.splitlines())
    assert whole["found"] is None and {"interrupted", None} <= {report["found"] for report in killed}
    for report in killed:
        assert not set(report["finished"]) & set(report["later"]), "a finished call was repeated"
        assert all(verdict["ok"] for verdict in report["verified"])
        assert outcome(report) == outcome(whole)
    return killed, whole


def outcome(report):
    return [report["result"][key] for key in ("status", "output", "error")]


def shape(report):
    return {step["path"]: step["status"] for step in report["steps"] if step["name"] != "recovery"}


def turn(*calls, **reply):
    return {"calls": [{"tool": name, "input": input} for name, input in calls], "usage": USAGE, **reply}


def test_branches_a_question_and_an_action_survive_a_kill_at_every_commit(ws):
    ws.agent("sorter", output_schema=LABEL)
    ws.agent("writer", tools=["mark"])
    ws.question("which", "reply", "drop")
    flow = """
        START -> sorter, side
        sorter ?reply-> writer
        sorter ?else-> which
        which ?reply-> writer
        which ?drop-> dropped
        side ?error-> rescue
        writer, rescue -> joined -> mail -> last
    """
    nodes = [probe("side", "fail"), probe("rescue"), probe("dropped"), probe("mail", "send")]
    ws.graph("desk", flow, *nodes, {"id": "joined", "ref": "echo"}, {"id": "last", "value": "{{nodes.joined.output}}"})
    ws.script(
        sorter=[turn(text="not JSON"), turn(output={"route": "unsure"})],
        writer=[turn(("mark", {"name": "one"}), ("mark", {"name": "two"})), turn(text="Dear you")],
    )
    killed, whole = tries(ws, "desk")

    assert outcome(whole) == ["done", "Dear you\n\nrescue", None]
    assert any(step["name"] == "recovery" for report in killed for step in report["steps"])
    for report in killed:
        assert shape(report) == shape(whole)
        assert report["result"]["cost_micros"] == whole["result"]["cost_micros"]
        assert (report["made"] + report["later"]).count("mail") == 1


def test_a_loop_and_a_fan_out_survive_a_kill_at_every_commit(ws):
    ws.agent("writer", evaluators=[{"judge": "Good."}])
    ws.agent("reader", memory=True, cache=True)
    flow = """
        START -> items -> reader -> writer -> review
        review ?(visits < 2)-> writer
        review ?else-> END
    """
    nodes = [{"id": "items", "value": ["a", "b", "c"]}, {"id": "reader", "over": "input", "concurrency": 2}]
    ws.graph("report", flow, *nodes, {"id": "review", "ref": "echo"})
    ws.script(
        reader=[turn(("recall", {})), turn(text="read")],
        writer=[turn(text="first"), turn(text="second")],
        judge=[turn(output={"route": "pass", "feedback": "Fine."})],
    )
    killed, whole = tries(ws, "report")

    assert outcome(whole) == ["done", "second", None]
    assert {"reader[2]/model#2", "writer#2/model"} <= shape(whole).keys()
    # An item whose entry reached the cache just before the kill still finishes from its own record.
    assert all(shape(report) == shape(whole) for report in killed)


def test_a_team_keeps_its_caps_through_a_kill_at_every_commit(ws):
    ws.agent("lead", delegates=["clerk", {"to": "spender", "budget": 0.025}], approval="acts", max_output_tokens=1000)
    ws.agent("clerk", tools=["send"], max_output_tokens=1000)
    ws.agent("spender", tools=["mark"], max_output_tokens=1000)
    costly = turn(("mark", {"name": "again"}), usage={"input_tokens": 100, "output_tokens": 1000})
    ws.script(
        lead=[turn(("clerk", {"input": "mail it"}), ("spender", {"input": "spend"})), turn(text="planned")],
        clerk=[turn(("send", {"name": "invoice"})), turn(text="sent")],
        spender=[costly] * 5,
    )
    killed, whole = tries(ws, "lead", "0.1")

    assert (shape(whole)["clerk"], shape(whole)["spender"]) == ("done", "stopped")
    assert max(report["result"]["cost_micros"] for report in killed) > whole["result"]["cost_micros"]
    for report in killed:
        assert (report["made"] + report["later"]).count("clerk/send") == 1
        for step in report["steps"]:
            below = [other["cost_micros"] for other in report["steps"] if other["parent"] == step["path"]]
            assert step["kind"] == "model" or step["cost_micros"] == sum(below)
            assert step["budget_micros"] is None or step["cost_micros"] <= step["budget_micros"]


def test_an_edited_approval_survives_a_kill_at_every_commit(ws):
    ws.agent("clerk", tools=["send"], approval="acts")
    ws.script(clerk=[turn(("send", {"name": "DRAFT refund"})), turn(text="sent")])
    killed, whole = tries(ws, "clerk")
    for report in (*killed, whole):
        assert report["marks"] == ["EDITED refund"] and shape(report) == shape(whole)


def test_compactions_survive_a_kill_at_every_commit(ws):
    ws.tier(context_window=520, max_output_tokens=100)
    ws.agent("reader", tools=["echo"])
    pages = [turn(("echo", {"value": f"{number} " + "word " * 70})) for number in range(2)]
    ws.script(reader=[*pages, turn(text="read")], compaction=[turn(text="Pages were read.")])
    killed, whole = tries(ws, "reader", "1")

    assert outcome(whole) == ["done", "read", None]
    compactions = [(step["input"], step["output"]) for step in whole["steps"] if step["kind"] == "compaction"]
    assert {output["summary"] for _, output in compactions} == {"Pages were read."}
    for report in killed:
        assert shape(report) == shape(whole)
        assert [
            (step["input"], step["output"]) for step in report["steps"] if step["kind"] == "compaction"
        ] == compactions


def test_a_failing_run_fails_the_same_way_through_a_kill_at_every_commit(ws):
    ws.question("gate", "go")
    ws.graph("inner", "START -> gate, broken", probe("broken", "fail"))
    ws.graph("outer", "START -> first -> inner -> never", probe("first"), probe("never"))
    ws.script()
    killed, whole = tries(ws, "outer")
    assert whole["result"]["error"]["kind"] == "tool"
    assert all("never" not in shape(report) and not report["result"]["pending"] for report in killed)


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)])
async def test_a_signal_leaves_a_real_model_run_resumable(ws, bench, sent, code):
    ws.agent("worker", tools=["mark"])
    ws.serve(
        rule("worker", {"thinking": "First.", "tools": [call("mark", name="one")]}, turn=0),
        rule("worker", {"text": "never seen", "delay": 100}, turn=1, times=1),
        rule("worker", "finished", turn=1),
    )
    process = ws.start("run", "worker", "go")
    wait_for(lambda: len(ws.calls()) == 2)
    process.send_signal(sent)
    assert process.wait(60) == code
    [run] = await bench.runs(status="interrupted")
    ws.agent("worker", tools=["echo"], max_steps=1)  # the run keeps its own definitions, and so its signatures
    assert (await bench.resume(run.run_id)).output == "finished"
    assert (ws.marks(), len(ws.calls())) == (["one"], 3)


def test_everything_at_once_survives_a_kill_at_every_commit(ws):
    ws.agent("lead", delegates=[{"to": "clerk", "budget": 0.1}], max_output_tokens=1000)
    ws.agent("clerk", tools=["mark"], max_output_tokens=1000)
    ws.question("which", "send", "drop")
    flow = """
        START -> each, side
        each -> lead
        lead ?(visits < 2)-> each
        lead ?else-> which
        which ?send-> mail
        which ?drop-> END
        side, mail -> joined
    """
    each = {"id": "each", "ref": "echo", "over": "[1, 2]"}
    joined = {"id": "joined", "value": "{{nodes.side.output}} {{nodes.lead.output}}"}
    ws.graph("all", flow, each, probe("side"), probe("mail", "send"), joined)
    ws.script(
        lead=[turn(("clerk", {"input": "look"})), turn(text="planned")],
        clerk=[turn(("mark", {"name": "looked"})), turn(text="found")],
    )
    killed, whole = tries(ws, "all", "1")

    assert outcome(whole) == ["done", "side planned", None]
    for report in killed:
        assert shape(report) == shape(whole) and (report["made"] + report["later"]).count("mail") == 1


def test_time_that_was_used_before_a_kill_still_counts(ws):
    def noted():
        sql = "SELECT json_extract(data, '$.active_ms.agent') AS ms FROM events WHERE ms ORDER BY seq"
        return [ms for (ms,) in ws.sql(sql)]

    ws.graph("job", None, probe("nap", until="never"), timeout=10)
    process = ws.start("run", "job", "x")
    wait_for(lambda: ws.marks() and noted())
    process.kill()
    process.wait()
    before = noted()
    ws.start("resume", "--all")
    [first, *_] = wait_for(lambda: noted()[len(before) :])
    assert first >= before[-1] + 990
