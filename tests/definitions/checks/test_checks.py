import copy
import random

import pytest


def node(name, **keys):
    return {"id": name, "ref": "echo", **keys}


def graph(*nodes, edges=None):
    wiring = [dict(zip(("from", "to", "condition"), edge.split(maxsplit=2), strict=False)) for edge in edges or ()]
    return {"graph": {"nodes": [node(n) if isinstance(n, str) else n for n in nodes], "edges": wiring or None}}


def question(**config):
    return {"implementation": "ask_human", "config": config}


MISTAKES = [
    ({"tools": ["ecko"]}, "tools.0", "Did you mean 'echo'"),
    ({"tools": ["plain"]}, "tools.0", "delegates"),
    ({"tools": ["run_command"]}, "tools.0", "tool definition"),
    ({"tools": ["echo", "echo"]}, "tools.1", "twice"),
    ({"delegates": ["echo"]}, "delegates.0", "'tools'"),
    ({"delegates": ["two words"]}, "delegates.0", "cannot call"),
    ({"delegates": [{"to": "nobody"}]}, "delegates.0.to", "no agent"),
    ({"delegates": [{"to": "plain", "budget": -1}]}, "delegates.0.budget", "at least 0"),
    ({"skills": ["tact"]}, "skills.0", "no skill"),
    ({"modelTier": "bets"}, "model_tier", "'best'"),
    ({"roles": ["boss"]}, "roles.0", "No one"),
    ({"evaluators": [{}]}, "evaluators.0", "exactly one"),
    ({"evaluators": [{"chek": "echo"}]}, "evaluators.0.chek", "'check'"),
    ({"evaluators": [{"check": "send"}]}, "evaluators.0.check", "body"),
    ({"memory": {"scope": "{{nodes.a.output}}"}}, "memory.scope", "inside a graph"),
    ({"output_schema": {"type": "strng"}}, "output_schema.type", "'string'"),
    ({"input_schema": {"items": {"$ref": "#/$defs/gone"}}}, "input_schema.items.$ref", "points to nothing"),
    ({"input_schema": {"$ref": "#"}}, "input_schema", "without end"),
    ({"tools": ["echo"], **graph("a")}, "tools", "graph"),
    ({"graph": {}}, "graph", "no nodes"),
    ({"graph": {"flow": "echo -> END", "edges": []}}, "graph.flow", "not both"),
    (graph("a", "a"), "graph.nodes.1.id", "also used"),
    (graph("a/b"), "graph.nodes.0.id", "cannot be"),
    (graph("a", "START"), "graph.nodes.1.id", "cannot be"),
    (graph("a", {"ref": "echo"}, edges=["a b"]), "graph.nodes.1.id", "missing"),
    (graph("a", "b", edges=["a bb"]), "graph.edges.0.to", "no node 'bb'"),
    (graph("a", edges=["END a"]), "graph.edges.0.from", "from END"),
    (graph({"id": "nothing"}), "graph.nodes.0.id", "no agent or tool"),
    (graph(node("a", value=1)), "graph.nodes.0.value", "not both"),
    (graph(node("a", into="x")), "graph.nodes.0.into", "over"),
    (graph(node("a", conversation="c")), "graph.nodes.0.conversation", "Only an agent"),
    (graph(node("a", input={"valu": 1})), "graph.nodes.0.input.valu", "'value'"),
    (graph({"id": "send", "input": {"to": "x"}}), "graph.nodes.0.input", "'body'"),
    (graph({"id": "write_file"}), "graph.nodes.0.input", "'content'"),
    (graph("a", "b", "c", edges=["START a", "b c"]), "graph.nodes.1", "unreachable"),
    (graph("a", "b", edges=["a b", "b a"]), "graph.edges.1", "cycle"),
    (graph("a", "b", edges=["a b output = 1"]), "graph.edges.0.condition", "="),
    (graph("a", "b", edges=["a b output == bug"]), "graph.edges.0.condition", "Unknown name 'bug'"),
    (graph("a", "b", edges=["a b nodes.b.output"]), "graph.edges.0.condition", "timing"),
    (graph("a", "b", edges=["a b nodes[input].output"]), "graph.edges.0.condition", "written out"),
    (graph("a", "b", edges=["a b nodes.a.status"]), "graph.edges.0.condition", "nodes.a.output"),
    (graph(node("a", input={"value": ["{{output}}"]})), "graph.nodes.0.input.value.0", "condition"),
    (graph(node("a", input="{{item}}")), "graph.nodes.0.input", "'over'"),
    (graph(node("a", forward="{{run.inptu}}")), "graph.nodes.0.forward", "no field"),
    (graph("a", {"id": "it"}), "graph.nodes.1", "includes itself"),
    ({"implementation": "reed_file"}, "implementation", "'read_file'"),
    ({"implementation": "run_command"}, "config.command", "missing"),
    ({"implementation": "read_file", "config": {"rot": "x"}}, "config.rot", "'root'"),
    ({"implementation": "send", "config": {"too": "x"}}, "config.too", "'to'"),
    ({"implementation": "send", "config": {"to": 5}}, "config.to", "string"),
    (question(options=["a"], default="a"), "config.default", "timeout"),
    (question(options=["a"], default="b", timeout=1), "config.default", "not one of"),
    (question(to="nobody"), "config.to", "neither"),
]


