"""Which nodes of a graph run and which are skipped. It is told what finished, and does no I/O.

A node is ready when every forward edge into it has been decided. It starts if any of them fired, and is skipped if none
did, which in turn decides the edges out of it.

A loop runs in passes. When all its members have ended, it begins another pass if a back edge fired. Edges that leave
the loop are held until its last pass, so that a node after the loop runs once, with the final values.

Nothing here depends on the order in which independent nodes finish.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from workbench.definitions.graph.topology import Loop, Topology
from workbench.definitions.models import END, START
from workbench.values import Json, JsonObject


class Start(NamedTuple):
    """The node is to run, for the `visit`th time."""

    node: str
    visit: int
    arrivals: dict[int, Json]
    """The values on the edges that fired, in the order that the edges are written."""


class Skip(NamedTuple):
    """The node has not run, and now never will."""

    node: str


Action: TypeAlias = Start | Skip


class _NotFired(Enum):
    """Stands in for the value of an edge that did not fire, and says why."""

    RULED_OUT = auto()
    SOURCE_SKIPPED = auto()


_NOT_RUN: JsonObject = {"input": None, "output": None}


@dataclass
class _Pass:
    unsettled: int
    """Nodes directly in the loop, and loops directly within it, that are still to end in this pass."""
    before: dict[str, JsonObject]
    """The input and output of each of the loop's nodes, as they stood when this pass began."""
    back: dict[int, Json] = field(default_factory=dict)
    """The values on the back edges that have fired, which start the next pass."""
    leaving: dict[int, Json] = field(default_factory=dict)
    """The latest value on each edge out of the loop, held until the loop ends."""


