import asyncio

import pytest

from tests.support.workspace import call, probe, rule, statuses, until
from workbench import WorkbenchError


@pytest.fixture
def gated(ws):
    ws.question("gate", "yes", "no")
    ws.graph("job", None, probe("before"), {"id": "gate"})
    return ws


async def test_a_question_outlives_its_process_and_records_who_answered(gated):
    async with gated.open("ann") as first:
        paused = await first.run("job")
    (gated.dir / "job.json").unlink()
    async with gated.open("bob") as second:
        [question] = await second.pending()
        assert (question, question.context, question.to) == (paused.pending[0], "before", "ann")
        result = await second.answer(question.token[:5], "yes")
        step = (await second.steps(result.run_id))[-1]
    assert (result.output, result.person, gated.marks()) == ({"answer": "yes"}, "ann", ["before"])
    assert step["answered_by"] == "bob" and step["answered_at"] >= question.asked_at


async def test_a_run_keeps_its_prompt_model_and_prices(ws):
    ws.question("gate", "yes")
    ws.agent("writer")
    ws.graph("job", None, {"id": "gate"}, {"id": "writer"})
    ws.serve(rule("writer", {"text": "ok", "usage": {"input_tokens": 100, "output_tokens": 10}}))
    ws.tier(base_url=ws.api.url, model="first", price={"input": 1, "output": 1})
    async with ws.open() as bench:
        [question] = (await bench.run("job")).pending
    ws.define("writer", system_prompt="Another prompt")
    ws.tier(base_url=ws.api.url, model="second", price={"input": 9, "output": 9})
    async with ws.open() as bench:
        result = await bench.answer(question.token, "yes")
    assert (result.cost_micros, [body["model"] for body in ws.calls("writer")]) == (110, ["first"])


@pytest.mark.parametrize("wrong", ["maybe", "", ["yes", "no"], [], None, {"answer": "yes"}])
async def test_a_wrong_answer_leaves_the_question_open(gated, bench, wrong):
    [question] = (await bench.run("job")).pending
    with pytest.raises(WorkbenchError, match=r"yes, no|is text"):
        await bench.answer(question.token, wrong)
    assert await bench.pending() == [question]


async def test_of_two_answers_exactly_one_counts(gated, bench):
    [question] = (await bench.run("job")).pending
    async with gated.open("ann") as ann, gated.open("bob") as bob:
        answers = ann.answer(question.token, "yes"), bob.answer(question.token, "no")
        outcomes = await asyncio.gather(*answers, return_exceptions=True)
    [lost] = [str(outcome) for outcome in outcomes if isinstance(outcome, WorkbenchError)]
    counted = (await bench.result(question.run_id)).output["answer"]
    assert f"{'ann' if counted == 'yes' else 'bob'} said {counted!r}" in lost


async def test_multiple_and_text_questions(ws, bench):
    ws.question("tags", "a", "b", "c", cardinality="multiple")
    ws.question("why")
    ws.graph("job", "tags ?a-> a\ntags ?b-> b\ntags ?c-> why", probe("a"), probe("b"))
    result = await bench.answer((await bench.run("job")).pending[0].token, ["c", "a", "a"])
    assert (result.pending[0].context, ws.marks()) == ('{"answer": ["a", "c"]}', ["a"])
    assert '{"answer": "just because"}' in (await bench.answer(result.pending[0].token, ["just", "because"])).output


async def test_a_live_process_takes_up_an_answer_while_other_branches_go_on(ws, bench):
    ws.question("gate", "yes")
    ws.graph("job", "START -> gate, slow\ngate -> after", probe("slow", until="go"), probe("after"))
    started = await bench.run("job", wait=False)
    async with ws.open() as other:
        [question] = await until(other.pending)
        assert (await other.answer(question.token, "yes")).status == "running"
        with pytest.raises(WorkbenchError, match="already being run"):
            await other.resume(started.run_id)
    await until(lambda: "after" in ws.marks())
    ws.release("go")
    assert (await bench.wait(started.run_id)).status == "done"


async def test_an_answer_can_be_recorded_for_later(gated, bench):
    [question] = (await bench.run("job")).pending
    recorded = await bench.answer(question.token, "no", resume=False)
    assert (recorded.status, recorded.pending) == ("paused", [])
    assert (await bench.resume(question.run_id)).output == {"answer": "no"}


async def test_resuming_a_run_that_still_waits_changes_nothing(gated, bench):
    paused = await bench.run("job")
    before = await bench.verify()
    assert (await bench.resume(paused.run_id)).pending == paused.pending
    assert await bench.verify() == before