@pytest.mark.parametrize(("definition", "field", "words"), MISTAKES, ids=[f"{m[1]} {m[2]}" for m in MISTAKES])
def test_each_mistake_gives_exactly_one_error(folder, definition, field, words):
    folder.write("workbench.toml", "[people.ines]\nroles = ['clerk']")
    folder.write("plain.json", {})
    folder.write("two words.json", {})
    folder.write("it.json", definition)
    problem = folder.only_problem()
    assert (problem.severity, problem.field) == ("error", field)
    assert words in problem.message


@pytest.mark.parametrize(
    "definition",
    [
        graph("a", {"id": "it"}, edges=["a it input.length > 0"]),
        graph({"id": "it", "over": "children"}),
        graph(node("a", over="jobs", input={"value": "{{index}} {{item.name}} {{visits}}"}, forward="{{output}}")),
        graph(node("a", input="{{nodes.b.output}}"), "b", edges=["a b", "b a nodes.a.input && visits < 3"]),
        graph("a", edges=["START a run.input", "a END"]),
    ],
)
def test_what_is_allowed(folder, definition):
    folder.write("it.json", definition)
    assert folder.load().problems() == []


def test_one_mistake_does_not_hide_another(folder):
    folder.write("g.yaml", """
        descripton: x
        graph:
          nodes:
            - {id: a, ref: echo, retries: many}
            - {id: b, ref: echo, input: {{input}}}
            - {id: c, ref: nothing}
          edges:
            - {from: a, to: b, condition: output = 1}
            - {from: b, to: c, route: x, condition: true}
            - {from: c, to: a, conditon: visits < 3}
    """)  # fmt: skip
    assert [line for line, _ in folder.places()] == [1, 4, 5, 6, 8, 9, 10]


def test_graphs_nest_64_deep_and_no_more(folder):
    for level in range(1, 66):
        folder.write(f"g{level}.json", graph({"id": f"g{level - 1}"} if level > 1 else "a"))
    assert folder.only_problem().file.endswith("g65.json")


def test_a_long_chain_loads(folder):
    folder.write("g.json", graph(*(node(f"n{index}", input="{{input}}") for index in range(1000))))
    catalog = folder.load()
    assert (catalog.problems(), len(catalog.agents["g"].graph.edges)) == ([], 999)


def test_any_value_in_any_place_gives_a_catalog(folder):
    chance = random.Random(4)
    junk = [None, "", "START", "{{", -1, 1.5, True, 10**400, [], [None], [[]], {}, {"x": {}}, [{}], "\0"]
    for _ in range(600):
        definition = holder = copy.deepcopy(chance.choice(MISTAKES)[0])
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.8):
                break
            holder = holder[key]
        holder[key] = chance.choice(junk)
        folder.write("it.json", definition)
        catalog = folder.load()
        assert catalog.problems("it") or "it" in catalog.agents or "it" in catalog.tools
        assert "it" in [entry.name for entry in catalog.entries()]
