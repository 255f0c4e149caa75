"""The shape of what an expression or a template gives."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from workbench.definitions.dataflow.shapes import (
    ANY,
    TEXT,
    Shape,
    Step,
    list_of,
    member,
    one_of,
    present,
    record,
    union,
)
from workbench.expressions import Expression, ExpressionError, parse, parse_template
from workbench.expressions.syntax import Constant, Node, Reference, Series
from workbench.values import Json

Path: TypeAlias = tuple[Step, ...]
Scope: TypeAlias = Callable[[Path], tuple[Shape, int]]
"""The shape of the value that a path starts at, and how many of its steps name that value."""


def path_shape(path: Path, scope: Scope) -> Shape:
    shape, taken = scope(path)
    for step in path[taken:]:
        shape = member(shape, step)
    return shape


def tree_shape(tree: Node, scope: Scope) -> Shape:
    match tree:
        case Reference():
            return path_shape(tree.path, scope)
        case Constant():
            return one_of([tree.value])
        case Series(operator="??"):
            *first, last = (tree_shape(operand, scope) for operand in tree.operands)
            return union([*map(present, first), last])
    return ANY


def template_shape(template: Json, scope: Scope) -> Shape:
    if isinstance(template, dict):
        return record({key: template_shape(item, scope) for key, item in template.items()})
    if isinstance(template, list):
        return list_of(union(template_shape(item, scope) for item in template) or ANY)
    if not isinstance(template, str):
        return ANY
    parts = template_parts(template)
    if len(parts) == 1 and isinstance(parts[0], Expression):
        return tree_shape(parts[0].tree, scope)
    return TEXT if parts else ANY


def template_parts(text: str) -> tuple[str | Expression, ...]:
    """Nothing if the syntax is wrong, which is reported elsewhere."""
    try:
        return parse_template(text)
    except ExpressionError:
        return ()


def parsed(text: str | None) -> Iterator[Expression]:
    """The expression, if there is one and its syntax is right."""
    try:
        if text is not None:
            yield parse(text)
    except ExpressionError:
        return
