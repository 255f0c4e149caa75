import json
from pathlib import Path

import pytest

from tests.support.workspace import call, probe, rule
from workbench import WorkbenchError

LABEL = {"type": "object", "properties": {"route": {"enum": ["a", "b"]}}, "required": ["route"]}


async def fresh(bench, result):
    """The calls that a fork made itself."""
    steps = await bench.steps(result.run_id)
    return [
        s["path"] for s in steps if s["kind"] in ("model", "tool") and s["status"] != "skipped" and not s.get("copied")
    ]


async def test_what_depends_on_the_step_runs_again_and_the_rest_is_free(ws, bench):
    ws.agent("early")
    ws.agent("writer")
    ws.graph("job", "early -> writer -> after -> join\nearly -> side -> join", *map(probe, ("after", "side", "join")))
    ws.serve(rule("edited", "new"), rule("", {"text": "old", "usage": {"input_tokens": 10, "output_tokens": 2}}))
    first = await bench.run("job", "go")
    before = await bench.verify(first.run_id)
    ws.define("writer", system_prompt="EDITED")
    ws.define("early", system_prompt="EDITED")

    fork = await bench.fork(first.run_id, "writer")
    assert await fresh(bench, fork) == ["writer/model", "after", "join"]
    assert (fork.forked_from, fork.cost_micros) == (first.run_id, ws.billed() - first.cost_micros)
    assert await bench.verify(first.run_id) == before and (await bench.verify(fork.run_id))[0]["ok"]
    assert ws.json("show", first.run_id)["forks"] == [fork.run_id]


async def test_a_given_output_is_checked_and_routed_by_todays_edges(ws, bench):
    ws.agent("sorter", output_schema=LABEL)
    ws.graph("job", "sorter ?a-> a\nsorter ?b-> b", probe("a"), probe("b"))
    first = await bench.run("job", "go", script=ws.script(sorter=[{"output": {"route": "a"}}]))
    fork = await bench.fork(first.run_id, "sorter", output={"route": "b"})
    assert (fork.output, fork.scripted, await fresh(bench, fork)) == ("b", True, ["b"])
    for at, output, words in (
        ("sorter", {"route": "c"}, "route"),
        ("sortr", 1, "nearest are: sorter"),
        ("b", 1, "skipped"),
    ):
        with pytest.raises(WorkbenchError, match=words):
            await bench.fork(first.run_id, at, output=output)
    ws.graph("job", None, probe("a"))
    with pytest.raises(WorkbenchError, match="no longer has a node"):
        await bench.fork(first.run_id, "sorter/model")
    assert len(await bench.runs()) == 2


async def test_an_answer_is_kept_changed_or_asked_again(ws, bench):
    ws.question("gate", "a", "b")
    ws.graph("job", "gate ?a-> a\ngate ?b-> b", probe("a"), probe("b"))
    first = await bench.answer((await bench.run("job")).pending[0].token, "a")
    assert (await bench.fork(first.run_id, "a")).output == "a"
    assert ws.json("fork", first.run_id, "--at", "gate", "--output", '"b"')["output"] == "b"
    with pytest.raises(WorkbenchError, match="options: a, b"):
        await bench.fork(first.run_id, "gate", output={"answer": "c"})
    [question] = (await bench.fork(first.run_id, "gate")).pending
    async with ws.open() as later:
        assert (await later.answer(question.token, "b")).output == "b"


async def test_inside_an_agent_earlier_turns_and_sibling_calls_are_kept(ws, bench):
    ws.agent("worker", tools=["mark"])
    both = {"thinking": "Look.", "tools": [call("mark", name="one"), call("mark", name="two")]}
    ws.serve(rule("worker", both, turn=0), rule("worker", "saw it", last="other"), rule("worker", "done"))
    first = await bench.run("worker", "go")
    ws.define("worker", system_prompt="WORKER, edited", tools=["mark"])
    fork = await bench.fork(first.run_id, "mark", output="other")
    assert (fork.output, await fresh(bench, fork), len(ws.marks())) == ("saw it", ["mark", "model#2"], 2)
    assert (await bench.fork(fork.run_id, "model#2", output="by hand")).output == "by hand"