async def test_past_its_deadline_the_default_counts_and_an_answer_is_late(ws, bench):
    ws.question("gate", "ship", "hold", timeout="50ms", default="hold")
    ws.graph("job", "START -> gate, slow", probe("slow", until="go"))
    events = []
    started = await bench.run("job", wait=False, on_event=events.append)
    [closed] = await until(lambda: [event for event in events if event["type"] == "question_closed"])
    with pytest.raises(WorkbenchError, match="too late"):
        await bench.answer(closed["token"], "ship")
    ws.release("go")
    assert '{"answer": "hold"}' in (await bench.wait(started.run_id)).output


async def test_without_a_default_a_timeout_fails_and_a_resume_asks_again(ws, bench):
    ws.question("gate", "ship", timeout="1s")
    paused = await bench.run("gate")
    await until(bench.due)
    assert await bench.pending() == []
    assert (await bench.resume(paused.run_id)).error.kind == "timeout"
    assert (await bench.resume(paused.run_id)).pending[0].token != paused.pending[0].token


async def test_waiting_for_a_person_is_free_of_the_clock(ws, bench):
    ws.question("gate", "yes")
    ws.graph("inner", None, {"id": "gate", "timeout": "1s"}, timeout="1s")
    ws.graph("job", "START -> inner, slow", probe("slow", seconds=1.2))
    paused = await bench.run("job")
    result = await bench.answer(paused.pending[0].token, "yes")
    assert result.status == "done" and result.duration_ms >= 1200


async def test_time_used_before_a_pause_still_counts_after_it(ws, bench):
    ws.question("gate", "yes")
    ws.graph("job", None, probe("a", seconds=1.1), {"id": "gate"}, probe("b", seconds=1.1), timeout=2)
    paused = await bench.run("job")
    assert (await bench.answer(paused.pending[0].token, "yes")).error.kind == "time"


async def test_a_cap_leaves_questions_open_and_an_answer_only_records(ws, bench):
    ws.question("gate", "yes")
    ws.agent("talker")
    ws.graph("job", "START -> gate, a\na -> talker", probe("a"))
    stopped = await bench.run("job", budget=0.000001, script=ws.script(talker=[{"text": "hi"}]))
    assert (stopped.status, (await statuses(bench, stopped))["gate"]) == ("stopped", "paused")
    assert (await bench.answer(stopped.pending[0].token, "yes")).status == "stopped"
    assert (await bench.resume(stopped.run_id, budget=1)).output == '{"answer": "yes"}\n\nhi'


async def test_a_cancel_withdraws_the_question_and_is_final(gated, bench):
    paused = await bench.run("job")
    assert ((await bench.cancel(paused.run_id)).status, await bench.pending()) == ("cancelled", [])
    for refused in (
        bench.answer(paused.pending[0].token, "yes"),
        bench.resume(paused.run_id),
        bench.cancel(paused.run_id),
    ):
        with pytest.raises(WorkbenchError, match=r"withdrawn|cancelled"):
            await refused


async def test_a_model_can_word_its_own_question(ws, bench):
    ws.agent("helper", tools=["ask_human", "mark"])
    asks = [call("ask_human", question="Which?", options=["x", "y"]), call("mark", name="meanwhile")]
    ws.serve(rule("helper", {"thinking": "Ask.", "tools": asks}, turn=0), rule("helper", "thanks", last="y"))
    [question] = (await bench.run("helper", "go")).pending
    assert (question.question, question.options, ws.marks()) == ("Which?", ["x", "y"], ["meanwhile"])
    assert ((await bench.answer(question.token, "y")).output, len(ws.calls())) == ("thanks", 2)


async def test_an_answer_is_refused_whole_when_the_run_could_not_go_on(gated, bench, monkeypatch):
    gated.agent("talker")
    gated.graph("job", None, {"id": "gate"}, {"id": "talker"})
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    [question] = (await bench.run("job")).pending
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(WorkbenchError, match="ANTHROPIC_API_KEY"):
        await bench.answer(question.token, "yes")
    assert await bench.pending() == [question]
    assert (await bench.cancel(question.run_id)).status == "cancelled"


async def test_an_interview_builds_each_question_on_the_last_answer(ws):
    ws.define("talk", implementation="interview", config={"goal": "GOAL", "max_turns": 2})
    ws.serve(
        rule("goal", {"json": {"question": "What broke?"}}, turn=0),
        rule("goal", {"json": {"question": "Which export?"}}, last="the export"),
        rule("goal", {"json": {"summary": "CSV export broke."}}, last="last question"),
    )
    async with ws.open() as bench:
        result = await bench.run("talk", "A bug")
    for answer in ("the export", "CSV"):
        async with ws.open() as bench:
            result = await bench.answer(result.pending[0].token, answer)
    assert result.output["summary"] == "CSV export broke." and len(ws.calls()) == 3
    assert result.output["transcript"][1] == {"question": "Which export?", "answer": "CSV"}
