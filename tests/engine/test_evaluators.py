import json

import pytest

from tests.support.workspace import call, rule


@pytest.mark.parametrize(
    ("result", "feedback"),
    [
        *((passing, None) for passing in (None, True, "pass", " ok\n", {"route": "ok", "feedback": "Nice."})),
        ("Too long.", "Too long."),
        ({"route": "fail", "feedback": "Shorter."}, "Shorter."),
        (["a", "b"], '["a", "b"]'),
        (False, "The answer did not pass a check."),
        (1, "1"),
    ],
)
async def test_what_a_check_may_return(ws, bench, result, feedback):
    ws.write("tools/c.py", f"from workbench import tool\n@tool\ndef c(a: str):\n    return a == 'good' or {result!r}")
    ws.agent("writer", evaluators=[{"check": "c"}], max_steps=1)
    ws.serve(rule("writer", "draft", turn=0), rule("writer", "good"))
    assert (await bench.run("writer", "go")).output == ("good" if feedback else "draft")
    assert ws.calls()[-1]["messages"][-1]["content"][0]["text"] == (feedback or "go")


async def test_no_judge_is_paid_until_the_check_passes_and_it_sees_the_work(ws, bench):
    ws.agent("writer", tools=["mark"], evaluators=[{"check": "echo"}, {"judge": "RUBRIC", "model_tier": "fast"}])
    ws.serve(
        rule("rubric", {"json": {"route": "fail", "feedback": "Again."}}, times=1),
        rule("rubric", {"json": {"route": "pass", "feedback": "Good."}}),
        rule("writer", {"tools": [call("mark", name="evidence")]}, turn=0),
        rule("writer", "bad", turn=1),
        rule("writer", "ok"),
    )
    result = await bench.run("writer", "the task")
    verdicts = [
        (s["name"], s["output"]["passed"]) for s in await bench.steps(result.run_id) if s["kind"] == "evaluator"
    ]
    assert verdicts == [("echo", False), ("echo", True), ("judge", False), ("echo", True), ("judge", True)]
    shown = json.dumps(ws.calls("rubric")[0]["messages"])
    assert "the task" in shown and "evidence" in shown and result.cost_micros == ws.billed()


async def test_after_max_attempts_the_agent_fails_and_a_resume_goes_on(ws, bench):
    ws.agent("writer", evaluators=[{"check": "echo"}], max_attempts=2)
    failed = await bench.run(
        "writer", "go", script=ws.script(writer=[{"text": word} for word in ("a", "b", "c", "ok")])
    )
    assert failed.error.kind == "rejected" and failed.error.message.endswith("objection: b")
    assert (await bench.resume(failed.run_id)).output == "ok"


async def test_a_judge_with_no_sample_is_never_called(ws, bench):
    ws.agent("writer", evaluators=[{"judge": "Anything.", "sample": 0}])
    assert (await bench.run("writer", "go", script=ws.script(writer=[{"text": "a"}]))).output == "a"


async def test_a_check_that_raises_fails_the_agent(ws, bench):
    ws.agent("writer", evaluators=[{"check": "fail"}])
    assert (await bench.run("writer", "go", script=ws.script(writer=[{"text": "a"}]))).error.kind == "tool"


async def test_a_check_passes_by_any_of_its_labels(ws, bench):
    ws.agent("writer", output_schema={"type": "object"}, evaluators=[{"check": "echo"}])
    script = ws.script(writer=[{"output": {"route": ["short"]}}, {"output": {"route": ["short", "pass"]}}])
    assert (await bench.run("writer", "x", script=script)).output == {"route": ["short", "pass"]}
