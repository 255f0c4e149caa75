"""`workbench mcp`, called by the official SDK's client under both versions of the protocol."""

import asyncio
import json
import signal
import subprocess
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters, types
from mcp.server.lowlevel.server import Server

from tests.support.workspace import COMMAND, call, probe, rule, until
from workbench.mcp_server.calls import Calls, RunOptions

MODES = {"2025-11-25": "legacy", "2026-07-28": "auto"}


@pytest.fixture(params=MODES)
def version(request):
    return request.param


@pytest.fixture
def connect(version):
    @asynccontextmanager
    async def connect(bench, *names, user=None, wait=30):
        calls = Calls(bench, names, RunOptions(wait))
        server = Server("test", on_list_tools=calls.list_tools, on_call_tool=calls.call_tool)
        async with Client(server, mode=MODES[version], elicitation_callback=user) as client:
            assert client.protocol_version == version
            yield client
        calls.close()

    return connect


class User:
    """Fills in each form with the next of these contents, over its defaults. None declines."""

    def __init__(self, *contents):
        self.contents, self.forms = list(contents), []

    async def __call__(self, _context, form):
        self.forms.append(form)
        if (content := self.contents.pop(0)) is None:
            return types.ElicitResult(action="decline")
        fields = form.requested_schema["properties"]
        defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
        return types.ElicitResult(action="accept", content=defaults | content)


def review(ws, draft="Dear Ana", **config):
    ws.question("review", "send", "drop", **config)
    ws.graph("desk", None, {"id": "review", "input": {"draft": draft, "context": "{{run.input}}"}})


def text(result):
    return result.content[0].text


async def fetch(client, result):
    return await client.call_tool("get_run", {"run_id": result.structured_content["run_id"]})


async def test_the_command_serves_a_graph_whose_tool_uses_the_standard_streams(ws, version):
    ws.write(
        "tools/noisy.py",
        """
        import os
        from workbench import tool
        print("importing")
        @tool
        def noisy(message: str) -> str:
            print("working")
            os.system("echo child; cat")
            return message
        """,
    )
    ws.question("review", "send", "drop")
    ws.graph("desk", None, {"id": "noisy"}, {"id": "review", "input": {"draft": "{{input}}"}})
    command = StdioServerParameters(command=str(COMMAND), args=["mcp", "--dir", str(ws.dir)], env=ws.env)
    user = User({"answer": "send", "value": "Olá, Ana", "feedback": "Warmer"})
    async with Client(command, mode=MODES[version], elicitation_callback=user) as client:
        assert client.protocol_version == version
        result = await client.call_tool("desk", {"input": "Olá"})
    assert json.loads(text(result)) == {"answer": "send", "value": "Olá, Ana", "edited": True, "feedback": "Warmer"}
    assert user.forms[0].requested_schema["properties"]["value"]["default"] == "Olá"


async def test_a_signal_ends_the_server_and_leaves_its_run_to_be_fetched(ws, bench):
    ws.graph("slow", None, probe("a", until="go"))
    server = ws.start("mcp", "--wait", 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    for id, (method, params) in enumerate([("initialize", hello), ("tools/call", {"name": "slow"})]):
        print(
            json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}), file=server.stdin, flush=True
        )
        reply = json.loads(server.stdout.readline())
    await until(ws.marks)
    server.terminate()
    assert server.wait(30) == 128 + signal.SIGTERM

    ws.release("go")
    calls = Calls(bench, (), RunOptions(30))
    async with Client(Server("next", on_list_tools=calls.list_tools, on_call_tool=calls.call_tool)) as client:
        assert (
            text(await client.call_tool("get_run", {"run_id": reply["result"]["structuredContent"]["run_id"]})) == "a"
        )


def test_an_unknown_name_is_refused_before_anything_is_served(ws):
    review(ws)
    done = ws.cli("mcp", "dsek", code=2)
    assert "Did you mean 'desk'" in done.stderr and not done.stdout


async def test_the_tools_are_the_top_agents_and_a_way_to_fetch(ws, bench, connect):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    ws.agent("part")
    ws.graph("whole thing", None, {"id": "part"}, description="Does it all.")
    ws.graph("get_run", None, {"id": "n", "value": "{{input.n}}"}, input_schema=schema)
    ws.agent("broken", tools=["missing"])
    async with connect(bench) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["get_run", "whole_thing", "get_run_2"]
        assert (tools["whole_thing"].description, tools["get_run"].input_schema) == ("Does it all.", schema)
        assert (await client.call_tool("get_run", {"n": 3})).structured_content["output"] == 3
        for name, arguments, words in [
            ("get_run", {"n": "x"}, "input_schema"),
            ("whole_thing", {"message": "x"}, "no argument 'message'"),
            ("part", {}, "no tool named"),
            ("broken", {}, "workbench check"),
            ("get_run_2", {}, "run_id"),
        ]:
            refused = await client.call_tool(name, arguments)
            assert refused.is_error and words in text(refused)
    assert len(await bench.runs()) == 1


