from pathlib import Path

import pytest

from tests.support.gallery import example

ANSWERS = ["I edit a note offline, then reconnect", "The edit vanishes", "Android 15, every time"]


@pytest.fixture
async def interview(tmp_path):
    async with example(tmp_path, "interview") as opened:
        yield opened


async def test_an_invented_error_and_size_are_sent_back(interview):
    result = await interview.run(interview.inputs[1])
    feedback = (await interview.steps(result))["write/evaluator"]["output"]["feedback"]
    assert 'never said "File too large"' in feedback
    assert "never gave the number 10." in feedback
    assert result.output.startswith("# Sharing a note as a PDF fails with code 413")


async def test_a_persons_answers_become_a_report_through_the_sdk(interview):
    result = await interview.run_on_sdk(interview.inputs[0], *ANSWERS)
    steps = await interview.steps(result)
    saved = Path(steps["save"]["output"]["path"]).read_text()
    assert steps["write/evaluator"]["output"]["passed"]
    assert saved.startswith("# An edit made offline vanishes")
    assert all(f"> {answer}" in saved for answer in ANSWERS)


async def test_answers_that_the_script_does_not_know_are_kept_and_not_written_up(interview):
    result = await interview.answer(await interview.run(interview.inputs[0]), "I sneeze", "Smoke", "A toaster")
    assert result.output.startswith("# Placeholder")
    assert "> A toaster" in result.output


async def test_a_report_without_its_sections_is_never_saved(interview):
    interview.say("interview-writer", *["It is broken."] * 3)
    result = await interview.run(interview.inputs[1])
    assert (result.status, result.error.kind) == ("failed", "rejected")
    assert "'## Steps' is missing" in result.error.message
    assert list(interview.workspace.rglob("bug-report.md")) == []
