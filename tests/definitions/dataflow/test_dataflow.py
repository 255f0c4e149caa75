import json

import pytest

from workbench.definitions.dataflow import completions
from workbench.definitions.problems import DefinitionError
from workbench.definitions.signature import Signature, ToolFile

TEXT = {"type": "string"}


def record(optional=(), **properties):
    return {"type": "object", "properties": properties, "required": [key for key in properties if key not in optional]}


KIND = {"enum": ["bug", "question"]}
SORTED = record(kind=KIND, confidence={"type": "number", "minimum": 0, "maximum": 1})


@pytest.fixture
def check(folder):
    """The problems of a graph in which `sort` has the schema, `write` returns text and `a` and `b` are values."""

    def problems(flow, *nodes, schema=SORTED, **keys):
        folder.write("sort.json", {"output_schema": schema})
        folder.write("write.json", {})
        folder.write("ask.json", {"implementation": "ask_human", "config": {"question": "?", "options": ["yes", "no"]}})
        listed = {name: {"id": name, "value": 1} for name in "ab" if name in flow.replace(";", "").split()}
        listed |= {node["id"]: node for node in nodes}
        folder.write("g.json", {"graph": {"flow": flow.replace("; ", "\n"), "nodes": list(listed.values())}, **keys})
        return [f"{problem.severity}: {problem.message}" for problem in folder.load().problems()]

    return problems


def reading(template):
    return {"id": "a", "value": f"{{{{{template}}}}}"}


def sort(**keys):
    return {"id": "sort", **keys}


@pytest.mark.parametrize(
    ("flow", "nodes", "expected"),
    [
        ("sort ?(output.knid == 'bug')-> a", [], "output has no field 'knid'. Did you mean 'kind'?"),
        ("sort ?(output.kind != 'bugg')-> a", [], "output.kind is never 'bugg'. Did you mean 'bug'?"),
        ("sort ?(['bug', 'qestion'].includes(output.kind))-> a", [], "Did you mean 'question'?"),
        ("sort ?bugg-> a", [sort(route_on="kind")], "The label of 'sort' is never 'bugg'"),
        ("sort ?bug-> a", [], "no field 'route'. It has: confidence, kind. Name the field"),
        ("sort ?bug-> a", [sort(route_on="knd")], "Did you mean 'kind'?"),
        ("write ?ok-> a", [{"id": "write", "min_confidence": 0.5}], "no field 'confidence'"),
        ("ask ?yess-> a", [], "Did you mean 'yes'?"),
        ("write -> a", [reading("input.title")], "input has no field 'title': it is text."),
        ("sort -> a", [reading("input.knid ?? 1")], "Did you mean 'kind'?"),
        ("sort -> b -> a", [reading("nodes.sort.output.knid")], "nodes.sort.output has no field 'knid'"),
        ("sort -> write -> a", [{"id": "write", "forward": "{{input}}"}, reading("input.knid")], "'kind'?"),
        ("sort ?error-> a", [reading("input.error.mesage")], "Did you mean 'message'?"),
        ("sort, write -> a", [reading("input.sort.knid") | {"merge": "object"}], "'kind'?"),
        ("sort -> a", [reading("input[0].knid") | {"merge": "list"}], "'kind'?"),
        ("sort -> a", [sort(over="input", into="all"), reading("item.knid") | {"over": "all"}], "item has no field"),
        ("sort -> a", [sort(over="input", into="all"), reading("item") | {"over": "al"}], "Did you mean 'all'?"),
        ("START -> a -> sort; sort ?(visits < 2)-> a", [reading("nodes.sort.output.kind")], "'sort' cannot have run"),
    ],
)
def test_a_certain_fault_is_an_error_that_refuses_the_run(check, folder, flow, nodes, expected):
    [problem] = check(flow, *nodes)
    assert problem.startswith("error") and expected in problem
    with pytest.raises(DefinitionError):
        folder.load().require("g")


@pytest.mark.parametrize(
    ("flow", "nodes"),
    [
        ("write -> a", [reading("input.title ?? input.length")]),
        ("sort, ask -> a", [reading("input.kind ?? input.answer")]),
        ("sort -> a", [sort(over="input", on_item_error="collect"), reading("input[0].error.kind ?? ''")]),
        ("sort -> a; sort ?error-> a", [reading("nodes.sort.output.error.kind ?? ''")]),
        ("sort -> a", [{"id": "a", "input": {"x": 1}, "value": "{{input.x}}"}]),
        ("echo ?(output.any.thing == 1)-> a", []),
        ("sort ?((output.kind ?? 'none') != 'none')-> a", []),
        ("sort ?(output.kind == 'bug' || run.input.urgent)-> a", []),
        ("sort ?(output.confidence < 0.5)-> a; sort ?(output.confidence >= 0.5)-> b", []),
        ("sort ?(output.confidence > 0.5 && output.confidence < 0.5001)-> a; sort ?else-> b", []),
        ("START -> sort; sort ?(visits < 3)-> sort; sort ?(visits == 3)-> END", []),
        ("START -> a -> sort; sort ?(visits < 2)-> a; sort ?else-> END", [reading("nodes.sort.output.kind ?? ''")]),
        ("write ?(output > 'a' && output < 'b')-> a; write ?else-> b", []),
    ],
)
def test_what_may_work_is_left_alone(check, flow, nodes):
    assert check(flow, *nodes) == []


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object"},
        SORTED | {"additionalProperties": True},
        SORTED | {"patternProperties": {"^e": TEXT}},
        SORTED | {"allOf": [record(extra=TEXT)]},
        {"anyOf": [SORTED, record(extra=TEXT)]},
        {"$ref": "#/$defs/a", "$defs": {"a": record(["more"], extra=TEXT, more={"$ref": "#/$defs/a"})}},
    ],
)
def test_a_schema_may_allow_a_field_in_many_ways(check, schema):
    assert check("sort -> a", reading("input.extra"), schema=schema) == []


