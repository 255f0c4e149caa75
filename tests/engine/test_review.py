"""Drafts, forms and feedback, and approvals that a person edits."""

import json

import pytest

from tests.support.workspace import call, rule
from workbench import WorkbenchError

AMOUNT = {"type": "object", "properties": {"amount": {"type": "number", "maximum": 50}}, "required": ["amount"]}
REFUND = """
    from workbench import tool

    @tool(acts=True)
    def pay(amount: int = 1, note: object = None) -> str:
        return f"paid {amount}"
"""


def desk(ws, flow="review ?drop-> END", body="{{input.value}}"):
    ws.agent("writer")
    asking = {"question": "Send?", "options": ["send", "redo", "drop"], "draft": "{{input}}"}
    ws.graph(
        "desk",
        f"START -> writer -> review\nreview ?send-> post\nreview ?redo-> writer\n{flow}",
        {"id": "review", "ref": "ask_human", "input": asking},
        {"id": "post", "ref": "send", "input": {"name": body}},
    )


def calling(ws, tool, arguments, **node):
    ws.graph("job", None, {"id": "act", "ref": tool, "input": arguments, **node})


async def asked(bench, name="job"):
    [question] = (await bench.run(name, "x")).pending
    return question


async def test_feedback_is_the_writers_next_message_and_the_edit_is_what_is_sent(ws, bench):
    desk(ws)
    ws.serve(rule("writer", "First", times=1), rule("writer", "Second"))
    assert await bench.check() == []
    first = await asked(bench, "desk")
    [second] = (await bench.answer(first.token, "redo", feedback="Warmer.")).pending
    assert (first.draft, second.draft) == ("First", "Second")
    assert ws.calls("writer")[-1]["messages"][-1]["content"][0]["text"] == "Warmer."

    result = await bench.answer(second.token, "send", value="Dear Ana")
    steps = {step["path"]: step for step in await bench.steps(result.run_id)}
    assert ws.marks() == ["Dear Ana"]
    assert steps["review"]["output"] == {"answer": "redo", "value": "First", "edited": False, "feedback": "Warmer."}
    assert [steps["review#2"][key] for key in ("draft", "value", "answered_by")] == ["Second", "Dear Ana", bench.person]


@pytest.mark.parametrize(
    ("change", "problem"),
    [({"body": "{{input.vaule}}"}, "'value'"), ({"flow": "review ?dorp-> END"}, "dorp"), ({"flow": ""}, "drop")],
)
async def test_check_knows_what_a_review_gives(ws, bench, change, problem):
    desk(ws, **change)
    assert problem in (await bench.check())[0].message


async def test_check_reads_a_forms_schema(ws, bench):
    ws.question("form", schema={"$defs": {"a": AMOUNT}, "$ref": "#/$defs/a"})
    ws.question("broken", schema={"type": "nmber"})
    ws.question("plain")
    ws.graph("good", None, {"id": "form"}, {"id": "v", "value": "{{input.value.amount}} {{input.feedback ?? ''}}"})
    ws.graph("typo", None, {"id": "form"}, {"id": "v", "value": "{{input.value.amuont}}"})
    ws.graph("bare", None, {"id": "plain"}, {"id": "v", "value": "{{input.value}}"})
    faulty = {problem.file.rpartition("/")[2] for problem in await bench.check()}
    assert faulty == {"broken.json", "typo.json", "bare.json"}


async def test_a_form_takes_only_what_fits(ws, bench):
    ws.question("form", schema=AMOUNT)
    ws.graph("job", None, {"id": "form"})
    question = await asked(bench)
    assert (question.options, question.schema) == (["submit"], AMOUNT)
    for wrong in ({}, {"value": {"amount": 90}}):
        with pytest.raises(WorkbenchError, match=r"needs a value|50"):
            await bench.answer(question.token, "submit", **wrong)
    result = await bench.answer(question.token, "submit", value={"amount": 40})
    assert result.output == {"answer": "submit", "value": {"amount": 40}, "edited": True}


@pytest.mark.parametrize(("amount", "status"), [(40, "done"), (90, "failed")])
async def test_a_default_accepts_only_a_draft_that_fits(ws, bench, amount, status):
    ws.question("form", schema=AMOUNT, timeout="1ms", default="submit")
    calling(ws, "form", {"draft": {"amount": amount}})
    result = await bench.run("job")
    while result.status == "paused":
        result = await bench.resume(result.run_id)
    assert result.status == status


async def test_the_model_keeps_its_call_and_is_told_what_ran_or_why_not(ws, bench):
    ws.agent("clerk", tools=["send"], approval="acts")
    ws.serve(rule("clerk", {"tools": [call("send", name="refund 90")]}, turn=0), rule("clerk", "ok"))
    await bench.answer((await asked(bench, "clerk")).token, "deny", feedback="Only 40 is due.")
    assert "Only 40 is due." in json.dumps(ws.calls()[-1]["messages"][-1])

    question = await asked(bench, "clerk")
    assert question.draft == {"name": "refund 90"}
    with pytest.raises(WorkbenchError, match="do not fit send"):
        await bench.answer(question.token, "approve", value={"name": "x", "to": "all"})
    result = await bench.answer(question.token, "approve", value={"name": "refund 40"})
    *_, made, told = ws.calls()[-1]["messages"]
    assert ws.marks() == ["refund 40"] and "refund 90" in json.dumps(made) and "not yours" in json.dumps(told)

    await bench.fork(result.run_id, "model#2")
    assert ws.calls()[-1]["messages"][-1] == told and ws.marks() == ["refund 40"]


async def test_an_edit_cannot_change_what_the_definition_fixes(ws, bench):
    ws.define("fixed", implementation="send", config={"seconds": 0}, approval=True)
    calling(ws, "fixed", {"name": "a"})
    with pytest.raises(WorkbenchError, match="seconds"):
        await bench.answer((await asked(bench)).token, "approve", value={"name": "a", "seconds": 1})


