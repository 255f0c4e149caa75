"""The tree of a parsed expression. Chains are flat, so only brackets and `!` make it deeper."""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.values import Json


class ExpressionError(Exception):
    """An expression cannot be read, or a template names something that is not there."""


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A part of an expression, which was written as `text[start:end]`."""

    start: int
    end: int


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Node):
    """A number, a quoted text, `true`, `false` or `null`."""

    value: Json


@dataclass(frozen=True, slots=True, eq=False)
class ListOf(Node):
    """A list that is written out in brackets."""

    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Key(Node):
    """A step in a chain: `.field`, `['field']` or `[0]`."""

    key: str | int


@dataclass(frozen=True, slots=True, eq=False)
class Index(Node):
    """A step in a chain, with a key that has to be computed."""

    key: Node


@dataclass(frozen=True, slots=True, eq=False)
class Call(Node):
    """A step in a chain: `.method(arguments)`."""

    method: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Reference(Node):
    """A name, which is the first step, and the fields and indexes after it."""

    steps: tuple[Key | Index, ...]

    @property
    def path(self) -> tuple[str | int | None, ...]:
        """Return the name and the keys after it. None stands for an index that is computed."""
        return tuple(step.key if isinstance(step, Key) else None for step in self.steps)


@dataclass(frozen=True, slots=True, eq=False)
class Chain(Node):
    """Steps that a reference cannot hold: from a method call on, or after a value that has no name."""

    base: Node
    steps: tuple[Key | Index | Call, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Not(Node):
    """A negation, written `!operand`."""

    operand: Node


@dataclass(frozen=True, slots=True, eq=False)
class Comparison(Node):
    """Two operands that are joined by `==`, `!=`, `<`, `<=`, `>` or `>=`."""

    operator: str
    left: Node
    right: Node


@dataclass(frozen=True, slots=True, eq=False)
class Series(Node):
    """Two or more operands, joined by one of `&&`, `||` and `??`."""

    operator: str
    operands: tuple[Node, ...]


def walk(node: Node) -> Iterator[Node]:
    """Yield the node and all below it, in the order that they were written."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        match node:
            case ListOf(items=below) | Call(arguments=below) | Series(operands=below):
                stack += reversed(below)
            case Reference():
                stack += reversed(node.steps)
            case Chain():
                stack += (*reversed(node.steps), node.base)
            case Index(key=only) | Not(operand=only):
                stack.append(only)
            case Comparison():
                stack += (node.right, node.left)
