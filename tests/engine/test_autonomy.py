"""`min_confidence: auto` in real runs."""

import random

import pytest

from workbench import Workbench, analysis
from workbench.evals import autonomy_demo

SORTER = '''
from workbench import tool

@tool
def sorter(text: str) -> dict:
    """Sorts a message."""
    return {"kind": "bug" if "crash" in text else "query", "confidence": 0.3 if "maybe" in text else 0.96}
'''
FLOW = "sort ?bug-> fix\nsort ?query-> reply\nsort ?else-> ask\nask ?bug-> fix\nask ?query-> reply"
# At the largest limit, 20 agreeing labels pass a threshold.
TO_PASS = 50 + 20


def define(ws, sort=None, ask=None, flow=FLOW):
    sort = {"route_on": "kind", "min_confidence": "auto", "max_error": 0.25} | (sort or {})
    nodes = [{"id": "sort", "ref": "sorter", **sort}, {"id": "ask", "ref": "which", **(ask or {})}]
    ws.graph("desk", flow, *nodes, {"id": "fix", "value": "fixed"}, {"id": "reply", "value": "replied"})


@pytest.fixture(autouse=True)
def _desk(ws):
    ws.write("tools/sorter.py", SORTER)
    ws.question("which", "bug", "query")
    define(ws)


@pytest.fixture
def never_drawn(monkeypatch):
    """Once a threshold has passed, no message is audited."""
    monkeypatch.setattr("workbench.records.autonomy._EARLY_DRAWS", 0)
    monkeypatch.setattr(random, "random", lambda: 0.5)


async def standing(bench):
    report = (await analysis.stats(bench, "desk", limit=1)).to_dict()
    [found] = [node["autonomy"] for node in report["nodes"] if "autonomy" in node]
    return found


async def label(bench, messages, answer="bug"):
    paused = await bench.batch("desk", ["crash"] * messages)
    for question in paused.pending:
        await bench.answer(question.token, answer, resume=False)
    await bench.resume(paused.run_id)


async def reasons(bench, result):
    sort = next(step for step in await bench.steps(result.run_id) if step["path"] == "sort")
    return {edge["to"]: edge["why"] for edge in sort["edges"]}


async def test_the_threshold_is_earned_and_audits_go_on(bench, never_drawn, monkeypatch):
    await label(bench, TO_PASS - 1)
    last = await bench.run("desk", "crash")
    assert "no threshold has been earned" in (await reasons(bench, last))["ask"]
    assert (await standing(bench))["threshold"] is None
    await bench.answer(last.pending[0].token, "bug")

    assert (await bench.run("desk", "crash")).output == "fixed"
    found = await standing(bench)
    assert (found["threshold"], found["labels"], found["automated"]) == (0.05, TO_PASS, 1 / (TO_PASS + 1))
    assert "Autonomy of sort" in str(analysis.render_stats(await analysis.stats(bench, "desk"), 100))

    monkeypatch.setattr(random, "random", lambda: 0.049)
    audited = await bench.run("desk", "crash")
    assert set((await reasons(bench, audited)).values()) == {"this message was drawn at random for an audit"}
    # The draw is in the journal, so chance is not asked again.
    monkeypatch.setattr(random, "random", lambda: 0.5)
    assert (await bench.fork(audited.run_id, "sort")).status == "paused"
    assert not (await analysis.whatif(bench, "desk")).changed
    assert (await bench.answer(audited.pending[0].token, "query")).output == "replied"


async def test_a_drift_withdraws_the_threshold(bench):
    await label(bench, TO_PASS)
    await label(bench, 7, answer="query")
    found = await standing(bench)
    assert (found["threshold"], found["resets"], found["labels"]) == (None, 1, 0)


async def test_evidence_is_taken_in_the_order_of_the_draws(bench):
    first, second, third = [await bench.run("desk", "crash") for _ in range(3)]
    await bench.answer(third.pending[0].token, "bug")
    await bench.answer(second.pending[0].token, "query")
    found = await standing(bench)
    assert (found["labels"], found["held_back"]) == (0, 2)
    await bench.cancel(first.run_id)
    found = await standing(bench)
    assert (found["labels"], found["disagreements"], found["held_back"]) == (2, 1, 0)


