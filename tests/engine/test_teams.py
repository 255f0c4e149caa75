import asyncio
import json

import pytest

from tests.support.workspace import call, probe, rule, statuses, until
from workbench import WorkbenchError

JOB = {"type": "object", "properties": {"words": {"type": "integer"}}, "required": ["words"]}
PEOPLE = '[people.boss]\nroles = ["manager"]\n[people.temp]\nroles = ["clerk"]\n'


def results(ws, agent):
    return ws.calls(agent)[-1]["messages"][-1]["content"]


async def test_specialists_work_side_by_side_and_may_be_graphs(ws, bench):
    ws.agent("lead", delegates=["talker", "counter"])
    ws.agent("talker", tools=["mark"])
    ws.graph("counter", None, probe("count"), {"id": "n", "value": {"n": "{{run.input.words}}"}}, input_schema=JOB)
    ws.graph("top", None, {"id": "lead"})
    ws.serve(
        rule("lead", {"tools": [call("talker", input="talk"), call("counter", words=3)]}, turn=0),
        rule("talker", {"tools": [call("mark", name="talk", until="go")]}, turn=0),
        rule("", "done"),
    )
    events = []
    started = await bench.run("top", "go", wait=False, on_event=events.append)
    await until(lambda: len(ws.marks()) == 2)
    ws.release("go")
    assert (await bench.wait(started.run_id)).cost_micros == ws.billed()
    assert [block["content"] for block in results(ws, "lead")] == ["done", '{"n": 3}']
    assert ws.calls("lead")[0]["tools"][1]["input_schema"] == JOB
    assert "lead/talker/model#2" in {event["path"] for event in events if event["type"] == "text"}


async def test_a_bad_hand_over_and_a_failed_specialist_go_back_to_the_coordinator(ws, bench):
    ws.agent("lead", delegates=["typed", "talker"])
    ws.agent("typed", input_schema=JOB)
    ws.agent("talker")
    handed = [call("typed", words="many"), call("talker", task="x"), call("talker", input="x")]
    ws.serve(rule("lead", {"tools": handed}, turn=0), rule("lead", "coped"), rule("talker", {"status": 400}))
    assert (await bench.run("lead", "go")).output == "coped" and not ws.calls("typed")
    schema, unnamed, failed = (block["content"] for block in results(ws, "lead") if block["is_error"])
    assert "words" in schema and "`input`" in unnamed and "400" in failed


@pytest.mark.parametrize(("top", "middle", "reached"), [({}, {"max_depth": 5}, False), ({"max_depth": 2}, {}, True)])
async def test_only_the_top_decides_how_deep_a_team_goes(ws, bench, top, middle, reached):
    ws.agent("lead", delegates=["middle"], **top)
    ws.agent("middle", delegates=["bottom"], tools=["echo"], **middle)
    ws.agent("bottom")
    ws.serve(
        rule("lead", {"tools": [call("middle", input="x")]}, turn=0),
        rule("middle", {"tools": [call("bottom", input="x")]}, turn=0),
        rule("", "done"),
    )
    assert (await bench.run("lead", "go")).status == "done"
    assert bool(ws.calls("bottom")) == ("bottom" in json.dumps(ws.calls("middle")[0]["tools"])) == reached


@pytest.mark.parametrize(
    ("person", "lead", "allowed"),
    [("boss", {}, True), ("temp", {"roles": ["manager"]}, False), ("boss", {"roles": ["clerk"]}, False)],
)
async def test_the_person_and_every_agent_on_the_path_need_the_role(ws, person, lead, allowed):
    ws.define("pay", implementation="mark", roles=["manager"])
    ws.agent("lead", delegates=["payer"], **lead)
    ws.agent("payer", tools=["pay"], roles=["manager"])
    ws.serve(
        rule("lead", {"tools": [call("payer", input="x")]}, turn=0),
        rule("payer", {"tools": [call("pay", name="paid")]}, turn=0),
        rule("", "done"),
        settings=PEOPLE,
    )
    async with ws.open(person) as bench:
        await bench.run("lead", "go")
    assert bool(ws.marks()) == allowed != ("needs the role manager" in results(ws, "payer")[0]["content"])


