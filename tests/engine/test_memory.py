import json
import re

import pytest

from tests.support.workspace import call, probe, rule, until
from workbench import WorkbenchError


def first_message(ws):
    return json.dumps(ws.calls()[-1]["messages"][0])


async def test_notes_come_before_the_message_and_belong_to_one_person(ws):
    ws.agent("helper", memory=True)
    saving = {"tools": [call("remember", text="Likes tea")]}
    ws.serve(rule("helper", saving, user="save", turn=0), rule("helper", "ok"))
    async with ws.open("ann") as ann, ws.open("bob") as bob:
        await ann.run("helper", "save it")
        await ann.run("helper", "A drink?")
        assert re.search(r"\d{4}-\d\d-\d\d: Likes tea.*A drink", first_message(ws))
        await bob.run("helper", "Likes tea?")
        assert "Notes" not in first_message(ws)


async def test_a_graphs_scope_holds_for_all_below_it(ws, bench):
    ws.agent("helper", memory={"scope": "shared"})
    ws.serve(rule("helper", "ok"))
    nodes = [{"id": "helper"}, {"id": "remember", "input": "{{run.input.say}}"}, {"id": "recall", "input": {}}]
    ws.graph("desk", None, *nodes, memory={"scope": "{{input.who}}"})
    for who, say in (("a", "one"), ("b", "two"), ("a", "three")):
        result = await bench.run("desk", {"who": who, "say": say})
    assert [note["text"] for note in result.output] == ["three", "one"] and "two" not in first_message(ws)
    assert (await bench.run("desk", {"who": "", "say": "x"})).error.kind == "template"


async def test_read_only_memory_cannot_be_written_from_below(ws, bench):
    ws.graph("desk", None, {"id": "remember"}, memory={"read_only": True})
    assert "read-only" in (await bench.run("desk", "x")).error.message and await bench.notes() == []


async def test_an_old_note_is_found_by_its_words_which_are_never_syntax(ws, bench):
    await bench.batch("remember", ["We promised a refund", *(f"filler {n}" for n in range(20))], concurrency=1)
    found = (await bench.run("recall", {"query": 'refunds" OR NEAR(* -', "limit": 3})).output
    assert [note["text"] for note in found] == ["We promised a refund"]
    with pytest.raises(WorkbenchError, match="no note 999"):
        await bench.forget(found[0]["id"], 999)
    assert (await bench.forget(found[0]["id"]), await bench.notes("refund")) == (1, [])


@pytest.fixture
def reader(ws):
    ws.write("data/a.txt", "one")
    ws.agent("reader", tools=["read_file", "list_files", "send", "mark"], cache=True, memory=True)
    reads = [
        call("read_file", path="data/a.txt"),
        call("read_file", path="data/b.txt"),
        call("list_files", path="data"),
    ]
    ws.serve(
        rule("reader", {"tools": [call("send", name="x")]}, user="act", turn=0),
        rule("reader", {"tools": reads}, turn=0),
        rule("reader", "ok"),
    )
    return ws


async def was_cached(bench, name="reader", input="go"):
    result = await bench.run(name, input)
    cached = (await bench.steps(result.run_id))[0].get("cached", False)
    assert (result.output, result.cost_micros == 0) == ("ok", cached)
    return cached


@pytest.mark.parametrize(
    "change",
    [
        lambda ws: ws.write("data/a.txt", "two"),
        lambda ws: ws.write("data/b.txt", "it exists now"),
        lambda ws: ws.write("data/c.txt", "only listed"),
        lambda ws: ws.write("reader.json", (ws.dir / "reader.json").read_text().replace("READER", "READER 2")),
        lambda ws: ws.write("tools/probes.py", (ws.dir / "tools/probes.py").read_text() + "# edited"),
        lambda ws: ws.write("workbench.toml", (ws.dir / "workbench.toml").read_text().replace("1000", "999")),
    ],
)
async def test_the_cache_serves_until_something_that_was_read_changes(reader, bench, change):
    assert [await was_cached(bench), await was_cached(bench)] == [False, True]
    change(reader)
    assert [await was_cached(bench), await was_cached(bench)] == [False, True]


