"""Looks for a valid output that fires no edge. What it shows has been through the schema and the real routing."""

import json
from collections.abc import Iterator
from itertools import islice

from workbench.definitions.dataflow.graph_shapes import Finding, GraphShapes
from workbench.definitions.dataflow.numbers import numbers_around
from workbench.definitions.dataflow.route_checks import routes_from
from workbench.definitions.dataflow.samples import Interest, Sampler
from workbench.definitions.graph.expansion import EDGES
from workbench.definitions.graph.routing import decide
from workbench.definitions.models import ELSE, START, Tool
from workbench.definitions.schemas import violations
from workbench.expressions import parse
from workbench.expressions.syntax import Chain, Comparison, Constant, Reference, walk
from workbench.values import Json, JsonObject

_MAX_DECISIONS = 10_000
_MAX_VALIDATIONS = 50
_MAX_SHOWN = 1000


def find_holes(graph: GraphShapes) -> Iterator[Finding]:
    topology = graph.topology
    for source, outgoing in topology.outgoing.items():
        covered = any(topology.edges[index].plain or topology.edges[index].route == ELSE for index in outgoing)
        fans_out = source != START and topology.nodes[source].over is not None
        if covered or fans_out or topology.is_end(source) or not (hole := _Search(graph, source).hole()):
            continue
        output, visit = hole
        shown = json.dumps(output, ensure_ascii=False)
        shown = shown if len(shown) <= _MAX_SHOWN else shown[:_MAX_SHOWN] + "…"
        subject = "The graph's input can be" if source == START else f"{source} can return"
        when = f" on visit {visit}" if visit > 1 else ""
        message = f"{subject} {shown}{when} and no edge takes it. Add an edge for it, or one with `route: else`."
        yield graph.places.get(source, (*EDGES, outgoing[0])), message


class _Search:
    def __init__(self, graph: GraphShapes, source: str) -> None:
        self._graph, self._source, self._topology = graph, source, graph.topology
        self._interest = _interest(graph, source)
        self._validations = 0

    def hole(self) -> tuple[Json, int] | None:
        graph, source = self._graph, self._source
        interest = self._interest.parts.get("output", Interest())
        # One of these follows from the other, which the schema does not say.
        if graph.builtin(source) == "run_command" and {"exit_code", "route"} <= interest.parts.keys():
            return None
        sampler = Sampler(from_code=isinstance(graph.callee(source), Tool) and graph.builtin(source) != "ask_human")
        visits, loops = self._visits(), self._topology.loops[source]
        most = _MAX_DECISIONS // (len(visits) * len(self._topology.outgoing[source]))
        outputs = list(islice(sampler.samples(graph.declared(source), interest), most))
        for visit in visits:
            comes_back = False
            for output in outputs:
                targets = self._targets(output, visit)
                if targets == [] and self._is_valid(output):
                    return output, visit
                if targets and loops and not comes_back and not loops[0].nodes.isdisjoint(targets):
                    comes_back = self._is_valid(output)
            if not comes_back:
                break
        return None

    def _visits(self) -> list[int]:
        """In order. If another node of the loop counts visits too, there is no telling how far this one gets."""
        graph, source = self._graph, self._source
        if not (counted := self._interest.parts.get("visits")) or not (loops := self._topology.loops[source]):
            return [1]
        if any("visits" in _interest(graph, other).parts for other in loops[0].nodes - {source}):
            return [1]
        [variant], _ = graph.scope(source, "condition")(("visits",))
        limit = min(map(graph.max_visits, loops[0].nodes))
        return sorted(int(visit) for visit in numbers_around(variant, counted.constants) if visit <= limit)

    def _targets(self, output: Json, visit: int) -> list[str] | None:
        """Where the output goes; None if that depends on something else."""
        names = {"output": output, "visits": visit}
        decisions = decide(self._topology, self._source, names, self._graph.label_field(self._source), False)
        if any(self._reads_beyond(decision, names) for decision in decisions):
            return None
        return [decision["to"] for decision in decisions if decision["fired"]]

    def _reads_beyond(self, decision: JsonObject, names: JsonObject) -> bool:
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


def _interest(graph: GraphShapes, source: str) -> Interest:
    """Its parts are the names that the source's edges read."""
    interest, topology = Interest(), graph.topology
    if routes := routes_from(graph, source).values():
        interest.add(("output",), routes)
        interest.add(("output", graph.label_field(source)), routes)
        if (node := topology.nodes.get(source)) and node.min_confidence is not None:
            interest.add(("output", "confidence"), [node.min_confidence])
    for condition in filter(None, (topology.edges[index].condition for index in topology.outgoing[source])):
        for test in walk(parse(condition).tree):
            if isinstance(test, Comparison | Chain | Reference):
                inside = list(walk(test))
                constants = [node.value for node in inside if isinstance(node, Constant)]
                for reference in inside:
                    if isinstance(reference, Reference):
                        interest.add(reference.path, constants)
    return interest
