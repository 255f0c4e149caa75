"""The agent loop, through each provider's real SDK."""

import json

import pytest

from tests.support.workspace import PROVIDERS, call, rule, statuses, until
from workbench import WorkbenchError

SCORE = {
    "type": "object",
    "properties": {"score": {"type": "number", "maximum": 1}},
    "required": ["score"],
}


@pytest.fixture(params=PROVIDERS)
def provider(request, ws):
    ws.provider = request.param
    return request.param


def essence(messages):
    """Chat Completions joins a message's texts."""
    return [
        (
            "\n\n".join(block["text"] for block in content if block["type"] == "text"),
            [block for block in content if block["type"] != "text"],
        )
        for content in (message["content"] for message in messages)
    ]


def without_opaque(messages):
    """The stand-in checks that data itself."""
    return [
        message | {"content": [{key: block[key] for key in block if key != "opaque"} for block in message["content"]]}
        for message in messages
    ]


def results(ws):
    return ws.calls()[-1]["messages"][-1]["content"]


async def test_text_and_reasoning_stream_and_the_whole_usage_is_kept(ws, bench, provider):
    ws.agent("talker")
    usage = {"input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 8}
    ws.serve(rule("talker", {"thinking": "Let me see.", "text": "Hello there", "chunk_size": 4, "usage": usage}))
    events = []
    result = await bench.run("talker", "hi", on_event=events.append)

    for kind, whole in (("reasoning", "Let me see."), ("text", "Hello there")):
        deltas = [event["delta"] for event in events if event["type"] == kind]
        assert len(deltas) > 1 and "".join(deltas) == whole
    assert (events[0]["type"], events[0]["conversation_id"]) == ("run_started", result.conversation_id)
    assert [event for event in events if "seq" in event] == await bench.events(result.run_id)
    assert (result.output, result.cost_micros, result.usage.cache_write_tokens) == ("Hello there", 165, 8)
    own = {"anthropic": usage | {"service_tier": "standard"}, "openai": {"input_tokens": 100, "prompt_tokens": 158}}
    own["responses"] = {"input_tokens": 100, "total_tokens": 168}
    assert (await bench.steps(result.run_id))[1]["usage"].items() >= own[provider].items()


async def test_the_calls_of_a_turn_run_side_by_side_and_answer_in_order(ws, bench, provider):
    ws.agent("worker", tools=["mark"])
    both = [call("mark", name="first", until="go"), call("mark", name="second")]
    ws.serve(rule("worker", {"tools": both}, turn=0), rule("worker", "done"))
    started = await bench.run("worker", "go", wait=False)
    await until(lambda: len(ws.marks()) == 2)
    ws.release("go")
    result = await bench.wait(started.run_id)
    assert [block["content"] for block in results(ws)] == ["first", "second"]
    assert list(await statuses(bench, result)) == ["", "model", "mark", "mark#2", "model#2"]


async def test_every_kind_of_bad_call_goes_back_to_the_model(ws, bench, provider):
    ws.agent("worker", tools=["fail", "read_file"])
    bad = [call("fail", name="x"), call("fail", nmae="x"), call("read_file"), call("send", name="x"), call("a/b#[c]")]
    ws.serve(rule("worker", {"tools": [*bad, call("read_file", path="../marks")]}, turn=0), rule("worker", "sorry"))
    assert (await bench.run("worker", "go")).output == "sorry"
    assert [block["is_error"] for block in results(ws)] == [True] * 6 and ws.marks() == ["x"]


async def test_a_huge_or_empty_result_is_made_fit_for_the_model(ws, bench, provider):
    ws.write("tools/big.py", "from workbench import tool\n@tool\ndef big(n: int):\n    return 'x' * n")
    ws.agent("worker", tools=["big"])
    ws.serve(rule("worker", {"tools": [call("big", n=200_000), call("big", n=0)]}, turn=0), rule("worker", "ok"))
    await bench.run("worker", "go")
    huge, empty = (block["content"] for block in results(ws))
    assert len(huge) < 51_000 and "150000 more characters" in huge and empty == "(no output)"


async def test_config_is_neither_shown_to_the_model_nor_overridden_by_it(ws, bench, provider):
    ws.define("fixed", implementation="mark", config={"name": "mine"})
    ws.agent("worker", tools=["fixed"])
    ws.serve(rule("worker", {"tools": [call("fixed", name="theirs")]}, turn=0), rule("worker", "ok"))
    await bench.run("worker", "go")
    assert "mine" not in json.dumps(ws.calls()[0]) and "theirs" not in ws.marks()


async def test_an_invalid_answer_is_repaired_with_the_real_reason(ws, bench, provider):
    ws.agent("scorer", output_schema=SCORE)
    ws.serve(rule("scorer", {"json": {"score": 7}}, turn=0), rule("scorer", '```json\n{"score": 0.5}\n```'))
    assert (await bench.run("scorer", "go")).output == {"score": 0.5}
    assert "maximum of 1" in results(ws)[0]["text"]
    assert '"maximum": 1' in ws.calls()[0]["system"][0]["text"]
    assert '"additionalProperties": false' in json.dumps(ws.api.requests[0].body)


@pytest.mark.parametrize("text", ["prose", '{"score": NaN}', "", "[" * 100_000])
async def test_with_no_step_left_an_invalid_answer_fails(ws, bench, provider, text):
    ws.agent("scorer", output_schema=SCORE, max_steps=2)
    ws.serve(rule("scorer", {"text": text, "chunk_size": 50_000, "usage": {"output_tokens": 5}}))
    assert ((await bench.run("scorer", "go")).error.kind, len(ws.calls())) == ("invalid_output", 2)


async def test_after_max_steps_a_resume_goes_on_without_repeating(ws, bench, provider):
    ws.agent("worker", tools=["mark"], max_steps=2)
    ws.serve(rule("worker", "done", turn=3), rule("worker", {"thinking": "More.", "tools": [call("mark", name="x")]}))
    failed = await bench.run("worker", "go")
    assert (failed.error.kind, len(ws.calls()), ws.marks()) == ("max_steps", 2, ["x"])
    assert ((await bench.resume(failed.run_id)).output, len(ws.calls()), ws.marks()) == ("done", 4, ["x"] * 3)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({"text": "x" * 40, "tools": [call("mark", name="cut")], "usage": {"output_tokens": 1100}}, "cut off"),
        ({"text": "partly", "stop_reason": "refusal"}, "refused"),
        ({"text": "partly", "stop_reason": "model_context_window_exceeded"}, "no longer fits"),
        ({"status": 400}, "400"),
        ({"status": 401}, "api_key_env"),
        ({"status": 404}, "[models.default]"),
    ],
)
async def test_a_cut_off_or_refused_reply_is_a_failure_that_a_resume_tries_again(ws, bench, provider, reply, words):
    ws.agent("talker", tools=["mark"])
    ws.serve(rule("talker", reply, times=1), rule("talker", "whole"))
    failed = await bench.run("talker", "go")
    assert (failed.error.kind, failed.output, len(ws.calls()), ws.marks()) == ("model", None, 1, [])
    assert words in failed.error.message
    result = await bench.resume(failed.run_id)
    assert (result.output, result.cost_micros) == ("whole", ws.billed())


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 429, "retry_after": 0},
        {"status": 529},
        {"text": "half an answer. " * 8, "drop_after": 2},
        {"text": "half an answer. " * 8, "stream_error": 3},
        {"text": "wrong", "stop_reason": "schema_enforcement_failed"},
    ],
)
async def test_a_passing_fault_is_retried_charged_and_discarded(ws, bench, provider, fault):
    ws.agent("talker", max_steps=1)
    ws.serve(rule("talker", fault, times=1), rule("talker", "whole"))
    events = []
    result = await bench.run("talker", "go", on_event=events.append)
    kinds = [event["type"] for event in events]
    assert "".join(event.get("delta", "") for event in events[kinds.index("retry") :]) == result.output == "whole"
    [model] = (await bench.steps(result.run_id))[1:]
    assert not model.get("incomplete")
    if provider != "anthropic" and fault.keys() & {"drop_after", "stream_error"}:
        assert ws.billed() <= result.cost_micros < 2 * ws.billed()  # an estimate, since usage comes last there
    else:
        assert result.cost_micros == ws.billed()


