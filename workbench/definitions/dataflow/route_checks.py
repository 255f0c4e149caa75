"""Errors in routes: a label that the source never gives, or a field that routing needs and the output lacks."""

from collections.abc import Iterator

from workbench.definitions.dataflow.graph_shapes import GraphShapes
from workbench.definitions.dataflow.messages import no_field, no_value
from workbench.definitions.dataflow.shapes import Shape, listed_values, may_have, member, present, union
from workbench.definitions.graph.expansion import EDGES
from workbench.definitions.graph.routing import labels_of
from workbench.definitions.models import START
from workbench.definitions.parsing.document import Fault


def find_bad_routes(graph: GraphShapes) -> Iterator[Fault]:
    """Find the routes that can never match their source's output."""
    for source in graph.topology.outgoing:
        if routes := graph.topology.routes_from(source):
            yield from _check_source(graph, source, routes)


def label_shape(graph: GraphShapes, source: str) -> Shape:
    """Return the shape of the value that the source's labels are taken from."""
    shapes = []
    for variant in graph.output(source):
        if variant.kind == "object":
            shapes.append(member((variant,), graph.label_field(source)))
        else:
            shapes.append((variant,))
    return union(shapes)


def known_labels(graph: GraphShapes, source: str) -> list[str]:
    """Return the labels that the source can give, or none if its schema does not list them."""
    # Each item of a list is a label of its own.
    one_label = union(variant.rest if variant.kind == "array" else (variant,) for variant in label_shape(graph, source))
    return labels_of(listed_values(one_label), graph.label_field(source))


def _check_source(graph: GraphShapes, source: str, routes: dict[int, str]) -> Iterator[Fault]:
    node = graph.topology.nodes.get(source)
    output = graph.output(source)
    field = graph.label_field(source)
    owner = "the graph's input" if source == START else f"the output of {source!r}"
    if node and node.min_confidence is not None and not may_have(output, "confidence"):
        yield (*graph.places[source], "min_confidence"), f"No route can fire: {no_field(owner, output, 'confidence')}"
    if all(variant.kind == "object" for variant in present(output)) and not may_have(output, field):
        message = f"No route can fire: {no_field(owner, output, field)}"
        if node and node.route_on:
            yield (*graph.places[source], "route_on"), message
        else:
            advice = "Name the field that holds the label in the node's 'route_on'." if node else "Use a 'condition'."
            yield (*EDGES, min(routes), "route"), f"{message} {advice}"
        return
    if labels := known_labels(graph, source):
        for index, route in routes.items():
            if route not in labels:
                yield (*EDGES, index, "route"), no_value(f"The label of {source!r}", labels, route)
