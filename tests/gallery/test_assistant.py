import email

import pytest

from tests.support.gallery import example


@pytest.fixture
async def assistant(tmp_path):
    async with example(tmp_path, "assistant") as opened:
        yield opened


def outbox(assistant):
    return [email.message_from_bytes(path.read_bytes()) for path in assistant.workspace.rglob("*.eml")]


async def test_a_refused_call_is_mended_and_reading_needs_no_approval(assistant):
    result = await assistant.run(assistant.inputs[0])
    steps = await assistant.steps(result)
    assert (result.status, steps["assistant_schedule"]["status"]) == ("done", "failed")
    assert steps["assistant_schedule#2"]["output"]["free"] == ["11:00-12:30", "13:30-15:30"]


async def test_an_email_is_written_only_once_it_is_approved(assistant):
    paused = await assistant.run(assistant.inputs[1])
    assert "priya@example.com" in paused.pending[0].context
    assert outbox(assistant) == []
    assert (await assistant.answer(paused, "approve")).status == "done"
    [sent] = outbox(assistant)
    assert sent["To"] == "priya@example.com"
    assert "Thursday at 14:00" in sent.get_payload()


async def test_a_denied_email_is_not_written(assistant):
    result = await assistant.answer(await assistant.run(assistant.inputs[1]), "deny")
    assert (result.status, outbox(assistant)) == ("done", [])


async def test_an_invented_address_is_refused_even_if_approved(assistant):
    call = {"tool": "assistant_send_email", "input": {"to": "priya@example.net", "subject": "Hi", "body": "Hi"}}
    assistant.say("assistant", {"calls": [call]}, "That failed.")
    steps = await assistant.steps(await assistant.answer(await assistant.run("Greet Priya"), "approve"))
    assert "not a contact's address" in steps["assistant_send_email"]["error"]["message"]
    assert outbox(assistant) == []


async def test_the_samples_and_unknown_text_share_one_conversation(assistant):
    messages = [assistant.inputs[0], "Book me a flight", assistant.inputs[2]]
    free, unknown, sam = [(await assistant.run(message, conversation="week")).output for message in messages]
    assert "11:00 to 12:30" in free
    assert "does not know" in unknown
    assert "Which Sam?" in sam
    assert len((await assistant.bench.conversation("week"))["turns"]) == 3


@pytest.mark.parametrize("guess", ["You are free at 10:00.", "Hers is priya@example.com."])
async def test_an_answer_that_was_never_looked_up_goes_back(assistant, guess):
    assistant.say("assistant", guess, "I have not looked at 14:00 yet.")
    assert (await assistant.run("Can I see Priya at 14:00?")).output == "I have not looked at 14:00 yet."
