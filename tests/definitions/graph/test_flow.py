import json
import random
from itertools import pairwise

import pytest

from workbench.definitions.graph.flow import parse_flow
from workbench.definitions.graph.topology import reachable
from workbench.definitions.models import Agent


def edges(text):
    flow = parse_flow(text)
    assert not flow.errors
    return [tuple(edge.values()) for _, edge in flow.edges]


def test_chains_lists_routes_and_conditions():
    assert edges("a-1->b_2 -> c  # d -> e") == [("a-1", "b_2"), ("b_2", "c")]
    assert edges("a, b -> c, d") == [("a", "c"), ("a", "d"), ("b", "c"), ("b", "d")]
    assert edges("a ?not-ok-> b ?'#1, really'-> c") == [("a", "b", "not-ok"), ("b", "c", "#1, really")]
    condition = """(output == ')-> #, (' || output == "it's \\" (")"""
    assert edges(f"a ?({condition})-> b # done") == [("a", "b", condition)]


def test_a_flow_is_written_out_and_survives_storage(folder):
    folder.write("g.yaml", """
        graph:
          nodes:
            - {id: last, value: null}
            - {id: each, retries: 2}
            - {id: review, ref: echo}
          flow: |
            review ?pass-> last
            each = fanout(echo, over="questions", into='found', concurrency=2)
            START -> echo -> each -> review
            review ?else-> echo
    """)  # fmt: skip
    catalog = folder.load()
    assert not catalog.problems()
    agent = catalog.agents["g"]
    assert [node.id for node in agent.graph.nodes] == ["review", "echo", "each", "last"]
    stored = json.loads(json.dumps(agent.model_dump(exclude_unset=True)))
    each = {"id": "each", "ref": "echo", "over": "questions", "into": "found", "concurrency": 2, "retries": 2}
    assert stored["graph"]["nodes"][1:] == [{"id": "echo"}, each, {"id": "last", "value": None}]
    assert set(stored["graph"]) == {"nodes", "edges"}
    assert Agent.model_validate(stored) == agent
    assert [catalog.locate("g", f"graph.{field}")[1] for field in ("nodes.0.ref", "nodes.1", "edges.4")] == [5, 9, 10]


def test_errors_name_the_real_line_and_the_field_as_written(folder):
    folder.write("g.yaml", """
        graph:
          nodes:
            - {id: b, ref: ecko}
            - {id: a, ref: echo}
          flow: |

            a -> b
            b => a
            a ?(output = 1)-> echo
            x = fanout(echo, ovr="items")
            x -> nothing
    """)  # fmt: skip
    assert folder.places() == [(3, "graph.nodes.0.ref"), *((line, "graph.flow") for line in (8, 9, 10, 11))]


@pytest.mark.parametrize(
    "line",
    ["a", "a ->", "-> a", "a b", "a ?-> b", "a ?(x -> b", "a ?x b", "a, -> b", "a = b", "a = fanout(b)", "a -> b/c"],
)
def test_a_bad_line_is_an_error(line):
    assert [index for index, _ in parse_flow(f"x -> y\n{line}").errors] == [1]


def test_random_flows_read_back():
    chance = random.Random(2)
    guards = {"": (), "?ok": ("ok",), "?a-b": ("a-b",), "?(input == '->#)')": ("input == '->#)'",)}
    for _ in range(300):
        groups = [chance.sample(["a", "b-c", "d_1", "é", "2"], chance.randint(1, 3)) for _ in range(4)]
        gap = chance.choice(["", " ", "\t "])
        text, expected = f"{gap},{gap}".join(groups[0]), []
        for sources, targets in pairwise(groups):
            guard = chance.choice(list(guards))
            text += f"{gap}{guard}->{gap}{','.join(targets)}"
            expected += [(source, target, *guards[guard]) for source in sources for target in targets]
        assert edges(text) == expected


def test_noise_is_either_a_graph_or_a_problem(folder):
    chance = random.Random(3)
    pieces = ["echo", "a", "START", "END", "->", "->", "?", "(", ")", ",", "=", "fanout(", "over=", "'", "#", " ", "\n"]
    for _ in range(500):
        folder.write("g.json", {"graph": {"flow": "".join(chance.choices(pieces, k=chance.randint(0, 9)))}})
        catalog = folder.load()
        assert catalog.problems() or catalog.agents["g"].graph.nodes


def test_what_is_reachable_comes_once_and_breadth_first():
    successors = {"a": ["c", "b", "c"], "b": ["a", "e"], "c": ["d"], "d": [], "e": [], "apart": ["a"]}
    assert reachable("a", successors.__getitem__) == ["a", "c", "b", "d", "e"]
