import pytest

from tests.support.workspace import rule
from workbench import WorkbenchError

MODELS = """haiku-5-5 sonnet-5-6 opus-5-6 fable-5-2 sonnet-5-5 opus-5 sonnet-5 opus-4-8 sonnet-4-6 haiku-4-5-20251001"""


async def test_every_model_accepts_every_setting_of_thinking_and_effort(ws, bench):
    ws.serve(rule("talker", {"thinking": "Hm.", "text": "ok"}))
    for model in MODELS.split():
        ws.tier(base_url=ws.api.url, model=f"claude-{model}")
        for thinking, effort in ((True, {}), (False, {}), (False, {"effort": "max"})):
            ws.agent("talker", thinking=thinking, **effort)
            events = []
            result = await bench.run("talker", "hi", on_event=events.append)
            assert (result.output, result.cost_micros > 0) == ("ok", True), (model, result.error)
            assert not thinking or any(event["type"] == "reasoning" for event in events), model


async def test_reasoning_is_off_on_the_fast_tier(ws, bench):
    ws.agent("talker", model_tier="fast")
    ws.serve(rule("talker", "ok"))
    await bench.run("talker", "hi")
    assert (ws.calls()[0]["model"], ws.calls()[0]["thinking"]) == ("claude-haiku-5-5", {"type": "disabled"})
    assert ws.calls()[0]["cache_control"] == ws.calls()[0]["system"][0]["cache_control"] == {"type": "ephemeral"}


@pytest.mark.parametrize(
    ("schema", "answer", "enforced"),
    [
        ({"type": "object", "properties": {"a": {"type": ["string", "null"], "minLength": 2}}}, {"a": None}, True),
        ({"type": "array", "minItems": 3, "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"const": 1}}}, [1] * 3, True),
        ({"oneOf": [{"type": "string", "format": "regex"}, {"type": "integer", "multipleOf": 2}]}, 4, True),
        ({"type": "object", "additionalProperties": {"type": "integer"}}, {"any": 1}, False),
        ({"type": "object", "properties": {"next": {"$ref": "#"}}}, {"next": {}}, False),
        ({"type": "object", "properties": {f"p{n}": {"type": "string"} for n in range(30)}}, {}, False),
        ({}, [1], False),
    ],
)
async def test_any_schema_is_sent_in_a_form_that_the_api_takes(ws, bench, schema, answer, enforced):
    ws.agent("talker", output_schema=schema)
    ws.serve(rule("talker", {"json": answer}))
    assert (await bench.run("talker", "hi")).output == answer
    assert ("format" in ws.calls()[0].get("output_config", {})) == enforced


async def test_an_unpriced_model_costs_null_and_takes_no_budget(ws, bench):
    ws.agent("talker")
    ws.agent("lead", model_tier="fast", delegates=[{"to": "talker", "budget": 1}])
    ws.serve(rule("talker", "ok"))
    ws.tier(base_url=ws.api.url, model="qwen3")
    result = await bench.run("talker", "hi")
    assert result.cost_micros is (await bench.result(result.run_id)).cost_micros is None
    assert "thinking" not in ws.calls()[0]
    for refused in bench.run("talker", "hi", budget=1), bench.run("lead", "hi"):
        with pytest.raises(WorkbenchError, match=r"'qwen3'.*has no price"):
            await refused


async def test_a_long_prompt_is_dearer_on_the_model_that_says_so(ws, bench):
    ws.agent("talker", model_tier="fast")
    scripts = ({"text": "ok", "usage": {"input_tokens": tokens}} for tokens in (100_000, 100_010))
    assert [(await bench.run("talker", "hi", script=ws.script(talker=[turn]))).cost_micros for turn in scripts] == [
        10_000,
        50_005,
    ]


async def test_a_script_takes_the_first_case_that_matches_and_fails_plainly(ws, bench):
    ws.agent("talker", tools=["mark"])
    script = ws.write(
        "scripts/s.yaml",
        """
        talker:
          - {when: crash|broken, turns: [{calls: [{tool: mark, input: {name: real}}]}, {text: A bug}]}
          - {when: short, turns: [{calls: [{tool: mark, input: {name: real}}]}]}
        """,
    )
    result = await bench.run("talker", "it is broken and short", script=script)
    assert (result.output, result.scripted, ws.marks()) == ("A bug", True, ["real"])
    assert "no turn 2" in (await bench.run("talker", "short", script=script)).error.message
    assert "No case" in (await bench.run("talker", "other", script=script)).error.message


@pytest.mark.parametrize(("answer", "reply"), [("approve", "Sent"), ("deny", "Not sent")])
async def test_a_scripts_turn_can_depend_on_what_came_last(ws, bench, answer, reply):
    ws.agent("talker", tools=["send"], approval="acts")
    turns = [
        {"calls": [{"tool": "send", "input": {"name": "x"}}]},
        {"when": "denied", "text": "Not sent"},
        {"text": "Sent"},
    ]
    paused = await bench.run("talker", "go", script=ws.script(talker=turns))
    assert (await bench.answer(paused.pending[0].token, answer)).output == reply
