"""Errors in conditions and templates: a field that does not exist, a value outside the enum, a node yet to run."""

from collections.abc import Iterable, Iterator

from workbench.definitions.dataflow.expression_shapes import Scope, template_parts, tree_shape, try_parse
from workbench.definitions.dataflow.graph_shapes import ExpressionKey, GraphShapes
from workbench.definitions.dataflow.messages import no_field, no_value
from workbench.definitions.dataflow.shapes import items_of, listed_values, may_have, member, present
from workbench.definitions.graph.expansion import EDGES
from workbench.definitions.graph.topology import Topology, reachable
from workbench.definitions.models import START, Cache
from workbench.definitions.parsing.document import Fault, Where, children_of
from workbench.expressions import Expression, equal
from workbench.expressions.syntax import Call, Chain, Comparison, Constant, ListOf, Node, Reference, Series, walk
from workbench.values import Json

_TEMPLATE_KEYS: tuple[ExpressionKey, ...] = ("value", "input", "files", "attach", "conversation", "forward")


def find_bad_reads(graph: GraphShapes) -> Iterator[Fault]:
    """Find the conditions and templates of a graph that read something which cannot be there."""
    for where, source, key, expression in _expressions(graph):
        messages = list(misreads(expression, graph.scope(source, key)))
        if key not in ("condition", "over", "forward"):
            messages += _early_reads(expression, source, graph.topology)
        for message in messages:
            yield where, message


def misreads(expression: Expression, scope: Scope) -> Iterator[str]:
    """Yield a message for each field that the expression cannot find, and each value that it cannot meet."""
    yield from _missing_fields(expression, scope)
    yield from _impossible_values(expression, scope)


def _expressions(graph: GraphShapes) -> Iterator[tuple[Where, str, ExpressionKey, Expression]]:
    """Yield every expression of the graph, after its place, its node and the key that it stands in."""
    for node in graph.topology.nodes.values():
        place = graph.places[node.id]
        if over := try_parse(node.over):
            yield (*place, "over"), node.id, "over", over
        templates = {key: getattr(node, key) for key in _TEMPLATE_KEYS}
        if isinstance(node.cache, Cache):
            templates["cache"] = {"key": node.cache.key}
        for key, template in templates.items():
            for where, expression in placeholders((*place, key), template):
                yield where, node.id, key, expression
    for index, edge in enumerate(graph.topology.edges):
        if condition := try_parse(edge.condition):
            yield (*EDGES, index, "condition"), edge.source, "condition", condition


def placeholders(where: Where, template: Json) -> Iterator[tuple[Where, Expression]]:
    """Yield each `{{expression}}` in a template, at any depth, with its place."""
    if isinstance(template, dict | list):
        for key, item in children_of(template):
            yield from placeholders((*where, key), item)
    elif isinstance(template, str):
        yield from ((where, part) for part in template_parts(template) if isinstance(part, Expression))


def _series(tree: Node, *operators: str) -> list[Series]:
    return [node for node in walk(tree) if isinstance(node, Series) and node.operator in operators]


def _nodes_within(operands: Iterable[Node]) -> set[Node]:
    return {node for operand in operands for node in walk(operand)}


def _missing_fields(expression: Expression, scope: Scope) -> Iterator[str]:
    has_default = _nodes_within(
        operand for series in _series(expression.tree, "??") for operand in series.operands[:-1]
    )
    for reference in walk(expression.tree):
        if not isinstance(reference, Reference):
            continue
        shape, taken = scope(reference.path)
        for step, key in zip(reference.steps[taken:], reference.path[taken:], strict=True):
            if key is not None and not may_have(shape, key):
                # `input.text ?? input` is how a template takes either an object or text.
                if reference not in has_default or all(variant.kind == "object" for variant in present(shape)):
                    yield no_field(expression.text[reference.start : step.start].strip() or "input", shape, key)
                break
            shape = member(shape, key)


def _impossible_values(expression: Expression, scope: Scope) -> Iterator[str]:
    for subject, constant, tests_items in _tests_of_equality(expression.tree):
        if not isinstance(constant, Constant) or constant.value is None or isinstance(subject, Constant):
            continue
        shape = present(tree_shape(subject, scope))
        name = expression.text[subject.start : subject.end]
        if tests_items:
            if any(variant.kind != "array" for variant in shape):
                continue  # On text, `includes` looks for a part of it.
            shape = present(items_of(shape))
            name = f"An item of {name}"
        values = listed_values(shape)
        if values and not any(equal(value, constant.value) for value in values):
            yield no_value(name, values, constant.value)


def _tests_of_equality(tree: Node) -> Iterator[tuple[Node, Node, bool]]:
    """Yield what is tested, what it is tested against, and whether it is its items that are tested."""
    for node in walk(tree):
        match node:
            case Comparison(operator="==" | "!="):
                yield node.left, node.right, False
                yield node.right, node.left, False
            case Chain(base=ListOf(items=items), steps=(Call(method="includes", arguments=(subject,)), *_)):
                yield from ((subject, item, False) for item in items)
            case Chain(steps=(Call(method="includes", arguments=(item,)), *_)):
                yield node.base, item, True


def _early_reads(expression: Expression, reader: str, topology: Topology) -> Iterator[str]:
    """Find reads of other nodes that are sure to fail the first time that the reader runs."""
    # A read is safe if `??` covers it, or if an earlier operand of `&&` or `||` may keep it from being evaluated.
    guarded = _nodes_within(_series(expression.tree, "??"))
    for series in _series(expression.tree, "&&", "||"):
        guarded |= _nodes_within(series.operands[1:])
    for node in walk(expression.tree):
        if isinstance(node, Reference) and node not in guarded:
            match node.path:
                case ("nodes", str(other), "input" | "output", _, *_) if _only_after(reader, other, topology):
                    yield (
                        f"{other!r} cannot have run when {reader!r} first starts, so "
                        f"{expression.text[node.start : node.end]} is missing. Give a default with `??`."
                    )


def _only_after(reader: str, other: str, topology: Topology) -> bool:
    """Say whether every path to `other` goes through `reader`, so that it cannot have run before."""
    if other not in topology.nodes or other in topology.ancestors(reader) or not topology.may_read(reader, other):
        return False
    without_reader = reachable(START, lambda source: (to for to in topology.targets(source) if to != reader))
    return other not in without_reader
