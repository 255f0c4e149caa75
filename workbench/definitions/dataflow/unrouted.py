"""Looks for a valid output that fires no edge.

Any example that it shows has passed the schema and been through the routing that a run uses.
"""

import json
from collections.abc import Iterator
from itertools import islice

from workbench.definitions.builtins import ASK_HUMAN, RUN_COMMAND
from workbench.definitions.dataflow.expression_shapes import path_shape
from workbench.definitions.dataflow.graph_shapes import GraphShapes
from workbench.definitions.dataflow.samples import Reads, Sampler, numbers_around
from workbench.definitions.graph.decisions import EdgeDecision
from workbench.definitions.graph.expansion import EDGES
from workbench.definitions.graph.routing import decide
from workbench.definitions.models import ELSE, START, Tool
from workbench.definitions.parsing.document import Fault
from workbench.definitions.schemas import violations
from workbench.expressions import parse
from workbench.expressions.syntax import Chain, Comparison, Constant, Reference, walk
from workbench.values import Json, JsonObject

_MAX_DECISIONS = 10_000
_MAX_VALIDATIONS = 50
_MAX_SHOWN = 1000


def find_unrouted_outputs(graph: GraphShapes) -> Iterator[Fault]:
    """Find the nodes that can return something which none of their edges takes, each with an example."""
    topology = graph.topology
    for source, outgoing in topology.outgoing.items():
        covered = any(edge.plain or edge.route == ELSE for edge in topology.edges_from(source))
        fans_out = source != START and topology.nodes[source].over is not None
        if covered or fans_out or topology.is_end(source):
            continue
        if example := _Search(graph, source).find_example():
            output, visit = example
            yield graph.places.get(source, (*EDGES, outgoing[0])), _message(source, output, visit)


def _message(source: str, output: Json, visit: int) -> str:
    shown = json.dumps(output, ensure_ascii=False)
    if len(shown) > _MAX_SHOWN:
        shown = shown[:_MAX_SHOWN] + "…"
    if visit > 1:
        shown += f" on visit {visit}"
    subject = "The graph's input can be" if source == START else f"{source} can return"
    return f"{subject} {shown} and no edge takes it. Add an edge for it, or one with `route: else`."


class _Search:
    """Tries sample outputs of one node against its edges."""

    def __init__(self, graph: GraphShapes, source: str) -> None:
        self._graph = graph
        self._source = source
        self._topology = graph.topology
        self._reads = _reads_of(graph, source)
        self._validations = 0

    def find_example(self) -> tuple[Json, int] | None:
        """Return an output that fires no edge, and the visit on which it does not."""
        graph = self._graph
        source = self._source
        reads = self._reads.parts.get("output", Reads())
        # A command's route follows from its exit code. The schema does not say so, and samples would mix them freely.
        if graph.builtin(source) is RUN_COMMAND and {"exit_code", "route"} <= reads.parts.keys():
            return None
        sampler = Sampler(from_code=isinstance(graph.callee(source), Tool) and graph.builtin(source) is not ASK_HUMAN)
        visits = self._visits()
        loops = self._topology.loops[source]
        max_samples = _MAX_DECISIONS // (len(visits) * len(self._topology.outgoing[source]))
        outputs = list(islice(sampler.samples(graph.declared(source), reads), max_samples))
        for visit in visits:
            comes_back = False
            for output in outputs:
                targets = self._targets(output, visit)
                if targets == [] and self._is_valid(output):
                    return output, visit
                if targets and loops and not comes_back and not loops[0].nodes.isdisjoint(targets):
                    comes_back = self._is_valid(output)
            if not comes_back:  # No output stays in the loop, so there is no later visit.
                break
        return None

    def _visits(self) -> list[int]:
        """List the values of `visits` that are worth trying, in order."""
        graph = self._graph
        counted = self._reads.parts.get("visits")
        loops = self._topology.loops[self._source]
        if not counted or not loops:
            return [1]
        # If another node of the loop counts visits too, there is no telling how far this one gets.
        if any("visits" in _reads_of(graph, other).parts for other in loops[0].nodes - {self._source}):
            return [1]
        [variant] = path_shape(("visits",), graph.scope(self._source, "condition"))
        limit = min(map(graph.max_visits, loops[0].nodes))
        return sorted(int(visit) for visit in numbers_around(variant, counted.constants) if visit <= limit)

    def _targets(self, output: Json, visit: int) -> list[str] | None:
        """List the nodes that the output goes to, or return None if that depends on other values too."""
        names = {"output": output, "visits": visit}
        field = self._graph.label_field(self._source)
        decisions = decide(self._topology, self._source, names, field, failed=False)
        if any(self._reads_beyond(decision, names) for decision in decisions):
            return None
        return [decision["to"] for decision in decisions if decision["fired"]]

    def _reads_beyond(self, decision: EdgeDecision, names: JsonObject) -> bool:
        if self._topology.edges[decision["edge"]].condition is None:
            return False
        return any(path[0] not in names for text in decision["read"] for path in parse(text).references())

    def _is_valid(self, output: Json) -> bool:
        schema = self._graph.schema(self._source)
        # A built-in's result has no rule that its shape lacks, so the validator need not be loaded.
        if schema is None or self._graph.builtin(self._source):
            return True
        self._validations += 1
        return self._validations <= _MAX_VALIDATIONS and not violations(schema, output)


def _reads_of(graph: GraphShapes, source: str) -> Reads:
    """Collect what the source's edges read. The parts of the result are names such as `output` and `visits`."""
    reads = Reads()
    if routes := graph.topology.routes_from(source).values():
        reads.add(("output",), routes)
        reads.add(("output", graph.label_field(source)), routes)
        node = graph.topology.nodes.get(source)
        if node and isinstance(node.min_confidence, float):
            reads.add(("output", "confidence"), [node.min_confidence])
    for edge in graph.topology.edges_from(source):
        if edge.condition:
            _add_reads(reads, edge.condition)
    return reads


def _add_reads(reads: Reads, condition: str) -> None:
    """Record each reference in the condition with the constants that stand in the same test."""
    for test in walk(parse(condition).tree):
        if isinstance(test, Comparison | Chain | Reference):
            inside = list(walk(test))
            constants = [node.value for node in inside if isinstance(node, Constant)]
            for node in inside:
                if isinstance(node, Reference):
                    reads.add(node.path, constants)
