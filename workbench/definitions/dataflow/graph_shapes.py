"""The shapes of the values in one graph: what each node is given, returns and hands on."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from workbench.definitions.dataflow.expression_shapes import Path, Scope, parsed, template_shape, tree_shape
from workbench.definitions.dataflow.schema_shapes import shape_of
from workbench.definitions.dataflow.shapes import (
    ANY,
    COUNT,
    NULL,
    TEXT,
    Shape,
    Variant,
    items_of,
    list_of,
    member,
    one_of,
    present,
    record,
    union,
)
from workbench.definitions.graph.expansion import NODES
from workbench.definitions.graph.routing import label_field
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import ERROR, START, Agent, Node, Tool
from workbench.definitions.parsing.document import Where
from workbench.values import JsonObject

Finding: TypeAlias = tuple[Where, str]

_FAILURE = record({"error": record({"kind": TEXT, "message": TEXT})})
_SKIPPED = record({"skipped": one_of([True])})
_MAX_FOLLOWED = 20


class GraphShapes:
    """Each shape is worked out when it is first asked for. A source is a node's id or START."""

    def __init__(self, agent: Agent, topology: Topology, callees: Mapping[str, Agent | Tool]) -> None:
        assert agent.graph
        self.topology = topology
        self.places: dict[str, Where] = {node: (*NODES, index) for index, node in enumerate(topology.nodes)}
        self._input_schema, self._max_visits, self._callees = agent.input_schema, agent.graph.max_visits, callees
        self._known: dict[tuple[str, str], Shape] = {}
        self._depth = 0

    def callee(self, source: str) -> Agent | Tool | None:
        node = self.topology.nodes.get(source)
        return self._callees.get(node.target) if node and node.target is not None else None

    def builtin(self, source: str) -> str | None:
        callee = self.callee(source)
        return callee.implementation if isinstance(callee, Tool) and callee.builtin else None

    def label_field(self, source: str) -> str:
        return label_field(self.topology.nodes.get(source), self.builtin(source) == "ask_human")

    def max_visits(self, source: str) -> int:
        return self.topology.nodes[source].max_visits or self._max_visits if self.topology.loops[source] else 1

    def schema(self, source: str) -> JsonObject | None:
        """That of one call's result, or of the graph's input."""
        if source == START:
            return self._input_schema
        callee = self.callee(source)
        return callee.returns if isinstance(callee, Tool) else callee.output_schema if callee else None

    def declared(self, source: str) -> Shape:
        """What one call returns when all goes well."""
        if (schema := self.schema(source)) is not None:
            return self._once("declared", source, lambda: shape_of(schema))
        return TEXT if self._is_plain_agent(source) else ANY

    def output(self, source: str) -> Shape:
        if source == START:
            return self.declared(START)
        return self._once("output", source, lambda: self._output(self.topology.nodes[source]))

    def outcome(self, node: str) -> Shape:
        """Its output, or its failure if an edge takes that."""
        handled = any(self.topology.edges[index].route == ERROR for index in self.topology.outgoing[node])
        return union([self.output(node), _FAILURE if handled else ()])

    def input(self, source: str) -> Shape:
        if source == START:
            return self.declared(START)
        return self._once("input", source, lambda: self._input(self.topology.nodes[source]))

    def scope(self, source: str, key: str) -> Scope:
        """What can be read in a key of the node, or in a `condition` of its edges."""
        return partial(self._root, source, key)

    def _root(self, source: str, key: str, path: Path) -> tuple[Shape, int]:
        node = self.topology.nodes.get(source)
        match path:
            case ("run", "input", *_):
                return self.declared(START), 2
            case ("nodes", str(other), "input" | "output" as side, *_) if other in self.topology.nodes:
                return union([self.input(other) if side == "input" else self.outcome(other), NULL]), 3
            case ("run" | "nodes", *_):
                return ANY, 1
            case ("visits", *_):
                return (Variant("integer", limits={"minimum": 1, "maximum": self.max_visits(source)}),), 1
            case ("input", *_) if key == "value" and node and node.has("input"):
                return template_shape(node.input, self.scope(source, "input")), 1
            case ("input", *_):
                return self.input(source), 1
            case ("output", *_):
                return self.output(source) if key in ("condition", "forward") else ANY, 1
            case _ if key == "over":
                return self.input(source), 0
            case ("item", *_) if node:
                lists = (tree_shape(over.tree, self.scope(source, "over")) for over in parsed(node.over))
                return items_of(union(lists)) or ANY, 1
            case ("index", *_):
                return COUNT, 1
        return ANY, 1

    def _once(self, what: str, source: str, work: Callable[[], Shape]) -> Shape:
        if (what, source) not in self._known:
            if self._depth >= _MAX_FOLLOWED:
                return ANY
            self._known[what, source] = ANY  # what it is to a loop that comes back to it
            self._depth += 1
            self._known[what, source] = work() or ANY
            self._depth -= 1
        return self._known[what, source]

    def _is_plain_agent(self, source: str) -> bool:
        callee = self.callee(source)
        return isinstance(callee, Agent) and not callee.graph

    def _output(self, node: Node) -> Shape:
        result, callee = self.declared(node.id), self.callee(node.id)
        if isinstance(callee, Tool) and callee.acts and not callee.idempotent:
            result = union([result, _SKIPPED])
        if node.over is None:
            return result
        results = list_of(union([result, _FAILURE]) if node.on_item_error == "collect" else result)
        return results if node.into is None else record({node.into: results})

    def _input(self, node: Node) -> Shape:
        arrivals = [(self.topology.edges[i].source, self._carried(i)) for i in self.topology.incoming[node.id]]
        either = union(shape for _, shape in arrivals)
        if node.merge == "list":
            return list_of(either)
        if node.merge == "object":
            fields: dict[str, Shape] = {}
            for source, shape in arrivals:
                fields[source] = union([fields.get(source, ()), shape])
            return (Variant("object", fields=fields),)
        if node.merge == "majority":
            return union([either, items_of(either)])
        return union([either, TEXT]) if len(arrivals) > 1 else either

    def _carried(self, index: int) -> Shape:
        edge = self.topology.edges[index]
        node, is_back = self.topology.nodes.get(edge.source), index in self.topology.back_edges
        if edge.route == ERROR:
            return _FAILURE
        if node and node.has("forward") and not is_back:
            return self._once("forward", node.id, lambda: template_shape(node.forward, self.scope(node.id, "forward")))
        output = self.output(edge.source)
        if is_back and not isinstance(self.callee(edge.to), Tool):
            return union([output, present(member(output, "feedback"))])
        return output
