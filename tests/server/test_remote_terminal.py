"""The command line against a server, from a folder with no workspace, and a connection that drops."""

import asyncio
import json

import pytest

from tests.support.workspace import probe, rule, until
from workbench import Workbench, WorkbenchError


async def test_a_dropped_connection_loses_nothing_and_repeats_nothing(ws, people, bench, server):
    words = " ".join(map(str, range(60)))
    ws.serve(rule("chat", {"text": words, "chunk_size": 3, "chunk_delay": 0.01}), settings=people)
    ws.agent("chat")
    ws.graph("job", None, {"id": "chat"}, probe("a", until="go"))
    line, heard = await server.line(), []
    secret, _ = await bench.acting_as("one").issue_token()

    def listen(event):
        heard.append(event)
        if event["type"] == "text" and not line.is_cut and sum(each["type"] == "text" for each in heard) == 2:
            line.cut()
            line.is_cut = False

    async with Workbench.connect(line.url, secret) as client:
        running = asyncio.create_task(client.run("job", "x", on_event=listen))
        await until(lambda: any(each["path"] == "a" for each in heard))
        line.cut()
        with pytest.raises(WorkbenchError, match="connection"):
            await client.runs()
        ws.release("go")
        await until(lambda: bench.runs(status="done"))
        line.is_cut = False
        done = await running
    assert [each for each in heard if "seq" in each] == await bench.events(done.run_id)
    assert words.startswith("".join(each["delta"] for each in heard if each["type"] == "text"))


async def test_commands_work_with_no_workspace(ws, bench, server):
    ws.question("gate", "yes")
    ws.graph("job", None, {"id": "gate"}, {"id": "write_file", "input": {"path": "a.txt", "content": "written"}})
    secret, _ = await bench.acting_as("one").issue_token()
    ws.root = ws.root.parent / f"{ws.root.name}-laptop"
    ws.root.mkdir()
    ws.env |= {"WORKBENCH_SERVER": server.url, "WORKBENCH_TOKEN": secret}

    def session():
        paused = ws.json("run", "job", "x", code=3)
        stream = ws.cli("answer", paused["pending"][0]["token"], "yes", "--stream").stdout
        assert json.loads(stream.splitlines()[-1])["status"] == "done"
        ws.cli("files", paused["run_id"], "--to", "here")
        assert (ws.root / "here/a.txt").read_text() == "written"
        assert "needs the workspace's files" in ws.cli("token", "one", code=2).stderr
        ws.env["WORKBENCH_TOKEN"] = "wb_wrong"
        assert "does not accept this token" in ws.cli("runs", code=2).stderr

    await asyncio.to_thread(session)
