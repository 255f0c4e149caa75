import json

import pytest

from tests.support.workspace import call, probe, rule, statuses, until, wait_for


def value(id, value, **keys):
    return {"id": id, "value": value, **keys}


async def test_a_back_edge_continues_the_conversation_with_the_feedback(ws, bench):
    ws.agent("writer")
    ws.serve(rule("writer", {"thinking": "Hm.", "text": "rude"}, turn=0), rule("writer", "kind"))
    review = value("review", {"route": "{{input}}", "feedback": "Be kind."}, forward="{{input}}!")
    flow = "START -> writer -> review\nreview ?kind-> END\nreview ?else-> writer"
    ws.graph("job", flow, {"id": "writer", "input": "Write to {{input}}"}, review)
    result = await bench.run("job", "Ann")
    assert (result.output, list(await statuses(bench, result))[-3:]) == (
        "kind!",
        ["writer#2", "writer#2/model", "review#2"],
    )
    first, reply, second = ws.calls()[-1]["messages"]
    assert (first["content"][0]["text"], second["content"][0]["text"]) == ("Write to Ann", "Be kind.")
    assert reply["content"][0]["type"] == "thinking"


async def test_edges_that_leave_a_loop_take_effect_once_as_last_decided(ws, bench):
    flow = """
        START -> a
        a ?(visits == 1)-> once -> c
        a ?else-> c
        c ?(visits < 3)-> a
        once -> after
        a ?(visits == 1)-> early
    """
    ws.graph("job", flow, *map(probe, ("a", "once", "c", "after", "early")))
    result = await bench.run("job")
    assert ws.marks() == ["a", "once", "c", "a", "c", "a", "c", "after"]
    assert (await statuses(bench, result))["early"] == "skipped"


async def test_a_loop_within_a_loop(ws, bench):
    flow = "START -> outer -> inner -> test\ntest ?(visits != 2 && visits != 4)-> inner\ntest ?else-> tail\n"
    ws.graph(
        "job", flow + "tail ?(visits < 2)-> outer\ntail ?else-> END", *map(probe, ("outer", "inner", "test", "tail"))
    )
    assert (await bench.run("job")).output == "tail"
    assert ws.marks() == ["outer", "inner", "test", "inner", "test", "tail"] * 2


async def test_a_loop_does_not_wait_for_all_its_entries(ws, bench):
    flow = "START -> a, slow\na -> b\nslow -> b\nb ?(visits < 2)-> a\nb ?else-> END"
    ws.graph("job", flow, probe("a"), probe("slow", until="go"), value("b", "{{input}}"))
    started = await bench.run("job", wait=False)
    await until(lambda: "a" in ws.marks())
    ws.release("go")
    assert (await bench.wait(started.run_id)).output == "a"


async def test_another_node_of_the_loop_is_seen_as_it_was_when_the_pass_began(ws, bench):
    flow = "START -> a -> left, right -> z\nz ?(visits < 3)-> a\nz ?else-> END"
    nodes = [
        value("a", 0),
        value("left", "{{visits}}"),
        {"id": "right", "ref": "echo", "input": "{{nodes.left.output}}"},
    ]
    ws.graph("job", flow, *nodes, value("z", "{{input}}", merge="list"))
    assert (await bench.run("job")).output == [3, 2]


async def test_max_visits_fails_the_run(ws, bench):
    ws.graph("spin", "START -> a\na ?(true)-> a\na ?else-> END", probe("a", max_visits=3))
    assert ((await bench.run("spin")).error.kind, ws.marks()) == ("max_visits", ["a"] * 3)


async def test_a_question_in_a_loop_is_asked_on_each_pass(ws, bench):
    ws.question("gate", "again", "stop")
    ws.graph("job", "START -> a -> gate\ngate ?again-> a\ngate ?stop-> END", probe("a"))
    result = await bench.run("job")
    result = await bench.answer(result.pending[0].token, "again")
    assert result.pending[0].path == "gate#2"
    assert ((await bench.answer(result.pending[0].token, "stop")).output, ws.marks()) == (
        {"answer": "stop"},
        ["a", "a"],
    )


