"""Keys, and servers that are down, slow or speak nonsense: the same for every API."""

import json
import socket
import time
from contextlib import suppress

import pytest

from tests.support import fake_anthropic
from tests.support.workspace import PROVIDERS, rule
from workbench import WorkbenchError

KEY = "sk-local-0123456789"
STREAM = "text/event-stream"


@pytest.fixture(params=PROVIDERS, autouse=True)
def provider(request, ws, monkeypatch):
    monkeypatch.setattr("workbench.engine.agent.model_calls._FIRST_BACKOFF_SECONDS", 0.001)
    ws.provider = request.param
    ws.agent("talker")
    ws.serve(rule("talker", "ok"))
    return "anthropic" if request.param == "anthropic" else "openai"


@pytest.fixture
def headers(monkeypatch):
    seen, handle = [], fake_anthropic.Handler.do_POST
    monkeypatch.setattr(fake_anthropic.Handler, "do_POST", lambda self: (seen.append(str(self.headers)), handle(self)))
    return seen


def answer_with(ws, patch, status, kind, body):
    def respond(self):
        self.rfile.read(int(self.headers["content-length"]))
        data = body if isinstance(body, bytes) else body.encode()
        self.begin(status, {"content-type": kind, "content-length": str(len(data))})
        self.wfile.write(data)

    patch.setattr(ws.api.RequestHandlerClass, "respond", respond)


def event(data):
    return f"event: message_start\ndata: {data}\n\n"


async def test_a_tiers_own_server_gets_only_its_own_key(ws, bench, monkeypatch, headers):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "private")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: private\nauthorization: Bearer private\nX-API-Key: private")
    monkeypatch.setenv("LOCAL_KEY", KEY)
    assert (await bench.run("talker", "hi")).status == "done"
    ws.tier(base_url=ws.api.url, api_key_env="LOCAL_KEY")
    assert (await bench.run("talker", "hi")).status == "done"
    assert [KEY in sent for sent in headers] == [False, True] and "private" not in "".join(headers)
    assert not [row for row in ws.sql("SELECT data FROM plans") if ws.api.url in row[0]]


async def test_the_sdks_own_variables_work_and_the_others_are_not_read(ws, bench, monkeypatch, headers, provider):
    ws.tier()
    for name in ("anthropic", "openai"):
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"key-for-{name}")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", ws.api.url)
    assert (await bench.run("talker", "hi")).output == "ok"
    assert f"key-for-{provider}" in headers[0] and headers[0].count("key-for-") == 1


async def test_with_no_way_to_a_model_the_message_lists_the_ways(ws, bench, provider):
    ws.tier()
    with pytest.raises(WorkbenchError, match=rf"(?s){provider.upper()}_API_KEY.*base_url.*--script"):
        await bench.run("talker", "hi")
    ws.tier(base_url="localhost:11434")
    with pytest.raises(WorkbenchError, match="not a web address"):
        await bench.run("talker", "hi")


async def test_a_server_that_is_down_fails_the_step_until_it_is_back(ws, bench):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        ws.tier(base_url=f"http://me:hunter2@{host}")
        failed = await bench.run("talker", "hi")
    assert f"connection to {host} failed" in failed.error.message and "hunter2" not in failed.error.message
    assert failed.usage.total == 0
    ws.tier(base_url=ws.api.url)
    assert (await bench.resume(failed.run_id)).output == "ok"


@pytest.mark.parametrize("hang", [{"delay": 60}, {"text": "late", "chunk_delay": 60}], ids=["at once", "in mid-stream"])
async def test_silence_ends_at_the_tiers_timeout(ws, bench, hang):
    ws.serve(rule("talker", hang))
    ws.tier(base_url=ws.api.url, timeout="80ms")
    failed = await bench.run("talker", "hi")
    assert "silent for 0.08 seconds (the `timeout` under [models.default]" in failed.error.message
    ws.serve(rule("talker", "ok"))
    assert (await bench.resume(failed.run_id)).output == "ok"


