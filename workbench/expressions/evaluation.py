"""Computes the value of a tree."""

from collections.abc import Iterable, Mapping
from itertools import islice

from workbench.errors import suggest
from workbench.expressions.operations import METHODS, MISSING, call, compare, kind_of, member, plain, truthy
from workbench.expressions.syntax import (
    Call,
    Chain,
    Comparison,
    Constant,
    ExpressionError,
    Index,
    Key,
    ListOf,
    Node,
    Not,
    Reference,
    Series,
)
from workbench.values import Json

_FIELDS_SHOWN = 20


class Evaluation:
    """Where `strict` is set, something missing is an error. Elsewhere it is null."""

    def __init__(self, text: str, names: Mapping[str, Json]) -> None:
        self.text = text
        self.names = names

    def value(self, node: Node, strict: bool) -> Json:
        match node:
            case Reference():
                return self._follow(self.names, node, node.steps, strict)
            case Constant():
                return node.value
            case Comparison():
                return compare(node.operator, self.value(node.left, strict), self.value(node.right, strict))
            case Not():
                return not truthy(self.value(node.operand, strict))
            case Chain():
                return self._follow(self.value(node.base, strict), node, node.steps, strict)
            case ListOf():
                return [plain(self.value(item, strict)) for item in node.items]
        assert isinstance(node, Series)
        for operand in node.operands[:-1]:
            if node.operator == "??":
                if (value := self.value(operand, False)) is not None:
                    return value
            elif truthy(value := self.value(operand, strict)) == (node.operator == "||"):
                return value
        return self.value(node.operands[-1], strict)

    def _follow(self, value: Json, whole: Node, steps: Iterable[Key | Index | Call], strict: bool) -> Json:
        for step in steps:
            if isinstance(step, Call):
                key = None
                found = call(step.method, value, [self.value(argument, strict) for argument in step.arguments])
            else:
                key = step.key if isinstance(step, Key) else self.value(step.key, strict)
                found = member(value, key)
            if found is not MISSING:
                value = found
            elif strict:
                raise ExpressionError(self._missing(value, whole, step, key))
            else:
                value = False if isinstance(step, Call) and METHODS[step.method] else None
        return value

    def _missing(self, holder: Json, whole: Node, step: Node, key: Json) -> str:
        owner, wanted = self.text[whole.start : step.start].rstrip(), self.text[whole.start : step.end]
        if isinstance(step, Call):
            return f"{wanted} needs text, but {owner} is {kind_of(holder)}."
        if isinstance(holder, Mapping):
            known = ", ".join(name[:40] for name in islice(holder, _FIELDS_SHOWN)) or "none"
            known += ", …" * (len(holder) > _FIELDS_SHOWN)
            reason = f"the fields of {owner} are: {known}." if owner else f"the names here are: {known}."
            reason += suggest(key, holder) if isinstance(key, str) else ""
        elif isinstance(holder, list):
            reason = f"{owner} is a list of {len(holder)}."
        else:
            reason = f"{owner} is {kind_of(holder)}."
        return f"{wanted} is missing: {reason} If it may be absent, give a default with `??`."
