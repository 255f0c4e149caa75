"""What a refusal's code and headers say about trying again, which its status alone does not."""

import json

import pytest

from tests.support import fake_anthropic
from tests.support.workspace import PROVIDERS


def refuse_every_call(ws, status, error, headers):
    class Handler(fake_anthropic.Handler):
        def respond(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.server.requests.append(self.record)
            body = json.dumps({"type": "error", "error": {"message": "No."} | error}).encode()
            self.begin(status, {"content-type": "application/json", "content-length": str(len(body))} | headers)
            self.wfile.write(body)

    ws.agent("talker")
    ws.serve()
    ws.api.RequestHandlerClass = Handler


@pytest.mark.parametrize(
    ("provider", "status", "error"),
    [
        ("anthropic", 429, {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
        ("anthropic", 400, {"type": "invalid_request_error", "message": "Your credit balance is too low."}),
        ("openai", 429, {"type": "insufficient_quota", "code": "insufficient_quota"}),
        ("responses", 429, {"code": "credit_balance_exhausted"}),
    ],
)
async def test_a_lack_of_money_is_not_waited_out_and_spares_the_rest_of_a_batch(ws, bench, provider, status, error):
    ws.provider = provider
    refuse_every_call(ws, status, error, {})
    result = await bench.batch("talker", ["a", "b", "c"], concurrency=1)
    assert (result.status, result.error.kind, len(ws.api.requests)) == ("failed", "model", 1)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(("status", "advice", "tries"), [(500, "false", 1), (429, "false", 1), (400, "true", 5)])
async def test_the_servers_advice_overrules_the_status(ws, bench, provider, status, advice, tries):
    ws.provider = provider
    refuse_every_call(ws, status, {}, {"x-should-retry": advice, "retry-after-ms": "1", "retry-after": "60"})
    result = await bench.run("talker", "go")
    assert (result.error.kind, len(ws.api.requests)) == ("model", tries)
    [_, call] = await bench.steps(result.run_id)
    assert all(retry["delay_ms"] < 60_000 for retry in call.get("retries", []))
