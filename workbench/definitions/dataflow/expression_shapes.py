"""Works out the shape of what an expression or a template gives."""

from collections.abc import Callable
from typing import TypeAlias

from workbench.definitions.dataflow.shapes import (
    ANY,
    TEXT,
    PathKey,
    Shape,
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

Path: TypeAlias = tuple[PathKey, ...]
Scope: TypeAlias = Callable[[Path], tuple[Shape, int]]
"""Gives the shape of the value that a path starts at, and how many of the path's keys name that value."""


def path_shape(path: Path, scope: Scope) -> Shape:
    """Return the shape of the value at a path such as `("output", "kind")`."""
    shape, taken = scope(path)
    for key in path[taken:]:
        shape = member(shape, key)
    return shape


def tree_shape(tree: Node, scope: Scope) -> Shape:
    """Return the shape of an expression's value. Only references, constants and `??` are followed."""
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
    """Return the shape of a template once it is filled in."""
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
    """Split a template into its parts. Bad syntax gives none, because another check reports it."""
    try:
        return parse_template(text)
    except ExpressionError:
        return ()


def try_parse(text: str | None) -> Expression | None:
    """Parse an expression if there is one. Bad syntax gives None, because another check reports it."""
    if text is None:
        return None
    try:
        return parse(text)
    except ExpressionError:
        return None
