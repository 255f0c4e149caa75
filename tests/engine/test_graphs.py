import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.support.workspace import probe, rule, statuses, until
from workbench import WorkbenchError
from workbench.store.sqlite.store import SqliteStore


def value(id, value, **keys):
    return {"id": id, "value": value, **keys}


async def test_nodes_run_in_list_order_and_pass_their_values_on(ws, bench):
    ws.graph(
        "chain", None, value("a", {"n": "{{input}}"}), {"id": "echo"}, value("c", "{{input.n}} for {{run.person}}")
    )
    assert (await bench.run("chain", 7)).output == f"7 for {bench.person}"


async def test_a_skip_spreads_and_a_join_takes_what_fired(ws, bench):
    flow = "pick ?a-> a -> a2 -> join\npick ?b-> b -> b2 -> join"
    ws.graph("fork", flow, value("pick", " b\n"), *map(probe, ("a", "a2", "b", "b2")), value("join", "{{input}}"))
    result = await bench.run("fork")
    assert result.output == "b2"
    assert [path for path, status in (await statuses(bench, result)).items() if status == "skipped"] == ["a", "a2"]


@pytest.mark.parametrize(
    ("merge", "expected"),
    [("concat", 'slow\n\n{"n": 1}'), ("list", ["slow", {"n": 1}]), ("object", {"slow": "slow", "quick": {"n": 1}})],
)
async def test_a_join_merges_in_written_order(ws, bench, merge, expected):
    nodes = [probe("slow", seconds=0.02), value("quick", {"n": 1}), value("join", "{{input}}", merge=merge)]
    ws.graph("joined", "slow, quick -> join", *nodes)
    assert (await bench.run("joined")).output == expected


async def test_a_slow_branch_holds_up_no_other(ws, bench):
    ws.graph("race", "slow -> after\nf1 -> f2", probe("slow", until="go"), *map(probe, ("after", "f1", "f2")))
    started = await bench.run("race", wait=False)
    await until(lambda: "f2" in ws.marks())
    ws.release("go")
    assert (await bench.wait(started.run_id)).output == "after\n\nf2"


@pytest.mark.parametrize(
    ("output", "taken"),
    [
        ({"route": "a", "confidence": 0.8}, ["a", "plain"]),
        ({"route": ["a", "b"], "confidence": 1}, ["a", "b", "plain"]),
        ({"route": "a", "confidence": 0.79}, ["other", "plain"]),
        ({"route": "a"}, ["other", "plain"]),
        ({"route": "z", "confidence": 1, "urgent": True}, ["plain", "urgent"]),
    ],
)
async def test_routes_conditions_and_else(ws, bench, output, taken):
    flow = "echo ?a-> a\necho ?b-> b\necho ?(output.urgent)-> urgent\necho ?else-> other\necho -> plain"
    ws.graph("router", flow, {"id": "echo", "min_confidence": 0.8}, *map(probe, ("a", "b", "urgent", "other", "plain")))
    await bench.run("router", output)
    assert sorted(ws.marks()) == taken


async def test_a_dead_end_shows_the_decisions_with_their_values(ws, bench):
    ws.graph("hole", "echo ?(output.n > 3)-> a", probe("a"))
    result = await bench.run("hole", {"n": 2})
    assert result.error.kind == "no_output" and "echo -> a: output.n is 2" in result.error.message
    [decision] = (await bench.steps(result.run_id))[1]["edges"]
    assert (decision["fired"], decision["read"]) == (False, {"output.n": 2})


async def test_edges_from_start_may_have_conditions(ws, bench):
    ws.graph("door", "START ?(input > 1)-> big\nSTART ?else-> small", probe("big"), probe("small"))
    assert [(await bench.run("door", n)).output for n in (1, 2)] == ["small", "big"]


async def test_a_nested_graph_has_its_own_input_and_paths(ws, bench):
    ws.graph("inner", None, value("twice", "{{run.input}}{{run.input}}"))
    ws.graph("outer", None, {"id": "sub", "ref": "inner", "input": {"input": "{{input.word}}"}})
    result = await bench.run("outer", {"word": "{{no}}"})
    assert (result.output, list(await statuses(bench, result))) == ("{{no}}{{no}}", ["", "sub", "sub/twice"])


async def test_recursion_that_never_ends_is_stopped(ws, bench):
    ws.graph("deep", "echo ?(true)-> deep\necho ?else-> END")
    assert (await bench.run("deep")).error.kind == "depth"


async def test_only_a_written_mapping_gives_a_tool_its_arguments(ws, bench):
    ws.graph("whole", None, {"id": "mark"})
    assert (await bench.run("whole", {"name": "x", "seconds": 99})).output == '{"name": "x", "seconds": 99}'