async def test_an_unknown_person_is_refused(ws):
    ws.write("workbench.toml", PEOPLE)
    with pytest.raises(WorkbenchError, match="Did you mean 'boss'"):
        async with ws.open("bos"):
            pass


async def test_a_role_lost_during_a_pause_is_lost_to_the_run(ws):
    ws.write("workbench.toml", PEOPLE)
    ws.define("pay", implementation="mark", roles=["manager"], approval=True)
    async with ws.open("boss") as bench:
        [question] = (await bench.run("pay", "x")).pending
        ws.write("workbench.toml", '[people.boss]\n[people.new]\nroles = ["manager"]')
        assert ((await bench.answer(question.token, "approve")).error.kind, ws.marks()) == ("forbidden", [])


@pytest.mark.parametrize(("answer", "marks"), [("approve", ["looked", "invoice"]), ("deny", ["looked"])])
async def test_an_approval_comes_up_the_tree_and_survives_a_restart(ws, answer, marks):
    ws.agent("lead", delegates=["clerk"], approval="acts")
    ws.agent("clerk", tools=["send", "mark"], approval="none")
    ws.serve(
        rule("lead", {"tools": [call("clerk", input="mail it")]}, turn=0),
        rule("clerk", {"tools": [call("send", name="invoice"), call("mark", name="looked")]}, turn=0),
        rule("", "done"),
    )
    async with ws.open("ann") as bench:
        [question] = (await bench.run("lead", "go")).pending
    assert (question.via, question.to, json.loads(question.context)) == (["lead", "clerk"], "ann", {"name": "invoice"})
    async with ws.open("ann") as bench:
        assert (await bench.answer(question.token, answer)).status == "done"
    assert ws.marks() == marks and ("ann denied" in results(ws, "clerk")[0]["content"]) == (answer == "deny")


async def test_an_approval_names_what_is_fixed_but_keeps_its_value(ws, bench):
    ws.define("post", implementation="send", config={"name": "hunter2"}, approval=True)
    [question] = (await bench.run("post", {"seconds": 0})).pending
    assert json.loads(question.context) == {"seconds": 0, "name": "(fixed by its definition)"}
    assert (await bench.answer(question.token, "approve")).output == "hunter2"


async def test_a_denied_node_is_not_retried(ws, bench):
    ws.graph("job", None, probe("look", retries=2), approval="all")
    result = await bench.answer((await bench.run("job")).pending[0].token, "deny")
    assert (result.error.kind, ws.marks()) == ("denied", [])


def roles(ws):
    return [message["role"] for message in ws.calls()[-1]["messages"]]


async def test_a_conversation_goes_on_and_belongs_to_one_person(ws):
    ws.agent("chat")
    ws.serve(rule("chat", {"thinking": "Hm.", "text": "noted"}))
    async with ws.open("ann") as ann, ws.open("bob") as bob:
        thread = (await ann.run("chat", "my code is 4711")).conversation_id
        await ann.run("chat", "what is it?", conversation=thread)
        assert "4711" in json.dumps(ws.calls()[-1]) and "Hm." in json.dumps(ws.calls()[-1])
        assert [(each["id"], each["messages"]) for each in await ann.conversations()] == [(thread, 2)]
        with pytest.raises(WorkbenchError, match="no conversation"):
            await bob.conversation(thread)
        await bob.run("chat", "what is it?", conversation=thread)
        assert roles(ws) == ["user"]


async def test_a_conversation_goes_on_after_an_edited_prompt(ws, bench):
    ws.serve(rule("chat", {"thinking": "Hm.", "text": "noted"}))
    thoughts = []
    for prompt in ("CHAT", "CHAT", "CHAT edited", "CHAT edited", "CHAT"):
        ws.define("chat", system_prompt=prompt)
        assert (await bench.run("chat", "hi", conversation="c")).status == "done"
        thoughts.append(json.dumps(ws.calls()[-1]["messages"]).count("Hm."))
    assert thoughts == [0, 1, 0, 1, 0]


