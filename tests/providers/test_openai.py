"""What is particular to Chat Completions, and to the servers that imitate it."""

import sys

import pytest

from tests.support.workspace import call, rule
from workbench import WorkbenchError

TEXT = {"type": "string"}


@pytest.fixture(autouse=True)
def _openai(ws):
    ws.provider = "openai"
    ws.agent("talker", tools=["mark"])


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


@pytest.mark.parametrize(
    "quirks",
    [{"no_ids"}, {"one_index"}, {"no_ids", "one_index", "reasoning"}],
    ids=lambda quirks: "+".join(sorted(quirks)),
)
async def test_calls_stay_apart_however_they_are_labelled(ws, bench, quirks):
    both = {"thinking": "Hm.", "tools": [call("mark", name="a"), call("mark", name="b")]}
    ws.serve(rule("talker", "done", turn=2), rule("talker", both))
    ws.api.quirks = quirks
    assert ((await bench.run("talker", "go")).output, sorted(ws.marks())) == ("done", ["a", "a", "b", "b"])
    field = "reasoning" if "reasoning" in quirks else "reasoning_content"
    assert ws.api.requests[1].body["messages"][2][field] == "Hm."


async def test_broken_arguments_go_back_to_the_model_and_on_to_another_provider(ws, bench):
    broken = [{"name": "mark", "input": text} for text in ('{"name": "a', "[1]")]
    ws.serve(rule("talker", {"thinking": "Hm.", "tools": broken}, turn=0), rule("talker", "sorry"))
    assert ((await bench.run("talker", "go", conversation="c")).output, ws.marks()) == ("sorry", [])
    assert ["must be a JSON object" in block["content"] for block in ws.calls()[1]["messages"][2]["content"]] == [1, 1]
    ws.provider = "anthropic"
    ws.serve(rule("talker", "still here"))
    assert (await bench.run("talker", "and?", conversation="c")).output == "still here"
    assert ws.calls()[0]["messages"][1]["content"][0]["input"] == {"invalid_arguments": '{"name": "a'}


@pytest.mark.parametrize("quirk", ["no_usage", "zero_usage"])
async def test_a_budget_holds_over_a_server_that_counts_nothing(ws, bench, quirk):
    ws.agent("talker", tools=["mark"], max_steps=100)
    ws.serve(rule("talker", {"text": "x" * 2000, "chunk_size": 500, "tools": [call("mark", name="a")]}))
    ws.api.quirks = {quirk}
    result = await bench.run("talker", "go", budget=0.02)
    assert result.error.kind == "budget" and 0 < ws.billed() <= result.cost_micros <= 20_000


@pytest.mark.parametrize("quirks", [set(), {"new_limit_name"}], ids=lambda quirks: "+".join(sorted(quirks)))
async def test_the_output_limit_goes_under_the_name_that_the_server_honours(ws, bench, quirks):
    ws.serve(rule("talker", {"text": "x" * 8000, "chunk_size": 4000}))
    ws.api.quirks = quirks
    for _ in range(2):
        assert "cut off at 1,000 tokens" in (await bench.run("talker", "go")).error.message
    assert [request.status for request in ws.api.requests] == [400] * len(quirks) + [200, 200]


async def test_what_a_plain_server_refuses_is_left_out_unless_the_user_asked_for_it(ws, bench):
    ws.agent("talker", thinking=False, output_schema=record(a=TEXT))
    ws.agent("thinker", effort="high")
    ws.serve(rule("talker", {"json": {"a": "b"}}))
    ws.api.quirks = {"plain"}
    result = await bench.run("talker", "go")
    assert (result.output, result.cost_micros > 0) == ({"a": "b"}, True)
    assert ws.api.requests[0].body["reasoning_effort"] == "none"
    assert "reasoning_effort" in (await bench.run("thinker", "go")).error.message


@pytest.mark.parametrize(
    ("schema", "answer", "strict"),
    [
        (record(a={"type": ["string", "null"], "minLength": 2}), {"a": None}, True),
        (record(a={"type": "array", "items": record(b=TEXT)}), {"a": []}, True),
        (record(a={"type": "array", "items": record(b=TEXT) | {"required": []}}), {"a": [{}]}, False),
        (record(a={"enum": ["x", 1]}), {"a": 1}, False),
        (record(a=TEXT | {"format": "uri"}), {"a": "a:b"}, False),
        ({"type": "array", "items": TEXT}, ["x"], None),
        ({"type": "object", "additionalProperties": TEXT}, {"any": "x"}, None),
    ],
)
async def test_a_schema_is_strict_only_where_it_can_be(ws, bench, schema, answer, strict):
    ws.agent("talker", output_schema=schema)
    ws.serve(rule("talker", {"json": answer}))
    assert (await bench.run("talker", "hi")).output == answer
    [request] = ws.api.requests
    assert request.body.get("response_format", {}).get("json_schema", {}).get("strict") is strict


@pytest.mark.parametrize("official", [False, True])
async def test_only_openai_itself_is_sent_a_schema_beside_tools(ws, bench, monkeypatch, official):
    if official:
        monkeypatch.setattr("workbench.providers.openai._OFFICIAL_HOSTS", ("127.0.0.1",))
    ws.agent("talker", tools=["mark"], output_schema=record(a=TEXT))
    ws.serve(rule("talker", {"json": {"a": "b"}}))
    assert (await bench.run("talker", "hi")).output == {"a": "b"}
    [request] = ws.api.requests
    assert ("response_format" in request.body) == ("max_completion_tokens" in request.body) == official


async def test_a_refusal_is_given_in_the_models_words(ws, bench, monkeypatch):
    monkeypatch.setattr("tests.support.fake_openai.deltas", lambda *_: [{"refusal": "I will"}, {"refusal": " not."}])
    ws.serve(rule("talker", "unused"))
    assert (await bench.run("talker", "hi")).error.message.endswith("refused to answer talker. I will not.")


async def test_a_tier_that_cannot_work_refuses_the_run(ws, bench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-private")
    ws.serve()
    ws.write("workbench.toml", '[models.default]\nprovider = "openai"')
    with pytest.raises(WorkbenchError, match=r"workbench.toml:2: models.default.provider: .* Add the `model`"):
        await bench.run("talker", "hi")
    ws.tier(base_url=ws.api.url, api_key_env="ANTHROPIC_API_KEY")
    with pytest.raises(WorkbenchError, match="never sent to an OpenAI tier"):
        await bench.run("talker", "hi")
    ws.tier(base_url=ws.api.url)
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(WorkbenchError, match=r"pip install '\.\[openai\]'"):
        await bench.run("talker", "hi")
    assert not ws.api.requests and not (ws.dir / ".workbench").exists()