async def test_an_error_edge_fires_alone_and_carries_the_error(ws, bench):
    flow = "broken -> fine\nbroken ?else-> other\nbroken ?error-> rescue"
    ws.graph("safe", flow, probe("broken", "fail"), probe("fine"), probe("other"), value("rescue", "{{input.error}}"))
    result = await bench.run("safe")
    assert result.output["kind"] == "tool" and "broken broke (probes.py:" in result.output["message"]
    assert ws.marks() == ["broken"]


async def test_a_node_with_only_an_error_edge_is_an_end_when_it_succeeds(ws, bench):
    ws.graph("safe", "fine ?error-> rescue", probe("fine"), probe("rescue"))
    assert (await bench.run("safe")).output == "fine"


async def test_a_missing_field_in_a_template_fails_its_node(ws, bench):
    ws.graph("typo", None, {"id": "echo", "input": "{{input.nmae}}"})
    result = await bench.run("typo", {"name": "x"})
    assert (result.error.kind, await statuses(bench, result)) == ("template", {"": "failed", "echo": "failed"})
    assert "nmae" in result.error.message


async def test_after_a_failure_calls_in_flight_finish_and_nothing_starts(ws, bench):
    ws.question("gate", "go")
    ws.graph("inner", "START -> broken, slow", probe("broken", "fail", times=1), probe("slow", until="go"))
    ws.graph("outer", "START -> inner, gate, other\nother -> after", probe("other", until="go"), probe("after"))
    events = []
    started = await bench.run("outer", wait=False, on_event=events.append)
    await until(lambda: any(event["type"] == "halted" for event in events))
    ws.release("go")
    result = await bench.wait(started.run_id)
    assert (result.status, result.pending, await bench.pending()) == ("failed", [], [])
    found = await statuses(bench, result)
    assert (found["inner/slow"], found["other"], found["gate"], "after" in found) == (
        "done",
        "done",
        "cancelled",
        False,
    )

    paused = await bench.resume(result.run_id)
    assert (await bench.answer(paused.pending[0].token, "go")).status == "done"
    assert sorted(ws.marks()) == ["after", "broken", "broken", "other", "slow"]


async def test_resume_reopens_only_the_failure_that_ended_the_run(ws, bench):
    nodes = [probe("handled", "fail", times=1), probe("rescue", "fail", times=1), probe("happy")]
    ws.graph("job", "handled -> happy\nhandled ?error-> rescue", *nodes)
    failed = await bench.run("job")
    assert (await bench.resume(failed.run_id)).output == "rescue"
    assert ws.marks() == ["handled", "rescue", "rescue"]


async def test_retries_share_a_path_and_carry_their_attempt(ws, bench):
    ws.graph("flaky", None, probe("x", "fail", times=2, retries=2))
    steps = await bench.steps((await bench.run("flaky")).run_id)
    assert [(step["path"], step["attempt"], step["status"]) for step in steps[1:]] == [
        ("x", 1, "failed"),
        ("x", 2, "failed"),
        ("x", 3, "done"),
    ]


async def test_retrying_a_graph_repeats_none_of_its_finished_calls(ws, bench):
    ws.graph("inner", None, probe("mail", "send"), probe("flaky", "fail", times=1))
    ws.graph("outer", None, {"id": "inner", "retries": 1})
    assert (await bench.run("outer")).status == "done"
    assert ws.marks() == ["mail", "flaky", "flaky"]


async def test_a_timeout_ends_the_node_and_is_retried(ws, bench):
    ws.graph("slow", None, probe("x", until="never", timeout="200ms", retries=1))
    result = await bench.run("slow")
    assert (result.status, result.error.kind, (await bench.steps(result.run_id))[-1]["attempt"]) == (
        "failed",
        "timeout",
        2,
    )


async def test_an_action_that_times_out_asks_whatever_retries_says(ws, bench):
    ws.graph("mailer", None, probe("mail", "send", until="go", timeout="300ms", retries=3))
    [question] = (await bench.run("mailer")).pending
    assert (question.options, ws.marks()) == (["retry", "skip", "fail"], ["mail"])
    failed = await bench.answer(question.token, "fail")
    assert (failed.error.kind, ws.marks()) == ("abandoned", ["mail"])

    ws.release("go")
    [again] = (await bench.resume(failed.run_id)).pending
    assert ((await bench.answer(again.token, "retry")).output, ws.marks()) == ("mail", ["mail", "mail"])


