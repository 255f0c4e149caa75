import pytest

from tests.support.gallery import example


@pytest.fixture
async def reflection(tmp_path):
    async with example(tmp_path, "reflection") as opened:
        yield opened


async def test_the_check_and_then_the_critic_send_a_draft_back(reflection):
    result = await reflection.run(reflection.inputs[0])
    steps = await reflection.steps(result)
    assert "stock phrase" in steps["write/evaluator"]["output"]["feedback"]
    assert "loses the hours" in steps["write#2"]["input"]
    assert result.output == steps["write#2"]["output"]
    assert "09:00 to 13:00" in result.output


async def test_a_good_draft_passes_at_once(reflection):
    result = await reflection.run(reflection.inputs[1])
    assert "back on 3 June" in result.output
    assert "write#2" not in await reflection.steps(result)


async def test_after_four_rounds_the_last_draft_comes_with_its_objection(reflection):
    reflection.say("reflection-writer", "One.", "Two.", "Three.", "Four.")
    reflection.say("reflection-critic", {"output": {"feedback": "Too short.", "route": "fail"}})
    assert (await reflection.run("Count")).output == "Four.\n\nThis draft did not pass. The critic says: Too short."


async def test_the_check_finds_blanks_stock_phrases_and_long_sentences(reflection):
    assert await reflection.tool("reflection_check_prose", draft="See [the map](map.png). " * 20) is None
    for draft, objection in [
        ("Dear [Name], hello.", "[Name] is a blank"),
        ("Do not\nhesitate to call.", "stock phrase"),
        ("and on " * 20, "has 40 words"),
        (" ", "empty"),
    ]:
        assert objection in await reflection.tool("reflection_check_prose", draft=draft)
