"""`serve` and `token` as processes."""

import json
import signal
import socket
import subprocess
import sys

import httpx2
import pytest

from tests.support.workspace import probe, wait_for


def start(ws, token):
    process = ws.start("serve", "--port", 0, stderr=subprocess.PIPE)
    url = process.stderr.readline().split()[-1]
    headers = {"authorization": f"Bearer {token}"}
    client = httpx2.Client(base_url=f"{url}/api/", headers=headers, trust_env=False, timeout=60)
    return process, ws.stack.enter_context(client)


async def issue(bench):
    secret, _ = await bench.acting_as("one").issue_token()
    return secret


def test_tokens_are_made_listed_and_revoked_and_never_kept(ws, people):
    assert "'onr'" in ws.cli("token", "onr", code=2).stderr
    token = ws.cli("token", "one").stdout.strip()
    process, client = start(ws, token)
    assert client.get("runs").status_code == 200
    [listed] = ws.json("token", "--list")
    assert listed["person"] == "one" and token not in json.dumps(listed)
    assert not any(token.encode() in file.read_bytes() for file in (ws.dir / ".workbench").glob("runs.db*"))
    ws.cli("token", "--revoke", listed["id"][:5])
    assert client.get("runs").status_code == 401
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), process.stderr.read()) == (130, "")


async def test_sigterm_ends_open_requests_and_the_next_server_goes_on(ws, bench):
    ws.graph("job", None, probe("a"), probe("b", until="go"))
    token = await issue(bench)
    process, client = start(ws, token)
    with (
        client.stream("POST", "runs", json={"agent": "job"}, headers={"accept": "application/x-ndjson"}) as response,
        socket.create_connection(("127.0.0.1", client.base_url.port)) as stalled,
    ):
        head = f"POST /api/runs HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\ncontent-length: 9\r\n\r\n"
        stalled.sendall(head.encode())
        wait_for(lambda: "b" in ws.marks() and client.get("runs"))
        process.terminate()
        last = json.loads(list(response.iter_lines())[-1])
        assert b" 503 " in stalled.recv(1000)
    assert (process.wait(30), last["type"], last["status"]) == (143, "result", "interrupted")
    assert "Traceback" not in process.stderr.read()

    ws.release("go")
    _, client = start(ws, token)
    wait_for(lambda: client.get(f"runs/{last['run_id']}").json()["status"] == "done")
    assert ws.marks().count("a") == 1


def test_a_port_in_use_is_refused(ws):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} on 127.0.0.1 is in use" in ws.cli("serve", "--port", port, code=2).stderr


@pytest.mark.parametrize("arguments", [(), ("one", "--revoke", "ab")])
def test_token_wants_one_thing_to_do(ws, arguments):
    assert "--list" in ws.cli("token", *arguments, code=2).stderr


def test_a_missing_extra_is_named(ws):
    program = "import sys; sys.modules['uvicorn'] = None; from workbench.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "serve"], cwd=ws.root, capture_output=True, text=True)
    assert done.returncode == 2 and "pip install '.[serve]'" in done.stderr