async def test_in_a_loop_and_a_fan_out_only_what_follows_runs_again(ws, bench):
    flow = "START -> a -> each, side -> z\nz ?(visits < 3)-> a\nz ?else-> END"
    ws.graph("job", flow, probe("a"), {"id": "each", "ref": "echo", "over": "[1, 2]"}, probe("side"), probe("z"))
    fork = await bench.fork((await bench.run("job")).run_id, "each#2[1]")
    assert sorted(await fresh(bench, fork)) == ["a#3", "each#2[1]", "each#3[0]", "each#3[1]", "side#3", "z#2", "z#3"]


async def test_a_copied_agent_can_be_continued_by_a_back_edge(ws, bench):
    ws.agent("writer")
    ws.graph("job", "START -> writer -> echo\necho ?(visits < 2)-> writer\necho ?else-> END")
    ws.serve(rule("writer", {"thinking": "Hm.", "text": "draft"}))
    first = await bench.run("job", "the task")
    ws.define("writer", system_prompt="WRITER, edited")
    assert (await bench.fork(first.run_id, "echo", output="shorter")).status == "done"
    assert [m["content"][0]["text"] for m in ws.calls()[-1]["messages"]] == ["the task", "draft", "shorter"]


async def test_a_step_whose_input_changed_runs_and_a_handled_failure_is_kept(ws, bench):
    def define(word):
        nodes = [{"id": "mark", "input": word}, probe("broken", "fail"), probe("rescue"), probe("last")]
        ws.graph("job", "mark -> last\nbroken ?error-> rescue -> last", *nodes)

    define("old")
    first = await bench.run("job")
    define("new")
    assert await fresh(bench, await bench.fork(first.run_id, "last")) == ["mark", "last"]


@pytest.mark.parametrize(("answer", "sent", "output"), [("retry", 2, "mail"), ("skip", 1, {"skipped": True})])
async def test_it_asks_before_repeating_an_action(ws, bench, answer, sent, output):
    ws.graph("job", None, probe("first"), probe("mail", "send"))
    [question] = (await bench.fork((await bench.run("job")).run_id, "first")).pending
    assert "already called send" in question.question and ws.marks().count("mail") == 1
    async with ws.open() as later:
        assert ((await later.answer(question.token, answer)).output, ws.marks().count("mail")) == (output, sent)


async def test_the_fork_has_its_own_copy_of_the_output_folder(ws, bench):
    save = {"id": "write_file", "input": {"path": "a.txt", "content": "kept"}}
    ws.graph("job", None, save, {"id": "read_file", "input": {"path": "{{input.path}}"}, "cache": True})
    first = await bench.run("job")
    fork = await bench.fork(first.run_id, "read_file")
    saved = Path((await bench.steps(fork.run_id))[1]["output"]["path"])
    assert (fork.output, saved.parent.name, await fresh(bench, fork)) == ("kept", fork.run_id, ["read_file"])


async def test_a_fork_is_not_served_from_the_cache(ws, bench):
    ws.graph("job", None, probe("x", cache=True), cache=True)
    await bench.fork((await bench.run("job")).run_id, "x")
    assert ws.marks() == ["x", "x"]


@pytest.mark.parametrize("as_node", [False, True])
async def test_a_conversation_branches_and_the_original_stays_as_it_was(ws, bench, as_node):
    ws.agent("chat")
    ws.graph("job", None, {"id": "chat", "conversation": "c"})
    ws.serve(rule("chat", {"thinking": "Hm.", "text": "noted"}))
    runs = [await (bench.run("job", w) if as_node else bench.run("chat", w, conversation="c")) for w in ("1", "2", "3")]

    def heard():
        return [m["content"][0]["text"] for m in ws.calls()[-1]["messages"] if m["role"] == "user"]

    fork = await bench.fork(runs[1].run_id, "chat" if as_node else "")
    assert heard() == ["1", "2"] and len((await bench.conversation("c"))["turns"]) == 3
    await bench.fork(fork.run_id, "chat" if as_node else "")
    assert heard() == ["1", "2"]
    if not as_node:
        await bench.run("chat", "4", conversation=fork.conversation_id)
        assert heard() == ["1", "2", "4"] and len((await bench.conversation(fork.conversation_id))["turns"]) == 3