async def test_a_tools_context_has_the_same_key_on_every_attempt(ws, bench):
    ws.write(
        "tools/keyed.py",
        """
        from workbench import ToolContext, tool
        keys = []

        @tool
        def keyed(context: ToolContext):
            keys.append(context.key)
            assert len(keys) > 1
            return [keys, context.path, context.input, context.output_dir.is_dir()]
        """,
    )
    ws.graph("job", None, {"id": "keyed", "retries": 1})
    (first, second), *rest = (await bench.run("job", "hello")).output
    assert (first, rest) == (second, ["keyed", "hello", True])


async def test_a_cancel_is_caught_by_nothing_and_keeps_streamed_text(ws, bench):
    ws.agent("talker")
    ws.serve(rule("talker", {"text": "word " * 500, "chunk_size": 5, "chunk_delay": 0.05}))
    ws.graph("job", "talker ?error-> rescue", {"id": "talker", "retries": 3}, probe("rescue"))
    events = []
    started = await bench.run("job", "go", wait=False, on_event=events.append)
    await until(lambda: any(event["type"] == "text" for event in events))
    async with ws.open() as other, AsyncExitStack() as stack:
        store = await SqliteStore.open(other.home)
        stack.push_async_callback(store.close)
        history = store.history
        assert "word" in (await until(lambda: history.live(started.run_id)))["talker/model", "text"]
        result = await other.cancel(started.run_id)
        assert await history.live(started.run_id) == {}
    model = (await bench.steps(result.run_id))[-1]
    assert (result.status, model["status"], model["incomplete"], ws.marks()) == ("cancelled", "cancelled", True, [])
    assert model["partial"]["text"].startswith("word") and result.cost_micros > 0


async def test_cancelling_the_caller_interrupts_the_run(ws, bench):
    ws.graph("job", None, probe("x", until="go"))
    task = asyncio.create_task(bench.run("job"))
    await until(ws.marks)
    task.cancel()
    await asyncio.wait([task])
    [run] = await bench.runs(status="interrupted")
    ws.release("go")
    assert (await bench.resume(run.run_id)).output == "x"


async def test_a_tool_that_swallows_a_cancel_starts_nothing_after_it(ws, bench):
    ws.write(
        "tools/stubborn.py",
        """
        import asyncio, contextlib
        from workbench import tool

        @tool
        async def stubborn():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.sleep(100)
        """,
    )
    ws.graph("job", None, {"id": "stubborn"}, probe("after"), timeout="200ms")
    result = await bench.run("job")
    assert (result.status, result.error.kind, ws.marks()) == ("stopped", "time", [])


async def test_a_forward_that_cannot_be_filled_in_fails_its_node(ws, bench):
    nodes = [value("a", 1, forward="{{input.nope}}"), probe("b"), value("rescue", "{{input.error.kind}}")]
    ws.graph("job", "a -> b\na ?error-> rescue", *nodes)
    assert (await bench.run("job", {})).output == "template"


async def test_an_action_cut_short_by_an_enclosing_timeout_asks_too(ws, bench):
    ws.graph("inner", None, probe("mail", "send", until="never"))
    ws.graph("job", "inner ?error-> again", {"id": "inner", "timeout": "500ms"}, probe("again", "send"))
    [question] = (await bench.run("job")).pending
    assert ((await bench.answer(question.token, "skip")).output, ws.marks()) == ({"skipped": True}, ["mail"])


@pytest.mark.parametrize("result", ["object()", "10**5000"])
async def test_an_action_whose_result_cannot_be_kept_is_not_silently_retried(ws, bench, result):
    ws.write("tools/odd.py", f"from workbench import tool\n@tool(acts=True)\ndef odd():\n    return {result}")
    ws.graph("job", None, {"id": "odd", "retries": 2})
    assert [question.options for question in (await bench.run("job")).pending] == [["retry", "skip", "fail"]]


async def test_resuming_what_is_due_never_reopens_a_failure(ws, bench):
    failed = await bench.run("fail", "x")
    with pytest.raises(WorkbenchError, match="has failed"):
        await bench.resume(failed.run_id, reopen=False)
    assert ws.marks() == ["x"]


async def test_a_gap_in_a_script_fails_the_run_but_a_scripted_error_can_be_handled(ws, bench):
    ws.agent("writer")
    ws.graph("job", "writer -> END\nwriter ?error-> sorry", {"id": "sorry", "value": "{{input.error.message}}"})
    assert "no turn 1" in (await bench.run("job", "x", script=ws.script(writer=[]))).error.message
    batch = await bench.batch("job", ["x"], script=ws.script(writer=[]))
    assert (batch.status, batch.output[0]["error"]["kind"]) == ("done", "model")
    assert (await bench.run("job", "x", script=ws.script(writer=[{"error": "Down"}]))).output == "writer: Down"
