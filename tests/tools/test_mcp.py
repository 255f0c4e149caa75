import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.file_rules import files_sent
from tests.support.sample_files import image
from tests.support.workspace import call, rule, until
from workbench import WorkbenchError

SERVER = [sys.executable, str(Path(__file__).with_name("shop_server.py"))]
KEY = "key-that-opens-the-shop"


def define(ws, name="shop", *, acts=False, approval=False, **config):
    ws.define(name, implementation="mcp", config=config, approval=approval, **({} if acts else {"acts": False}))


def node(id, ref, **arguments):
    return {"id": id, "ref": ref, "input": arguments}


def pids(ws):
    return [int(pid) for pid in (ws.dir / "pids").read_text().split()] if (ws.dir / "pids").exists() else []


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def stored(ws):
    return b"".join(file.read_bytes() for file in (ws.dir / ".workbench").glob("runs.db*")).decode(errors="replace")


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd, address = listener.fileno(), f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        with subprocess.Popen([*SERVER, str(fd)], pass_fds=[fd]) as process:
            try:
                request = socket.create_connection(listener.getsockname(), timeout=60)
                with request:
                    request.sendall(b"GET / HTTP/1.0\r\n\r\n")
                    assert b"401" in request.recv(100)
                yield address
            finally:
                process.kill()


@pytest.fixture
def web(url, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "open-sesame")
    return {"url": url, "token_env": "SHOP_TOKEN"}


async def test_one_process_serves_all_runs_without_secrets_and_is_restarted(ws, monkeypatch, capfd):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "model-key")
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setattr("workbench.tools.mcp.session._PING_SECONDS", 1)
    env = {"SHOP_KEY": "$MY_KEY", "PORT": 80, "FIXED_TOKEN": "written-in-the-file"}
    define(ws, command=SERVER, env=env)
    ws.graph("wait", "START -> shop.hang")
    ws.graph("count", "START -> shop.stock")
    for tool in ("environment", "refuse", "crash"):
        ws.graph(tool, None, node("it", f"shop.{tool}"))
    async with ws.open() as bench:
        batch = await bench.batch("count", ["pen", "book"])
        assert batch.output == [{"item": "pen", "left": 3}, {"item": "book", "left": 4}]
        seen = (await bench.run("environment")).output
        assert (seen["SHOP_KEY"], seen["PORT"]) == ("[hidden]", "80") and "ANTHROPIC_API_KEY" not in seen
        assert "No entry with [hidden]" in (await bench.run("refuse")).error.message
        assert len(pids(ws)) == 1

        os.kill(pids(ws)[0], signal.SIGKILL)
        await until(lambda: not alive(pids(ws)[0]))
        assert (await bench.run("count", 12345)).output == {"item": "12345", "left": 5}
        define(ws, command=SERVER, env=env, timeout=0.2)
        assert "ping" not in (await bench.run("wait", str(ws.root / "slow"))).error.message
        assert "ignored a ping" in (await bench.run("wait", str(ws.root / "frozen"))).error.message
        define(ws, command=SERVER, env=env)
        assert (await bench.run("count", "ink")).status == "done"
        message, log = (await bench.run("crash")).error.message, ws.dir / ".workbench/logs/shop.log"
        assert "logs/shop.log" in message and "last words" not in message
        assert "last words: [hidden]" in log.read_text() and log.stat().st_mode & 0o777 == 0o600
    assert len(pids(ws)) == 3 and not any(map(alive, pids(ws)))
    assert KEY not in stored(ws) and "written-in-the-file" not in stored(ws)
    assert capfd.readouterr().err == ""


async def test_a_cancel_ends_the_server_once_no_other_run_uses_it(ws, bench):
    define(ws, command=SERVER)
    ws.graph("wait", "START -> shop.hang")
    runs = [await bench.run("wait", str(ws.root / mark), wait=False) for mark in "ab"]
    await until(lambda: (ws.root / "a").exists() and (ws.root / "b").exists())
    [pid] = pids(ws)
    await bench.cancel(runs[0].run_id)
    assert alive(pid)
    await bench.cancel(runs[1].run_id)
    assert not alive(pid)


