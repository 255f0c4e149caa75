"""Errors in conditions and templates: a field that does not exist, a value outside the enum, a node yet to run."""

from collections.abc import Iterator

from workbench.definitions.dataflow.expression_shapes import Scope, parsed, template_parts, tree_shape
from workbench.definitions.dataflow.graph_shapes import Finding, GraphShapes
from workbench.definitions.dataflow.messages import no_field, no_value
from workbench.definitions.dataflow.shapes import items_of, listed_values, may_have, member, present
from workbench.definitions.graph.expansion import EDGES
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import START, Cache
from workbench.definitions.parsing.document import Where
from workbench.expressions import Expression, equal
from workbench.expressions.syntax import Call, Chain, Comparison, Constant, ListOf, Node, Reference, Series, walk
from workbench.values import Json


def find_bad_reads(graph: GraphShapes) -> Iterator[Finding]:
    for where, source, key, expression in _expressions(graph):
        faults = list(misreads(expression, graph.scope(source, key)))
        if key not in ("condition", "over", "forward"):
            faults += _early_reads(expression, source, graph.topology)
        yield from ((where, fault) for fault in faults)


def misreads(expression: Expression, scope: Scope) -> Iterator[str]:
    yield from _missing_fields(expression, scope)
    yield from _impossible_values(expression, scope)


def _expressions(graph: GraphShapes) -> Iterator[tuple[Where, str, str, Expression]]:
    for node in graph.topology.nodes.values():
        place = graph.places[node.id]
        yield from (((*place, "over"), node.id, "over", over) for over in parsed(node.over))
        templates = {key: getattr(node, key) for key in ("value", "input", "files", "conversation", "forward")}
        if isinstance(node.cache, Cache):
            templates["cache"] = {"key": node.cache.key}
        for key, template in templates.items():
            yield from ((where, node.id, key, found) for where, found in placeholders((*place, key), template))
    for index, edge in enumerate(graph.topology.edges):
        yield from (((*EDGES, index, "condition"), edge.source, "condition", one) for one in parsed(edge.condition))


def placeholders(where: Where, template: Json) -> Iterator[tuple[Where, Expression]]:
    if isinstance(template, dict | list):
        for key, item in template.items() if isinstance(template, dict) else enumerate(template):
            yield from placeholders((*where, key), item)
    elif isinstance(template, str):
        yield from ((where, part) for part in template_parts(template) if isinstance(part, Expression))


def _below(tree: Node, operators: tuple[str, ...], operands: slice) -> set[int]:
    """The ids of all that stands within those operands of those operators."""
    series = (node for node in walk(tree) if isinstance(node, Series) and node.operator in operators)
    return {id(inner) for node in series for operand in node.operands[operands] for inner in walk(operand)}


def _missing_fields(expression: Expression, scope: Scope) -> Iterator[str]:
    guarded = _below(expression.tree, ("??",), slice(-1))
    for reference in walk(expression.tree):
        if not isinstance(reference, Reference):
            continue
        shape, taken = scope(reference.path)
        for step, key in zip(reference.steps[taken:], reference.path[taken:], strict=True):
            if key is not None and not may_have(shape, key):
                # `input.text ?? input` is how a template takes either an object or text.
                if id(reference) not in guarded or all(variant.kind == "object" for variant in present(shape)):
                    yield no_field(expression.text[reference.start : step.start].strip() or "input", shape, key)
                break
            shape = member(shape, key)


def _impossible_values(expression: Expression, scope: Scope) -> Iterator[str]:
    for subject, constant, in_list in _tests_of_equality(expression.tree):
        if isinstance(constant, Constant) and constant.value is not None and not isinstance(subject, Constant):
            shape, name = present(tree_shape(subject, scope)), expression.text[subject.start : subject.end]
            if in_list:
                only_lists = all(variant.kind == "array" for variant in shape)
                shape, name = present(items_of(shape)) if only_lists else (), f"An item of {name}"
            values = listed_values(shape)
            if values and not any(equal(value, constant.value) for value in values):
                yield no_value(name, values, constant.value)


def _tests_of_equality(tree: Node) -> Iterator[tuple[Node, Node, bool]]:
    """What is tested, against what, and whether it is its items that are tested."""
    for node in walk(tree):
        match node:
            case Comparison(operator="==" | "!="):
                yield from ((node.left, node.right, False), (node.right, node.left, False))
            case Chain(base=ListOf(items=items), steps=(Call(method="includes", arguments=(subject,)), *_)):
                yield from ((subject, item, False) for item in items)
            case Chain(steps=(Call(method="includes", arguments=(item,)), *_)):
                yield node.base, item, True


def _early_reads(expression: Expression, reader: str, topology: Topology) -> Iterator[str]:
    """Reads that are sure to fail the first time that the node runs."""
    spared = _below(expression.tree, ("??",), slice(None)) | _below(expression.tree, ("&&", "||"), slice(1, None))
    for node in walk(expression.tree):
        if isinstance(node, Reference) and id(node) not in spared:
            match node.path:
                case ("nodes", str(other), "input" | "output", _, *_) if _only_after(reader, other, topology):
                    yield (
                        f"{other!r} cannot have run when {reader!r} first starts, so "
                        f"{expression.text[node.start : node.end]} is missing. Give a default with `??`."
                    )


def _only_after(reader: str, other: str, topology: Topology) -> bool:
    if other not in topology.nodes or other in topology.ancestors(reader) or not topology.may_read(reader, other):
        return False
    seen, stack = {reader}, [START]
    while stack:
        targets = {topology.edges[index].to for index in topology.outgoing.get(stack.pop(), ())} - seen
        seen |= targets
        stack += targets
    return other == reader or other not in seen
