"""The shapes of the values in one graph: what each node is given, returns and hands on."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal, TypeAlias

from workbench.definitions.builtins import ASK_HUMAN, SUBMIT, Builtin, builtin_of, question_result
from workbench.definitions.dataflow.expression_shapes import Path, Scope, template_shape, tree_shape, try_parse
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
from workbench.definitions.fields import Model
from workbench.definitions.graph.expansion import NODES
from workbench.definitions.graph.routing import label_field
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import ERROR, START, Agent, Node, Tool
from workbench.definitions.parsing.document import Where
from workbench.definitions.schemas import nested_under
from workbench.values import JsonObject

ExpressionKey: TypeAlias = Literal[
    "value", "input", "files", "attach", "conversation", "forward", "cache", "over", "condition"
]
"""The key of a node or edge in which an expression stands, which decides what it can read."""

_FAILURE = record({"error": record({"kind": TEXT, "message": TEXT})})
_SKIPPED = record({"skipped": one_of([True])})
_MAX_FOLLOWED = 20


class GraphShapes:
    """Works out the shapes of the values in one graph, each when it is first asked for.

    A `source` is a node's id, or START for the graph's own input.
    """

    def __init__(self, agent: Agent, topology: Topology, callees: Mapping[str, Agent | Tool]) -> None:
        assert agent.graph
        self.topology = topology
        self.places: dict[str, Where] = {node: (*NODES, index) for index, node in enumerate(topology.nodes)}
        self._input_schema = agent.input_schema
        self._max_visits = agent.graph.max_visits
        self._callees = callees
        self._known: dict[tuple[str, str], Shape] = {}
        self._depth = 0

    def callee(self, source: str) -> Agent | Tool | None:
        """Return the agent or tool that the node calls, if it calls one that is known."""
        node = self.topology.nodes.get(source)
        if node is None or node.target is None:
            return None
        return self._callees.get(node.target)

    def builtin(self, source: str) -> Builtin[Model] | None:
        """Return the built-in tool that the node calls, if it calls one."""
        callee = self.callee(source)
        return builtin_of(callee) if isinstance(callee, Tool) else None

    def label_field(self, source: str) -> str:
        """Return the field of the node's output that its routes look at."""
        return label_field(self.topology.nodes.get(source), self.builtin(source) is ASK_HUMAN)

    def max_visits(self, source: str) -> int:
        """Return how often the node can run, which is once unless it is in a loop."""
        if not self.topology.loops[source]:
            return 1
        return self.topology.nodes[source].max_visits or self._max_visits

    def schema(self, source: str) -> JsonObject | None:
        """Return the schema of one call's result or, for START, of the graph's input."""
        if source == START:
            return self._input_schema
        callee = self.callee(source)
        if isinstance(callee, Tool) and builtin_of(callee) is ASK_HUMAN:
            return _answer_schema(callee, self.topology.nodes[source])
        if isinstance(callee, Tool):
            return callee.returns
        if isinstance(callee, Agent):
            return callee.output_schema
        return None

    def declared(self, source: str) -> Shape:
        """Return the shape of what one call returns when all goes well."""
        if (schema := self.schema(source)) is not None:
            return self._cached("declared", source, lambda: shape_of(schema))
        return TEXT if self._is_plain_agent(source) else ANY

    def output(self, source: str) -> Shape:
        """Return the shape of the node's output, which for a fan-out holds the results of all its calls."""
        if source == START:
            return self.declared(START)
        return self._cached("output", source, lambda: self._output(self.topology.nodes[source]))

    def outcome(self, node: str) -> Shape:
        """Return the shape of the node's output, together with that of its failure if an edge handles that."""
        shapes = [self.output(node)]
        if any(edge.route == ERROR for edge in self.topology.edges_from(node)):
            shapes.append(_FAILURE)
        return union(shapes)

    def input(self, source: str) -> Shape:
        """Return the shape of what the node's incoming edges bring it, once merged."""
        if source == START:
            return self.declared(START)
        return self._cached("input", source, lambda: self._input(self.topology.nodes[source]))

    def scope(self, source: str, key: ExpressionKey) -> Scope:
        """Return what can be read in a key of the node, or in a `condition` of its edges."""
        return partial(self._root, source, key)

    def _root(self, source: str, key: ExpressionKey, path: Path) -> tuple[Shape, int]:
        """Return the shape of the value that the path starts at, and how many of the path's keys name it."""
        node = self.topology.nodes.get(source)
        match path:
            case ("run", "input", *_):
                return self.declared(START), 2
            case ("nodes", str(other), "input", *_) if other in self.topology.nodes:
                return union([self.input(other), NULL]), 3
            case ("nodes", str(other), "output", *_) if other in self.topology.nodes:
                return union([self.outcome(other), NULL]), 3
            case ("run" | "nodes", *_):
                return ANY, 1
            case ("visits", *_):
                return (Variant("integer", limits={"minimum": 1, "maximum": self.max_visits(source)}),), 1
            case ("input", *_) if key == "value" and node and node.has("input"):
                return template_shape(node.input, self.scope(source, "input")), 1
            case ("input", *_):
                return self.input(source), 1
            case ("output", *_) if key in ("condition", "forward"):
                return self.output(source), 1
            case ("output", *_):
                return ANY, 1
            case _ if key == "over":  # Here any other name is a field of the input.
                return self.input(source), 0
            case ("item", *_) if node and (over := try_parse(node.over)):
                return items_of(tree_shape(over.tree, self.scope(source, "over"))) or ANY, 1
            case ("index", *_):
                return COUNT, 1
        return ANY, 1

    def _cached(self, what: str, source: str, work: Callable[[], Shape]) -> Shape:
        """Work a shape out once and keep it. One that depends on too long a chain of others is ANY."""
        if (what, source) not in self._known:
            if self._depth >= _MAX_FOLLOWED:
                return ANY
            self._known[what, source] = ANY  # A loop that comes back to this node finds ANY, which ends the recursion.
            self._depth += 1
            self._known[what, source] = work() or ANY
            self._depth -= 1
        return self._known[what, source]

    def _is_plain_agent(self, source: str) -> bool:
        callee = self.callee(source)
        return isinstance(callee, Agent) and not callee.graph

    def _output(self, node: Node) -> Shape:
        result = self.declared(node.id)
        callee = self.callee(node.id)
        if isinstance(callee, Tool) and callee.acts and not callee.idempotent:
            result = union([result, _SKIPPED])
        if node.over is None:
            return result
        if node.on_item_error == "collect":
            result = union([result, _FAILURE])
        if node.into is None:
            return list_of(result)
        return record({node.into: list_of(result)})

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
        if len(arrivals) > 1:  # Several arrivals may be joined into one text.
            return union([either, TEXT])
        return either

    def _carried(self, index: int) -> Shape:
        """Return the shape of what an edge hands to its target."""
        edge = self.topology.edges[index]
        node = self.topology.nodes.get(edge.source)
        is_back = index in self.topology.back_edges
        if edge.route == ERROR:
            return _FAILURE
        if node and node.has("forward") and not is_back:
            return self._cached(
                "forward", node.id, lambda: template_shape(node.forward, self.scope(node.id, "forward"))
            )
        output = self.output(edge.source)
        if is_back and not isinstance(self.callee(edge.to), Tool):
            return union([output, present(member(output, "feedback"))])
        return output


def _answer_schema(tool: Tool, node: Node) -> JsonObject:
    """Return the schema of what a question gives at this node, whose `input` may add a draft and the options."""
    config = ASK_HUMAN.settings(tool)
    arguments = node.input if isinstance(node.input, dict) else {}
    if config.options is None and config.cardinality != "text":
        options = arguments.get("options", [] if config.form is None else [SUBMIT])
        if isinstance(options, list) and all(isinstance(option, str) and "{{" not in option for option in options):
            config = config.model_copy(update={"options": options})
    if config.form is None and "draft" not in arguments:
        return question_result(config, value=None)
    schema = question_result(config, value=nested_under("value", config.form or {}))
    return schema | {"required": ["answer", "value", "edited"]}
