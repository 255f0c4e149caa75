import shlex
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.workspace import call, probe, rule, wait_for
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.yaml_text import read_yaml
from workbench.definitions.parsing.yaml_writing import as_yaml
from workbench.errors import WorkbenchError
from workbench.evals import exam, record_exam, render_exam

RELEASE = """
from pathlib import Path

from workbench import tool


@tool
def release(note: str) -> None:
    (Path(__file__).parents[2] / "released").touch()
"""
DONE = {"expect": ["status == 'done'"]}


def test_the_command_reports_a_failure_and_keeps_only_its_run(ws, desk):
    desk.exam(DONE, {"name": "odd \x1b<&>", "input": "odd", "expect": ["nodes.fix.status == 'done'", "output"]})
    text = ws.cli("exam", "--repeat", 2, "--junit", "out/junit.xml", code=1).stdout
    assert "nodes.fix.status is null, not 'done'" in text and "answer at 'ask'" in text and "2 passed, 2 failed" in text
    cases = ElementTree.parse(ws.root / "out/junit.xml").findall(".//testcase")
    assert [case.find("failure") is not None for case in cases] == [False, False, True, True]
    assert ws.json("runs") == ws.json("pending") == []
    assert len(list((ws.dir / ".workbench/exams").iterdir())) == 2

    setting, _, *arguments = shlex.split(next(line for line in text.splitlines() if "WORKBENCH_HOME" in line))
    ws.env["WORKBENCH_HOME"] = setting.partition("=")[2]
    assert ws.json(*arguments)["input"] == "odd"


def test_ctrl_c_ends_every_task_and_leaves_nothing(ws, desk):
    ws.graph("job", None, probe("a", until="never"))
    desk.exam(DONE | {"agent": "job"})
    process = ws.start("exam", "--repeat", 12)
    wait_for(lambda: len(ws.marks()) == 8)
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), len(ws.marks()), list((ws.dir / ".workbench/exams").iterdir())) == (130, 8, [])


async def test_answers_nodes_and_choosing_by_name(desk, bench):
    seen = [
        "nodes.ask.output.answer == 'bug'",
        "nodes.sort.input == 'odd'",
        "nodes.fix.visits == 1",
        "nodes.reply.visits == 0",
    ]
    desk.exam(
        {"input": "odd", "answers": {"ask": "bug"}, "expect": seen},
        DONE | {"name": "wrong", "input": "odd", "answers": {"ask": "no"}},
    )
    desk.exam(DONE | {"agent": "fixer"}, file="other")
    assert [
        [each.passed for each in (await exam(bench, name)).outcomes] for name in (None, "desk", "other", "fixer")
    ] == [[True, False, True], [True, False], [True], [True]]
    [wrong] = (await exam(bench, "wrong")).outcomes
    assert "not one of the options" in wrong.failures[0].why
    with pytest.raises(WorkbenchError, match="Did you mean 'other'"):
        await exam(bench, "otter")


async def test_tasks_run_side_by_side_with_no_waiting_and_no_shared_notes(ws, bench):
    ws.agent("slow")
    ws.script(slow=[{"text": "late", "duration": "3d"}])
    ws.graph("first", None, probe("a", until="released"), {"id": "recall", "input": {}}, memory={"scope": "all"})
    ws.write("tools/release.py", RELEASE)
    ws.graph(
        "second", None, {"id": "slow", "input": "go"}, {"id": "remember"}, {"id": "release"}, memory={"scope": "all"}
    )
    tasks = [{"name": "a", "agent": "first", "expect": ["output == []"]}]
    ws.write("exams/e.json", [*tasks, {"name": "b", "agent": "second", "script": "../scripts/script.json"} | DONE])
    assert (await exam(bench)).to_dict()["passed"] == 2


@pytest.mark.parametrize(
    ("task", "field", "words"),
    [
        ({}, "1.expect", "expects nothing"),
        ({"expect": ["status =="]}, "1.expect.0", ""),
        ({"expect": ["1 == 1"]}, "1.expect.0", "reads nothing"),
        ({"expect": ["status == done"]}, "1.expect.0", "Unknown name 'done'"),
        ({"expect": ["nodes.repyl == null"]}, "1.expect.0", "Did you mean 'reply'"),
        ({"expect": ["!nodes.reply.state"]}, "1.expect.0", "Did you mean 'status'"),
        ({"expect": ["status != 'faild'"]}, "1.expect.0", "Did you mean 'failed'"),
        ({"expect": ["nodes.fix.status != 'skiped'"]}, "1.expect.0", "Did you mean 'skipped'"),
        ({"expect": ["nodes.sort.output.kind != 'bugs'"]}, "1.expect.0", "Did you mean 'bug'"),
        ({"expect": ["!nodes.sort.output.confidense"]}, "1.expect.0", "Did you mean 'confidence'"),
        ({"expect": ["error.knid == null"]}, "1.expect.0", "Did you mean 'kind'"),
        ({"expect": ["pending[0].pth != 'ask'"]}, "1.expect.0", "Did you mean 'path'"),
        ({"agent": "sorter", "expect": ["output.kind != 'Bug'"]}, "1.expect.0", "Did you mean 'bug'"),
        (DONE | {"answers": {"asq#2": "bug"}}, "1.answers.asq#2", "Did you mean 'ask'"),
        ({"expect": [{"judge": "It is kind."}]}, "1.expect.0", "no way to reach a model"),
        (DONE | {"agent": "dsek"}, "1.agent", "Did you mean 'desk'"),
        (DONE | {"script": None}, "1.agent", "no way to reach a model"),
        (DONE | {"script": "gone.yaml"}, "1.script", "no file 'gone.yaml'"),
        (DONE | {"answers": {"ask": {}}}, "1.answers.ask", "An answer is text"),
        (DONE | {"name": "task 0"}, "1.name", "Another task"),
    ],
)
async def test_a_faulty_exam_is_refused_before_anything_runs(ws, desk, bench, task, field, words):
    ws.graph("job", None, probe("a"))
    file = desk.exam(DONE | {"agent": "job"}, task)
    with pytest.raises(WorkbenchError) as refusal:
        await exam(bench)
    [problem] = refusal.value.problems
    assert (problem.file, problem.line, problem.field) == (str(file), 1, field)
    assert words in problem.message and ws.marks() == []


