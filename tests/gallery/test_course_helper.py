import pytest

from tests.support.gallery import example

MEDIAN = "1-averages.md > The median"
TRUE_QUOTE = "The median is the middle value once the values are sorted."


@pytest.fixture
async def helper(tmp_path):
    async with example(tmp_path, "course-helper") as opened:
        yield opened


def citing(section, quote):
    return {"output": {"answer": "Trust me.", "citations": [{"section": section, "quote": quote}]}}


async def test_a_false_quote_is_repaired_and_a_second_run_recalls_the_first(helper):
    for notes in (0, 1):
        result = await helper.run(helper.inputs[0])
        steps = await helper.steps(result)
        assert "robust to outliers" in steps["answer#2"]["input"]
        assert "robust" not in result.output
        assert f"does not move it\n> ({MEDIAN})" in result.output
        assert len(steps["answer"]["input"]["covered"]) == notes


async def test_it_builds_on_what_this_student_alone_has_covered(helper):
    helper.bench.person = "sam"
    await helper.run(helper.inputs[0])
    sam = await helper.run(helper.inputs[1])
    helper.bench.person = "kim"
    kim = await helper.run(helper.inputs[1])
    assert "already met the median" in sam.output
    assert "middle half" in kim.output
    assert "already met" not in kim.output
    assert "answer#2" not in await helper.steps(kim)


async def test_a_second_false_citation_admits_it_and_says_where_to_look(helper):
    result = await helper.run(helper.inputs[2])
    assert result.output.startswith("I don't know")
    assert "- 3-sampling.md > Random samples" in result.output
    assert "30" not in result.output
    assert (await helper.steps(result))["check#2"]["output"]["route"] == "fail"
    assert await helper.bench.notes() == []


@pytest.mark.parametrize(
    ("turn", "objection"),
    [
        (citing("1-averages.md > The mean", TRUE_QUOTE), f"It is in {MEDIAN!r}"),
        (citing("9-secrets.md > The median", TRUE_QUOTE), "no section"),
        (citing(MEDIAN, TRUE_QUOTE.replace("middle", "largest")), "is not in"),
        (citing(MEDIAN, "median is the middle val"), "is not in"),
        (citing(MEDIAN, " "), "too short"),
        ({"output": {"answer": "Trust me.", "citations": []}}, "cites nothing"),
    ],
)
async def test_a_bad_citation_never_reaches_the_student(helper, turn, objection):
    helper.say("course-helper-tutor", turn, turn)
    result = await helper.run(helper.inputs[0])
    assert objection in (await helper.steps(result))["check"]["output"]["feedback"]
    assert result.output.startswith("I don't know")


async def test_line_breaks_and_capitals_do_not_make_a_quote_false(helper):
    helper.say("course-helper-tutor", citing(MEDIAN, "Take the mean of the two in the middle"))
    assert (await helper.run(helper.inputs[0])).output.startswith("Trust me.")


async def test_other_questions_get_no_canned_answer(helper):
    unscripted = await helper.run("What is an outlier?")
    assert "come closest:\n\n- 2-spread.md > Outliers" in unscripted.output
    off_topic = await helper.run("Who painted Guernica?")
    assert "the chapters:\n\n- 1-averages.md" in off_topic.output
    assert (await helper.steps(off_topic))["answer"]["status"] == "skipped"