class Schedule:
    """Tracks one call of a graph, and says which nodes start or are skipped as others finish."""

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._undecided: dict[str, int] = {}
        """How many of the edges into each node are still to be decided."""
        self._arrivals: dict[str, dict[int, Json]] = {}
        self._visits: dict[str, int] = {}
        self._latest: dict[str, JsonObject] = {}
        """The input and output of each node's last finished visit."""
        self._passes: dict[Loop, _Pass] = {}
        self._outputs: dict[str, Json] = {}
        self._ready: deque[str] = deque()
        self._actions: list[Action] = []

    def begin(self, fired: Mapping[int, Json]) -> list[Action]:
        """Return the first actions. `fired` holds the edges from START that fired, with their values."""
        self._begin_pass(None)
        self._decide(START, fired, _NotFired.RULED_OUT)
        return self._take_actions()

    def finish(self, node: str, input: Json, output: Json, fired: Mapping[int, Json], ok: bool) -> list[Action]:
        """Take in the end of a node's visit, and return the actions that follow from it."""
        self._latest[node] = {"input": input, "output": output}
        if ok and self._topology.is_end(node):
            self._outputs[node] = output
        elif self._topology.is_end(node):
            self._outputs.pop(node, None)
        self._decide(node, fired, _NotFired.RULED_OUT)
        return self._take_actions()

    def outputs(self) -> list[Json]:
        """Return the values that reached an end, in the order in which their nodes are written."""
        return [self._outputs[node] for node in (START, *self._topology.nodes) if node in self._outputs]

    def seen_from(self, reader: str, node: str) -> JsonObject:
        """Return what `nodes.<node>` holds for `reader`, a node that has started and not yet finished."""
        if node != reader:
            shared = self._topology.shared_loops(reader, node)
            if shared and node not in self._topology.ancestors(reader):
                # It may or may not have run yet in this pass, so the reader always sees the pass before.
                return self._passes[shared[-1]].before.get(node, _NOT_RUN)
        return self._latest.get(node, _NOT_RUN)

    def _begin_pass(self, loop: Loop | None) -> None:
        """Begin a pass over a loop's nodes, or the one pass over the whole graph."""
        topology = self._topology
        nodes = loop.listed if loop else list(topology.nodes)
        previous = self._passes[loop] if loop else None
        members: dict[Loop, set[Loop | str]] = {}  # The nodes and loops that are directly within each loop.
        for node in nodes:
            around = topology.loops[node]
            if loop:
                around = around[around.index(loop) :]
            member: Loop | str = node
            for enclosing in reversed(around):
                members.setdefault(enclosing, set()).add(member)
                member = enclosing

            awaited = [index for index in topology.incoming[node] if index not in topology.back_edges]
            if loop:  # Edges from outside the loop were decided before its first pass.
                awaited = [index for index in awaited if topology.edges[index].source in loop.nodes]
            self._undecided[node] = len(awaited)
            if not awaited:
                self._ready.append(node)
        for opened, within in members.items():
            before = {node: self._latest[node] for node in opened.nodes if node in self._latest}
            self._passes[opened] = _Pass(unsettled=len(within), before=before)
        if loop and previous:
            self._passes[loop].leaving = previous.leaving
            for index, value in previous.back.items():
                self._arrivals.setdefault(topology.edges[index].to, {})[index] = value

    def _take_actions(self) -> list[Action]:
        while self._ready:
            node = self._ready.popleft()
            if arrivals := self._arrivals.pop(node, None):
                visit = self._visits.get(node, 0) + 1
                self._visits[node] = visit
                self._actions.append(Start(node, visit, dict(sorted(arrivals.items()))))
                continue
            if not self._topology.loops[node]:  # A node in a loop may yet run in a later pass.
                self._actions.append(Skip(node))
            self._decide(node, {}, _NotFired.SOURCE_SKIPPED)
        actions = self._actions
        self._actions = []
        return actions

    def _decide(self, node: str, fired: Mapping[int, Json], otherwise: _NotFired) -> None:
        """Decide the edges out of a node that has ended, and end each pass that was waiting only for it."""
        loops = self._topology.loops[node]
        for index in self._topology.outgoing[node]:
            self._send(index, fired.get(index, otherwise), loops)
        while loops:
            loop = loops[-1]
            loops = loops[:-1]
            current = self._passes[loop]
            current.unsettled -= 1
            if current.unsettled:
                return
            if current.back:
                self._begin_pass(loop)
                return
            if not loops:
                self._actions += [Skip(member) for member in loop.listed if member not in self._visits]
            for index, value in current.leaving.items():
                self._send(index, value, loops)

    def _send(self, index: int, value: Json, loops: tuple[Loop, ...]) -> None:
        """Pass a value, or a `_NotFired`, along an edge. `loops` are those around its source that have not ended."""
        edge = self._topology.edges[index]
        has_fired = not isinstance(value, _NotFired)
        if loops and edge.to not in loops[-1].nodes:
            leaving = self._passes[loops[-1]].leaving
            # A pass that skips the source leaves standing what an earlier pass sent.
            if value is not _NotFired.SOURCE_SKIPPED or index not in leaving:
                leaving[index] = value
        elif index in self._topology.back_edges:
            if has_fired:
                self._passes[loops[-1]].back[index] = value
        elif edge.to == END:
            if has_fired:
                self._outputs[edge.source] = value
        else:
            if has_fired:
                self._arrivals.setdefault(edge.to, {})[index] = value
            self._undecided[edge.to] -= 1
            if not self._undecided[edge.to]:
                self._ready.append(edge.to)


class NodesView(Mapping[str, JsonObject]):
    """The value of `nodes` in the expressions of `reader`. `own` is that node's own entry, once it has an output."""

    def __init__(self, schedule: Schedule, topology: Topology, reader: str, own: JsonObject | None = None) -> None:
        self._schedule = schedule
        self._nodes = topology.nodes
        self._reader = reader
        self._own = own

    def __getitem__(self, node: str) -> JsonObject:
        if node not in self._nodes:
            raise KeyError(node)
        if self._own and node == self._reader:
            return self._own
        return self._schedule.seen_from(self._reader, node)

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)
