import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

KEY = "crm-key-1234567890"


class Seen(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.seen.append(Seen(self.command, self.path, headers, body))
        reply = self.server.replies.pop(0) if self.server.replies else (200, {"ok": True})
        if reply == "hang":
            self.server.closing.wait()
        if reply in ("hang", "drop"):
            return
        status, content, *extra = reply
        sent = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        kind = "text/plain" if isinstance(content, bytes) else "application/json"
        for name, value in ({"Content-Type": kind, "Content-Length": len(sent)} | dict(*extra)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(sent)

    do_GET = do_POST = do_PUT = handle_any

    def log_message(self, *_):
        pass


@pytest.fixture
def servers():
    started = []

    def start():
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.seen, server.replies, server.closing = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        started.append(server)
        return server

    yield start
    for server in started:
        server.closing.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def crm(servers, ws, monkeypatch):
    server = servers()
    monkeypatch.setenv("CRM_KEY", KEY)
    monkeypatch.setenv("CRM", server.url)
    headers = {"Authorization": "Bearer $CRM_KEY", "X-Region": "${CRM_REGION:-eu}"}
    ws.define("lookup", implementation="http", config={"url": "${CRM}/people/{email}?v=2", "headers": headers})
    post = {"method": "post", "url": "$CRM/replies", "headers": headers, "timeout": "1s"}
    ws.define("post", implementation="http", config=post)
    return server


async def test_arguments_are_encoded_and_variables_are_filled_in(crm, bench):
    crm.replies.append((200, {"name": "Ana"}))
    result = await bench.run("lookup", {"email": "a+b/../c?@x.example#", "query": {"tag": ["ü &", 2], "all": True}})
    assert result.output == {"status": 200, "body": {"name": "Ana"}, "route": "pass"}
    [seen] = crm.seen
    assert seen.target == "/people/a%2Bb%2F..%2Fc%3F%40x.example%23?v=2&tag=%C3%BC+%26&tag=2&all=true"
    assert (seen.headers["authorization"], seen.headers["x-region"]) == (f"Bearer {KEY}", "eu")
    assert "idempotency-key" not in seen.headers


async def test_a_graph_routes_on_the_status_and_an_edge_fills_the_first_argument(crm, ws, bench):
    nodes = [{"id": "lookup"}, {"id": "new", "ref": "echo", "input": {"value": "{{input.status}}"}}]
    ws.define("job", graph={"nodes": nodes, "flow": "START -> lookup\nlookup ?pass-> END\nlookup ?fail-> new -> END"})
    crm.replies.append((404, b"nobody"))
    assert (await bench.run("job", "ana")).output == 404
    assert crm.seen[0].target == "/people/ana?v=2"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"email": ".."}, "another address"),
        ({"email": ""}, "another address"),
        ({"email": "a", "query": {"v": 1}}, "'v'"),
    ],
)
async def test_arguments_cannot_change_what_the_url_fixes(crm, bench, arguments, reason):
    assert reason in (await bench.run("lookup", arguments)).error.message
    assert crm.seen == []


@pytest.mark.parametrize(
    ("body", "kind", "sent"),
    [({"a": "é"}, "application/json", '{"a":"é"}'), ("Hi,\né", "text/plain; charset=utf-8", "Hi,\né")],
)
async def test_a_body_is_json_or_text(crm, bench, body, kind, sent):
    await bench.run("post", {"body": body})
    assert (crm.seen[0].method, crm.seen[0].headers["content-type"], crm.seen[0].body.decode()) == ("POST", kind, sent)


async def test_a_body_is_a_form_if_the_header_says_so(crm, ws, bench):
    headers = {"content-type": "application/x-www-form-urlencoded"}
    ws.define("form", implementation="http", config={"method": "PUT", "url": "$CRM/f", "headers": headers})
    await bench.run("form", {"body": {"to": "a&b", "n": 1}})
    assert crm.seen[0].body == b"to=a%26b&n=1"