async def test_a_judge_is_scripted_or_real(ws, desk, bench, drawn):
    ws.serve(
        rule("expectation", {"json": {"route": "fail", "feedback": "It is curt."}}) | {"when": {"user": "A ticket"}}
    )
    ws.script(fixer=[{"text": "Scripted"}], judge=[{"output": {"route": "pass", "feedback": ""}}])
    judged = {"agent": "fixer", "expect": [{"judge": "It is kind."}]}
    desk.exam(judged | {"script": "../scripts/script.json"}, judged)
    report = await exam(bench)
    assert [outcome.passed for outcome in report.outcomes] == [True, False]
    assert "It is curt." in drawn(render_exam(report, 80))
    [request] = ws.calls()
    assert "It is kind." in str(request["messages"]) and report.outcomes[1].cost_micros == ws.billed()


async def test_a_real_run_becomes_a_task_that_needs_no_model(ws, bench):
    items = ["a (b", "a (b c", "x" * 90 + "one\n", "x" * 90 + "two\n"]
    ws.serve(
        rule("writer", {"tools": [call("mark", name="looked")]}, turn=0),
        *(rule("writer", f"It's {place}\\\n", user=item) for place, item in reversed(list(enumerate(items)))),
        {"when": {"system": "rubric"}, "reply": {"json": {"route": "pass", "feedback": ""}}},
    )
    ws.agent("writer", tools=["mark"], evaluators=[{"judge": "Short."}])
    ws.graph("job", None, {"id": "each one", "ref": "writer", "over": "input"})
    result = await bench.run("job", items)
    first = await record_exam(bench, result.run_id)
    calls = len(ws.calls())
    [outcome] = (await exam(bench, first.name)).outcomes
    assert (outcome.failures, outcome.result.output, len(ws.calls())) == ([], result.output, calls)
    assert "output[3] ==" in Path(first.exam).read_text() and "tools really run" in first.warnings[0]

    Path(first.exam).write_text("mine")
    assert (await record_exam(bench, result.run_id)).exam != first.exam
    assert Path(first.exam).read_text() == "mine"


async def test_a_field_beyond_the_schema_is_not_expected(ws, desk, bench):
    script = ws.write(
        "scripts/more.json", {"sorter": [{"turns": [{"output": {"kind": "bug", "confidence": 1, "x": 2}}]}]}
    )
    recording = await record_exam(bench, (await bench.run("sorter", "Hi", script=script)).run_id)
    assert "output.kind ==" in Path(recording.exam).read_text()
    assert (await exam(bench)).failed == 0


async def test_a_handled_failure_of_a_model_is_recorded(ws, bench):
    ws.serve(rule("writer", {"status": 400}))
    ws.agent("writer")
    ws.graph("job", "writer -> END\nwriter ?error-> sorry", {"id": "sorry", "value": "Sorry"})
    await record_exam(bench, (await bench.run("job", "x")).run_id)
    [outcome] = (await exam(bench)).outcomes
    assert (outcome.passed, outcome.result.output) == (True, "Sorry")


async def test_paused_failed_and_cached_runs_can_be_recorded(ws, desk, bench):
    ws.graph("job", "START -> a -> b", probe("a"), probe("b", "fail"))
    ws.agent("fixer", cache=True)
    runs = [await desk.run(bench, message) for message in ("odd", "unscripted", "crash", "crash")]
    for result in (*runs, await bench.run("job")):
        await record_exam(bench, result.run_id)
    report = await exam(bench)
    assert sorted(each.result.status for each in report.outcomes if each.passed) == [
        "done",
        "done",
        "failed",
        "failed",
        "paused",
    ]

    await bench.cancel(runs[0].run_id)
    with pytest.raises(WorkbenchError, match="cancelled"):
        await record_exam(bench, runs[0].run_id)


TEXT = st.text() | st.text(" \n\t#:-.e1{'<~") | st.sampled_from(["1e3", "null", "<<", "{{a}}", "-.5"])


@given(st.dictionaries(TEXT, TEXT | st.floats(allow_nan=False, allow_infinity=False) | st.lists(TEXT)))
def test_written_yaml_reads_back_the_same(data):
    document = Document(Path("written.yaml"))
    read_yaml(document, as_yaml(data))
    assert (document.data, document.problems) == (data, [])