async def test_retries_are_bounded(ws, bench, provider):
    ws.agent("talker")
    ws.serve(rule("talker", {"status": 500, "retry_after": 0}))
    assert "tried 5 times" in (await bench.run("talker", "go")).error.message and len(ws.calls()) == 5


async def test_skills_join_the_prompt_which_is_never_a_template(ws, bench, provider):
    ws.write("skills/tone/SKILL.md", "---\nname: tone\ndescription: How to sound.\n---\nBe brief.")
    ws.write("talker.md", "---\nskills: [tone]\n---\nTALKER {{input}}")
    ws.serve(rule("talker", "ok"))
    await bench.run("talker", {"a": "é"})
    [body] = ws.calls()
    assert body["system"][0]["text"] == "TALKER {{input}}\n\n# Skill: tone\n\nBe brief."
    assert body["messages"][0]["content"][0]["text"] == '{"a": "é"}'


async def test_the_exact_prompt_of_every_call_can_be_rebuilt(ws, bench, provider):
    ws.agent("worker", tools=["mark"], memory=True, output_schema=SCORE, evaluators=[{"judge": "RUBRIC"}])
    ws.serve(
        rule("rubric", {"json": {"route": "pass", "feedback": "Fine."}}),
        rule("worker", {"thinking": "Hm.", "tools": [call("mark", name="x"), call("remember", text="go on")]}, turn=0),
        rule("worker", "prose", turn=1),
        rule("worker", {"thinking": "So.", "json": {"score": 1}}),
    )
    rebuilt = []
    for _ in range(2):
        state = await bench.state((await bench.run("worker", "go", conversation="c")).run_id)
        rebuilt += [await bench.prompt(state.run_id, s.path) for s in state.steps.values() if s.kind == "model"]
    sent = [(body["system"][0]["text"], body.get("tools", []), body["messages"]) for body in ws.calls()]
    if provider == "responses":
        rebuilt = [prompt | {"messages": without_opaque(prompt["messages"])} for prompt in rebuilt]
    if provider == "openai":
        sent = [(system, tools, essence(messages)) for system, tools, messages in sent]
        rebuilt = [prompt | {"messages": essence(prompt["messages"])} for prompt in rebuilt]
    assert [(prompt["system"], prompt["tools"], prompt["messages"]) for prompt in rebuilt] == sent


