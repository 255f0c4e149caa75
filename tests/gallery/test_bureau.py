import pytest

from tests.support.gallery import example


@pytest.fixture
async def bureau(tmp_path):
    async with example(tmp_path, "bureau") as opened:
        yield opened


def plan(row="German | 4,200 | standard | 3 | $630.00", total="Total: $630.00"):
    return f"# A job\n\n| Language | Words | Service | Working days | Price |\n|---|\n| {row} |\n\n{total}\n"


async def test_a_rounded_total_is_sent_back_and_mended(bureau):
    result = await bureau.run(bureau.inputs[0])
    steps = await bureau.steps(result)
    assert "$1,200.00 is not from the rate card" in steps["evaluator"]["output"]["feedback"]
    assert "Total: $1,218.00" in result.output
    assert steps["bureau-pricer/bureau_quote"]["output"] == {"language": "German", "working_days": 3, "price": 630}
    assert "Drehmomentsensor" in steps["bureau-terminologist/bureau-search-glossary"]["output"]


async def test_a_pricer_out_of_money_stops_alone_and_the_coordinator_is_told(bureau):
    result = await bureau.run_on_sdk(bureau.inputs[1])
    steps = await bureau.steps(result)
    pricer = steps["bureau-pricer"]
    assert (result.status, steps["bureau-terminologist"]["status"], pricer["status"]) == ("done", "done", "stopped")
    assert 0 < pricer["cost_micros"] <= pricer["budget_micros"]
    assert pricer["error"]["message"] in str(bureau.api.requests[-1].body["messages"][-1])
    assert "$" not in result.output


async def test_the_script_stops_the_pricer_too(bureau):
    steps = await bureau.steps(await bureau.run(bureau.inputs[1]))
    assert steps["bureau-pricer"]["error"]["kind"] == "budget"


async def test_the_price_check_works_each_figure_out_again(bureau):
    assert await bureau.tool("bureau_check_prices", plan=plan()) is None
    small_rush = plan("French | 100 | rush | 1 | $90", "**Total:** $90.00")
    assert await bureau.tool("bureau_check_prices", plan=small_rush) is None
    for bad, objection in [
        (plan("German | 4,200 | standard | 3 | $600.00"), "German costs $630.00"),
        (plan("German | 4,200 | standard | 1 | $630.00"), "takes 3 working days"),
        (plan("Klingon | 4,200 | standard | 3 | $630.00"), "no Klingon"),
        (plan(total=""), "Total: $630.00"),
        ("The pricer was stopped, but expect about $2,000.", "$2,000 is not from the rate card"),
    ]:
        assert objection in await bureau.tool("bureau_check_prices", plan=bad)


async def test_the_term_check_holds_to_the_glossary(bureau):
    terms = [
        {"english": "Battery", "language": "German", "translation": "Batterie", "approved": False},
        {"english": "saddle", "language": "French", "translation": "selle", "approved": True},
    ]
    wrong, invented = (await bureau.tool("bureau_check_terms", answer={"terms": terms})).splitlines()
    assert "'Akku'" in wrong
    assert "no French for 'saddle'" in invented
