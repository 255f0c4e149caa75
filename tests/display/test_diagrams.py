import pytest

from workbench.definitions.models import Agent
from workbench.display.drawing import Box, Diagram, Link, diagram_of, lay_out, outline, paint, to_mermaid, to_text


def graph(*edges):
    names = dict.fromkeys(name for edge in edges for name in edge[:2] if name not in ("START", "END"))
    written = [{"from": source, "to": target, **dict(*rest)} for source, target, *rest in edges]
    agent = {"name": "g", "graph": {"nodes": [{"id": name} for name in names], "edges": written}}
    return diagram_of(Agent.model_validate(agent))


def test_triage_is_compact_and_has_no_crossing():
    diagram = graph(
        ("classify", "bug", {"condition": "output.kind == 'bug' && output.confidence >= 0.8"}),
        ("classify", "answer", {"condition": "output.kind == 'question' && output.confidence >= 0.8"}),
        ("classify", "ask", {"route": "else"}),
        ("ask", "bug", {"route": "bug"}),
        ("ask", "answer", {"route": "question"}),
        ("bug", "save"),
        ("answer", "save"),
    )
    layout = lay_out(diagram)
    assert layout.width <= 40
    assert layout.height <= 22
    assert "─│─" not in to_text(diagram)
    assert "bug, ≥0.8  else  question, ≥0.8" in to_text(diagram)


def test_a_loop_points_back_up_and_ends():
    diagram = graph(("write", "review"), ("review", "write", {"route": "fail"}), ("review", "END", {"route": "pass"}))
    assert [(link.id, link.back) for link in diagram.links] == [(0, False), (1, True), (2, False)]
    assert [box.id for box in diagram.boxes] == ["write", "review", "END"]
    assert to_text(diagram).count("▲") == 1


def test_start_is_drawn_only_when_it_decides_something():
    assert "START" not in to_text(graph(("START", "a"), ("a", "b")))
    assert "START" in to_text(graph(("START", "a", {"condition": "input"}), ("START", "b", {"route": "else"})))


def test_a_plain_agent_lists_what_it_can_call():
    agent = Agent(name="lead", tools=["read_file", "grep"], delegates=["lead"])
    assert to_text(diagram_of(agent)).splitlines() == [
        "╭──────╮",
        "│ lead │",
        "╰─┬────╯",
        "  ├──▶ read_file",
        "  ├──▶ grep",
        "  │   ╭──────╮",
        "  ╰──▶│ lead │",
        "      ╰──────╯",
    ]


@pytest.mark.parametrize(
    ("condition", "label"),
    [
        ("output.score >= 7", "score≥7"),
        ("output.route == 'fail' && visits < 3", "fail, visits<3"),
        ("output.kind != 'spam'", "not spam"),
        ("!output.ok || output.late == true", "not ok or late"),
        ("output.items.length > 0", "len(items)>0"),
        ("output.tags.includes('vip')", "has vip"),
        ("['a', 'b'].includes(output.kind)", "a/b"),
        ("output.trim().startsWith('OK')", "OK…"),
        ("output.score ?? 0 < 3", "score<3"),
        (f"output == '{'x' * 99}'", "x" * 21 + "…"),
        ("broken =", "broken ="),
    ],
)
def test_conditions_are_shortened(condition, label):
    assert graph(("a", "b", {"condition": condition})).links[0].label == label


def test_labels_stay_text():
    diagram = Diagram((Box("end", 'a"]\n<b>'), Box("x", "\x1b[2J", small=True)), (Link(0, "end", "x", "`a|b`;#"),))
    assert "\x1b" not in to_text(diagram)
    assert to_mermaid(diagram).splitlines() == [
        "flowchart TD",
        '    n0["a#34;#93; #60;b#62;"]',
        '    n1(["#65533;#91;2J"])',
        '    n0 -->|"#96;a#124;b#96;#59;#35;"| n1',
    ]


def test_an_agent_shows_its_evaluators():
    drawn = to_text(
        diagram_of(Agent.model_validate({"name": "a", "evaluators": [{"check": "tidy"}, {"judge": "Good."}]}))
    )
    assert "checked by tidy" in drawn and "checked by judge" in drawn


def lines_of(layout, **marks):
    return ["".join(segment.text for segment in line).rstrip() for line in paint(layout, **marks)]


REDONE = (
    ("sort", "bug", {"route": "bug"}),
    ("sort", "billing", {"route": "money"}),
    ("bug", "check"),
    ("billing", "check"),
    ("check", "bug", {"route": "again"}),
    ("check", "billing", {"route": "recount"}),
    ("check", "END", {"route": "pass"}),
)


def test_several_ways_back_are_named_beside_their_source():
    diagram = graph(*REDONE)
    drawn = to_text(diagram)
    assert "├─↺ bug (again)" in drawn and "├─↺ billing (recount)" in drawn and "▲" not in drawn
    assert "┝━↺ bug" in "".join(lines_of(lay_out(diagram), states={4: "fired"}))
    assert any(line.endswith("] ↺ bug, billing") for line in lines_of(lay_out(diagram.slimmed())))


def test_a_long_way_back_is_named():
    drawn = to_text(graph(*zip("abcdef", "bcdefg", strict=True), ("g", "a", {"route": "redo"})))
    assert "↺ a (redo)" in drawn and "▲" not in drawn


def test_an_outline_has_a_line_for_each_node_and_keeps_to_its_width():
    assert lines_of(outline(graph(*REDONE), 60)) == [
        " sort         ─▶ bug, billing (money)",
        " bug          ─▶ check",
        " billing      ─▶ check",
        " check        ─▶ END, ↺ bug, ↺ billing",
        " END",
    ]
    narrow = outline(graph(*REDONE), 32)
    assert narrow.width <= 32
    assert lines_of(narrow)[3].endswith("END, ↺ bug, +1")
