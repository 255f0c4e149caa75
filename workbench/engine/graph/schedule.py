"""Which nodes of a graph run and which are skipped. It is told what finished, and does no I/O.

Nothing here depends on the order in which independent nodes finish.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from workbench.definitions.graph.topology import Loop, Topology
from workbench.definitions.models import END, START
from workbench.values import Json, JsonObject


class Start(NamedTuple):
    node: str
    visit: int
    arrivals: dict[int, Json]
    """The values on the edges that fired, in the order that the edges are written."""


class Skip(NamedTuple):
    """The node has not run, and now never will."""

    node: str


class _Silent(Enum):
    RULED_OUT = 1
    SOURCE_SKIPPED = 2


_NOT_RUN: JsonObject = {"input": None, "output": None}


@dataclass
class _Pass:
    unsettled: int
    """Nodes directly in the loop, and loops directly within it, that are still to end in this pass."""
    before: dict[str, JsonObject]
    back: dict[int, Json] = field(default_factory=dict)
    leaving: dict[int, Json] = field(default_factory=dict)


class Schedule:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._undecided: dict[str, int] = {}
        self._arrivals: dict[str, dict[int, Json]] = {}
        self._visits: dict[str, int] = {}
        self._latest: dict[str, JsonObject] = {}
        self._passes: dict[Loop, _Pass] = {}
        self._outputs: dict[str, Json] = {}
        self._ready: deque[str] = deque()
        self._actions: list[Start | Skip] = []

    def begin(self, fired: Mapping[int, Json]) -> list[Start | Skip]:
        """`fired` holds the edges from START that fired, with their values."""
        self._open(None)
        self._decide(START, fired, _Silent.RULED_OUT)
        return self._run()

    def finish(self, node: str, input: Json, output: Json, fired: Mapping[int, Json], ok: bool) -> list[Start | Skip]:
        self._latest[node] = {"input": input, "output": output}
        if ok and self._topology.is_end(node):
            self._outputs[node] = output
        elif self._topology.is_end(node):
            self._outputs.pop(node, None)
        self._decide(node, fired, _Silent.RULED_OUT)
        return self._run()

    def outputs(self) -> list[Json]:
        """The values that reached an end, in node order."""
        return [self._outputs[node] for node in (START, *self._topology.nodes) if node in self._outputs]

    def seen_from(self, reader: str, node: str) -> JsonObject:
        """What `nodes.<node>` holds for a node that has started and not yet finished."""
        topology = self._topology
        shared = topology.shared_loops(reader, node) if node != reader else None
        if shared and node not in topology.ancestors(reader):
            return self._passes[shared[-1]].before.get(node, _NOT_RUN)
        return self._latest.get(node, _NOT_RUN)

    def _open(self, loop: Loop | None) -> None:
        """Begin a pass over a loop's nodes, or the one pass over the whole graph."""
        topology = self._topology
        nodes = loop.listed if loop else list(topology.nodes)
        again = self._passes[loop] if loop else None
        within: dict[Loop, set[object]] = {}
        for node in nodes:
            loops = topology.loops[node]
            loops = loops[loops.index(loop) :] if loop else loops
            for outer, inner in zip(loops, (*loops[1:], node), strict=False):
                within.setdefault(outer, set()).add(inner)
            edges = (index for index in topology.incoming[node] if index not in topology.back_edges)
            self._undecided[node] = sum(loop is None or topology.edges[i].source in loop.nodes for i in edges)
            if not self._undecided[node]:
                self._ready.append(node)
        for each, members in within.items():
            before = {node: self._latest[node] for node in each.nodes if node in self._latest}
            self._passes[each] = _Pass(len(members), before)
        if loop and again:
            self._passes[loop].leaving = again.leaving
            for index, value in again.back.items():
                self._arrivals.setdefault(topology.edges[index].to, {})[index] = value

    def _run(self) -> list[Start | Skip]:
        while self._ready:
            node = self._ready.popleft()
            if arrivals := self._arrivals.pop(node, None):
                visit = self._visits[node] = self._visits.get(node, 0) + 1
                self._actions.append(Start(node, visit, dict(sorted(arrivals.items()))))
                continue
            if not self._topology.loops[node]:
                self._actions.append(Skip(node))
            self._decide(node, {}, _Silent.SOURCE_SKIPPED)
        actions, self._actions = self._actions, []
        return actions

    def _decide(self, node: str, fired: Mapping[int, Json], otherwise: _Silent) -> None:
        loops = self._topology.loops[node]
        for index in self._topology.outgoing[node]:
            self._send(index, fired.get(index, otherwise), loops)
        while loops:
            loop, loops = loops[-1], loops[:-1]
            current = self._passes[loop]
            current.unsettled -= 1
            if current.unsettled:
                return
            if current.back:
                self._open(loop)
                return
            if not loops:
                self._actions += [Skip(member) for member in loop.listed if member not in self._visits]
            for index, value in current.leaving.items():
                self._send(index, value, loops)

    def _send(self, index: int, value: Json, loops: tuple[Loop, ...]) -> None:
        """`loops` are those around the edge's source that have not ended."""
        edge = self._topology.edges[index]
        silent = isinstance(value, _Silent)
        if loops and edge.to not in loops[-1].nodes:
            leaving = self._passes[loops[-1]].leaving
            if value is not _Silent.SOURCE_SKIPPED or index not in leaving:
                leaving[index] = value
        elif index in self._topology.back_edges:
            if not silent:
                self._passes[loops[-1]].back[index] = value
        elif edge.to == END:
            if not silent:
                self._outputs[edge.source] = value
        else:
            if not silent:
                self._arrivals.setdefault(edge.to, {})[index] = value
            self._undecided[edge.to] -= 1
            if not self._undecided[edge.to]:
                self._ready.append(edge.to)


class NodesView(Mapping[str, JsonObject]):
    """`nodes` in one node's expressions."""

    def __init__(self, schedule: Schedule, topology: Topology, reader: str, own: JsonObject | None = None) -> None:
        self._schedule, self._nodes, self._reader, self._own = schedule, topology.nodes, reader, own

    def __getitem__(self, node: str) -> JsonObject:
        if node not in self._nodes:
            raise KeyError(node)
        return self._own if self._own and node == self._reader else self._schedule.seen_from(self._reader, node)

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)