@pytest.mark.parametrize("path", ["../../out.txt", ".env", "other.txt"])
async def test_an_edit_that_leaves_the_walls_is_refused_and_the_question_stays(ws, bench, path):
    ws.define("save", implementation="write_file", config={"root": "data"}, approval=True)
    calling(ws, "save", {"path": "a.txt", "content": "x"}, files=["a.txt"])
    question = await asked(bench)
    with pytest.raises(WorkbenchError, match="is refused"):
        await bench.answer(question.token, "approve", value={"path": path, "content": "x"})
    await bench.answer(question.token, "approve", value={"path": "a.txt", "content": "y"})
    assert (ws.dir / "data/a.txt").read_text() == "y"


async def test_an_edit_cannot_give_a_command_an_option(ws, bench):
    ws.define("say", implementation="run_command", config={"command": ["echo"]}, approval=True)
    calling(ws, "say", {"args": ["a"]})
    with pytest.raises(WorkbenchError, match="takes no options"):
        await bench.answer((await asked(bench)).token, "approve", value={"args": ["-n"]})


@pytest.mark.parametrize(
    ("when", "arguments", "asks"),
    [
        ("input.amount > 50", {"amount": 40}, False),
        ("input.amount > 50", {"amount": 90}, True),
        ("input.amount > 50", {}, True),
        ("input.amount == 90", {"amount": "90"}, True),
        ("input.note > 50", {"note": "900"}, True),
    ],
)
async def test_a_condition_asks_when_it_holds_or_is_in_doubt(ws, bench, when, arguments, asks):
    ws.write("tools/pay.py", REFUND)
    ws.define("refund", implementation="pay", approval={"when": when, "to": "lead"})
    calling(ws, "refund", arguments)
    assert [question.to for question in (await bench.run("job")).pending] == ["lead"] * asks


async def test_an_edit_past_the_threshold_goes_to_the_role(ws, bench):
    ws.write("tools/pay.py", REFUND)
    ws.define("refund", implementation="pay", approval={"when": "input.amount > 50", "to": "lead"})
    ws.graph("job", None, {"id": "refund", "input": {"amount": 40}}, approval="acts")
    own = await asked(bench)
    [second] = (await bench.answer(own.token, "approve", value={"amount": 900})).pending
    assert (own.to, second.to, second.draft) == (bench.person, "lead", {"amount": 900})
    assert (await bench.answer(second.token, "approve")).output == "paid 900"


async def test_a_fork_cannot_approve_what_is_now_for_someone_else(ws, bench):
    ws.write("tools/pay.py", REFUND)
    ws.define("refund", implementation="pay", approval=True)
    ws.graph("job", None, {"id": "refund", "input": {"amount": 900}})
    own = await asked(bench)
    await bench.answer(own.token, "deny")
    ws.define("refund", implementation="pay", approval={"to": "lead"})
    [second] = (await bench.fork(own.run_id, own.path, output="approve")).pending
    assert (second.to, second.draft) == ("lead", {"amount": 900})


@pytest.mark.parametrize(
    ("rule", "problem"),
    [({"when": "input.amuont > 1"}, "'amount'"), ({"when": "amount >"}, ""), ({"whn": "true"}, "'when'")],
)
async def test_check_reads_an_approvals_condition(ws, bench, rule, problem):
    ws.write("tools/pay.py", REFUND)
    ws.define("refund", implementation="pay", approval=rule)
    assert problem in (await bench.check())[0].message


@pytest.mark.parametrize(
    ("old", "outcome"),
    [("two", b"one\r\n2 \xe9\r\naaa"), ("six", "does not hold"), ("aa", "more than once"), ("", "Wrong arguments")],
)
async def test_edit_file_replaces_one_match_and_no_other_byte(ws, bench, old, outcome):
    file = ws.write("data/a.txt", "")
    file.write_bytes(before := b"one\r\ntwo \xe9\r\naaa")
    ws.define("mend", implementation="edit_file", config={"root": "data"})
    calling(ws, "mend", {"path": "a.txt", "old": old, "new": "2"})
    result = await bench.run("job")
    if isinstance(outcome, bytes):
        assert file.read_bytes() == outcome
    else:
        assert outcome in result.error.message and file.read_bytes() == before


async def test_an_approval_shows_a_diff_and_asks_again_if_that_no_longer_holds(ws, bench):
    file = ws.write("data/a.txt", "one\ntwo\n")
    ws.define("save", implementation="write_file", config={"root": "data"}, approval=True)
    calling(ws, "save", {"path": "a.txt", "content": "one\n2\n"})
    first = await asked(bench)
    assert first.about["diff"] == "--- a.txt\n+++ a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
    file.write_text("one\ntwo\nmine\n")
    [second] = (await bench.answer(first.token, "approve")).pending
    assert "-mine" in second.about["diff"] and "mine" in file.read_text()
    await bench.answer(second.token, "approve")
    assert file.read_text() == "one\n2\n"


@pytest.mark.parametrize("name", ["edit_file", "http"])
@pytest.mark.parametrize("kind", ["function", "definition", "graph"])
async def test_a_users_own_name_wins_over_a_newer_built_in(ws, bench, name, kind):
    if kind == "function":
        ws.write("tools/own.py", f"from workbench import tool\n@tool\ndef {name}(text: str):\n    return text\n")
    elif kind == "definition":
        ws.define(name, implementation="echo")
    else:
        ws.graph(name, None, {"id": "echo"})
    ws.graph("job", None, {"id": name})
    assert await bench.check() == []
    assert (await bench.run("job", "mine")).output == "mine"