async def test_the_cache_tells_inputs_people_and_notes_apart(reader, bench):
    await was_cached(bench)
    assert not await was_cached(bench, input="other")
    async with reader.open("bob") as bob:
        assert not await was_cached(bob)
    await bench.run("remember", "news")
    assert not await was_cached(bench)


async def test_work_that_acted_is_never_cached(reader, bench):
    assert [await was_cached(bench, input="act") for _ in range(2)] == [False, False]


async def test_work_that_asked_is_never_cached(ws, bench):
    ws.question("gate", "yes")
    ws.graph("job", None, {"id": "gate"}, cache=True)
    await bench.answer((await bench.run("job")).pending[0].token, "yes")
    assert (await bench.run("job")).status == "paused"


async def test_a_cached_graph_still_follows_what_a_cached_node_read(reader, bench):
    reader.graph("outer", None, {"id": "reader"}, cache=True)
    reader.graph("warm", None, {"id": "reader", "cache": True})
    await bench.run("warm", "go")
    assert (await bench.run("outer", "go")).cost_micros == 0
    reader.write("data/a.txt", "two")
    assert not await was_cached(bench, "outer")


async def test_a_fan_out_caches_item_by_item_and_a_key_adds_to_it(ws, bench):
    ws.graph("many", None, {"id": "mark", "over": "items", "cache": {"key": "{{input.day}}"}})
    for items, day in ((["a", "b"], 1), (["b", "c"], 1), (["b"], 2)):
        assert (await bench.run("many", {"items": items, "day": day})).output == items
    assert ws.marks() == ["a", "b", "c", "b"]


async def test_what_came_of_a_passing_failure_is_not_cached(ws, bench):
    flaky = {"id": "fail", "input": {"name": "x", "times": 1}}
    ws.graph("job", "fail -> END\nfail ?error-> sorry", flaky, {"id": "sorry", "value": "sorry"}, cache=True)
    assert [(await bench.run("job")).output for _ in range(2)] == ["sorry", "x"]


async def test_a_tool_that_sees_its_nodes_input_is_cached_by_it(ws, bench):
    ws.graph("job", None, {"id": "whereabouts", "cache": True})
    assert [(await bench.run("job", name)).output["input"] for name in ("ann", "bob")] == ["ann", "bob"]


RATE = "from lib.rates import RATE\nfrom workbench import tool\n@tool\ndef rate(): return RATE"


async def test_the_cache_goes_by_the_code_that_really_ran(ws, bench):
    ws.write("tools/rate.py", RATE)
    (ws.dir / "tools/lib").symlink_to(ws.write("../elsewhere/rates.py", "RATE = 1").parent.resolve())
    (ws.dir / "tools/lib/around").symlink_to(ws.dir / "tools")
    ws.graph("job", None, probe("slow", until="edited"), {"id": "rate", "input": {}, "cache": True})
    first = await bench.run("job", wait=False)
    await until(ws.marks)
    ws.write("tools/lib/rates.py", "RATE = 222")
    ws.release("edited")
    assert [(await bench.wait(first.run_id)).output, (await bench.run("job")).output] == [1, 222]


async def test_work_that_reads_the_runs_id_is_not_served_to_another_run(ws, bench):
    ws.graph("job", None, {"id": "stamp", "value": "Run {{run.id}}"}, cache=True)
    for result in [await bench.run("job") for _ in range(2)]:
        assert result.output == f"Run {result.run_id}"


async def test_no_input_reaches_a_shared_scope_or_another_persons(ws):
    ws.graph("peek", None, {"id": "recall", "input": {}}, memory={"scope": "{{input}}"})
    ws.graph("desk", None, {"id": "recall", "input": {}}, memory={"scope": "customer-{{input}}"})
    ws.graph("own", None, {"id": "recall", "input": {}}, memory={"scope": "{{ run.person }}"})
    async with ws.open("ann") as ann, ws.open("bob") as bob:
        await ann.run("remember", "private")
        assert [(await bob.run("peek", name)).output for name in ("ann", "@ann")] == [[], []]
        assert (await ann.run("peek", "ann")).output == []
        assert [note["text"] for note in (await ann.run("own")).output] == ["private"]
        assert [(await bob.run("desk", blank)).error.kind for blank in (None, " ")] == ["template"] * 2