@pytest.mark.parametrize(
    ("name", "input", "options", "words"),
    [
        ("talkr", "hi", {}, "Did you mean 'talker'"),
        ("talker", " ", {}, "needs a message"),
        ("talker", object(), {}, "cannot be written as JSON"),
        ("talker", "x" * (17 << 20), {}, "16 MB"),
        ("talker", "hi", {"budget": -1}, "not a budget"),
        ("talker", "hi", {"budget": float("nan")}, "not a budget"),
        ("talker", "hi", {"script": "missing.yaml"}, "missing.yaml"),
        ("typed", "hi", {}, "--input-json"),
        ("echo", "hi", {"conversation": "c"}, "Only a plain agent"),
        ("roamer", "hi", {}, "workbench allow"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
async def test_a_bad_request_is_refused_before_anything_is_recorded(ws, bench, name, input, options, words):
    ws.agent("talker")
    ws.agent("typed", input_schema=SCORE)
    ws.define("roam", implementation="read_file", config={"root": ".."})
    ws.agent("roamer", tools=["roam"])
    ws.serve()
    with pytest.raises(WorkbenchError, match=words):
        await bench.run(name, input, **options)
    assert not ws.calls() and not (ws.dir / ".workbench").exists()


async def test_a_key_gives_the_same_run(ws, bench):
    ws.graph("job", None, {"id": "mark"})
    first, again, other = [await bench.run("job", "x", key=key) for key in ("k", "k", "other")]
    assert (first.run_id == again.run_id != other.run_id, again.output, ws.marks()) == (True, "x", ["x", "x"])
    with pytest.raises(WorkbenchError, match="another key"):
        await bench.run("echo", "x", key="k")