async def test_a_breakpoint_shows_the_input_and_steps_node_by_node(ws):
    ws.graph("job", None, *map(probe, "abcd"))
    async with ws.open() as bench:
        result = await bench.run("job", breaks=["b"])
    assert (ws.marks(), json.loads(result.pending[0].context)["name"]) == (["a"], "b")
    async with ws.open() as bench:
        result = await bench.answer(result.pending[0].token, "step")
        assert (ws.marks(), result.pending[0].path) == (["a", "b"], "c#break")
        assert (await bench.answer(result.pending[0].token, "continue")).output == "d"
        for mistyped in ("e", "nope/b", "b#2"):
            with pytest.raises(WorkbenchError, match=f"no node '{mistyped}'"):
                await bench.run("job", breaks=[mistyped])


async def test_at_a_breakpoint_the_output_can_be_given_by_hand(ws, bench):
    ws.agent("sorter", output_schema=LABEL)
    ws.graph("inner", "sorter ?a-> a\nsorter ?b-> b", probe("a"), probe("b"))
    ws.graph("job", None, {"id": "inner"})
    result = await bench.run("job", "go", breaks=["inner/sorter"], script=ws.script())
    for answer in ("output", "nonsense"):
        result = await bench.answer(result.pending[0].token, answer)
    assert "does not fit" in result.pending[0].question
    assert (await bench.answer(result.pending[0].token, '{"route": "b"}')).output == "b"


async def test_stubs_walk_a_graph_with_no_model_and_no_action(ws, bench):
    ws.agent("sorter", output_schema=LABEL, evaluators=[{"check": "fail"}])
    ws.agent("writer")
    flow = "sorter ?a-> writer -> look -> mail -> remember\nsorter ?else-> END"
    ws.graph("job", flow, probe("look"), probe("mail", "send"), budget=1, approval="acts")
    result = await bench.run("job", "go", stub=True)
    assert (result.status, result.scripted, result.cost_micros) == ("done", True, 0)
    assert (ws.marks(), await bench.notes()) == (["look"], [])


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "integer", "minimum": 10, "multipleOf": 7},
        {"type": "integer", "exclusiveMaximum": -3},
        {"type": "string", "pattern": r"^[A-Z]{2}-\d+$"},
        {"type": "string", "minLength": 30},
        {"type": "array", "minItems": 3, "uniqueItems": True, "items": {"type": "string", "maxLength": 9}},
        {"type": "array", "prefixItems": [{"format": "date"}, {"type": ["null", "boolean"]}]},
        {"properties": {"next": {"$ref": "#"}, "all": {"type": "array", "items": {"$ref": "#"}}}, "required": ["all"]},
        {"allOf": [{"properties": {"a": {"const": 1}}, "required": ["a"]}, {"type": "object", "required": ["b"]}]},
        {"type": "object", "minProperties": 2, "additionalProperties": {"type": "integer"}},
        {"type": "array", "items": {"type": "string"}, "contains": {"const": "a"}},
        {"oneOf": [{"enum": [1, 2]}, {"type": "string"}], "not": {"const": 1}},
    ],
)
async def test_a_placeholder_fits_its_schema(ws, bench, schema):
    ws.agent("any", output_schema=schema, max_steps=1)
    result = await bench.run("any", "go", stub=True)
    assert (result.status, result.error) == ("done", None)


