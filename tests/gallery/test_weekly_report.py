from pathlib import Path

import pytest

from tests.support.gallery import example


@pytest.fixture
async def weekly(tmp_path):
    async with example(tmp_path, "weekly-report") as opened:
        yield opened


async def verdicts(weekly, result):
    """Of the editor's evaluators, in order."""
    steps = (await weekly.steps(result)).values()
    own = [step for step in steps if step["parent"] == "edit" and step["kind"] == "evaluator"]
    return [(step["name"], step["output"]["passed"]) for step in own]


async def test_a_stray_number_is_repaired_before_the_judge_is_paid(weekly):
    for _ in range(2):
        result = await weekly.run("2026-W11")
        check = "weekly_report_check"
        assert await verdicts(weekly, result) == [(check, False), (check, True), ("judge", True)]
        report, _, path = result.output.partition("\n\nSaved as ")
        assert "170" not in report
        assert Path(path).read_text() == f"{report}\n"
        assert (await weekly.steps(result))["edit"]["input"]["last_report"] is None


async def test_a_week_with_no_earlier_report_passes_at_once(weekly):
    result = await weekly.run("2026-W12")
    assert await verdicts(weekly, result) == [("weekly_report_check", True), ("judge", True)]
    assert "last week's report" not in result.output


async def test_last_weeks_report_is_followed_up_and_the_judge_removes_an_invented_cause(weekly):
    await weekly.run("2026-W11")
    result = await weekly.run("2026-W12")
    assert "# Weekly report, 2026-W11" in (await weekly.steps(result))["edit"]["input"]["last_report"]
    assert [passed for _, passed in await verdicts(weekly, result)] == [True, False, True, True]
    assert "last week's report said to watch" in result.output
    assert "detour" not in result.output


async def test_a_report_that_keeps_its_stray_number_is_neither_saved_nor_remembered(weekly):
    weekly.say("weekly-report-editor", *["Revenue was $16,000."] * 3)
    result = await weekly.run("2026-W11")
    assert (result.status, result.error.kind) == ("failed", "rejected")
    assert "$16,000" in result.error.message
    assert "save" not in await weekly.steps(result)
    assert await weekly.bench.notes() == []


async def test_the_check_names_each_stray_and_no_true_figure(weekly):
    strays = "2,016; 91%; $24; 24%; 15,930; $465k; 777; 2026-W09; 11; doubled; twelve"
    true = "1. In 2026-W11, 2015 parcels, $15,930.00, and 91.4 percent on time."
    data = (await weekly.tool("weekly_report_gather", week="2026-W11"))["sections"]
    weekly.say("weekly-report-editor", *[f"{true} Also {strays}."] * 3)
    given = {"week": "2026-W11", "data": data, "drafts": ["777"], "last_report": "2,016"}
    result = await weekly.run(given, agent="weekly-report-editor")
    assert f"not in the data: {strays}. Copy" in result.error.message


async def test_an_unknown_week_fails_before_any_model(weekly):
    result = await weekly.run("next week")
    assert result.status == "failed"
    assert "2026-W10, 2026-W11, 2026-W12" in result.error.message
    assert result.usage.input_tokens == 0