async def test_a_pruned_run_holds_nothing_back(bench):
    await bench.run("desk", "crash")
    await bench.prune(0, statuses=["paused"])
    await label(bench, 1)
    assert (await standing(bench))["labels"] == 1


async def test_only_a_persons_own_answer_in_a_real_run_is_a_label(ws, bench):
    real = await bench.run("desk", "crash")
    await bench.answer(real.pending[0].token, "bug")
    for other in (await bench.fork(real.run_id, "sort"), await bench.run("desk", "crash", script=ws.script())):
        assert other.pending[0].notice is None
        await bench.answer(other.pending[0].token, "bug")
    ws.question("which", "bug", "query", timeout="1ms", default="bug")
    result = await bench.run("desk", "crash")
    while result.status == "paused":
        result = await bench.resume(result.run_id)
    found = await standing(bench)
    assert (result.output, found["labels"], found["messages"]) == ("fixed", 1, 2)


@pytest.mark.parametrize(
    ("input", "context"),
    [
        (None, "a crash, and no query"),
        ({"context": "{{run.input}} (the model says {{input.kind}})"}, "a crash, and no query"),
        ({"context": "From Ana: {{run.input}}"}, "From Ana: a crash, and no query"),
    ],
)
async def test_the_question_hides_the_guess_and_says_why(ws, bench, input, context):
    define(ws, ask=input and {"input": input})
    [question] = (await bench.run("desk", "a crash, and no query")).pending
    assert question.context == context and "guess is hidden" in question.to_dict()["notice"]


async def test_a_changed_classifier_starts_afresh_and_check_says_so(ws, bench):
    await label(bench, 3)
    define(ws, {"audit": 0.5, "retries": 1})
    assert (await bench.check(), (await standing(bench))["labels"]) == ([], 3)

    path = ws.dir / "desk.json"
    [drafted] = await bench.check_draft(path, path.read_text().replace("0.25", "0.2"))
    ws.write("tools/sorter.py", SORTER.replace("crash", "broken"))
    [warning] = await bench.check("desk")
    assert warning == drafted and warning.severity == "warning" and "3 labels so far" in warning.message
    assert (await standing(bench))["labels"] == 0
    await label(bench, 1)
    assert await bench.check() == []


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"flow": FLOW.replace("?else-> ask", "?else-> fix\nSTART -> sort\nSTART -> ask")}, "'else' edge"),
        ({"flow": FLOW + "\nsort ?spam-> END"}, "all its labels: bug, query, spam"),
        ({"sort": {"max_error": 0.3}}, "0.25"),
        ({"sort": {"min_confidence": 0.8}}, "goes with 'min_confidence: auto'"),
        ({"sort": {"min_confidence": "automatic"}}, "auto"),
    ],
)
async def test_check_refuses_what_could_not_earn_a_threshold(ws, bench, change, reason):
    define(ws, **change)
    [problem] = await bench.check()
    assert problem.severity == "error" and reason in problem.message


async def test_the_demo_asks_less_and_stays_under_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(autonomy_demo, "_ROUNDS", 2)
    monkeypatch.setattr(random, "random", random.Random(0).random)
    async with Workbench.open(autonomy_demo.write_workspace()) as bench:
        assert await bench.check() == []
        first, second = [round async for round in autonomy_demo.simulate(bench)]
    assert first.asked == 1 > second.asked and second.wrong <= autonomy_demo.MAX_ERROR
    assert "5% limit" in str(autonomy_demo.render_round(second))


async def test_a_backtest_uses_the_recorded_draws(ws, bench, never_drawn):
    await label(bench, TO_PASS)
    assert (await bench.run("desk", "crash")).output == "fixed"
    report = ws.json("backtest", "desk", "--limit", 1)
    assert (report["same"], (await standing(bench))["messages"]) == (1, TO_PASS + 1)
