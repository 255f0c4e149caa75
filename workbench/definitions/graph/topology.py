"""The shape of a graph: where it starts and ends, its loops and their back edges."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from workbench.definitions.models import END, ERROR, START, Edge, Graph


@dataclass(eq=False)
class Loop:
    nodes: frozenset[str]
    """Every node on its cycles, those of the loops within it too."""
    listed: list[str]
    """The same, in the graph's order."""


class Topology:
    """Edges are known by their place in `edges`: the written ones, then any implied ones from START.

    Every edge of the graph must name nodes that exist.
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
        self.loops: dict[str, tuple[Loop, ...]] = dict.fromkeys((START, *self.nodes, END), ())
        """The loops that hold each node, outermost first."""
        self._ancestors: dict[str, set[str]] = {}
        self._find_loops()

    def is_end(self, node: str) -> bool:
        """Whether a successful result of the node has nowhere to go, and so is an output of the graph."""
        return all(self.edges[index].route == ERROR for index in self.outgoing[node])

    def ancestors(self, node: str) -> set[str]:
        """The nodes that lead to this one without a back edge."""
        if node not in self._ancestors:
            found: set[str] = set()
            stack = [node]
            while stack:
                for index in self.incoming.get(stack.pop(), ()):
                    source = self.edges[index].source
                    if index not in self.back_edges and source not in found:
                        found.add(source)
                        stack.append(source)
            self._ancestors[node] = found - {START}
        return self._ancestors[node]

    def shared_loops(self, one: str, other: str) -> list[Loop]:
        """The loops that hold both nodes, outermost first."""
        return [loop for loop in self.loops[one] if other in loop.nodes]

    def may_read(self, reader: str, other: str) -> bool:
        """Whether timing cannot decide what `nodes.<other>` holds when `reader` looks."""
        return reader == other or bool(self.shared_loops(reader, other)) or other in self.ancestors(reader)

    def unreachable(self) -> list[str]:
        seen, stack = {START, END}, [START]
        while stack:
            for index in self.outgoing[stack.pop()]:
                if (target := self.edges[index].to) not in seen:
                    seen.add(target)
                    stack.append(target)
        return [node for node in self.nodes if node not in seen]

    def unconditional_cycles(self) -> list[list[str]]:
        """Groups of nodes that are joined in a cycle by plain edges alone."""
        guarded = {index for index, edge in enumerate(self.edges) if not edge.plain}
        return [[node for node in self.nodes if node in cycle] for cycle in self._cycles(self.nodes, guarded)]

    def _find_loops(self) -> None:
        place = {node: index for index, node in enumerate(self.nodes)}
        cycles = self._cycles(self.nodes, self.back_edges)
        while cycles:
            members = cycles.pop()
            listed = sorted(members, key=place.__getitem__)
            loop = Loop(members, listed)
            for node in listed:
                self.loops[node] += (loop,)
            entries = [n for n in listed if any(self.edges[i].source not in loop.nodes for i in self.incoming[n])]
            left = [loop.nodes]
            # A cycle that nothing enters is an error elsewhere; here it only has to come apart.
            for entry in entries or listed[:1]:
                if cycle := next((cycle for cycle in left if entry in cycle), None):
                    self.back_edges.update(index for index in self.incoming[entry] if self.edges[index].source in cycle)
                    left = self._cycles(listed, self.back_edges)
            cycles += left

    def _cycles(self, nodes: Iterable[str], without: Collection[int]) -> list[frozenset[str]]:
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
    """Strongly connected components, by Tarjan's method. It keeps its own stack, as chains can be very long."""
    order: dict[str, int] = {}
    lowest: dict[str, int] = {}  # only nodes that are not yet in a component
    trail: list[str] = []
    walk: list[tuple[str, Iterator[str], int]] = []

    def enter(node: str) -> None:
        order[node] = lowest[node] = len(order)
        walk.append((node, iter(targets[node]), len(trail)))
        trail.append(node)

    for root in targets:
        if root not in order:
            enter(root)
        while walk:
            node, onward, height = walk[-1]
            if (target := next(onward, None)) is not None:
                if target not in order:
                    enter(target)
                elif target in lowest:
                    lowest[node] = min(lowest[node], order[target])
                continue
            walk.pop()
            if lowest[node] < order[node]:
                lowest[walk[-1][0]] = min(lowest[walk[-1][0]], lowest[node])
                continue
            group, trail[height:] = trail[height:], []
            for member in group:
                del lowest[member]
            yield group
