"""Finds routes that fire, but do not do what their author will have meant."""

from collections.abc import Iterator

from workbench.definitions.builtins import ASK_HUMAN
from workbench.definitions.dataflow.graph_shapes import GraphShapes
from workbench.definitions.dataflow.route_checks import known_labels
from workbench.definitions.dataflow.shapes import listed_values, member
from workbench.definitions.graph.expansion import EDGES
from workbench.definitions.models import ELSE, ERROR, START, Agent
from workbench.definitions.parsing.document import Fault

_RESERVED = {ERROR: "fires only when {source!r} fails", ELSE: "fires whenever no other edge does"}
_ABOUT_THE_LABEL = {"confidence", "reasoning", "reason", "rationale", "explanation"}


def find_reserved_labels(graph: GraphShapes) -> Iterator[Fault]:
    """Find the edges on `error` or `else` whose source can give a label of that name."""
    topology = graph.topology
    for index, edge in enumerate(topology.edges):
        route = edge.route or ""
        if route not in _RESERVED or route not in known_labels(graph, edge.source):
            continue
        conditions = [other.condition or "" for other in topology.edges_from(edge.source)]
        if any(f"'{route}'" in condition or f'"{route}"' in condition for condition in conditions):
            continue  # The label has an edge of its own.
        is_object = any(variant.kind == "object" for variant in graph.output(edge.source))
        label = f"output.{graph.label_field(edge.source)}" if is_object else "output"
        message = (
            f"{edge.source} can give the label {route!r}, but `route: {route}` does not look at labels: it "
            f"{_RESERVED[route].format(source=edge.source)}. Rename the label, or use the condition "
            f"`{label} == '{route}'`."
        )
        yield (*EDGES, index, "route"), message


def find_lost_messages(graph: GraphShapes) -> Iterator[Fault]:
    """Find the agents that are handed only a classifier's verdict, and never what it was a verdict on."""
    topology = graph.topology
    for id, node in topology.nodes.items():
        handler = graph.callee(id)
        if not isinstance(handler, Agent) or handler.input_schema is not None:
            continue
        if node.has("input") or node.has("attach") or node.has("conversation") or node.over is not None:
            continue
        edges = [topology.edges[index] for index in topology.incoming[id] if index not in topology.back_edges]
        if edges and all(edge.route != ERROR and _gives_only_a_label(graph, edge.source) for edge in edges):
            source = edges[0].source
            message = (
                f"{id} gets only the label that {source} chose, and never the message. "
                'Give it `input: "{{run.input}}"`, or `input: "{{input}}"` if the label is all that it needs.'
            )
            yield graph.places[id], message


def _gives_only_a_label(graph: GraphShapes, source: str) -> bool:
    """Say whether a node is routed on, and hands on nothing but labels, how sure it is, and why."""
    if source == START or not graph.topology.routes_from(source) or not known_labels(graph, source):
        return False
    node = graph.topology.nodes[source]
    if node.has("forward") or node.over is not None:
        return False
    if graph.builtin(source) is ASK_HUMAN:
        return "value" not in (graph.schema(source) or {}).get("required", ())
    output = graph.output(source)
    fields = {name for variant in output for name in variant.fields} - _ABOUT_THE_LABEL
    return all(listed_values(member(output, name)) for name in fields - {graph.label_field(source)})