async def test_a_fan_out_keeps_item_order_and_its_concurrency(ws, bench):
    each = {"id": "each", "ref": "mark", "over": "jobs", "into": "done", "concurrency": 2}
    ws.graph("many", None, each | {"input": {"name": "{{index}}{{item}}", "until": "{{item}}"}})
    started = await bench.run("many", {"jobs": ["a", "b", "c"]}, wait=False)
    await until(lambda: len(ws.marks()) == 2)
    assert "each[2]" not in await statuses(bench, started)
    ws.release("b"), ws.release("c")
    await until(lambda: len(ws.marks()) == 3)
    ws.release("a")
    assert (await bench.wait(started.run_id)).output == {"done": ["0a", "1b", "2c"]}
    assert (await bench.run("many", {"jobs": []})).output == {"done": []}


async def test_items_that_wait_for_a_person_free_their_places(ws, bench):
    ws.question("gate", "a", "b")
    ws.graph("many", None, {"id": "gate", "over": "input", "concurrency": 1})
    result = await bench.run("many", ["x", "y", "z"])
    assert [question.context for question in result.pending] == ["x", "y", "z"]
    for question, answer in reversed(list(zip(result.pending, "aba", strict=True))):
        result = await bench.answer(question.token, answer)
    assert [item["answer"] for item in result.output] == ["a", "b", "a"]


async def test_a_failed_item_ends_the_fan_out_and_finished_items_are_kept(ws, bench):
    each = {"id": "fail", "over": "input", "concurrency": 1, "input": {"name": "{{index}}", "times": "{{item}}"}}
    ws.graph("many", None, each)
    failed = await bench.run("many", [0, 1, 0])
    assert (failed.status, ws.marks()) == ("failed", ["0", "1"])
    assert ((await bench.resume(failed.run_id)).output, ws.marks()) == (["0", "1", "2"], ["0", "1", "1", "2"])


async def test_collect_keeps_going_and_each_item_has_its_own_retries(ws, bench):
    each = {"id": "fail", "over": "input", "on_item_error": "collect", "retries": 1}
    ws.graph("many", None, each | {"input": {"name": "{{index}}", "times": "{{item}}"}})
    flaky, broken = (await bench.run("many", [1, 5])).output
    assert (flaky, broken["error"]["kind"]) == ("0", "tool")


async def test_text_that_looks_like_a_list_is_called_text(ws, bench):
    ws.graph("many", None, {"id": "each", "ref": "echo", "over": "input"})
    result = await bench.run("many", '["a", "b"]')
    assert 'must be a list, but `input` is text: ["a", "b"]' in result.error.message


@pytest.mark.parametrize("input", ["text", {"jobs": {"a": 1}}, {"job": []}])
async def test_over_must_be_a_list(ws, bench, input):
    ws.graph("many", None, {"id": "echo"}, {"id": "each", "ref": "echo", "over": "jobs"})
    result = await bench.run("many", input)
    assert "`over` of node each must be a list" in result.error.message
    assert (await statuses(bench, result))["echo"] == "done"


async def test_majority_and_its_tie(ws, bench):
    flow = "echo -> vote\nvote ?error-> tied"
    ws.graph("debate", flow, value("vote", "{{input}}", merge="majority"), value("tied", "{{input.error.kind}}"))
    votes = [{"route": "no"}, {"error": {}}, {"route": "yes", "n": 1}, {"error": {}}, {"route": "yes", "n": 2}]
    assert (await bench.run("debate", votes)).output == {"route": "yes", "n": 1}
    assert (await bench.run("debate", votes[:4])).output == "tie"


async def test_an_unsure_voter_has_no_vote_and_the_counter_may_name_the_label(ws, bench):
    voters = {"id": "echo", "over": "input", "min_confidence": 0.8}
    ws.graph("poll", None, voters, value("vote", "{{input}}", merge="majority", route_on="kind"))
    votes = [("a", 0.1), ("a", 0.2), ("a", 1), ("b", 0.8), ("b", 0.9)]
    result = await bench.run("poll", [{"kind": kind, "confidence": sure} for kind, sure in votes])
    assert result.output == {"kind": "b", "confidence": 0.8}


