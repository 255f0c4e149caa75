"""What single vendors and local servers send, and demand, through Chat Completions."""

import json

import pytest

from tests.support.odd_chat import Refusal, Stream, Whole, calls, replies_in, says, serve, statuses
from tests.support.workspace import rule
from workbench.tui.render.step import step_page

SEAL = {"google": {"thought_signature": "c2VhbA=="}}


@pytest.fixture(autouse=True)
def _talker(ws, monkeypatch):
    monkeypatch.setattr("workbench.engine.agent.model_calls._FIRST_BACKOFF_SECONDS", 0.001)
    ws.agent("talker", tools=["mark"])


def gemini(body):
    made = [call for reply in replies_in(body) for call in reply.get("tool_calls", ())]
    if not made:
        return Stream([calls(extra_content=SEAL)])
    if any("extra_content" not in call for call in made):
        return Refusal("Function call is missing a thought_signature in functionCall parts.")
    return says(made[0]["extra_content"]["google"]["thought_signature"])


async def test_a_calls_signature_survives_a_pause_and_goes_to_no_other_model(ws):
    ws.agent("talker", tools=["mark"], approval="all")
    serve(ws, gemini)
    async with ws.open() as bench:
        paused = await bench.run("talker", "go", conversation="c")
    async with ws.open() as bench:
        assert (await bench.answer(paused.pending[0].token, "approve")).output == "c2VhbA=="
        ws.tier(base_url=ws.api.url, model="another")
        assert (await bench.run("talker", "and?", conversation="c")).output == "skip_thought_signature_validator"
        ws.provider = "anthropic"
        ws.serve(rule("talker", "ok"))
        assert (await bench.run("talker", "and?", conversation="c")).output == "ok"
        assert "extra_content" not in json.dumps(ws.calls())


async def test_reasoning_details_are_put_together_and_sent_back(ws, bench):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "index": 1, "data": "x"}
    pieces = [text | {"text": "Let me "}, text | {"text": "see."}, text | {"signature": "s"}, sealed]
    first = Stream([*({"reasoning": each.get("text"), "reasoning_details": [each]} for each in pieces), calls()])
    serve(ws, lambda body: says("ok") if replies_in(body) else first)
    assert (await bench.run("talker", "go")).output == "ok"
    [reply] = replies_in(ws.api.requests[-1].body)
    assert reply["reasoning_details"] == [text | {"text": "Let me see.", "signature": "s"}, sealed]


async def test_a_gateways_error_gives_its_providers_own_words(ws, bench):
    serve(ws, lambda _: Refusal("Provider returned error", {"metadata": {"raw": "tools.0 is not allowed"}}))
    assert (await bench.run("talker", "go")).error.message.endswith("Provider returned error: tools.0 is not allowed")


async def test_with_tools_the_reasoning_of_every_turn_goes_back(ws, bench):
    def deepseek(body):
        if not all(reply.get("reasoning_content") for reply in replies_in(body)):
            return Refusal("The reasoning_content in the thinking mode must be passed back to the API.")
        return Stream([{"reasoning_content": "Hm."}, {"content": "ok"}])

    serve(ws, deepseek)
    for _ in range(2):
        assert (await bench.run("talker", "go", conversation="c")).output == "ok"
    assert statuses(ws) == [200, 200]
    ws.define("talker", system_prompt="A new prompt, beside which old reasoning is dropped.", tools=["mark"])
    assert (await bench.run("talker", "go", conversation="c")).output == "ok"


async def test_a_server_that_refuses_its_own_reasoning_is_not_sent_it_again(ws, bench):
    def reply(body):
        if any("reasoning" in reply for reply in replies_in(body)):
            return Refusal("'messages.2': property 'reasoning' is unsupported")
        return Stream([{"reasoning": "Hm."}, {"content": "ok"}])

    serve(ws, reply)
    for _ in range(3):
        assert (await bench.run("talker", "go", conversation="c")).output == "ok"
    assert statuses(ws) == [200, 400, 200, 200]


async def test_content_in_parts_is_read_and_goes_back_in_parts(ws, bench):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Easy."}]}
    deltas = [{"content": [thought]}, {"content": [{"type": "text", "text": "Yes"}]}, {"content": "."}]
    serve(ws, lambda _: Stream(deltas))
    for _ in range(2):
        assert (await bench.run("talker", "go", conversation="c")).output == "Yes."
    assert replies_in(ws.api.requests[-1].body)[0]["content"] == [thought, {"type": "text", "text": "Yes."}]


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 1200 tokens. However, you requested 1300 tokens "
        "(300 in the messages, 1000 in the completion).",
        "'max_tokens' or 'max_completion_tokens' is too large: 1000. This model's maximum context length is 1200 "
        "tokens and your request has 300 input tokens (1000 > 1200 - 300).",
        "max_tokens=1000 cannot be greater than max_model_len=800.",
    ],
)
async def test_an_output_limit_that_overflows_the_window_gives_way(ws, bench, words):
    serve(ws, lambda body: Refusal(words) if body.keys() & {"max_tokens", "max_completion_tokens"} else says("ok"))
    assert ((await bench.run("talker", "go")).output, statuses(ws)) == ("ok", [400, 200])


async def test_a_model_that_cannot_reason_beside_tools_does_not_unless_an_effort_was_asked_for(ws, bench):
    words = "Function tools with reasoning_effort are not supported for this model. Please use /v1/responses instead."
    serve(ws, lambda body: says("ok") if body.get("reasoning_effort") == "none" else Refusal(words))
    assert (await bench.run("talker", "go")).output == "ok"
    ws.agent("talker", tools=["mark"], effort="high")
    assert 'set api = "responses"' in (await bench.run("talker", "go")).error.message


