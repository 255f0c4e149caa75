"""Edges that are proven never to fire."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod

from workbench.definitions.dataflow.expression_shapes import Path, Scope, path_shape
from workbench.definitions.dataflow.graph_shapes import Finding, GraphShapes
from workbench.definitions.dataflow.numbers import numbers_around
from workbench.definitions.dataflow.route_checks import label_shape, routes_from
from workbench.definitions.dataflow.shapes import Variant, listed_values
from workbench.definitions.graph.expansion import EDGES
from workbench.definitions.graph.routing import labels_of
from workbench.definitions.models import ELSE, Tool
from workbench.expressions import parse, truthy
from workbench.expressions.evaluation import Evaluation
from workbench.expressions.syntax import Chain, Comparison, Constant, ListOf, Node, Reference, walk
from workbench.values import Json

_MAX_CASES = 2000


def find_dead_edges(graph: GraphShapes) -> Iterator[Finding]:
    topology = graph.topology
    for source, outgoing in topology.outgoing.items():
        scope, routes, node = graph.scope(source, "condition"), routes_from(graph, source), topology.nodes.get(source)
        threshold = node.min_confidence if node and routes else None
        never_sure = threshold is not None and _always(False, [f"output.confidence >= {threshold}"], scope)
        for index in outgoing:
            edge = topology.edges[index]
            if edge.condition is not None and _always(False, [edge.condition], scope):
                key, reason = "condition", "no possible value makes its condition true"
            elif index in routes and never_sure:
                key, reason = "route", f"the confidence never reaches the node's min_confidence of {threshold:g}"
            elif edge.route == ELSE and _leaves_nothing(graph, source, threshold):
                key, reason = "route", "the other edges take every possible output"
            else:
                continue
            message = f"The edge from {source!r} to {edge.to!r} can never fire: {reason}. Correct it or remove it."
            yield (*EDGES, index, key), message


def _leaves_nothing(graph: GraphShapes, source: str, threshold: float | None) -> bool:
    # Nothing holds a Python tool to its return type, so an `else` after one is a fair precaution.
    if isinstance(graph.callee(source), Tool) and not graph.builtin(source):
        return False
    routes, values = set(routes_from(graph, source).values()), listed_values(label_shape(graph, source))
    if threshold is None and values and all(routes.intersection(labels_of(value, "")) for value in values):
        return True
    conditions = filter(None, (graph.topology.edges[index].condition for index in graph.topology.outgoing[source]))
    return _always(True, list(conditions), graph.scope(source, "condition"))


def _always(outcome: bool, conditions: list[str], scope: Scope) -> bool:
    """Whether "one of these holds" has that outcome in every case. References vary freely, which only adds cases."""
    trees = [parse(condition).tree for condition in conditions]
    nodes = [node for tree in trees for node in walk(tree)]
    shapes = {node.path: path_shape(node.path, scope) for node in nodes if isinstance(node, Reference)}
    if any(None in path or not shape for path, shape in shapes.items()):
        return False
    endless = {path for path, shape in shapes.items() if listed_values(shape) is None}
    if not all(_is_plain_test(node, endless) for node in nodes):
        return False
    constants = [node.value for node in nodes if isinstance(node, Constant)]
    cases = [[case for variant in shape for case in _cases(variant, constants)] for shape in shapes.values()]
    if not 0 < prod(map(len, cases)) <= _MAX_CASES:
        return False
    suppositions = (_Supposing(dict(zip(shapes, values, strict=True))) for values in product(*cases))
    return all(any(truthy(one.value(tree, False)) for tree in trees) == outcome for one in suppositions)


def _is_plain_test(node: Node, endless: set[Path]) -> bool:
    """Whether a few cases can stand for all the values of each reference that has no end of them."""
    if not isinstance(node, Comparison | Chain | ListOf):
        return True
    if not any(isinstance(inner, Reference) and inner.path in endless for inner in walk(node)):
        return True
    return isinstance(node, Comparison) and any(
        isinstance(side, Constant) and (node.operator in ("==", "!=") or not isinstance(side.value, str))
        for side in (node.left, node.right)
    )


def _cases(variant: Variant, constants: list[Json]) -> list[Json]:
    if variant.values is not None:
        return list(variant.values)
    texts = [constant for constant in constants if isinstance(constant, str)]
    cases: dict[str, list[Json]] = {"string": [*texts, "", "".join(texts) + "?"], "array": [[], [None]], "object": [{}]}
    if variant.kind in cases:
        return cases[variant.kind]
    others = [None, True, False, *(case for group in cases.values() for case in group)] if variant.kind == "any" else []
    return [*numbers_around(variant, constants), *others]


class _Supposing(Evaluation):
    def __init__(self, values: Mapping[Path, Json]) -> None:
        super().__init__("", {})
        self._values = values

    def value(self, node: Node, strict: bool) -> Json:
        return self._values[node.path] if isinstance(node, Reference) else super().value(node, strict)