async def test_a_long_run_gives_its_id_and_is_fetched_later(ws, bench, connect):
    ws.graph("slow", None, probe("a", until="go"))
    async with connect(bench, wait=0.05) as client:
        started = await client.call_tool("slow", {})
        assert started.structured_content["status"] == "running" and "get_run" in text(started)
        ws.release("go")
        await bench.wait(started.structured_content["run_id"])
        assert text(await fetch(client, started)) == "a"
    assert ws.marks() == ["a"]


async def test_a_refusal_gives_the_calling_model_no_advice_for_a_command_line(ws, bench, connect):
    ws.agent("writer")
    async with connect(bench) as client:
        refused = await client.call_tool("writer", {})
    assert refused.is_error and text(refused) == "'writer' needs a message."


async def test_a_failed_run_is_an_error_that_fetching_does_not_try_again(ws, bench, connect):
    ws.graph("go", None, probe("a", "fail"))
    async with connect(bench) as client:
        failed = await fetch(client, await client.call_tool("go", {}))
    assert failed.is_error and "a broke" in text(failed) and ws.marks() == ["a"]


@pytest.mark.parametrize("declines", [False, True])
async def test_without_a_filled_form_the_result_says_where_to_answer(ws, bench, connect, declines):
    review(ws)
    async with connect(bench, user=User(None) if declines else None) as client:
        paused = await client.call_tool("desk", {"input": "Hello"})
        [question] = await bench.pending()
        assert not paused.is_error and f"answer {question.token}" in text(paused)
        await bench.answer(question.token, "drop", resume=False)
        assert (await fetch(client, paused)).structured_content["output"]["answer"] == "drop"


async def test_no_argument_is_an_answer_and_other_runs_are_out_of_reach(ws, bench, connect):
    review(ws)
    others = [await bench.run("echo", {"value": 1}), await bench.acting_as("omar").run("desk", "x")]
    async with connect(bench, "desk") as client:
        run_id = (await client.call_tool("desk", {"input": "Hello"})).structured_content["run_id"]
        again = await client.call_tool("get_run", {"run_id": run_id, "answer": "send"})
        assert again.structured_content["status"] == "paused"
        for other in others:
            assert "has no run" in text(await client.call_tool("get_run", {"run_id": other.run_id}))


async def test_a_question_for_someone_else_is_not_put_to_the_user(ws, connect):
    ws.write("workbench.toml", '[people.ana]\n[people.omar]\nroles = ["lead"]')
    review(ws, to="lead")
    async with ws.open("ana") as bench, connect(bench, user=User()) as client:
        assert "For lead" in text(await client.call_tool("desk", {"input": "Hello"}))


async def test_an_answer_that_is_refused_is_asked_for_again_with_the_reason(ws, bench, connect):
    review(ws, draft={"lines": [1]})
    user = User({"answer": "send", "value": "{oops"}, {"answer": "send", "value": '{"lines": [2]}'})
    async with connect(bench, user=user) as client:
        result = await client.call_tool("desk", {"input": "Order 7"})
    assert result.structured_content["output"]["value"] == {"lines": [2]}
    assert "Order 7" in user.forms[0].message and "not JSON" in user.forms[1].message


async def test_an_approval_shows_the_arguments_as_fields_to_edit(ws, bench, connect):
    ws.agent("desk", tools=["send"], approval="acts")
    ws.serve(rule("desk", {"tools": [call("send", name="all")]}, turn=0), rule("desk", "Sent."))
    user = User({"answer": "approve", "value.name": "ana", "value.until": ""})
    async with connect(bench, user=user) as client:
        assert text(await client.call_tool("desk", {"input": "Write"})) == "Sent."
    assert ws.marks() == ["ana"] and "default" not in user.forms[0].requested_schema["properties"]["answer"]


async def test_a_run_may_ask_more_questions_than_a_client_takes_in_one_call(ws, bench, connect):
    ws.question("note")
    ws.question("pick", "a", "b", "c", cardinality="multiple")
    ws.graph("go", None, *({"id": f"q{n}", "ref": "note", "input": {}} for n in range(11)), {"id": "pick", "input": {}})
    user = User(*[{"answer": "fine"}] * 11, {"answer": ["a", "c"]})
    async with connect(bench, user=user) as client:
        result = await fetch(client, await client.call_tool("go", {}))
    assert result.structured_content["output"] == {"answer": ["a", "c"]} and len(user.forms) == 12


@pytest.mark.parametrize("version", ["2025-11-25"])
async def test_a_form_stays_open_when_its_call_has_had_to_return(ws, bench, connect):
    review(ws)
    forms, is_back = [], asyncio.Event()

    async def slow_user(_context, form):
        forms.append(form)
        await is_back.wait()
        return types.ElicitResult(action="accept", content={"answer": "send"})

    async with connect(bench, user=slow_user, wait=0.05) as client:
        result = await client.call_tool("desk", {"input": "Hello"})
        while not forms:
            result = await fetch(client, result)
        assert "in a form" in text(await fetch(client, result))
        is_back.set()
        while result.structured_content["status"] != "done":
            result = await fetch(client, result)
    assert len(forms) == 1 and result.structured_content["output"]["edited"] is False