@pytest.mark.parametrize("fault", ["hang", "drop"])
async def test_an_action_without_a_reply_may_have_happened(crm, bench, fault):
    crm.replies.append(fault)
    [question] = (await bench.run("post", {"body": "hello"})).pending
    assert "may or may not have acted" in question.question and len(crm.seen) == 1
    assert (await bench.answer(question.token, "retry")).output["route"] == "pass"
    first, second = crm.seen
    assert first.headers["idempotency-key"] == second.headers["idempotency-key"]


async def test_a_read_without_a_reply_only_fails(crm, bench):
    crm.replies.append("drop")
    result = await bench.run("lookup", "ana")
    assert result.status == "failed" and "no whole reply" in result.error.message


async def test_an_action_that_never_left_is_made_on_resume_without_asking(crm, servers, bench, monkeypatch):
    closed = servers()
    closed.shutdown()
    closed.server_close()
    monkeypatch.setenv("CRM", closed.url)
    failed = await bench.run("post", {"body": "hello"})
    assert "nothing was sent" in failed.error.message
    monkeypatch.setenv("CRM", crm.url)
    assert (await bench.resume(failed.run_id)).status == "done" and len(crm.seen) == 1


async def test_redirects_stay_on_the_server(crm, servers, bench):
    other = servers()
    crm.replies += [(302, b"", {"Location": "/moved"}), (307, b"", {"Location": other.url})]
    assert (await bench.run("lookup", "ana")).output == {"status": 307, "body": "", "route": "fail"}
    assert crm.seen[1].target == "/moved" and other.seen == []


async def test_the_body_is_bounded_and_only_text(crm, bench):
    crm.replies += [(200, ["x" * 3_000_000]), (200, b"\x89PNG\0\0", {"Content-Type": "image/png"}), (200, b"42")]
    huge, image, number = [(await bench.run("lookup", "ana")).output["body"] for _ in range(3)]
    assert len(huge) < 1_000_100 and huge.endswith("[Cut after 1,000,000 bytes.]")
    assert (image, number) == ("[The body is not text but image/png.]", "42")


async def test_no_secret_reaches_the_store(crm, ws, bench):
    crm.replies.append((401, {"error": f"{KEY} has expired"}))
    assert (await bench.run("lookup", "ana")).output["body"] == {"error": "[hidden] has expired"}
    for file in bench.home.rglob("*"):
        assert not file.is_file() or KEY.encode() not in file.read_bytes()


async def test_a_variable_that_is_not_set_is_named(crm, bench, monkeypatch):
    monkeypatch.delenv("CRM_KEY")
    assert "CRM_KEY is not set" in (await bench.run("lookup", "ana")).error.message


async def test_a_header_with_a_line_break_is_refused(crm, bench, monkeypatch):
    monkeypatch.setenv("CRM_KEY", f"{KEY}\r\nX-Other: 1")
    message = (await bench.run("lookup", "ana")).error.message
    assert "Authorization" in message and KEY not in message and crm.seen == []


async def test_an_argument_cannot_follow_a_variable_into_the_host(ws, bench):
    ws.define("open", implementation="http", config={"url": "${CRM:-http://127.0.0}.{rest}/"})
    assert "url's host" in (await bench.run("open", "1")).error.message


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"url": "https://{tenant}.crm.example/"}, "host"),
        ({"url": "https://crm.example{rest}"}, "host"),
        ({"url": "https://crm.example/{{input}}"}, "single braces"),
        ({"url": "https://crm.example/{query}"}, "another argument"),
        ({"url": "ftp://crm.example/"}, "http://"),
        ({"url": "https://crm.example/", "method": "FETCH"}, "FETCH"),
        ({"url": "https://crm.example/", "headers": {"Bad Name": "x"}}, "header"),
        ({"url": "https://crm.example/", "headers": {"X-Price": "5$"}}, "$$"),
    ],
)
async def test_check_finds_mistakes(ws, bench, config, reason):
    ws.define("bad", implementation="http", config=config)
    [problem] = await bench.check()
    assert reason in problem.message