async def test_a_template_that_reads_the_changed_step_across_a_skip_is_not_left_stale(ws, bench):
    reads = "{{nodes.echo.output}}"
    nodes = [probe("base"), probe("extra"), {"id": "each", "ref": "echo", "over": "[1]", "input": reads}]
    flow = "echo ?never-> extra\nbase, extra -> each, text"
    ws.graph("job", flow, *nodes, {"id": "text", "value": reads})
    fork = await bench.fork((await bench.run("job", "old")).run_id, "echo", output="new")
    assert (fork.output.count("new"), ws.marks()) == (2, ["base"])


async def test_a_fork_of_a_fork_knows_the_actions_of_every_run_behind_it(ws, bench):
    ws.graph("job", "echo ?send-> mail\necho ?else-> END", probe("mail", "send"))
    detour = await bench.fork((await bench.run("job", "send")).run_id, "echo", output="other")
    assert "already called send" in (await bench.fork(detour.run_id, "echo")).pending[0].question


async def test_a_text_agent_can_be_given_only_text(ws, bench):
    ws.agent("writer")
    ws.graph("job", None, {"id": "writer"})
    result = await bench.run("job", "go", breaks=["writer"], stub=True)
    for answer in ("output", "42"):
        result = await bench.answer(result.pending[0].token, answer)
    assert result.output == "42"
    with pytest.raises(WorkbenchError, match="not of type 'string'"):
        await bench.fork(result.run_id, "writer", output={"a": 1})


@pytest.mark.parametrize(("given", "raised", "cap"), [(0.05, None, 0.05), (None, None, 7), (None, 6, 6)])
async def test_a_fork_keeps_a_budget_that_was_given_and_else_takes_todays(ws, bench, given, raised, cap):
    ws.write("workbench.toml", "budget = 5")
    ws.graph("job", None, probe("breakpoint", "fail"))
    original = await bench.run("job", budget=given)
    await bench.resume(original.run_id, budget=raised)
    ws.write("workbench.toml", "budget = 7")
    fork = await bench.fork(original.run_id, "breakpoint")
    assert (await bench.steps(fork.run_id))[0]["budget_micros"] == cap * 1_000_000


async def test_only_the_failed_items_of_a_batch_run_again(ws, bench):
    flaky = {"id": "fail", "input": {"name": "{{input}}!", "times": "{{input.length}}"}}
    ws.graph("job", "mark ?ok-> END\nmark ?else-> fail", flaky)
    original = await bench.batch("job", ["a", "ok", "bb"])
    second = await bench.fork(original.run_id, failed=True)
    assert (second.output[:2], sorted(ws.marks()[5:])) == (["a!", "ok"], ["a!", "bb!"])
    third = await bench.fork(second.run_id, failed=True)
    assert (third.output, ws.marks()[7:]) == (["a!", "ok", "bb!"], ["bb!"])
    single = await bench.run("job", "ok")
    for run, at, words in ((third, None, "No item"), (single, None, "not a batch"), (second, "[0]", "either")):
        with pytest.raises(WorkbenchError, match=words):
            await bench.fork(run.run_id, at, failed=True)


async def test_a_failed_items_agent_starts_afresh(ws, bench):
    ws.agent("sorter", output_schema={"type": "integer"}, max_steps=1)
    ws.graph("job", None, {"id": "sorter"})
    original = await bench.batch("job", ["a", "b"], script=ws.script(sorter=[{"text": "no number"}]))
    copied = await bench.fork(original.run_id, "[0]")
    for run in (original, copied):
        assert [item["error"]["kind"] for item in run.output] == ["invalid_output"] * 2
        assert (await bench.fork(run.run_id, failed=True, script=ws.script(sorter=[{"output": 7}]))).output == [7, 7]


async def test_a_failed_items_graph_starts_afresh_if_its_outputs_led_nowhere(ws, bench):
    ws.agent("judge")
    ws.graph("job", "judge ?pass-> END")
    original = await bench.batch("job", ["a"], script=ws.script(judge=[{"text": "dunno"}]))
    assert original.output[0]["error"]["kind"] == "no_output"
    assert (await bench.fork(original.run_id, failed=True, script=ws.script(judge=[{"text": "pass"}]))).output == [
        "pass"
    ]
