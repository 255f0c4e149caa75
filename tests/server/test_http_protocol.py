"""Routes, their description, and what bad requests get."""

import asyncio
import json
import re
from pathlib import Path

from tests.support.workspace import probe
from workbench import Workbench
from workbench.api.reading import Reader
from workbench.errors import Unavailable
from workbench.values import MAX_INPUT_BYTES


async def test_the_description_and_the_manual_list_exactly_the_real_routes(one):
    described = (await one.get("openapi.json")).json()
    listed = {(method.upper(), path) for path, methods in described["paths"].items() for method in methods}
    manual = (Path(__file__).parents[2] / "docs/server.md").read_text()
    listed = {(method, re.sub(r"(?<=/api/client/).*", "{method}", path)) for method, path in listed}
    assert listed == set(re.findall(r"`(GET|POST) (/\S+)`", manual))
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(described))) == set(
        described["components"]["schemas"]
    )
    for path in described["paths"].keys() - {"/health"}:
        for method in ("GET", "POST", "PUT", "DELETE"):
            url = re.sub(r"\{\w+\}", "x", path).removeprefix("/api/")
            response = await one.request(method, url, headers={"authorization": "Bearer wb_wrong"})
            assert response.status_code == 401 and response.json()["error"], (method, path)
    assert (await one.get("no", headers={"authorization": ""})).status_code == 401
    assert (await one.put("runs")).status_code == 405


async def test_the_description_lists_the_statuses_and_the_kinds_of_error(one):
    described = (await one.get("openapi.json")).json()
    schemas = described["components"]["schemas"]
    assert {"done", "paused"} <= set(schemas["Status"]["enum"])
    assert {"budget", "tool"} <= set(schemas["ErrorKind"]["enum"])
    [status] = [each for each in described["paths"]["/api/runs"]["get"]["parameters"] if each["name"] == "status"]
    assert "interrupted" in status["schema"]["anyOf"][0]["enum"]


async def test_bad_requests_get_json_and_start_nothing(ws, one):
    ws.graph("job", None, probe("a"))
    ws.graph("shaped", None, probe("a"), input_schema={"type": "object"})
    ws.define("leaky", implementation="run_command", config={"command": "curl --key hunter2"})
    ws.agent("chat")
    ws.graph("broken", None, {"id": "leaky"})
    for body, status, field in (
        (b"", 400, None),
        (b"\xff", 400, None),
        (b"[]", 400, None),
        (b"[" * 100_000, 400, None),
        (b'{"agent": "job", "input": NaN}', 400, None),
        ({}, 400, "agent"),
        ({"agent": "job", "budget": -1}, 400, "budget"),
        ({"agent": "job", "wait": "no"}, 400, "wait"),
        ({"agent": "job", "person": "root"}, 400, "person"),
        ({"agent": "job", "conversation_id": "c"}, 400, None),
        ({"agent": "shaped", "input": "text"}, 400, None),
        ({"agent": "chat"}, 400, None),
        ({"agent": "broken"}, 409, None),
        *(({"agent": name}, 404, None) for name in ("jbo", "mark", "read_file", "leaky")),
    ):
        response = await one.post("runs", content=body if isinstance(body, bytes) else json.dumps(body))
        assert (response.status_code, *response.json().get("fields", [None])) == (status, field), body
        assert response.json()["error"] and "hunter2" not in response.text and str(ws.dir) not in response.text
        assert not re.search("--input-json|standard input", response.text)
    assert "`workbench" not in (await one.get("conversations/none")).text
    assert (await one.post("runs", json={"agent": "job"}, headers={"workbench-hops": "-1"})).status_code == 400
    for path, status in (
        ("runs?limit=-1", 400),
        ("runs?status=don", 400),
        ("runs/", 404),
        ("runs/%00", 404),
        ("no", 404),
    ):
        response = await one.get(path)
        assert (response.status_code, "error" in response.json()) == (status, True), path
    assert (await one.get("runs")).json() == []


async def test_a_fault_is_json_too(one, monkeypatch):
    monkeypatch.setattr(Reader, "pending", lambda *_: 1 / 0)
    response = await one.get("pending")
    assert (response.status_code, list(response.json())) == (500, ["error"])


async def test_a_store_that_is_unavailable_asks_for_another_try(one, monkeypatch):
    def stuck(*_):
        raise Unavailable("Process 7 holds the lock.")

    monkeypatch.setattr(Reader, "pending", stuck)
    response = await one.get("pending")
    assert (response.status_code, response.json()) == (503, {"error": "Process 7 holds the lock."})
    assert int(response.headers["retry-after"]) > 0


async def test_health_does_not_wait_for_a_store_that_is_down(server, one, monkeypatch):
    monkeypatch.setattr("workbench.server.app._HEALTH_SECONDS", 0.01)
    monkeypatch.setattr(Workbench, "load", lambda _: asyncio.Event().wait())
    assert (await one.get(f"http://127.0.0.1:{server.port}/health")).status_code == 503


async def test_an_oversized_body_is_refused_before_it_ends(server, one):
    chunk = b"100000\r\n" + b" " * 0x100000 + b"\r\n"
    for framing, sent in ((f"content-length: {MAX_INPUT_BYTES + 1}", b""), ("transfer-encoding: chunked", chunk * 17)):
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        head = (
            f"POST /api/runs HTTP/1.1\r\nhost: x\r\nauthorization: {one.headers['authorization']}\r\n{framing}\r\n\r\n"
        )
        writer.write(head.encode() + sent)
        assert b" 413 " in await reader.readuntil(b"\r\n\r\n")
        assert "16 MB" in json.loads(await reader.readline())["error"]
        writer.close()
    whole = await one.post("runs", content=b" " * (MAX_INPUT_BYTES + 1), headers={"connection": "close"})
    assert whole.status_code == 413
