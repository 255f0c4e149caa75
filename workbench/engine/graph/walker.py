"""The rules of a graph, without any I/O: what each node is given, which edges its result fires, and what they carry.

A walker runs no node. Its user takes each `Start` that it gives through three calls:

    visit = walker.arrive(start)                       # merge the values that reached the node
    decisions = walker.decide(visit, output)           # test the conditions and routes of its edges
    actions = walker.finish(walker.outcome(visit, output, decisions))

The engine gets `output` by running the node, and `whatif` by reading it from a past run, so both go the same way.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from workbench.definitions.graph.decisions import Draw, EdgeDecision
from workbench.definitions.graph.routing import decide, label_field
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import START, Node
from workbench.engine.failures import Failure
from workbench.engine.graph import merging
from workbench.engine.graph.compiled import CompiledNode, CompiledNodes
from workbench.engine.graph.schedule import Action, NodesView, Schedule, Start
from workbench.expressions import ExpressionError, render
from workbench.records.enums import ErrorKind, StepKind
from workbench.values import Json, JsonObject


@dataclass(slots=True)
class Visit:
    """One turn of a node. A node in a loop has one for each time round."""

    compiled: CompiledNode
    number: int
    input: Json
    """The merged value that reached the node, before its `input` template reshapes it."""
    continues: bool
    """The node is an agent that a loop has led back to, so it goes on with its earlier messages."""
    merge_failure: Failure | None
    """Why the values could not be merged. `input` is then the list of them."""


@dataclass(slots=True)
class Outcome:
    """What came of a visit."""

    visit: Visit
    output: Json
    fired: dict[int, Json]
    """The value that each edge which fired carries, by the edge's index."""
    failed: bool


class Walker:
    """Follows one call of a graph from START to its ends. `names` is what all its expressions can read."""

    def __init__(self, topology: Topology, nodes: CompiledNodes, names: JsonObject) -> None:
        self._topology = topology
        self._nodes = nodes
        self._names = names
        self._schedule = Schedule(topology)

    @property
    def chooses_start(self) -> bool:
        """Whether any edge from START has a condition or a route."""
        topology = self._topology
        return not all(topology.edges[index].plain for index in topology.outgoing[START])

    def decide_start(self) -> list[EdgeDecision]:
        """Decide the edges from START, which treat the graph's input as an output."""
        names = self._names | {"output": self._names["input"], "visits": 1}
        return decide(self._topology, START, names, label_field(None, is_question=False), failed=False)

    def begin(self, decisions: Iterable[EdgeDecision] | None = None) -> list[Action]:
        """Send the graph's input along the edges from START that fired, or along all of them if none are given."""
        input = self._names["input"]
        if decisions is None:
            return self._schedule.begin(dict.fromkeys(self._topology.outgoing[START], input))
        return self._schedule.begin(_carrying(decisions, input))

    def arrive(self, start: Start) -> Visit:
        """Merge the values that have reached a node into its input."""
        compiled = self._nodes[start.node]
        continues = (
            start.visit > 1
            and compiled.kind == StepKind.AGENT
            and not self._topology.back_edges.isdisjoint(start.arrivals)
        )
        merge_failure = None
        try:
            input = self._merge(compiled.node, start.arrivals, continues)
        except Failure as failure:
            input = list(start.arrivals.values())
            merge_failure = failure
        return Visit(
            compiled=compiled, number=start.visit, input=input, continues=continues, merge_failure=merge_failure
        )

    def names_before(self, visit: Visit) -> JsonObject:
        """Return what the node's templates can read before it runs."""
        nodes = NodesView(self._schedule, self._topology, visit.compiled.node.id)
        return self._names | {"input": visit.input, "visits": visit.number, "nodes": nodes}

    def decide(
        self, visit: Visit, output: Json, *, failed: bool = False, draw: Draw | None = None
    ) -> list[EdgeDecision]:
        """Decide which of the node's edges fire. A node that failed has no output for conditions to read."""
        names = self._names_after(visit, None if failed else output)
        return decide(
            self._topology, visit.compiled.node.id, names, visit.compiled.label_field, failed=failed, draw=draw
        )

    def outcome(
        self, visit: Visit, output: Json, decisions: Iterable[EdgeDecision], *, failed: bool = False
    ) -> Outcome:
        """Work out what the edges that fired carry. Raises Failure if the node's `forward` cannot be filled in.

        An edge carries the output, or the `forward` value if there is one and the edge does not lead back.
        """
        fired = _carrying(decisions, output)
        if visit.compiled.forwards and not failed:
            onward = fired.keys() - self._topology.back_edges
            if onward:
                node = visit.compiled.node
                forwarded = fill(node, "forward", node.forward, self._names_after(visit, output))
                fired.update(dict.fromkeys(onward, forwarded))
        return Outcome(visit=visit, output=output, fired=fired, failed=failed)

    def finish(self, outcome: Outcome) -> list[Action]:
        """End a visit, and return the nodes that can now start or will never run."""
        visit = outcome.visit
        return self._schedule.finish(
            visit.compiled.node.id, visit.input, outcome.output, outcome.fired, ok=not outcome.failed
        )

    def outputs(self) -> list[Json]:
        """Return the values that have reached an end, in the order in which their nodes are written."""
        return self._schedule.outputs()

    def _merge(self, node: Node, arrivals: dict[int, Json], continues: bool) -> Json:
        if node.merge == "concat" and not continues:
            return merging.concat(list(arrivals.values()))  # The usual case does not need the sources.
        sourced = []
        for index, value in arrivals.items():
            if continues and index in self._topology.back_edges:
                value = _feedback_in(value)
            sourced.append(merging.Arrival(self._topology.edges[index].source, value))
        return merging.merge(node, sourced, self._nodes)

    def _names_after(self, visit: Visit, output: Json) -> JsonObject:
        own = {"input": visit.input, "output": output}
        nodes = NodesView(self._schedule, self._topology, visit.compiled.node.id, own)
        return self._names | {"input": visit.input, "visits": visit.number, "nodes": nodes, "output": output}


def fill(node: Node, key: str, template: Json, names: Mapping[str, Json]) -> Json:
    """Fill in the template that a node has under `key`. Raises Failure if it cannot be."""
    try:
        return render(template, names)
    except ExpressionError as error:
        raise Failure(ErrorKind.TEMPLATE, f"The `{key}` of node {node.id}: {error}") from None


def _carrying(decisions: Iterable[EdgeDecision], value: Json) -> dict[int, Json]:
    return {decision["edge"]: value for decision in decisions if decision["fired"]}


def _feedback_in(value: Json) -> Json:
    """Return what an agent is told when work is sent back to it: the `feedback` field if there is one, or else all."""
    if isinstance(value, dict) and value.get("feedback") is not None:
        return value["feedback"]
    return value