async def test_an_empty_reply_can_be_corrected_where_roles_must_alternate(ws, bench):
    def reply(body):
        roles = [message["role"] for message in body["messages"]]
        if roles[-2:] == ["user", "user"]:
            return Refusal("Conversation roles must alternate user/assistant/user/assistant/...")
        return says("ok" if "assistant" in roles else "")

    serve(ws, reply)
    assert (await bench.run("talker", "go")).output == "ok"


@pytest.mark.parametrize(
    ("ending", "problem"),
    [
        ({"finish": None, "usage": None}, None),
        ({"finish": None, "done": False}, None),
        ({"finish": "STOP"}, None),
        ({"finish": None, "usage": None, "done": False}, "ended before the reply was complete"),
        ({"finish": None, "usage": (20, 1000)}, "cut off at 1,000 tokens"),
        ({"finish": "error"}, "ended before the reply was complete"),
    ],
)
async def test_a_reply_with_no_finish_reason_is_taken_only_if_it_is_whole(ws, bench, ending, problem):
    serve(ws, lambda body: says("ok", **ending) if replies_in(body) else Stream([calls()], **ending))
    result = await bench.run("talker", "go")
    if problem:
        assert problem in result.error.message and not ws.marks()
    else:
        assert (result.output, ws.marks(), statuses(ws)) == ("ok", ["a"], [200, 200])


async def test_repeated_ids_are_made_distinct(ws, bench):
    twice = Stream([calls(id="call_1_0"), calls(id="call_1_0")])
    serve(ws, lambda body: says("ok") if len(replies_in(body)) == 2 else twice)
    assert ((await bench.run("talker", "go")).output, ws.marks()) == ("ok", ["a"] * 4)
    body = ws.api.requests[-1].body
    ids = [call["id"] for reply in replies_in(body) for call in reply["tool_calls"]]
    assert len(set(ids)) == 4 and ids == [each["tool_call_id"] for each in body["messages"] if each["role"] == "tool"]


def test_the_command_warns_of_a_prompt_that_the_server_cut_in_silence(ws):
    serve(ws, lambda _: says("ok", usage=(4096, 5)))
    done = ws.cli("run", "talker", stdin="The parcel has not arrived yet. " * 3000)
    assert done.stdout == "ok\n" and "counted 4,096 tokens" in done.stderr and "OLLAMA_CONTEXT_LENGTH" in done.stderr


async def test_resuming_many_runs_warns_of_it_too(ws, bench):
    serve(ws, lambda _: Refusal("Not today."))
    await bench.run("talker", "The parcel has not arrived yet. " * 3000)
    ws.api.reply = lambda _: says("ok", usage=(4096, 5))
    assert "counted 4,096 tokens" in ws.cli("resume", "--failed").stderr


@pytest.mark.parametrize("name", ["talker", "job"])
async def test_the_tui_shows_that_warning_on_the_runs_page(ws, bench, name):
    ws.graph("job", None, {"id": "talker"})
    serve(ws, lambda _: says("ok", usage=(100, 5)))
    result = await bench.run(name, "word " * 2000)
    state = await bench.state(result.run_id)
    assert "counted 100 tokens" in str(step_page(state, state.steps[""], {}, {}, clock=0))


@pytest.mark.parametrize(
    ("message", "warned"),
    [
        ("word " * 20_000, True),
        ("包裹还没有到。" * 9000, True),
        ("word " * 4000, False),
        (f"a{' ' * 70}|\n" * 1500, False),
    ],
    ids=["english", "chinese", "honest", "padding"],
)
async def test_only_a_count_that_cannot_be_right_gets_a_warning(ws, bench, message, warned):
    serve(ws, lambda _: says("ok", usage=(4096, 5)))
    result = await bench.run("talker", message)
    assert ("warning" in (await bench.steps(result.run_id))[1]) == warned


async def marks_after(ws, bench, first):
    """Return what was marked when a run's first reply was this one."""
    before = len(ws.marks())
    replies = [first]
    ws.api.reply = lambda _: replies.pop() if replies else says("ok")
    assert (await bench.run("talker", "go")).output == "ok", first
    return ws.marks()[before:]


async def test_a_call_that_can_mean_one_thing_is_made_and_any_other_is_not(ws, bench):
    serve(ws, None)
    for delta in (
        calls("functions.mark"),
        calls("Mark<|channel|>commentary"),
        calls(arguments='```json\n{"name": "a"}\n```'),
        calls(arguments='{}{"name": "a"}'),
        calls(arguments="{'name': 'a'}"),
        {"function_call": calls()["tool_calls"][0]["function"]},
    ):
        assert await marks_after(ws, bench, Stream([delta])) == ["a"], delta
    assert await marks_after(ws, bench, Stream([calls(arguments='{"name": "a\nb"}')])) == ["a", "b"]
    for delta in (calls("marks"), calls(arguments="{'name': 'a' 'b'}"), calls(arguments='{"name": "a"}{"name": "b"}')):
        assert await marks_after(ws, bench, Stream([delta])) == [], delta


async def test_a_reply_or_an_error_that_is_not_streamed_is_read(ws, bench):
    serve(ws, None)
    message = {"role": "assistant", "content": None} | calls()
    assert await marks_after(ws, bench, Whole({"choices": [{"message": message}]})) == ["a"]
    assert await marks_after(ws, bench, Whole({"error": {"message": "Try again", "code": 502}})) == []


async def test_a_call_that_the_server_found_garbled_is_asked_for_again(ws, bench):
    serve(ws, None)
    for garbled in (
        Stream([], finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
        Refusal("Failed to call a function.", {"code": "tool_use_failed"}),
    ):
        assert await marks_after(ws, bench, garbled) == []