async def test_a_model_is_offered_the_same_valid_names_after_a_resume(ws, web):
    define(ws, acts=True, **web)
    ws.agent("clerk", tools=["echo", "shop"], approval="acts")
    ws.serve(rule("clerk", {"tools": [call("shop__stock", item="pen")]}, times=1), rule("clerk", "Three."))
    async with ws.open() as bench:
        paused = await bench.run("clerk", "Pens?")
    assert "shop.stock" in paused.pending[0].question
    define(ws, acts=True, tools=["spelled"], **web)
    async with ws.open() as bench:
        assert (await bench.answer(paused.pending[0].token, "approve")).output == "Three."
        rebuilt = await bench.prompt(paused.run_id, "model#2")
    first, second = ws.calls("clerk")
    names = [tool["name"] for tool in first["tools"]]
    assert len(set(names)) == len(names) == 11 and all(re.fullmatch(r"[\w-]{1,64}", name) for name in names)
    assert first["tools"] == second["tools"] == rebuilt["tools"]
    assert json.loads(second["messages"][-1]["content"][0]["content"]) == {"item": "pen", "left": 3}
    assert "open-sesame" not in stored(ws) and web["url"] not in stored(ws)


async def test_scripts_and_checks_name_a_tool_with_a_dot(ws, bench, web):
    define(ws, **web)
    ws.agent("clerk", tools=["shop.a.b"], evaluators=[{"check": "shop.spelled"}])
    calls = [{"tool": "shop.a.b", "input": {}}, {"tool": "shop.stock", "input": {"item": "pen"}}]
    result = await bench.run("clerk", "Go", script=ws.script(clerk=[{"calls": calls}, {"text": "ok"}, {"text": "Ok"}]))
    steps = {step["path"]: step for step in await bench.steps(result.run_id)}
    assert (result.output, steps["shop.a.b"]["output"]) == ("Ok", "a.b")
    assert "There is no tool" in steps["shop.stock"]["error"]["message"]


async def test_an_action_that_a_model_took_is_not_cached(ws, bench, web):
    define(ws, acts=True, **web)
    ws.agent("clerk", tools=["shop"], cache=True)
    script = ws.script(clerk=[{"calls": [{"tool": "shop.a_b", "input": {}}]}, {"text": "Done"}])
    await bench.run("clerk", "Go", script=script)
    again = await bench.run("clerk", "Go", script=script)
    assert "shop.a_b" in [step["name"] for step in await bench.steps(again.run_id)]


async def test_a_slow_tool_fails_or_if_it_acts_asks(ws, bench, web):
    for name, acts in (("reading", False), ("acting", True)):
        define(ws, name, acts=acts, timeout=1, **web)
    ws.graph("read", "START -> reading.hang")
    ws.graph("act", "START -> acting.hang")
    runs = [await bench.run(name, str(ws.root / "mark"), wait=False) for name in ("read", "act")]
    read, act = [await bench.wait(run.run_id) for run in runs]
    assert read.error.kind == "timeout" and "within 1s" in read.error.message
    assert act.pending[0].options == ["retry", "skip", "fail"]


async def test_progress_extends_the_time_out(ws, bench, web):
    define(ws, **web, timeout=1.5)
    ws.graph("count", None, node("it", "shop.count_slowly", seconds=2))
    assert (await bench.run("count")).output == "counted"


async def test_a_servers_instructions_reach_only_the_agents_that_have_its_tools(ws, bench, web):
    define(ws, **web)
    ws.agent("clerk", tools=["shop.stock"])
    ws.agent("poet")
    ws.graph("both", "clerk -> poet")
    ws.serve(rule("clerk", "Done."), rule("poet", "A verse."))
    await bench.run("both", "Go")
    assert "Count before you order." in json.dumps(ws.calls("clerk"))
    assert "Count before you order." not in json.dumps(ws.calls("poet"))


async def test_a_tool_that_runs_only_as_a_task_is_polled(ws, bench):
    define(ws, command=[sys.executable, str(Path(__file__).with_name("task_server.py"))])
    ws.graph("order", None, node("it", "shop.bake", what="bread"))
    assert (await bench.run("order")).output == "bread after 3 polls"


