"""What is particular to the Responses API, and how a tier comes to use it."""

import json

import pytest

from tests.support.workspace import call, rule
from workbench import WorkbenchError
from workbench.definitions.settings import Tier
from workbench.providers.endpoint import api_of

WORK = (
    rule("talker", {"thinking": "Hm.", "text": "Looking.", "tools": [call("mark", name="a")]}, turn=0),
    rule("talker", {"thinking": "So.", "text": "ok"}),
)


@pytest.fixture(autouse=True)
def _responses(ws):
    ws.provider = "responses"
    ws.agent("talker", tools=["mark"])


@pytest.mark.parametrize(
    ("keys", "variable", "api"),
    [
        ({}, "", "responses"),
        ({"base_url": "https://api.openai.com/v1"}, "http://127.0.0.1:1/v1", "responses"),
        ({}, "https://eu.api.openai.com/v1", "responses"),
        ({}, "http://127.0.0.1:1/v1", "chat"),
        ({"base_url": "https://api.openai.com.example/v1"}, "", "chat"),
        ({"base_url": "http://[broken"}, "", "chat"),
        ({"api": "chat"}, "", "chat"),
        ({"api": "responses", "base_url": "http://127.0.0.1:1/v1"}, "", "responses"),
    ],
)
def test_only_openais_own_address_defaults_to_responses(monkeypatch, keys, variable, api):
    monkeypatch.setenv("OPENAI_BASE_URL", variable)
    assert api_of(Tier(provider="openai", model="m", **keys)) == api


async def test_api_is_refused_on_another_provider(ws, bench):
    ws.write("workbench.toml", '[models.default]\napi = "responses"')
    with pytest.raises(WorkbenchError, match=r'workbench.toml:2: models.default.api: .*provider = "openai"'):
        await bench.run("talker", "hi")


@pytest.mark.parametrize(("first", "then"), [("responses", "chat"), ("openai", "responses")])
async def test_a_stored_run_keeps_its_api(ws, first, then):
    ws.provider = first
    ws.agent("talker", tools=["mark"], approval="all")
    ws.serve(*WORK)
    async with ws.open() as bench:
        paused = await bench.run("talker", "go")
    ws.tier(base_url=ws.api.url, api=then)
    async with ws.open() as bench:
        assert (await bench.answer(paused.pending[0].token, "approve")).output == "ok"
    assert [request.status for request in ws.api.requests] == [200, 200]


async def test_every_item_of_a_reply_goes_back_in_order(ws, bench):
    ws.serve(*WORK)
    assert (await bench.run("talker", "go")).output == "ok"
    _, reasoning, commentary, made, result = ws.api.requests[-1].body["input"]
    assert reasoning["encrypted_content"] and commentary["phase"] == "commentary"
    assert (made["type"], made["call_id"]) == ("function_call", result["call_id"])


async def test_a_conversation_goes_on_after_a_change_of_prompt_account_model_or_api(ws, bench):
    async def go_on():
        result = await bench.run("talker", "go", conversation="c")
        assert result.output == "ok", result.error

    ws.serve(*WORK)
    await go_on()
    ws.api.quirks = {"other_account"}
    await go_on()
    ws.api.quirks = set()
    ws.tier(base_url=ws.api.url, model="another")
    await go_on()
    ws.agent("talker", tools=["mark", "echo"])
    await go_on()
    for ws.provider in ("openai", "anthropic"):
        ws.serve(*WORK)
        await go_on()
        assert "opaque" not in json.dumps(ws.api.requests[-1].body)


@pytest.mark.parametrize(
    ("quirk", "thinking"),
    [("unverified", True), ("no_reasoning", True), ("no_reasoning", False), ("always_reasons", False)],
)
async def test_what_a_model_or_account_refuses_is_learnt_once(ws, bench, quirk, thinking):
    ws.agent("talker", tools=["mark"], thinking=thinking)
    ws.serve(*WORK)
    ws.api.quirks = {quirk}
    assert (await bench.run("talker", "go")).output == "ok"
    assert [request.status for request in ws.api.requests][-3:] == [400, 200, 200]


async def test_an_effort_that_was_asked_for_is_never_dropped(ws, bench):
    ws.agent("talker", effort="high")
    ws.serve(rule("talker", "ok"))
    ws.api.quirks = {"no_reasoning"}
    assert "reasoning.effort" in (await bench.run("talker", "go")).error.message


async def test_under_a_tight_budget_the_server_counts_the_prompt(ws, bench):
    ws.serve(rule("talker", "ok"))
    assert (await bench.run("talker", "word " * 2000, budget=0.009)).output == "ok"
    assert [request.path for request in ws.api.requests] == ["/v1/responses/input_tokens", "/v1/responses"]
