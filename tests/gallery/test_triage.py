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
    result = await triage.answer(paused, "question")
    assert "Which screen looks odd" in result.output
