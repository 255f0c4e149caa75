"""A graph as a list: each node, and below it the edges that leave it."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from workbench.definitions.models import ELSE, Edge, Node
from workbench.definitions.problems import Problem
from workbench.tui.composer.draft_graph import DraftGraph
from workbench.tui.text import DIM, Part, glyph, spread
from workbench.tui.widgets.rows import Rows

_PART = re.compile(r"graph\.(?:nodes|edges)\.\d+")


class GraphPart(NamedTuple):
    """A node of a graph, or one of the edges that leave it."""

    node: str
    edge: int | None = None
    """The index of an edge that leaves the node."""


def parts_in(graph: DraftGraph) -> list[GraphPart]:
    """List each node followed by its edges. Edges from START, or from a node that is not there, come first."""
    edges = [GraphPart(edge.source, index) for index, edge in enumerate(graph.edges)]
    parts = [part for part in edges if part.node not in graph.nodes]
    for id in graph.nodes:
        parts += [GraphPart(id), *(part for part in edges if part.node == id)]
    return parts


def parts_of(problems: Iterable[Problem], graph: DraftGraph) -> list[GraphPart]:
    """Return the nodes and edges that the problems are about."""
    by_field = {f"graph.edges.{index}": GraphPart(edge.source, index) for index, edge in enumerate(graph.edges)}
    for id in graph.nodes:
        if listed := graph.listed(id):
            by_field[f"graph.nodes.{listed.position}"] = GraphPart(id)
    matches = (_PART.match(problem.field or "") for problem in problems)
    return [by_field[match[0]] for match in matches if match and match[0] in by_field]


class Outline(Rows):
    """The list of a graph's nodes and edges. It calls `pick` when the user selects one."""

    def __init__(self, graph: DraftGraph, pick: Callable[[GraphPart], None]) -> None:
        super().__init__(self._row, lambda number: pick(self._parts[number]))
        self._graph = graph
        self._parts: list[GraphPart] = []
        self._faulty: Collection[GraphPart] = ()

    def present(self, graph: DraftGraph, selected: GraphPart | None, faulty: Collection[GraphPart]) -> None:
        """Show a graph, with the cursor on `selected` and a mark on each part that has an error."""
        self._graph = graph
        self._parts = parts_in(graph)
        self._faulty = faulty
        cursor = self._parts.index(selected) if selected in self._parts else None
        self.show(len(self._parts), cursor)

    def _row(self, number: int, width: int) -> list[Part]:
        part = self._parts[number]
        mark = [glyph("failed")] if part in self._faulty else []
        if part.edge is None:
            node = self._graph.nodes[part.node]
            runs = _what_it_runs(node)
            return spread([*mark, Part(node.id, "bold"), Part(f"  {runs}", DIM)], [], width)
        edge = self._graph.edges[part.edge]
        source = "  " if edge.source in self._graph.nodes else f"{edge.source} "
        guard = _when_it_fires(edge)
        return spread([Part(f"{source}→ ", DIM), *mark, Part(edge.to), Part(f"  {guard}", "italic cyan")], [], width)


def _what_it_runs(node: Node) -> str:
    if node.target is None:
        return "a value"
    if node.target == node.id:
        return ""
    return node.target


def _when_it_fires(edge: Edge) -> str:
    if edge.route == ELSE:
        return ELSE
    if edge.condition:
        return f"if {edge.condition}"
    if edge.route:
        return f"on {edge.route}"
    return ""
