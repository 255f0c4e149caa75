import pytest
from rich.cells import cell_len

from tests.support.workspace import probe
from workbench.analysis import diff, render_diff, render_stats, render_whatif, stats, whatif
from workbench.errors import WorkbenchError


def ways(findings):
    return [(each.departure.path, each.departure.was, each.departure.now) for each in findings]


async def test_whatif_finds_the_runs_that_a_threshold_moves(desk, bench, drawn):
    runs = {message: await desk.run(bench, message) for message in ("slow", "crash", "odd")}
    desk.wire(0.9)
    report = await whatif(bench, "desk")
    assert ways(report.changed) == [("sort", ["fix"], ["ask"])]
    assert report.changed[0].run_id == runs["slow"].run_id
    text = drawn(render_whatif(report, 160))
    assert "Of 3 runs (3 scripted), 1 would go another way." in text and "0.85, not >= 0.9" in text
    assert (await whatif(bench, "desk", limit=2)).changed == []


async def test_whatif_looks_inside_other_runs(ws, desk, bench):
    ws.graph("inbox", None, {"id": "each", "ref": "desk", "over": "input"})
    await desk.run(bench, ["crash", "slow", "slow too"], agent="inbox")
    desk.wire(0.9)
    report = await whatif(bench, "desk")
    assert ([path for path, _, _ in ways(report.changed)], report.changed_runs) == (["each[1]/sort", "each[2]/sort"], 1)


async def test_whatif_cannot_tell_a_new_name_from_a_new_way(desk, bench):
    await desk.run(bench, "crash")
    await desk.run(bench, "pay")
    desk.wire(fix="mend")
    report = await whatif(bench, "desk")
    assert (report.changed, ways(report.unknown)) == ([], [("sort", ["fix"], None)])
    assert "fix no longer exists" in report.unknown[0].departure.why


async def test_whatif_rebuilds_all_that_a_condition_reads(ws, bench):
    def wire(*edges):
        nodes = [probe("a") | {"forward": "sent {{output}}"}, probe("b"), probe("c")]
        ws.graph("loop", "\n".join(["START -> a -> b", *edges]), *nodes)

    wire("b ?(visits < 3)-> a", "b ?else-> c")
    await bench.run("loop", "go")
    reads = "input == 'sent a' && nodes.a.output == 'a' && output == 'b' && run.input == 'go'"
    wire("b ?else-> c", f"b ?({reads} && visits < 3)-> a")
    assert (await whatif(bench, "loop")).changed == []
    marks = ws.marks()
    wire("b ?else-> c", f"b ?({reads} && visits < 2)-> a")
    assert ways((await whatif(bench, "loop")).changed) == [("b#2", ["a"], ["c"])]
    assert ws.marks() == marks


async def test_whatif_sees_a_failure_that_would_now_be_caught(ws, bench):
    ws.graph("job", None, probe("a", "fail"))
    await bench.run("job")
    assert (await whatif(bench, "job")).changed == []
    ws.graph("job", "a ?error-> b", probe("a", "fail"), probe("b"))
    assert ways((await whatif(bench, "job")).changed) == [("a", [], ["b"])]


@pytest.mark.parametrize(("analyse", "name", "words"), [(whatif, "sorter", "not a graph"), (stats, "dsek", "'desk'")])
async def test_a_wrong_name_is_refused(desk, bench, analyse, name, words):
    with pytest.raises(WorkbenchError, match=words):
        await analyse(bench, name)


async def test_stats_set_confidence_against_answers(desk, bench, drawn):
    for message, answer in [("crash", None), ("pay", None), ("odd", "bug"), ("hm", "bug"), ("odd", None)]:
        last = await desk.run(bench, message, answer)
    report = await stats(bench, "desk")
    nodes = {node.name: node for node in report.nodes}
    sort = nodes["sort"]
    assert (report.runs, report.scripted, sort.runs, sort.cost_micros) == (5, 5, 5, 5 * last.cost_micros)
    assert (nodes["fix"].runs, nodes["fix"].skipped) == (3, 1)
    assert {route.to[0]: route.count for route in sort.routes} == {"ask": 3, "fix": 1, "reply": 1}
    assert [(b.low, b.count, b.asked, b.agreed) for b in sort.confidence if b.count] == [(0.7, 3, 2, 1), (0.9, 2, 0, 0)]
    assert (await stats(bench, "sorter")).whole.confidence == sort.confidence
    text = drawn(render_stats(report, 80))
    assert "1 of 2" in text and "60%" in text and "█" in text


async def test_stats_count_failures(ws, bench):
    ws.graph("job", None, probe("a", "fail", times=1))
    await bench.run("job")
    await bench.run("job")
    report = await stats(bench, "job")
    assert [(node.runs, node.failures) for node in (report.whole, *report.nodes)] == [(2, 1), (2, 1)]


def test_a_fork_is_compared_and_its_copies_are_not_counted(ws, desk):
    first = ws.json("run", "desk", "odd", "--script", desk.script, code=3)
    ws.cli("answer", first["pending"][0]["token"], "question")
    fork = ws.json("fork", first["run_id"], "--at", "ask", "--output", '"bug"')
    report = ws.json("stats", "desk")
    assert {node["name"]: node["runs"] for node in report["nodes"]} == {"sort": 1, "ask": 1, "fix": 1, "reply": 1}
    assert (report["runs"], report["left_out"]) == (2, 2)
    assert ws.json("diff", first["run_id"], fork["run_id"])["parted"]["path"] == "ask"
    assert "Of 2 runs (2 scripted), none" in ws.cli("whatif", "desk").stdout
    assert ws.json("exam", ws.json("exam", "--from", fork["run_id"])["name"])["passed"] == 1


async def test_diff_says_where_and_why(ws, desk, bench, drawn):
    a = await desk.run(bench, "slow")
    desk.wire(0.9)
    ws.define("fixer", system_prompt="Be brief.")
    b = await desk.run(bench, "slow", "question")
    report = await diff(bench, a.run_id, b.run_id)
    assert (report.parted.path, report.parted.a[:5], report.parted.b[:5]) == ("sort", "→ fix", "→ ask")
    assert [(c.name, c.field) for c in report.definitions] == [("desk", "graph.edges"), ("fixer", "system_prompt")]
    assert {pair.path: pair.differs for pair in report.steps}.items() >= {"": ["output"], "sort": []}.items()
    rows = [[cell.strip() for cell in row.split("│")] for row in drawn(render_diff(report, 100)).splitlines()]
    assert ["A ticket", "Yes"] in rows and ["FIXER", "Be brief."] in rows


async def test_a_runs_own_folder_is_no_difference(ws, bench):
    ws.graph("job", None, {"id": "write_file", "input": {"path": "a.txt", "content": "a"}})
    report = await diff(bench, (await bench.run("job")).run_id, (await bench.run("job")).run_id)
    assert (report.parted, report.definitions, [pair.differs for pair in report.steps]) == (None, [], [[], []])


@pytest.mark.parametrize("width", [20, 60, 120])
async def test_reports_fit_their_width_and_are_safe(desk, bench, drawn, width):
    a, b = await desk.run(bench, "slow \x1b[2J" + "界" * 300), await desk.run(bench, "odd\n" * 90, "bug")
    desk.wire(0.9)
    lines = render_diff(await diff(bench, a.run_id, b.run_id), width)
    lines += render_whatif(await whatif(bench, "desk"), width) + render_stats(await stats(bench, "desk"), width)
    assert max(cell_len("".join(text for text, _ in line)) for line in lines) <= width
    assert "\x1b" not in drawn(lines)
