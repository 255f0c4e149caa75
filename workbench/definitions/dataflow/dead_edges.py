"""Finds edges that can be proven never to fire."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod

from workbench.definitions.dataflow.expression_shapes import Path, Scope, path_shape
from workbench.definitions.dataflow.graph_shapes import GraphShapes
from workbench.definitions.dataflow.route_checks import label_shape
from workbench.definitions.dataflow.samples import numbers_around
from workbench.definitions.dataflow.shapes import Variant, listed_values
from workbench.definitions.graph.expansion import EDGES
from workbench.definitions.graph.routing import labels_of
from workbench.definitions.models import ELSE, Tool
from workbench.definitions.parsing.document import Fault
from workbench.expressions import parse, truthy
from workbench.expressions.evaluation import Evaluation
from workbench.expressions.syntax import Chain, Comparison, Constant, ListOf, Node, Reference, walk
from workbench.values import Json

_MAX_CASES = 2000


def find_dead_edges(graph: GraphShapes) -> Iterator[Fault]:
    """Find the edges that no possible output of their source would fire."""
    topology = graph.topology
    for source, outgoing in topology.outgoing.items():
        scope = graph.scope(source, "condition")
        routes = graph.topology.routes_from(source)
        node = topology.nodes.get(source)
        threshold = node.min_confidence if node and routes else None
        never_sure = isinstance(threshold, float) and _never_holds(f"output.confidence >= {threshold}", scope)
        for index in outgoing:
            edge = topology.edges[index]
            if edge.condition is not None and _never_holds(edge.condition, scope):
                reason = "no possible value makes its condition true"
            elif index in routes and never_sure:
                reason = f"the confidence never reaches the node's min_confidence of {threshold:g}"
            elif edge.route == ELSE and _other_edges_take_all(graph, source, threshold):
                reason = "the other edges take every possible output"
            else:
                continue
            key = "route" if edge.condition is None else "condition"
            message = f"The edge from {source!r} to {edge.to!r} can never fire: {reason}. Correct it or remove it."
            yield (*EDGES, index, key), message


def _other_edges_take_all(graph: GraphShapes, source: str, threshold: float | str | None) -> bool:
    # Nothing holds a Python tool to its return type, so an `else` after one is a fair precaution.
    if isinstance(graph.callee(source), Tool) and not graph.builtin(source):
        return False
    routes = set(graph.topology.routes_from(source).values())
    values = listed_values(label_shape(graph, source))
    if threshold is None and values and all(routes.intersection(labels_of(value, "")) for value in values):
        return True
    conditions = [edge.condition for edge in graph.topology.edges_from(source) if edge.condition]
    outcomes = _outcomes(conditions, graph.scope(source, "condition"))
    return outcomes is not None and all(outcomes)


def _never_holds(condition: str, scope: Scope) -> bool:
    outcomes = _outcomes([condition], scope)
    return outcomes is not None and not any(outcomes)


def _outcomes(conditions: list[str], scope: Scope) -> Iterator[bool] | None:
    """Say, for each case of the values that are read, whether any of the conditions holds.

    The result is None if the cases cannot all be tried. Each reference varies apart from the others, which may add
    cases that cannot happen but misses none.
    """
    trees = [parse(condition).tree for condition in conditions]
    nodes = [node for tree in trees for node in walk(tree)]
    shapes = {node.path: path_shape(node.path, scope) for node in nodes if isinstance(node, Reference)}
    if any(None in path or not shape for path, shape in shapes.items()):
        return None
    unlisted = {path for path, shape in shapes.items() if listed_values(shape) is None}
    if not all(_few_cases_suffice(node, unlisted) for node in nodes):
        return None
    constants = [node.value for node in nodes if isinstance(node, Constant)]
    cases = [[case for variant in shape for case in _cases(variant, constants)] for shape in shapes.values()]
    if not 0 < prod(map(len, cases)) <= _MAX_CASES:
        return None
    evaluations = (_CaseEvaluation(dict(zip(shapes, values, strict=True))) for values in product(*cases))
    return (any(truthy(evaluation.value(tree, strict=False)) for tree in trees) for evaluation in evaluations)


def _few_cases_suffice(node: Node, unlisted: set[Path]) -> bool:
    """Say whether, in this node, a few cases can stand for every value of the references that have no enum."""
    if not isinstance(node, Comparison | Chain | ListOf):
        return True
    if not any(isinstance(inner, Reference) and inner.path in unlisted for inner in walk(node)):
        return True
    return isinstance(node, Comparison) and any(
        isinstance(side, Constant) and (node.operator in ("==", "!=") or not isinstance(side.value, str))
        for side in (node.left, node.right)
    )


def _cases(variant: Variant, constants: list[Json]) -> list[Json]:
    """List values of the variant that cover every way in which comparing it with the constants can come out."""
    if variant.values is not None:
        return list(variant.values)
    texts = [constant for constant in constants if isinstance(constant, str)]
    unlike_any_text = "".join(texts) + "?"
    strings = [*texts, "", unlike_any_text]
    match variant.kind:
        case "string":
            return strings
        case "array":
            return [[], [None]]
        case "object":
            return [{}]
        case "any":
            return [*numbers_around(variant, constants), None, True, False, *strings, [], [None], {}]
    return numbers_around(variant, constants)


class _CaseEvaluation(Evaluation):
    """An evaluation in which each reference has a given value."""

    def __init__(self, values: Mapping[Path, Json]) -> None:
        super().__init__("", {})
        self._values = values

    def value(self, node: Node, strict: bool) -> Json:
        """Look a reference up among the given values, and compute any other node as usual."""
        if isinstance(node, Reference):
            return self._values[node.path]
        return super().value(node, strict)