async def test_comments_and_pings_count_as_silence(ws, bench, monkeypatch):
    def respond(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.begin(200, {"content-type": STREAM, "connection": "close"})
        with suppress(OSError):
            for _ in range(300):
                self.wfile.write(b': alive\n\nevent: ping\ndata: {"type": "ping"}\n\n')
                time.sleep(0.01)

    monkeypatch.setattr("workbench.engine.agent.model_calls.MAX_ATTEMPTS", 1)
    monkeypatch.setattr(ws.api.RequestHandlerClass, "respond", respond)
    ws.tier(base_url=ws.api.url, timeout=0.2)
    assert "silent for 0.2 seconds" in (await bench.run("talker", "hi")).error.message


async def test_a_reply_that_trickles_on_is_ended_too(ws, bench, monkeypatch):
    monkeypatch.setattr("workbench.engine.agent.model_calls.MAX_ATTEMPTS", 1)
    monkeypatch.setattr("workbench.providers.streaming._CALL_SECONDS", 0.5)
    ws.serve(rule("talker", {"text": "x" * 9000, "chunk_size": 1, "chunk_delay": 0.01}))
    ws.tier(base_url=ws.api.url, timeout=0.5)
    assert "did not finish its reply" in (await bench.run("talker", "hi")).error.message


async def test_nonsense_fails_the_step_in_plain_words(ws, bench, monkeypatch):
    wrong_types = {"type": "message_start", "message": {"usage": {"input_tokens": "x"}}, "choices": [{"delta": 7}]}
    if ws.provider == "responses":
        wrong_types = {"type": "response.output_text.delta", "delta": 7}
    for kind, body, words in [
        ("text/html", "<html>Sign in</html>", "text/html, not a model's reply (check `base_url`"),
        ("application/json", '{"hello": 1}', "application/json, not a model's reply"),
        (STREAM, "", "ended before the reply was complete"),
        (STREAM, b"\xff\xfe\x00junk\n\n", "127.0.0.1"),
        (STREAM, event("{broken"), "makes no sense"),
        (STREAM, event("[1, 2]"), "makes no sense"),
        (STREAM, event("[" * 100_000), "makes no sense"),
        (STREAM, event(json.dumps(wrong_types)), "makes no sense"),
    ]:
        with monkeypatch.context() as patch:
            answer_with(ws, patch, 200, kind, body)
            failed = await bench.run("talker", "hi")
        assert failed.error.kind == "model" and words in failed.error.message, body[:80]
        assert "attribute" not in failed.error.message
        assert (await bench.resume(failed.run_id)).output == "ok"


async def test_a_key_that_the_server_echoes_is_kept_nowhere(ws, bench, monkeypatch):
    monkeypatch.setenv("LOCAL_KEY", KEY)
    ws.tier(base_url=ws.api.url, api_key_env="LOCAL_KEY")
    error = json.dumps({"type": "error", "error": {"type": "api_error", "message": f"Bad key {KEY}"}})
    for answer in [
        (401, "application/json", error),
        (502, "text/html", f"<p>{KEY}</p>"),
        (400, "text/plain", KEY * 100),
        (200, STREAM, f"event: error\ndata: {error}\n\n"),
    ]:
        answer_with(ws, monkeypatch, *answer)
        assert "[key]" in (await bench.run("talker", "hi")).error.message
    assert KEY[:4] not in str(ws.sql("SELECT data FROM events UNION ALL SELECT data FROM plans"))


async def test_a_run_is_not_resumed_with_another_provider(ws, bench, provider):
    ws.serve(rule("talker", {"status": 400}, times=1), rule("talker", "ok"))
    failed, url = await bench.run("talker", "hi"), ws.api.url
    started_with, ws.provider = ws.provider, {"openai": "anthropic", "anthropic": "openai"}[provider]
    ws.tier(model="other", base_url=url)
    ws.provider = started_with
    with pytest.raises(WorkbenchError, match=f"started with the provider '{provider}'"):
        await bench.resume(failed.run_id)
    ws.tier(model="other", base_url=url)
    assert (await bench.resume(failed.run_id)).output == "ok"
    assert len(ws.api.requests) == 2 and ws.calls()[0]["model"] == ws.calls()[1]["model"]
