"""A graph as a list: each node, and below it the edges that leave it."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from workbench.definitions.models import ELSE
from workbench.definitions.problems import Problem
from workbench.tui.composer.draft_graph import DraftGraph
from workbench.tui.text import DIM, Part, glyph, spread
from workbench.tui.widgets.rows import Rows

_PART = re.compile(r"graph\.(nodes|edges)\.(\d+)")


class Place(NamedTuple):
    node: str
    edge: int | None = None
    """The index of an edge that leaves the node."""


def places_in(wiring: DraftGraph) -> list[Place]:
    """Edges from START, or from a node that is not there, come first."""
    edges = [Place(edge.source, index) for index, edge in enumerate(wiring.edges)]
    places = [place for place in edges if place.node not in wiring.nodes]
    for id in wiring.nodes:
        places += [Place(id), *(place for place in edges if place.node == id)]
    return places


def places_of(problems: Iterable[Problem], wiring: DraftGraph) -> list[Place]:
    fields = [found.groups() for problem in problems if (found := _PART.match(problem.field or ""))]
    nodes = {str(listed[0]): Place(id) for id in wiring.nodes if (listed := wiring.listed(id))}
    edges = {str(index): Place(edge.source, index) for index, edge in enumerate(wiring.edges)}
    return [place for kind, index in fields if (place := (nodes if kind == "nodes" else edges).get(index))]


class Outline(Rows):
    def __init__(self, wiring: DraftGraph, pick: Callable[[Place], None]) -> None:
        super().__init__(self._row, lambda number: pick(self._places[number]))
        self._wiring = wiring
        self._places: list[Place] = []
        self._faulty: Collection[Place] = ()

    def present(self, wiring: DraftGraph, selected: Place | None, faulty: Collection[Place]) -> None:
        self._wiring, self._places, self._faulty = wiring, places_in(wiring), faulty
        self.show(len(self._places), self._places.index(selected) if selected in self._places else None)

    def _row(self, number: int, width: int) -> list[Part]:
        place = self._places[number]
        mark = [glyph("failed")] if place in self._faulty else []
        if place.edge is None:
            node = self._wiring.nodes[place.node]
            runs = "a value" if node.target is None else "" if node.target == node.id else node.target
            return spread([*mark, Part(node.id, "bold"), Part(f"  {runs}", DIM)], [], width)
        edge = self._wiring.edges[place.edge]
        source = "  " if edge.source in self._wiring.nodes else f"{edge.source} "
        guard = f"if {edge.condition}" if edge.condition else f"on {edge.route}" if edge.route else ""
        guard = ELSE if edge.route == ELSE else guard
        return spread([Part(f"{source}→ ", DIM), *mark, Part(edge.to), Part(f"  {guard}", "italic cyan")], [], width)
