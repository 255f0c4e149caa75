import asyncio
import contextlib
import re
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from tests.support.workspace import Workspace, probe, rule, statuses, until, wait_for


def serve(ws):
    """The address of a `workbench serve` for the workspace, and its process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = ws.start("serve", "--port", port, stderr=subprocess.DEVNULL)

    def listening():
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    wait_for(listening)
    return f"http://127.0.0.1:{port}", process


@pytest.fixture(scope="module")
def far(tmp_path_factory):
    """Each call of its `writer` costs 2,000 micros, and could cost a little over 5,000."""
    far = Workspace(tmp_path_factory.mktemp("far"))
    with far.stack:
        far.serve(rule("writer", {"text": "Written.", "usage": {"input_tokens": 500, "output_tokens": 300}}))
        far.agent("writer")
        far.question("agree", "yes", "no")
        held = {"id": "hold", "ref": "send", "input": {"name": "{{ run.input }}", "until": "{{ run.input }}"}}
        far.graph("slow", "writer -> hold", held)
        far.graph("asking", "START -> agree")
        far.graph("flaky", "writer -> sent -> shaky", probe("sent", "send"), probe("shaky", "fail", times=2))
        far.graph("twice", "writer -> again", {"id": "again", "ref": "writer"})
        far.other_token = far.cli("token", "omar").stdout.strip()
        far.token = far.cli("token", "ines").stdout.strip()
        far.env["OWN_TOKEN"] = far.other_token
        far.url, _ = serve(far)
        config = {"url": far.url, "agent": "circle", "token_env": "OWN_TOKEN"}
        far.define("back", implementation="remote", config=config)
        far.graph("circle", "START -> back")
        yield far


@pytest.fixture
def link(ws, far, monkeypatch):
    monkeypatch.setenv("FAR_TOKEN", far.token)
    ws.env["FAR_TOKEN"] = far.token

    def link(agent, **config):
        config = {"url": far.url, "agent": agent, "token_env": "FAR_TOKEN"} | config
        ws.define("away", implementation="remote", config=config)

    ws.graph("job", "START -> away")
    return link


def get(far, path):
    return httpx2.get(f"{far.url}/api/{path}", headers={"Authorization": f"Bearer {far.token}"}).json()


def post(far, path, **body):
    return httpx2.post(f"{far.url}/api/{path}", json=body, headers={"Authorization": f"Bearer {far.token}"}).json()


def runs(far, input):
    return [run for run in get(far, "runs") if run["input"] == input]


def stored(ws):
    return b"".join(file.read_bytes() for file in (ws.dir / ".workbench").glob("runs.db*")).decode(errors="replace")


def test_a_caller_killed_in_mid_call_reuses_the_remote_run_and_pays_once(ws, far, link):
    link("slow")
    headers = {"Authorization": f"Bearer {ws.cli('token', 'ana').stdout.strip()}"}
    url, caller = serve(ws)
    body = {"agent": "job", "input": "killed", "budget": 0.05, "wait": False}
    run_id = httpx2.post(f"{url}/api/runs", json=body, headers=headers).json()["run_id"]
    wait_for(lambda: "killed" in far.marks() and ws.sql("SELECT 1 FROM events WHERE type = 'charged'"))
    caller.kill()
    caller.wait()
    far.release("killed")
    result = ws.json("resume", run_id)
    [there] = runs(far, "killed")
    assert result["output"] == "killed" and far.marks().count("killed") == 1
    assert (result["cost_micros"], result["usage"]) == (2000, there["usage"])
    assert get(far, f"runs/{there['run_id']}")["steps"][0]["budget_micros"] == 50_000
    assert far.token not in stored(ws)


def test_a_paused_remote_run_says_where_to_answer(ws, far, link):
    link("asking")
    caller = ws.start("run", "job", "ask", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    address = re.search(r"http://\S+", caller.stderr.readline())[0]
    httpx2.post(address, json={"answer": "yes"}, headers={"Authorization": f"Bearer {far.token}"}).raise_for_status()
    assert "yes" in caller.stdout.read() and caller.wait() == 0
    assert address in ws.cli("show", ws.sql("SELECT run_id FROM events")[0][0]).stdout


async def test_a_retry_and_a_resume_go_on_with_the_same_failed_remote_run(ws, bench, far, link):
    link("flaky", url=f"{far.url}/api/")
    ws.graph("job", None, {"id": "away", "retries": 1})
    failed = await bench.run("job", "flaky", budget=0.05)
    assert failed.error.kind == "tool" and "shaky broke" in failed.error.message
    assert (await bench.fork(failed.run_id, "away")).pending[0].options == ["retry", "skip", "fail"]
    done = await bench.resume(failed.run_id)
    assert (done.output, done.cost_micros, far.marks().count("sent")) == ("shaky", 2000, 1)
    assert [run["status"] for run in runs(far, "flaky")] == ["done"]


async def test_a_raised_budget_goes_on_with_the_same_stopped_remote_run(bench, far, link):
    link("twice")
    stopped = await bench.run("job", "raised", budget=0.006)
    assert (stopped.status, stopped.cost_micros) == ("stopped", 2000)
    assert (await bench.resume(stopped.run_id, budget=0.02)).cost_micros == 4000
    [there] = runs(far, "raised")
    assert get(far, f"runs/{there['run_id']}")["steps"][0]["budget_micros"] == 20_000


async def test_a_timeout_keeps_the_remote_run_and_only_a_person_replaces_it(bench, far, link, monkeypatch):
    link("slow", timeout=0.5)
    failed = await bench.run("job", "left", budget=1)
    [there] = runs(far, "left")
    assert there["status"] == "running" and f"workbench cancel {there['run_id']}" in failed.error.message

    monkeypatch.setenv("FAR_TOKEN", far.other_token)
    [question] = (await bench.resume(failed.run_id)).pending
    assert "another person's" in question.question
    monkeypatch.setenv("FAR_TOKEN", far.token)
    assert (await bench.answer(question.token, "retry")).error.kind == "timeout" and len(runs(far, "left")) == 1

    post(far, f"runs/{there['run_id']}/cancel")
    [question] = (await bench.resume(failed.run_id)).pending
    assert "was cancelled" in question.question and question.options == ["retry", "skip", "fail"]
    far.release("left")
    await bench.answer(question.token, "retry")
    assert [run["status"] for run in runs(far, "left")][1:] == ["cancelled"]


async def test_waiting_for_a_person_there_takes_neither_time_nor_a_place(ws, bench, far, link):
    link("asking")
    ws.graph("job", None, {"id": "away", "over": "input", "concurrency": 1}, timeout=1.5)
    run_id = (await bench.run("job", ["one", "two"], wait=False)).run_id
    await until(lambda: len(ws.sql("SELECT DISTINCT path FROM events WHERE path LIKE '%/waiting'")) == 2)
    await asyncio.sleep(1.5)
    assert (await bench.result(run_id)).status == "running"
    for question in get(far, "pending"):
        post(far, f"pending/{question['token']}", answer="yes")
    assert (await bench.wait(run_id)).status == "done"


async def test_a_caller_that_fails_elsewhere_names_the_remote_run_that_it_leaves(ws, bench, far, link):
    link("asking")
    ws.graph("job", "START -> away\nSTART -> broken", probe("broken", "fail"))
    failed = await bench.run("job", "behind")
    [there] = runs(far, "behind")
    assert "broken broke" in failed.error.message and f"workbench cancel {there['run_id']}" in failed.error.message
    assert post(far, f"runs/{there['run_id']}/cancel")["status"] == "cancelled"


async def test_a_cycle_of_remote_calls_is_refused(bench, link):
    link("circle")
    message = (await bench.run("job", "round")).error.message
    assert "more than 8 remote calls" in message and message.count("The remote run") == 8


async def test_calls_side_by_side_stay_within_the_callers_budget(bench, far, link):
    link("writer")
    result = await bench.batch("job", ["shared"] * 4, budget=0.009)
    spent = sum(run["cost_micros"] for run in runs(far, "shared"))
    assert (result.status, result.error.kind) == ("stopped", "budget") and 0 < result.cost_micros == spent <= 9000
    assert (await bench.resume(result.run_id, budget=1)).output == ["Written."] * 4


async def test_money_promised_to_a_remote_run_stays_reserved_over_a_resume(ws, far, link):
    link("slow")
    script = ws.script(local=[{"text": "Here.", "usage": {"input_tokens": 10, "output_tokens": 10}}])
    ws.agent("local")
    ws.graph("job", "START -> first -> local\nSTART -> echo -> away", probe("first", until="go"))
    async with ws.open() as bench:
        started = await bench.run("job", "promised", budget=0.05, script=script, wait=False)
        await until(lambda: "promised" in far.marks())
        ws.release("go")
        await until(lambda: ws.sql("SELECT 1 FROM events WHERE path = 'local/model'"))
    assert runs(far, "promised")[0]["status"] == "running"
    async with ws.open() as bench:
        await bench.resume(started.run_id, wait=False)
        await asyncio.sleep(0.3)
        assert (await statuses(bench, started))["local/model"] == "running"
        far.release("promised")
        assert (await bench.wait(started.run_id)).status == "done"


@pytest.mark.parametrize("how", ["cancel", "cancel-later", "time-cap"])
async def test_ending_the_call_cancels_the_remote_run(ws, bench, far, link, how):
    link("slow")
    ws.graph("job", "START -> away", **({"timeout": 1} if how == "time-cap" else {}))
    run_id = (await bench.run("job", how, wait=False)).run_id
    if how.startswith("cancel"):
        await until(lambda: how in far.marks() and ws.sql("SELECT 1 FROM events WHERE type = 'charged'"))
        if how == "cancel-later":
            bench.interrupt()
            assert (await bench.wait(run_id)).status == "interrupted" and runs(far, how)[0]["status"] == "running"
        await bench.cancel(run_id)
    result = await bench.wait(run_id)
    [there] = runs(far, how)
    assert there["status"] == "cancelled" and result.cost_micros == there["cost_micros"]


async def test_a_fork_asks_before_it_repeats_the_call_and_a_stub_makes_none(bench, far, link):
    link("writer")
    fork = await bench.fork((await bench.run("job", "forked")).run_id, "away")
    assert fork.pending[0].options == ["retry", "skip", "fail"]
    assert (await bench.run("job", "forked", stub=True)).output == {"stub": True}
    assert len(runs(far, "forked")) == 1


@contextlib.contextmanager
def impostor(status, body, **headers):
    """Gives one reply to everything, or none if `status` is None, and keeps the keys that it was sent."""
    keys, done = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            keys.append(self.headers["Idempotency-Key"])
            if status is None:
                done.wait()
                return
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.replace("TOKEN", self.headers["Authorization"]).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", keys
        finally:
            done.set()
            server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (200, "<html>", "not a run"),
        (500, '{"error": "bad TOKEN"}', "bad Bearer [hidden]"),
        (307, "", "redirect"),
        (None, "", "within 0.3s"),
    ],
)
async def test_a_faulty_server_fails_the_step_and_a_resume_keeps_the_key(ws, bench, far, link, status, body, words):
    with impostor(status, body, Location=f"{far.url}/api/runs") as (url, keys):
        link("writer", url=url, timeout=0.3)
        failed = await bench.run("job", words, budget=1)
        await bench.resume(failed.run_id)
    assert words in failed.error.message and keys == [keys[0]] * 2 and runs(far, words) == []
    assert "cannot be reached" in (await bench.resume(failed.run_id)).error.message
    link("writer")
    assert (await bench.resume(failed.run_id)).output == "Written."
    assert far.token not in stored(ws)


async def test_money_lost_by_a_finished_item_stays_spent_when_its_batch_resumes(ws, bench, link):
    ws.question("check", "yes", "no")
    flow = "echo ?(run.input == 'later')-> check -> away\necho ?else-> away\naway ?error-> sorry"
    ws.graph("job", flow, {"id": "echo", "value": "ready"}, {"id": "sorry", "value": "Sorry."})
    with impostor(500, "{}") as (url, keys):
        link("writer", url=url)
        paused = await bench.batch("job", ["at once", "later"], budget=1)
        result = await bench.answer(paused.pending[0].token, "yes")
    assert result.status == "stopped" and len(set(keys)) == 1


async def test_a_node_named_like_the_notice_of_a_waiting_remote_run_is_cached(ws, bench):
    ws.graph("job", "waiting -> mark", {"id": "waiting", "value": "once"}, cache=True)
    for _ in range(2):
        assert (await bench.run("job")).output == "once"
    assert (ws.root / "marks").read_text() == "once\n"
