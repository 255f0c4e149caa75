"""Calls cost what their vendor bills, and caps hold at those prices."""

import json

import pytest

from tests.support.workspace import rule

LONG = {"input_tokens": 300_000, "output_tokens": 1_000}


async def scripted_cost(ws, bench, usage, **tier):
    ws.agent("talker")
    ws.tier(**tier)
    return (await bench.run("talker", "hi", script=ws.script(talker=[{"text": "ok", "usage": usage}]))).cost_micros


@pytest.mark.parametrize(
    ("tier", "usage", "micros"),
    [
        ({"provider": "openai", "model": "gpt-4o"}, {"input_tokens": 1_000, "output_tokens": 100}, 3_500),
        ({"provider": "openai", "model": "gpt-5.6"}, {"cache_write_tokens": 1_000, "cache_read_tokens": 1_000}, 6_750),
        ({"provider": "openai", "model": "gpt-5.6"}, LONG, 3_045_000),
        ({"provider": "openai", "model": "gpt-5.6", "base_url": "http://127.0.0.1:1/v1"}, LONG, 3_045_000),
        ({"provider": "openai", "model": "openai/gpt-4o", "base_url": "https://openrouter.ai/api/v1"}, LONG, 760_000),
        ({"provider": "openai", "model": "qwen3", "base_url": "http://127.0.0.1:1/v1"}, LONG, None),
        ({"model": "claude-sonnet-4-5"}, LONG, 1_822_500),
        ({"model": "claude-sonnet-5-6"}, {"cache_write_tokens": 1_000}, 2_500),
    ],
)
async def test_a_tier_with_no_price_gets_its_vendors(ws, bench, tier, usage, micros):
    assert await scripted_cost(ws, bench, usage, **tier) == micros


@pytest.mark.parametrize(("model", "micros"), [("gpt-5.6", 2_500), ("gpt-6-x", 2_500), ("gpt-5.5", 2_000)])
async def test_a_missing_rate_for_cache_writes_is_worked_out_as_the_vendor_does(ws, bench, model, micros):
    tier = {"provider": "openai", "model": model, "price": {"input": 2, "output": 10}}
    assert await scripted_cost(ws, bench, {"cache_write_tokens": 1_000}, **tier) == micros


@pytest.mark.parametrize(("cached", "micros"), [(400, 600 + 400 + 50), (401, 1_200 + 802 + 75)])
async def test_the_whole_of_a_call_with_a_long_prompt_is_at_the_higher_rates(ws, bench, cached, micros):
    price = {"input": 1, "output": 5, "above": {"tokens": 1_000, "input": 2, "output": 7.5}}
    usage = {"input_tokens": 600, "cache_read_tokens": cached, "output_tokens": 10}
    assert await scripted_cost(ws, bench, usage, price=price) == micros


async def test_a_long_prompt_is_reserved_for_at_the_higher_rates(ws, bench):
    ws.agent("talker")
    ws.serve(rule("talker", "ok"))
    price = {"input": 1, "output": 1, "above": {"tokens": 1_000, "input": 10, "output": 1}}
    ws.tier(base_url=ws.api.url, max_output_tokens=100, price=price)
    result = await bench.run("talker", "word " * 1_600, budget=0.015)
    assert (result.status, ws.calls()) == ("stopped", [])


@pytest.mark.parametrize(
    ("reply", "micros"),
    [
        ({"text": "ok", "usage": {"inference_geo": "global"}}, 3_000),
        ({"text": "ok", "usage": {"inference_geo": "us"}}, 3_300),
        ({"text": "ok", "usage": {"cache_creation_input_tokens": 100}}, 3_250),
        (
            {
                "text": "ok",
                "usage": {"cache_creation_input_tokens": 100, "cache_creation": {"ephemeral_1h_input_tokens": 100}},
            },
            3_400,
        ),
        ({"stop_reason": "refusal", "usage": {}}, 0),
        ({"text": "Well", "stop_reason": "refusal", "usage": {}}, 3_000),
    ],
    ids=["usual", "regional", "cache write", "kept for an hour", "refused at once", "refused part-way"],
)
async def test_a_claude_call_costs_what_its_report_says(ws, bench, reply, micros):
    ws.agent("talker")
    ws.serve(rule("talker", reply | {"usage": reply["usage"] | {"input_tokens": 1_000, "output_tokens": 100}}))
    ws.tier(base_url=ws.api.url)
    assert (await bench.run("talker", "hi")).cost_micros == micros


async def test_a_cap_holds_when_the_first_call_turns_out_to_be_regional(ws, bench):
    ws.agent("talker")
    ws.serve(rule("talker", {"text": "ok", "usage": {"inference_geo": "us", "output_tokens": 16_000}}))
    ws.tier(base_url=ws.api.url)
    result = await bench.run("talker", "hi", budget=0.05)
    assert result.status == "stopped" and 49_000 < result.cost_micros <= 50_000


@pytest.mark.parametrize("fault", [{"drop_after": 1}, {"stream_error": 1}], ids=["dropped", "overloaded"])
async def test_under_a_cap_a_try_that_is_cut_off_keeps_its_reservation(ws, bench, fault):
    ws.agent("talker")
    ws.serve(rule("talker", {"text": "A reply in several pieces", "chunk_size": 2, **fault}))
    ws.tier(base_url=ws.api.url)
    result = await bench.run("talker", "hi", budget=0.20)
    allowed = sum(body["max_tokens"] for body in ws.calls())
    assert result.status == "stopped" and allowed * 10 < result.cost_micros <= 200_000


@pytest.mark.parametrize("is_on", [True, False])
async def test_the_prompt_cache_can_be_turned_off(ws, bench, is_on):
    ws.agent("talker")
    ws.serve(rule("talker", "ok"))
    ws.tier(base_url=ws.api.url, prompt_cache=is_on)
    await bench.run("talker", "hi")
    assert ("cache_control" in json.dumps(ws.calls())) == is_on


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(("model", "options"), [("gpt-5.6", {"mode": "explicit"}), ("gpt-4o", None)])
async def test_openais_cache_is_turned_off_on_the_models_that_have_a_switch(ws, bench, api, model, options):
    ws.provider = "responses" if api == "responses" else "openai"
    ws.agent("talker")
    ws.serve(rule("talker", "ok"))
    ws.tier(base_url=ws.api.url, model=model, api=api, prompt_cache=False)
    assert (await bench.run("talker", "hi")).output == "ok"
    assert ws.api.requests[-1].body.get("prompt_cache_options") == options
