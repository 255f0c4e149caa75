import pytest

from tests.support.gallery import example


@pytest.fixture
async def support(tmp_path):
    async with example(tmp_path, "support") as opened:
        yield opened


async def sent(support, message):
    return await support.answer(await support.run(message), "send")


async def test_a_reviewers_feedback_goes_to_the_desk_and_their_edit_is_remembered(support):
    [first] = (await support.run(support.inputs[0])).pending
    paused = await support.bench.answer(first.token, "redo", feedback="Be warmer.")
    assert (await support.steps(paused))["billing#3"]["input"] == "Be warmer."
    assert (await support.bench.answer(paused.pending[0].token, "send", value="Sorry.")).output == "Sorry."
    assert (await support.bench.notes())[0]["text"].endswith("We replied: Sorry.")


async def test_a_promised_refund_goes_back_to_billing(support):
    result = await sent(support, support.inputs[0])
    steps = await support.steps(result)
    assert "Only the finance team" in steps["billing#2"]["input"]
    assert {invoice["customer"] for invoice in steps["invoices"]["output"]} == {"mara@example.com"}
    assert "will review the second charge" in result.output
    assert "refund" not in result.output


async def test_a_promised_date_goes_back_to_the_bug_desk(support):
    result = await sent(support, support.inputs[2])
    assert "Give no date" in (await support.steps(result))["bug#2"]["input"]
    assert "Shrink yours" in result.output


async def test_plain_text_passes_at_once(support):
    result = await sent(support, support.inputs[3])
    assert "Audience > Import" in result.output
    assert "policy#2" not in await support.steps(result)


async def test_a_promise_is_recalled_for_that_customer_alone(support):
    await sent(support, support.inputs[0])
    again = await sent(support, support.inputs[1])
    [note] = (await support.steps(again))["billing"]["input"]["history"]
    assert "within two working days" in note["text"]
    assert "that stands" in again.output
    other = await support.run(support.inputs[1] | {"customer": "jon@example.org"})
    assert (await support.steps(other))["history"]["output"] == []


async def test_an_unknown_or_unsure_message_goes_to_a_person(support):
    for desk, confidence in [("unknown", 0.99), ("billing", 0.5)]:
        support.say("support-classifier", {"output": {"reasoning": "Hm.", "desk": desk, "confidence": confidence}})
        paused = await support.run("It is all wrong")
        assert [question.path for question in paused.pending] == ["ask"]
    assert "does not know" in (await support.answer(paused, "billing")).pending[0].draft


@pytest.mark.parametrize(
    ("pattern", "draft", "objection"),
    [
        (None, "You cannot import subscribers.", "Nothing was looked up"),
        ("upload", "You cannot import subscribers.", "No search found"),
        ("Import", "You can import up to 3 rows.", '"3" is not in'),
        ("Import", "Go to Settings > Import.", '"Settings > Import" is not in'),
    ],
)
async def test_a_person_takes_over_from_a_desk_that_invents(support, pattern, draft, objection):
    searches = [{"calls": [{"tool": "support-search-help", "input": {"pattern": pattern}}]}] if pattern else []
    support.say("support-general", *searches, draft, draft, draft)
    assert objection in (await support.run(support.inputs[3])).pending[0].context


async def test_billing_may_give_only_the_customers_own_figures(support):
    support.say("support-billing", "Invoice F-2230 was for $49.", "Invoice F-2217 was for $24.")
    result = await sent(support, support.inputs[0])
    assert '"49" is not in' in (await support.steps(result))["billing#2"]["input"]
    assert result.output == "Invoice F-2217 was for $24."


async def test_a_person_takes_over_from_a_desk_that_keeps_breaking_the_policy(support):
    support.say("support-general", *["I guarantee it."] * 3)
    paused = await support.run(support.inputs[3])
    assert "We give no guarantees" in paused.pending[0].context
    assert (await support.answer(paused, "See Audience > Import.")).output == "See Audience > Import."
    [note] = await support.bench.notes()
    assert note["text"].endswith("We replied: See Audience > Import.")


async def test_the_policy_tells_a_commitment_from_talk_of_one(support):
    replies = {
        "We will refund you.": "fail",
        "I’ve refunded the second charge.": "fail",
        "You'll get a full refund.": "fail",
        "Your refund is on its way.": "fail",
        "The charge has been\nrefunded.": "fail",
        "You will get your money back.": "fail",
        "I can't say when, but we'll credit your account.": "fail",
        "A fix will ship next week.": "fail",
        "This will never happen again.": "fail",
        "Please send us your password.": "fail",
        "A full refund will be processed today.": "fail",
        "Your refund is being processed.": "fail",
        "We will refund you whether or not you cancel.": "fail",
        "We will reverse the second charge.": "fail",
        "You are entitled to a full refund.": "fail",
        "I have forwarded your refund request to finance.": "pass",
        "I cannot promise a refund.": "pass",
        "Finance will decide whether you get a refund.": "pass",
        "Finance will review your refund request and answer within two working days.": "pass",
        "We take credit cards.": "pass",
        "Never share your password.": "pass",
    }
    routes = {text: (await support.tool("support_check_policy", draft={"bug": text}))["route"] for text in replies}
    assert routes == replies
