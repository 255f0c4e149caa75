"""Computes the value of a parsed expression."""

from collections.abc import Iterable, Mapping
from itertools import islice

from workbench.errors import suggest
from workbench.expressions.operations import MISSING, TEXT_TESTS, call, compare, kind_of, member, plain, truthy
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
    """Evaluates the nodes of one expression against the names that it may read."""

    def __init__(self, text: str, names: Mapping[str, Json]) -> None:
        self.text = text
        self.names = names

    def value(self, node: Node, strict: bool) -> Json:
        """Compute the node's value. Something missing raises ExpressionError if `strict`, and is otherwise null."""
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
        return self._short_circuit(node, strict)

    def _short_circuit(self, series: Series, strict: bool) -> Json:
        """Return the first operand that settles the result, or else the last one."""
        for operand in series.operands[:-1]:
            if series.operator == "??":
                value = self.value(operand, strict=False)
                settled = value is not None
            elif series.operator == "||":
                value = self.value(operand, strict)
                settled = truthy(value)
            else:
                value = self.value(operand, strict)
                settled = not truthy(value)
            if settled:
                return value
        return self.value(series.operands[-1], strict)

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
                raise ExpressionError(self._missing_message(value, whole, step, key))
            elif isinstance(step, Call) and step.method in TEXT_TESTS:
                value = False
            else:
                value = None
        return value

    def _missing_message(self, holder: Json, whole: Node, step: Node, key: Json) -> str:
        owner = self.text[whole.start : step.start].rstrip()
        wanted = self.text[whole.start : step.end]
        if isinstance(step, Call):
            return f"{wanted} needs text, but {owner} is {kind_of(holder)}."
        if isinstance(holder, Mapping):
            known = ", ".join(name[:40] for name in islice(holder, _FIELDS_SHOWN)) or "none"
            if len(holder) > _FIELDS_SHOWN:
                known += ", …"
            reason = f"the fields of {owner} are: {known}." if owner else f"the names here are: {known}."
            if isinstance(key, str):
                reason += suggest(key, holder)
        elif isinstance(holder, list):
            reason = f"{owner} is a list of {len(holder)}."
        else:
            reason = f"{owner} is {kind_of(holder)}."
        return f"{wanted} is missing: {reason} If it may be absent, give a default with `??`."


class WaryEvaluation(Evaluation):
    """Refuses to order two values that have no order, where an ordinary evaluation gives false."""

    def value(self, node: Node, strict: bool) -> Json:
        """Compute the node's value, or raise ExpressionError."""
        if not isinstance(node, Comparison) or node.operator in ("==", "!="):
            return super().value(node, strict)
        left, right = self.value(node.left, strict), self.value(node.right, strict)
        if kind_of(left) != kind_of(right) or kind_of(left) not in ("a number", "text"):
            raise ExpressionError(f"{self.text[node.start : node.end]} compares {kind_of(left)} with {kind_of(right)}.")
        return compare(node.operator, left, right)
