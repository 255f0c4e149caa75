import pytest

from workbench.editing import add_node, change_edge, change_node, connect, remove_edge, remove_node
from workbench.errors import WorkbenchError

LISTED = "graph:\n  nodes:\n    - {id: a}\n    - {id: b}\n    - {id: c}\n"
FLOW = """\
graph:
  flow: |
    a, a-b->b  # a stays here
    b ?a-> a
    b ?(nodes.a.output == 'nodes.a' && (visits < 2))-> each
    each = fanout(a, over="nodes.a.output")
"""


def edges(draft):
    return [tuple(edge.values()) for edge in draft.data["graph"]["edges"]]


def test_the_first_edge_writes_list_order_down_in_one_step(draft_of):
    draft = draft_of(LISTED)
    assert connect(draft, "c", "a", condition="visits < 2") == 2
    assert edges(draft) == [("a", "b"), ("b", "c"), ("c", "a", "visits < 2")]
    assert connect(draft, "a", "b") == 0
    draft.undo()
    assert draft.text == LISTED


def test_drawing_an_implied_edge_gives_it_the_guard(draft_of):
    draft = draft_of(LISTED)
    assert connect(draft, "a", "b", route="yes") == 0
    assert edges(draft) == [("a", "b", "yes"), ("b", "c")]


def test_edges_are_changed_and_removed(draft_of):
    draft = draft_of(LISTED)
    change_edge(draft, 0, route="x")
    change_edge(draft, 0, target="END")
    assert edges(draft)[0] == ("a", "END", "x")
    change_edge(draft, 0, condition="true", route=None, source="c")
    remove_edge(draft, 1)
    assert edges(draft) == [("c", "END", "true")]
    remove_node(draft, "c")
    assert draft.text == "graph:\n  nodes:\n    - {id: a}\n    - {id: b}\n  edges: []\n"


def test_a_rename_reaches_edges_and_references_but_not_text(draft_of):
    draft = draft_of(LISTED)
    template = "nodes.a {{nodes.a.output ?? nodes.a-b.output ?? 'nodes.a' ?? input.nodes.a}} {{nodes['a'].output}}"
    change_node(draft, "b", {"input": {"k": [template]}, "over": "nodes?.a.output", "retries": 1})
    connect(draft, "a", "c", condition="nodes.a.output")
    change_node(draft, "a", {"id": "z"})
    change_node(draft, "b", {"retries": None})
    template = "nodes.a {{nodes.z.output ?? nodes.a-b.output ?? 'nodes.a' ?? input.nodes.a}} {{nodes['z'].output}}"
    assert draft.data["graph"]["nodes"][:2] == [
        {"id": "z", "ref": "a"},
        {"id": "b", "input": {"k": [template]}, "over": "nodes?.z.output"},
    ]
    change_node(draft, "z", {"id": "it's"})
    assert edges(draft) == [("it's", "b"), ("b", "c"), ("it's", "c", r"nodes['it\'s'].output")]


def test_a_rename_in_flow_text_leaves_routes_comments_and_callees(draft_of):
    draft = draft_of(FLOW)
    change_node(draft, "a", {"id": "z"})
    change_node(draft, "each", {"id": "all"})
    assert draft.text == (
        "graph:\n  flow: |\n    z, a-b->b  # a stays here\n    b ?a-> z\n"
        "    b ?(nodes.z.output == 'nodes.a' && (visits < 2))-> all\n"
        '    all = fanout(a, over="nodes.z.output")\n'
        "  nodes:\n    - {id: z, ref: a}\n"
    )


@pytest.mark.parametrize(
    ("text", "change", "message"),
    [
        (LISTED, lambda draft: add_node(draft, {"id": "a"}), "taken"),
        (LISTED, lambda draft: add_node(draft, {"ref": "a"}), "needs an id"),
        (LISTED, lambda draft: change_node(draft, "a", {"id": "b"}), "taken"),
        (LISTED, lambda draft: connect(draft, "a", "START"), "no node 'START'"),
        (LISTED, lambda draft: remove_edge(draft, 2), "no edge 2"),
        (FLOW, lambda draft: connect(draft, "a", "b"), "flow text"),
        (FLOW, lambda draft: remove_node(draft, "a"), "flow text"),
        (FLOW, lambda draft: change_node(draft, "a", {"id": "x y"}), "cannot name"),
        ("graph: {nodes: [a]}\n", lambda draft: remove_node(draft, "a"), "lists of mappings"),
    ],
)
def test_a_refused_change_leaves_the_draft_alone(draft_of, text, change, message):
    draft = draft_of(text)
    with pytest.raises(WorkbenchError, match=message):
        change(draft)
    assert (draft.text, draft.undo()) == (text, False)
