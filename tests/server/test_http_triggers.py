"""Webhooks, signed as each sender signs them, and the routes for admins."""

import asyncio
import base64
import hashlib
import hmac
import json
import time
from urllib.parse import urlencode

import httpx2
import pytest

from tests.support.intake import set_triggers, trigger_settings
from tests.support.workspace import until

KEY = b"twenty-four bytes long!!"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
SCHEMES = ["github", "stripe", "slack", "standard"]


def signed(scheme, body, id="one", age=0):
    at = str(int(time.time()) - age)

    def mac(before, key=None):
        return hmac.new(key or SECRET.encode(), before.encode() + body, hashlib.sha256)

    standard = base64.b64encode(mac(f"{id}.{at}.", KEY).digest()).decode()
    return {
        "github": {"X-Hub-Signature-256": f"sha256={mac('').hexdigest()}", "X-GitHub-Delivery": id},
        "stripe": {"Stripe-Signature": f"t={at},v1=0ld,v1={mac(f'{at}.').hexdigest()},v0=00"},
        "slack": {"X-Slack-Signature": f"v0={mac(f'v0:{at}:').hexdigest()}", "X-Slack-Request-Timestamp": at},
        "standard": {"Webhook-Id": id, "Webhook-Timestamp": at, "Webhook-Signature": f"v1,b2xk v1,{standard}"},
    }[scheme]


@pytest.fixture
async def sender(server, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    async with httpx2.AsyncClient(base_url=server.url, trust_env=False, verify=False, timeout=60) as client:

        async def send(scheme, body, *, headers=None, name="hook", **signing):
            raw = body if isinstance(body, bytes) else json.dumps(body).encode()
            headers = signed(scheme, raw, **signing) | (headers or {})
            response = await client.post(f"/hooks/{name}", content=raw, headers=headers)
            return response.status_code, response.json()

        yield send


def hook(scheme, **keys):
    return {"webhook": {"scheme": scheme, "secret_env": "HOOK_SECRET"}, "input": "{{input.body.text}}"} | keys


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_redeliveries_get_the_one_run(ws, server, sender, scheme):
    set_triggers(ws, hook=hook(scheme))
    bodies = [{"id": "one", "event_id": "one", "text": "hi", "try": number} for number in range(4)]
    replies = await asyncio.gather(*(sender(scheme, body) for body in bodies))
    assert replies == [(202, {"run_id": replies[0][1]["run_id"]})] * 4
    await server.reaches(replies[0][1]["run_id"], "done")
    _, other = await sender(scheme, {"id": "two", "event_id": "two", "text": "hi"}, id="two")
    await server.reaches(other["run_id"], "done")
    assert ws.marks() == ["hi", "hi"]


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_a_wrong_missing_or_stale_signature_is_refused(ws, bench, sender, scheme):
    set_triggers(ws, hook=hook(scheme))
    blank = dict.fromkeys(signed(scheme, b""), "")
    not_ascii = dict.fromkeys(blank, b"v1=\xff,t=\xff v1,\xff")
    attempts = [{"headers": signed(scheme, b"another body")}, {"headers": blank}, {"headers": not_ascii}]
    if scheme != "github":
        attempts += [{"age": 400}, {"age": -400}]
    for attempt in attempts:
        status, body = await sender(scheme, {"text": "hi"}, **attempt)
        assert status == 401
    [trigger] = await bench.triggers()
    assert (trigger["last_refused"]["reason"], trigger["last_event"]) == (body["error"], None)


async def test_the_event_holds_no_credential(ws, bench, sender):
    set_triggers(ws, hook={"webhook": hook("slack")["webhook"]})
    headers = {"Authorization": "Basic hush", "Cookie": "hush", "X-Api-Key": "hush", "X-Slack-Retry-Num": "1"}
    _, receipt = await sender("slack", {"token": "hush", "text": "hi"}, headers=headers)
    event = (await bench.header(receipt["run_id"]))["input"]
    assert event["body"] == {"text": "hi"} and event["headers"]["x-slack-retry-num"] == "1"
    assert "hush" not in json.dumps(event) and "x-slack-signature" not in event["headers"]


async def test_what_needs_no_run(ws, bench, sender, monkeypatch):
    set_triggers(ws, slack=hook("slack"), hook=hook("github", when="input.body.text != 'no'"))
    challenge = {"type": "url_verification", "challenge": "abc"}
    assert await sender("slack", challenge, name="slack") == (200, {"challenge": "abc"})
    assert (await sender("slack", challenge, name="slack", age=400))[0] == 401
    assert await sender("github", {"text": "no"}) == (200, {"ignored": True})
    assert await sender("github", {}, id="ping", headers={"X-GitHub-Event": "ping"}) == (200, {"ignored": True})
    assert (await sender("github", {}, name="other"))[0] == 404
    monkeypatch.setenv("HOOK_SECRET", "")
    assert (await sender("github", {"text": "hi"}))[0] == 503
    assert await bench.runs() == []


async def test_a_form_is_read_and_an_event_beyond_the_daily_budget_waits(ws, server, sender):
    set_triggers(ws, hook=hook("github", daily_budget=0))
    status, receipt = await sender("github", urlencode({"payload": '{"text": "a & b"}'}).encode())
    assert (status, receipt["waiting"]) == (202, True)
    set_triggers(ws, hook=hook("github"))
    await until(ws.marks)
    await server.reaches(receipt["run_id"], "done")
    assert ws.marks() == ["a & b"]


async def test_an_admin_retries_a_body_that_was_not_json(ws, people, sender, root, one):
    ws.graph("job", None, {"id": "send"})
    ws.write("workbench.toml", people + trigger_settings(hook=hook("github")))
    status, receipt = await sender("github", b"not JSON \xff")
    assert (status, receipt["run_id"]) == (202, None)
    [event] = (await root.get("triggers/hook/events", params={"state": "failed"})).json()
    assert (await root.get("triggers")).json()[0]["failures"] == [event]
    for request in (one.get("triggers"), one.get("triggers/hook/events"), one.post(f"events/{event['id']}/retry")):
        assert (await request).status_code == 403

    ws.write("workbench.toml", people + trigger_settings(hook=hook("github", input="{{input.body}}")))
    assert (await root.post(f"events/{event['id']}/retry")).json()["state"] == "waiting"
    assert await until(ws.marks) == ["not JSON \ufffd"]
    assert (await root.post(f"events/{event['id']}/dismiss")).status_code == 409
    assert (await root.get("openapi.json")).json()["paths"]["/hooks/{name}"]["post"]["security"] == []


async def test_a_delivery_is_kept_while_its_trigger_has_errors(ws, sender):
    set_triggers(ws, hook=hook("github", when="input.body.text =="))
    assert (await sender("github", {"text": "hi"}))[1]["run_id"] is None
    set_triggers(ws, hook=hook("github"))
    assert (await sender("github", {"text": "hi"}))[1]["run_id"]
    assert await until(ws.marks) == ["hi"]