def test_shapes_come_from_inputs_tools_and_inner_graphs(check, folder):
    assert "run.input has no field 'knid'" in check("a -> END", reading("run.input.knid"), input_schema=SORTED)[0]
    folder.write("inner.json", {"graph": {"flow": "sort -> END"}, "output_schema": SORTED})
    assert "'kind'?" in check("inner -> a", reading("input.knid"))[0]
    folder.tool_files["probes.py"] = ToolFile((Signature("grade", "", {}, returns=SORTED, acts=True),))
    assert "'kind'?" in check("grade -> a", reading("input.knid"))[0]
    assert check("grade -> a", reading("input.skipped")) == []


def test_an_invalid_schema_is_the_only_problem(check):
    [problem] = check("sort ?(output.kind)-> a", schema={"properties": 3})
    assert "not valid JSON Schema" in problem


@pytest.mark.parametrize(
    ("flow", "nodes", "schema", "shown"),
    [
        ("sort ?bug-> a", [sort(route_on="kind", min_confidence=0.8)], SORTED, '{"kind": "bug", "confidence": 0.79}'),
        ("sort ?(output.n < 5)-> a; sort ?(output.n > 5)-> b", [], record(n={"type": "integer"}), '{"n": 5}'),
        ("sort ?bug-> a; sort ?question-> b", [], record(["route"], route=KIND), "{}"),
        ("sort ?(output.all.length > 0)-> a", [], record(all={"type": "array"}), '{"all": []}'),
        ("ask ?yes-> a", [], SORTED, '{"answer": "no"}'),
        ("write ?pass-> a", [], SORTED, '"something else"'),
        (
            "START -> sort; sort ?(output && visits < 3)-> sort; sort ?(!output)-> a",
            [],
            {"type": "boolean"},
            "true on visit 3",
        ),
    ],
)
def test_an_output_that_no_edge_takes_is_shown(check, folder, flow, nodes, schema, shown):
    [problem] = check(flow, *nodes, schema=schema)
    assert problem.startswith("warning") and f"can return {shown} and no edge takes it" in problem
    folder.load().require("g")


def test_an_output_that_the_schema_forbids_is_no_hole(check):
    schema = record(n={"type": "integer", "multipleOf": 2})
    assert check("sort ?(output.n < 5)-> a; sort ?(output.n > 5)-> b", schema=schema) == []


@pytest.mark.parametrize(
    ("flow", "nodes"),
    [
        ("sort ?(output.confidence > 80)-> a; sort -> b", []),
        ("sort ?(output.kind == 'bug' && output.kind == 'question')-> a; sort -> b", []),
        ("sort ?(output.confidence == '1')-> a; sort -> b", []),
        ("sort ?(visits > 1)-> a; sort -> b", []),
        ("sort ?bug-> a; sort ?else-> b", [sort(route_on="kind", min_confidence=80)]),
        ("ask ?yes-> b; ask ?no-> b; ask ?else-> a", []),
    ],
)
def test_an_edge_that_cannot_fire_is_a_warning(check, flow, nodes):
    [problem] = check(flow, *nodes)
    assert problem.startswith("warning") and "to 'a' can never fire" in problem


def test_a_long_chain_of_forwards_does_not_overflow_the_stack(folder):
    nodes = [{"id": f"n{index}", "value": 1, "forward": "{{input}}"} for index in range(1000)]
    edges = [{"from": f"n{index + 1}", "to": f"n{index}"} for index in range(999)]
    folder.write("g.json", json.dumps({"graph": {"nodes": nodes, "edges": edges}}))
    assert folder.load().problems() == []


def test_completions_list_paths_and_values_while_a_condition_is_unfinished(check, folder):
    assert check("ask -> sort; sort ?(output.kind ==)-> a")
    catalog = folder.load()
    found = completions(catalog, "g", "sort")
    assert found[:5] == ["output", "output.kind", "'bug'", "'question'", "output.confidence"]
    assert {"input.answer", "nodes.ask.output.answer", "'yes'", "visits"} <= set(found)
    assert "nodes.a.output" not in found
    assert completions(catalog, "g", "nobody") == completions(catalog, "write", "sort") == []


@pytest.mark.parametrize("label", ["error", "else"])
def test_a_label_with_a_reserved_name_is_not_routed_in_silence(check, label):
    schema = record(route={"enum": ["ok", label]})
    problems = check(f"START -> sort; sort ?ok-> a; sort ?{label}-> b", schema=schema)
    [warning] = [each for each in problems if "does not look at labels" in each]
    assert warning.startswith(f"warning: sort can give the label '{label}'")
    assert f"output.route == '{label}'" in warning
    assert check(f"START -> sort; sort ?ok-> a; sort ?(output.route == '{label}')-> b", schema=schema) == []


def test_a_handler_that_gets_only_the_label_is_warned_of(check):
    flow = "START -> sort; sort ?bug-> write; sort ?question-> a"
    [warning] = check(flow, sort(route_on="kind"))
    assert warning.startswith("warning: write gets only the label that sort chose, and never the message.")
    assert check(flow, sort(route_on="kind"), {"id": "write", "input": "{{run.input}}"}) == []
    assert check(flow, sort(route_on="kind", forward="{{input}}")) == []
    assert check(flow, sort(route_on="kind"), schema=record(kind=KIND, summary=TEXT)) == []
    [warning] = check("START -> ask; ask ?yes-> write; ask ?no-> a")
    assert "the label that ask chose" in warning