async def test_files_narrows_every_file_tool_below_the_node(ws, bench):
    for name in "ab":
        ws.write(f"data/{name}.txt", name)
    ws.graph("peek", None, {"id": "read_file", "input": {"path": "data/a.txt"}, "files": "data"})
    ws.graph("each", None, {"id": "peek", "over": "input", "files": "{{item}}", "on_item_error": "collect"})
    own, other, nothing = (await bench.run("each", ["data/a.txt", "data/b.txt", []])).output
    assert own == "a" and other["error"]["kind"] == nothing["error"]["kind"] == "tool"


async def test_a_batch_gives_each_item_its_own_folder_and_survives_failures(ws, bench):
    ws.graph("save", None, {"id": "write_file", "input": {"path": "out.txt", "content": "{{input.text}}"}})
    result = await bench.batch("save", [{"text": "one"}, {}, {"text": "three"}])
    first, failed, third = result.output
    assert (result.status, failed["error"]["kind"]) == ("done", "template")
    assert first["path"].endswith("/0/out.txt") and third["path"].endswith("/2/out.txt")


def test_a_batch_killed_at_item_312_goes_on_from_there(ws):
    ws.graph("job", None, {"id": "mark", "input": {"name": "{{input.n}}", "until": "{{input.until}}"}})
    (ws.root / "items.csv").write_text("n,until\n" + "".join(f"{n},{'go' * (n == 312)}\n" for n in range(400)))
    process = ws.start("batch", "job", "items.csv", "--concurrency", "1")
    wait_for(lambda: "312" in ws.marks())
    process.kill()
    process.wait()
    ws.release("go")
    lines = [json.loads(line) for line in ws.cli("resume", ws.json("runs")[0]["run_id"]).stdout.splitlines()]
    assert lines == [{"index": n, "status": "done", "output": str(n), "error": None} for n in range(400)]
    assert ws.marks() == [str(n) for n in (*range(313), *range(312, 400))]


async def test_a_continued_agent_keeps_the_settings_and_evidence_of_its_first_visit(ws, bench):
    ws.agent("writer", tools=["mark"], memory={"scope": "c-{{input.who}}"}, evaluators=[{"judge": "RUBRIC"}])
    looking = {"tools": [call("mark", name="evidence")]}
    ws.serve(
        rule("rubric", {"json": {"route": "pass", "feedback": ""}}), rule("writer", looking, turn=0), rule("", "ok")
    )
    writer = {
        "id": "writer",
        "files": "{{input.who}}",
        "conversation": "{{input.who}}",
        "cache": {"key": "{{input.who}}"},
    }
    ws.graph("job", "START -> writer -> echo\necho ?(visits < 2)-> writer\necho ?else-> END", writer)
    assert (await bench.run("job", {"who": "ann"})).output == "ok"
    assert "evidence" in json.dumps(ws.calls("rubric")[1]["messages"])


async def test_recursion_through_a_fan_out_is_stopped(ws, bench):
    ws.graph("tree", "two ?(true)-> tree\ntwo ?else-> END", value("two", [1, 2]), {"id": "tree", "over": "input"})
    assert (await bench.run("tree")).error.kind == "depth"


async def test_a_command_gets_arguments_only_from_a_written_input(ws, bench):
    ws.define("say", implementation="run_command", config={"command": ["echo", "hi"]})
    ws.define("grep", implementation="run_command", config={"command": ["grep", "good"]}, acts=False)
    ws.agent("writer", evaluators=[{"check": "grep"}])
    ws.graph("job", None, {"id": "say"})
    assert (await bench.run("job", ["from", "upstream"])).output["stdout"] == "hi\n"
    assert (
        await bench.run("writer", "go", script=ws.script(writer=[{"text": "bad"}, {"text": "good"}]))
    ).output == "good"
