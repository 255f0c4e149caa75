import pytest

from tests.support.gallery import example


@pytest.fixture
async def research(tmp_path):
    async with example(tmp_path, "research") as opened:
        yield opened


def report(source="bike-trial.md", quote="The trial included no frost or snow."):
    return {"answer": "Yes.", "claims": [{"claim": "It was mild.", "source": source, "quote": quote}], "gaps": []}


async def test_the_check_and_then_the_judge_send_a_report_back(research):
    result = await research.run(research.inputs[0])
    steps = await research.steps(result)
    assert "no 'customer-survey.md'" in steps["synthesise#2"]["input"]
    assert "hospital order" in steps["synthesise#3"]["input"]
    judged = [step["output"]["route"] for step in steps.values() if step["node"] == "judge" and step["output"]]
    assert judged == ["fail", "pass"]
    assert "260 kg" in result.output
    assert "survey" not in result.output


async def test_a_sound_report_passes_at_once_and_the_next_planner_sees_its_conclusion(research):
    first = await research.run(research.inputs[1])
    assert "synthesise#2" not in await research.steps(first)
    await research.run_on_sdk(research.inputs[1])
    assert "Concluded: Yes, by 25 minutes" in str(research.api.requests[0].body["messages"])


async def test_a_source_that_stays_invented_is_never_judged_or_remembered(research):
    research.say("research-synthesiser", *[{"output": report("invented.md")}] * 3)
    result = await research.run(research.inputs[1])
    assert result.output.startswith("There is no answer that the library backs.")
    assert not [path for path in await research.steps(result) if path.startswith("judge") and "/" in path]
    assert await research.bench.notes() == []


async def test_the_check_wants_real_words_from_a_file_in_the_library(research):
    async def verdict(**claim):
        return await research.tool("research_check_sources", report=report(**claim))

    assert (await verdict(quote="the trial included\nno frost"))["route"] == "pass"
    for claim, objection in [
        ({"source": "survey.md"}, "has no"),
        ({"source": "../samples.yaml", "quote": "Is the town round quicker by bike?"}, "has no"),
        ({"source": "rounds.md"}, "does not say"),
        ({"quote": "The trial included frost and snow."}, "does not say"),
        ({"quote": "The"}, "too short"),
    ]:
        assert objection in (await verdict(**claim))["feedback"]


async def test_an_unknown_question_gets_no_answer(research):
    assert "does not know" in (await research.run("Should we open on Sundays?")).output
    assert await research.bench.notes() == []
