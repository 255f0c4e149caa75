import pytest

from tests.support import fake_anthropic
from tests.support.workspace import rule
from workbench import WorkbenchError

MODELS = """haiku-5-5 sonnet-5-6 opus-5-6 fable-5-2 sonnet-5-5 opus-5 sonnet-5 opus-4-8 sonnet-4-6 haiku-4-5-20251001"""


@pytest.fixture
def headers(monkeypatch):
    seen, respond = [], fake_anthropic.Handler.respond
    monkeypatch.setattr(fake_anthropic.Handler, "respond", lambda self: (seen.append(str(self.headers)), respond(self)))
    return seen


def use(ws, **tier):
    ws.write("workbench.toml", "[models.default]\n" + "".join(f'{key} = "{value}"\n' for key, value in tier.items()))


async def test_every_model_accepts_every_setting_of_thinking_and_effort(ws, bench):
    ws.serve(rule("talker", {"thinking": "Hm.", "text": "ok"}))
    for model in MODELS.split():
        use(ws, base_url=ws.api.url, model=f"claude-{model}")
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


async def test_a_tiers_own_server_gets_only_its_own_key(ws, bench, monkeypatch, headers):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "sk-private")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: sk-private")
    monkeypatch.setenv("LOCAL_KEY", "sk-local")
    ws.agent("talker")
    ws.serve(rule("talker", "ok"))
    await bench.run("talker", "hi")
    use(ws, base_url=ws.api.url, api_key_env="LOCAL_KEY")
    result = await bench.run("talker", "hi")
    assert ["sk-local" in sent for sent in headers] == [False, True] and "sk-private" not in "".join(headers)
    assert result.status == "done" and not [row for row in ws.sql("SELECT data FROM plans") if ws.api.url in row[0]]


async def test_the_sdks_own_variables_work(ws, bench, monkeypatch, headers):
    ws.agent("talker")
    ws.serve(rule("talker", {"text": "ok", "usage": {"input_tokens": 1000, "output_tokens": 100}}))
    use(ws)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-mine")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", ws.api.url)
    assert (await bench.run("talker", "hi")).cost_micros == 3000 and "sk-mine" in headers[0]


async def test_with_no_way_to_a_model_the_message_lists_the_ways(ws, bench):
    ws.agent("talker")
    with pytest.raises(WorkbenchError, match=r"(?s)ANTHROPIC_API_KEY.*base_url.*--script"):
        await bench.run("talker", "hi")
    use(ws, base_url="localhost:11434")
    with pytest.raises(WorkbenchError, match="not a web address"):
        await bench.run("talker", "hi")


async def test_an_unpriced_model_costs_null_and_takes_no_budget(ws, bench):
    ws.agent("talker")
    ws.agent("lead", model_tier="fast", delegates=[{"to": "talker", "budget": 1}])
    ws.serve(rule("talker", "ok"))
    use(ws, base_url=ws.api.url, model="qwen3")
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
