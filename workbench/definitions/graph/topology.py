"""The shape of a graph: where it starts and ends, its loops and their back edges."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from workbench.definitions.models import ELSE, END, ERROR, START, Edge, Graph


@dataclass(eq=False)
class Loop:
    """A group of nodes that can run again because their edges form a cycle."""

    nodes: frozenset[str]
    """Every node on its cycles, those of the loops within it too."""
    listed: list[str]
    """The same, in the graph's order."""


class Topology:
    """Holds the structure of a graph: which edges enter and leave each node, and which nodes form loops.

    An edge is known by its index in `edges`, which has the written edges and then any implied ones from START. Every
    edge must name nodes that exist.
    """

    def __init__(self, graph: Graph) -> None:
        self.nodes = {node.id: node for node in graph.nodes}
        self.edges = list(graph.edges or [])
        if not any(edge.source == START for edge in self.edges):
            entered = {edge.to for edge in self.edges}
            first = [node for node in self.nodes if node not in entered] or list(self.nodes)[:1]
            self.edges += [Edge.model_validate({"from": START, "to": node}) for node in first]

        self.incoming: dict[str, list[int]] = {node: [] for node in (*self.nodes, END)}
        self.outgoing: dict[str, list[int]] = {node: [] for node in (START, *self.nodes)}
        for index, edge in enumerate(self.edges):
            self.outgoing[edge.source].append(index)
            self.incoming[edge.to].append(index)

        self.back_edges: set[int] = set()
        """The edges that go back to where a loop is entered. Without them the graph has no cycle."""
        self.loops: dict[str, tuple[Loop, ...]] = dict.fromkeys((START, *self.nodes, END), ())
        """The loops that hold each node, outermost first."""
        self._ancestors: dict[str, set[str]] = {}
        self._find_loops()

    def is_end(self, node: str) -> bool:
        """Say whether a successful result of the node has nowhere to go, and so is an output of the graph."""
        return all(self.edges[index].route == ERROR for index in self.outgoing[node])

    def ancestors(self, node: str) -> set[str]:
        """Return the nodes that lead to this one without a back edge."""
        if node not in self._ancestors:
            self._ancestors[node] = set(reachable(node, self._forward_sources)) - {node, START}
        return self._ancestors[node]

    def targets(self, source: str) -> list[str]:
        """List where the edges from a node, or from START, lead."""
        return [self.edges[index].to for index in self.outgoing.get(source, ())]

    def edges_from(self, source: str) -> list[Edge]:
        """List the edges that leave a node, or START."""
        return [self.edges[index] for index in self.outgoing[source]]

    def routes_from(self, source: str) -> dict[int, str]:
        """Return the label that each edge from the source waits for, by the edge's index."""
        routes = {index: self.edges[index].route for index in self.outgoing[source]}
        return {index: route for index, route in routes.items() if route is not None and route not in (ELSE, ERROR)}

    def shared_loops(self, one: str, other: str) -> list[Loop]:
        """List the loops that hold both nodes, outermost first."""
        return [loop for loop in self.loops[one] if other in loop.nodes]

    def may_read(self, reader: str, other: str) -> bool:
        """Say whether `reader` may read `nodes.<other>`, which it may unless timing could decide the value."""
        return reader == other or bool(self.shared_loops(reader, other)) or other in self.ancestors(reader)

    def unreachable(self) -> list[str]:
        """List the nodes to which no path leads from START."""
        reached = set(reachable(START, self.targets))
        return [node for node in self.nodes if node not in reached]

    def unconditional_cycles(self) -> list[list[str]]:
        """List the groups of nodes that are joined in a cycle by plain edges alone."""
        guarded = {index for index, edge in enumerate(self.edges) if not edge.plain}
        return [[node for node in self.nodes if node in cycle] for cycle in self._cycles(self.nodes, guarded)]

    def _forward_sources(self, node: str) -> list[str]:
        return [self.edges[index].source for index in self.incoming.get(node, ()) if index not in self.back_edges]

    def _find_loops(self) -> None:
        """Find the loops from the outside in: without a loop's back edges, any cycle that is left is an inner loop."""
        position = {node: index for index, node in enumerate(self.nodes)}
        cycles = self._cycles(self.nodes, self.back_edges)
        while cycles:
            members = cycles.pop()
            listed = sorted(members, key=position.__getitem__)
            loop = Loop(members, listed)
            for node in listed:
                self.loops[node] += (loop,)
            entries = [node for node in listed if self._is_entered_at(node, loop)]
            remaining = [loop.nodes]
            # A cycle that nothing enters is reported as an error elsewhere. Here any node will do to break it at.
            for entry in entries or listed[:1]:
                if cycle := next((cycle for cycle in remaining if entry in cycle), None):
                    self.back_edges.update(index for index in self.incoming[entry] if self.edges[index].source in cycle)
                    remaining = self._cycles(listed, self.back_edges)
            cycles += remaining

    def _is_entered_at(self, node: str, loop: Loop) -> bool:
        return any(self.edges[index].source not in loop.nodes for index in self.incoming[node])

    def _cycles(self, nodes: Iterable[str], without: Collection[int]) -> list[frozenset[str]]:
        """List the groups of these nodes that form cycles when the edges in `without` are left out."""
        targets: dict[str, list[str]] = {node: [] for node in nodes}
        for node, found in targets.items():
            edges = (self.edges[index] for index in self.outgoing[node] if index not in without)
            found += [edge.to for edge in edges if edge.to in targets]
        return [frozenset(group) for group in components(targets) if len(group) > 1 or group[0] in targets[group[0]]]


def reachable(start: str, successors: Callable[[str], Iterable[str]]) -> list[str]:
    """Return `start` and everything that it leads to, each once, in breadth-first order."""
    reached = [start]
    seen = {start}
    for name in reached:  # The list grows as it is read, which makes it the queue too.
        for successor in successors(name):
            if successor not in seen:
                seen.add(successor)
                reached.append(successor)
    return reached


def components(targets: Mapping[str, Iterable[str]]) -> Iterator[list[str]]:
    """Yield the strongly connected components, each after all those that it leads to.

    This is Tarjan's algorithm with a stack of its own in place of recursion, as chains can be very long.
    """
    order: dict[str, int] = {}
    low_link: dict[str, int] = {}  # only nodes that are not yet in a component
    unassigned: list[str] = []
    call_stack: list[tuple[str, Iterator[str], int]] = []

    def enter(node: str) -> None:
        order[node] = low_link[node] = len(order)
        call_stack.append((node, iter(targets[node]), len(unassigned)))
        unassigned.append(node)

    for root in targets:
        if root not in order:
            enter(root)
        while call_stack:
            node, successors, height = call_stack[-1]
            if (target := next(successors, None)) is not None:
                if target not in order:
                    enter(target)
                elif target in low_link:
                    low_link[node] = min(low_link[node], order[target])
                continue
            call_stack.pop()
            if low_link[node] < order[node]:
                low_link[call_stack[-1][0]] = min(low_link[call_stack[-1][0]], low_link[node])
                continue
            group = unassigned[height:]
            del unassigned[height:]
            for member in group:
                del low_link[member]
            yield group
