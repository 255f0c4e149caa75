from pathlib import Path

import pytest

from tests.support.gallery import example


@pytest.fixture
async def triage(tmp_path):
    async with example(tmp_path, "triage") as opened:
        yield opened


async def test_a_question_is_answered_from_the_help_pages(triage):
    result = await triage.run("Can I pay yearly?")
    steps = await triage.steps(result)
    assert "$30 a person" in steps["answer/triage-read-help"]["output"]
    assert Path(steps["save-reply"]["output"]["path"]).read_text() == steps["answer"]["output"]
    assert steps["bug"]["status"] == steps["ask"]["status"] == "skipped"


async def test_a_bug_report_becomes_a_ticket(triage):
    result = await triage.run(triage.inputs[1])
    ticket = Path((await triage.steps(result))["save-ticket"]["output"]["path"])
    assert ticket.name == "ticket.md"
    assert triage.inputs[1] in ticket.read_text()
    assert result.output.endswith(f"Saved as {ticket}")


async def test_a_vague_message_goes_where_a_person_says(triage):
    paused = await triage.run("It looks odd")
    assert [(question.context, question.options) for question in paused.pending] == [
        ("It looks odd", ["bug", "question"])
    ]
    paused = await triage.answer(paused, "question")
    assert "Which screen looks odd" in paused.pending[0].context


def read(page):
    return {"calls": [{"tool": "triage-read-help", "input": {"path": page}}]}


TRUE_QUOTE = "> You can pay yearly instead, at $30 a person,\n> which saves two months."


@pytest.mark.parametrize(
    ("reads", "draft", "objection"),
    [
        ([], "We only bill monthly, as billing.md says.", "No help page was read"),
        ([], f"Yes.\n\n{TRUE_QUOTE}", "No help page was read"),
        ([read("yearly.md")], f"Yes.\n\n{TRUE_QUOTE}", "No help page was read"),
        ([read("shifts.md")], f"Yes.\n\n{TRUE_QUOTE}", "No page that was read says"),
        ([read("billing.md")], "We only bill monthly, as billing.md says.", "quotes no help page"),
        ([read("billing.md")], "We only bill monthly.\n> Plans and billing", "too short"),
        ([read("billing.md")], "No.\n> You can pay monthly and in no other way.", "No page that was read says"),
        ([read("billing.md")], f"Yes, at $25.\n\n{TRUE_QUOTE}", "The number 25"),
    ],
)
async def test_a_reply_that_rests_on_no_page_goes_to_a_person(triage, reads, draft, objection):
    triage.say("triage-reply-writer", *reads, draft, draft)
    paused = await triage.run("Can I pay yearly?")
    [question] = paused.pending
    assert draft in question.context and objection in question.context
    assert not list(triage.workspace.rglob("reply.md"))
    result = await triage.answer(paused, "Yes, for $30 a person.")
    [saved] = triage.workspace.rglob("reply.md")
    assert saved.read_text() == "Yes, for $30 a person."
    assert result.output == f"Yes, for $30 a person.\n\nSaved as {saved}"


async def test_a_page_read_for_the_first_draft_backs_the_second(triage):
    mended = f"1. Yes.\n\n{TRUE_QUOTE}"
    triage.say("triage-reply-writer", read("billing.md"), "We only bill monthly.", mended)
    assert (await triage.run("Can I pay yearly?")).output.startswith(mended)
