import pytest

from tests.support.gallery import example


@pytest.fixture
async def debate(tmp_path):
    async with example(tmp_path, "debate") as opened:
        yield opened


async def test_a_majority_needs_no_judge(debate):
    result = await debate.run(debate.inputs[1])
    steps = await debate.steps(result)
    assert result.output.startswith("Verdict: refused")
    assert result.output.endswith("Votes: refused, allowed, refused")
    assert steps["judge"]["status"] == "skipped"
    assert steps["literalist"]["input"] == steps["pragmatist"]["input"] == steps["auditor"]["input"]


async def test_a_misquotation_is_mended_and_a_tie_goes_to_the_judge(debate):
    result = await debate.run(debate.inputs[0])
    steps = await debate.steps(result)
    assert "The rules do not say" in steps["pragmatist/evaluator"]["output"]["feedback"]
    assert steps["vote"]["output"]["route"] == "tie"
    assert not [path for path, step in steps.items() if step["status"] == "failed"]
    assert [opinion["verdict"] for opinion in steps["judge"]["input"]["opinions"]] == ["refused", "allowed", "unclear"]
    assert steps["judge"]["output"]["reasoning"] in result.output


async def test_only_an_unclear_opinion_may_quote_nothing(debate):
    assert await debate.tool("debate_check_quote", opinion={"quote": "", "verdict": "unclear"}) is None
    for quote in ("", "A taxi", "Fines are paid when a meeting runs late."):
        assert await debate.tool("debate_check_quote", opinion={"quote": quote, "verdict": "allowed"})


async def test_an_unknown_question_is_not_decided(debate):
    result = await debate.run("Can I claim a hat?")
    assert result.output.startswith("Verdict: unclear")
    assert "does not know" in result.output