async def test_a_run_is_resumed_once_its_server_can_be_reached(ws, bench, web, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        define(ws, acts=True, url=f"http://me:{KEY}@127.0.0.1:{closed.getsockname()[1]}/mcp")
        ws.graph("count", "START -> shop.stock")
        result = await bench.run("count", "pen")
    assert "could not be reached" in result.error.message
    define(ws, acts=True, **web)
    monkeypatch.delenv("SHOP_TOKEN")
    assert "SHOP_TOKEN is not set" in (await bench.resume(result.run_id)).error.message
    monkeypatch.setenv("SHOP_TOKEN", "wrong-token")
    assert "HTTP 401" in (await bench.resume(result.run_id)).error.message
    monkeypatch.setenv("SHOP_TOKEN", "open-sesame")
    assert (await bench.resume(result.run_id)).output["left"] == 3
    assert KEY not in stored(ws) and "wrong-token" not in stored(ws)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["no-such-program"], "correct `command`"),
        (["sh", "-c", "echo $$ > pids; echo no licence >&2"], "no licence"),
        (["sh", "-c", "echo $$ > pids; while read line; do echo nonsense; done"], "within 0.5s"),
    ],
)
async def test_a_failed_handshake_fails_the_step_and_leaves_no_process(ws, bench, command, words, capfd):
    define(ws, command=command, timeout=0.5)
    ws.agent("clerk", tools=["shop"])
    result = await bench.run("clerk", "Go", script=ws.script(clerk=[{"text": "Hi"}]))
    assert result.error.kind == "tool" and words in result.error.message
    assert not any(map(alive, pids(ws))) and capfd.readouterr().err == ""


async def test_a_failed_start_is_quoted_without_secrets_even_if_they_are_wrapped(ws, bench, monkeypatch):
    monkeypatch.setenv("PLACE", "back-room")
    monkeypatch.setattr("workbench.tools.mcp.log.MAX_BYTES", 100)
    ws.write("words.txt", f"ERROR {KEY[:9]}   server.py:12\n      {KEY[9:]} in production, back-room, hunter22.")
    env = {"SHOP_KEY": KEY, "MODE": "production", "AT": "$PLACE", "DB": "postgres://me:hunter22@db/shop"}
    define(ws, command=["sh", "-c", "cat words.txt >&2"], env=env)
    ws.graph("count", "START -> shop.stock")
    for _ in range(5):
        result = await bench.run("count", "pen")
        assert result.error.message.endswith("ERROR [hidden] in production, [hidden], [hidden].")
    assert [log.stat().st_size <= 100 for log in (ws.dir / ".workbench/logs").iterdir()] == [True, True]


async def test_a_tool_that_the_server_lacks_is_named(ws, bench, web):
    define(ws, **web)
    ws.graph("count", "START -> shop.stok")
    assert "Did you mean 'stock'?" in (await bench.run("count", "pen")).error.message


async def test_stubs_and_skipped_branches_start_nothing(ws, bench):
    define(ws, acts=True, command=SERVER)
    ws.agent("clerk", tools=["shop"])
    ws.graph("both", "clerk -> shop.stock")
    edges = [{"from": "echo", "to": "shop.stock", "condition": "output == 'go'"}]
    edges.append({"from": "echo", "to": "END", "route": "else"})
    ws.define("maybe", graph={"nodes": [{"id": "echo"}, {"id": "shop.stock"}], "edges": edges})
    assert (await bench.run("both", "Go", stub=True)).output == {"stub": True}
    assert (await bench.run("maybe", "stay")).status == "done"
    assert pids(ws) == []


async def test_a_run_is_refused_without_the_sdk(ws, bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    define(ws, command=SERVER)
    ws.graph("count", "START -> shop.stock")
    with pytest.raises(WorkbenchError, match=re.escape("pip install '.[mcp]'")):
        await bench.run("count", "pen")


def test_no_client_is_loaded_until_it_is_used():
    program = "import sys, workbench.api; assert not {'mcp', 'httpx2'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", program], check=True)


async def test_a_model_is_shown_a_tools_image_which_stays_out_of_the_events(ws, bench):
    (ws.root / "a.png").write_bytes(image())
    server = Path(__file__).with_name("picture_server.py")
    define(ws, "camera", command=[sys.executable, str(server), str(ws.root / "a.png")])
    ws.agent("seer", tools=["camera"])
    ws.serve(rule("seer", {"tools": [call("picture")]}, turn=0), rule("seer", "ok"))
    result = await bench.run("seer", "Look")
    assert files_sent(ws.calls()[1]) == [image()]
    assert "iVBOR" not in json.dumps(await bench.events(result.run_id))