async def test_a_conversation_goes_on_after_a_cancel_and_a_failure(ws, bench):
    ws.agent("chat", tools=["mark"])
    working = {"thinking": "Hm.", "tools": [call("mark", name="x", until="never")]}
    ws.serve(rule("chat", working, turn=0), rule("chat", {"status": 400}, last="second"), rule("chat", "fine"))
    started = await bench.run("chat", "first", conversation="c", wait=False)
    await until(ws.marks)
    await bench.cancel(started.run_id)
    failed = await bench.run("chat", "second", conversation="c")
    assert (await bench.run("chat", "third", conversation="c")).output == "fine"
    assert [turn["status"] for turn in (await bench.conversation("c"))["turns"]] == ["cancelled", "failed", "done"]
    with pytest.raises(WorkbenchError, match="later messages"):
        await bench.resume(failed.run_id)


async def test_two_messages_at_once_do_not_interleave(ws, bench):
    ws.agent("chat")
    ws.serve(rule("chat", {"text": "noted", "delay": 0.1}))
    async with ws.open() as other:
        await asyncio.gather(*(each.run("chat", "hi", conversation="c") for each in (bench, other, bench)))
    assert [len(body["messages"]) for body in ws.calls()] == [1, 3, 5]


async def test_a_message_is_refused_while_the_last_one_is_paused(ws, bench):
    ws.agent("chat", tools=["send"], approval="acts")
    ws.serve(rule("chat", {"tools": [call("send", name="x")]}))
    paused = await bench.run("chat", "mail it", conversation="c")
    with pytest.raises(WorkbenchError, match=f"run {paused.run_id}, which is paused"):
        await bench.run("chat", "hello?", conversation="c")
    assert len(await bench.runs()) == 1


async def test_nodes_queue_for_a_conversation_even_behind_a_question(ws, bench):
    ws.agent("chat", tools=["ask_human"])
    ws.serve(rule("chat", {"tools": [call("ask_human", question="Who?")]}, turn=0), rule("chat", "noted"))
    ws.graph("job", None, {"id": "chat", "over": "input", "conversation": "ticket-{{run.person}}"})
    paused = await bench.run("job", ["one", "two"])
    assert len(paused.pending) == len(ws.calls()) == 1
    result = await bench.answer(paused.pending[0].token, "me")
    assert (result.output, roles(ws)) == (["noted"] * 2, ["user", "assistant"] * 2 + ["user"])
    assert set((await statuses(bench, result)).values()) == {"done"}


async def test_max_conversation_steps_counts_over_runs(ws, bench):
    ws.agent("chat", max_conversation_steps=2)
    ws.serve(rule("chat", "noted"))
    *fine, stopped = [await bench.run("chat", "hi", conversation="c") for _ in range(3)]
    assert [result.status for result in fine] == ["done", "done"] and len(ws.calls()) == 2
    assert (stopped.status, stopped.error.kind) == ("stopped", "conversation_steps")


async def test_a_step_cannot_wait_for_the_conversation_that_it_is_part_of(ws, bench):
    ws.agent("lead", delegates=["job"])
    ws.agent("chat")
    ws.graph("job", None, {"id": "chat", "conversation": "c"})
    ws.serve(rule("lead", {"tools": [call("job", input="x")]}, turn=0), rule("lead", "coped", last="this very step"))
    assert (await bench.run("lead", "go", conversation="c")).output == "coped"


async def test_an_approved_action_that_raises_a_timeout_is_not_repeated_unasked(ws, bench):
    ws.write("tools/pay.py", "from workbench import tool\n@tool(acts=True)\ndef pay():\n    raise TimeoutError")
    ws.graph("job", None, {"id": "pay", "retries": 3}, approval="acts")
    result = await bench.answer((await bench.run("job")).pending[0].token, "approve")
    assert result.pending[0].options == ["retry", "skip", "fail"]
