"""Says why a condition holds or does not."""

from collections.abc import Mapping
from typing import NamedTuple

from workbench.expressions.evaluation import Evaluation
from workbench.expressions.operations import kind_of, plain, truthy
from workbench.expressions.syntax import Call, Chain, Comparison, Constant, Node, Not, Reference, Series
from workbench.values import Json, compact

_READ_LENGTH = 200
_SHOWN_LENGTH = 60
_REASON_LENGTH = 240
_VERBS = {"includes": "includes", "startsWith": "starts with", "endsWith": "ends with"}
_NEGATED_VERBS = {"includes": "does not include", "startsWith": "does not start with", "endsWith": "does not end with"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class Verdict(NamedTuple):
    """Says whether a condition holds, which values it read, and why."""

    holds: bool
    reads: dict[str, Json]
    """Each reference that was evaluated, as it was written, and its value. A long value is cut, as text."""
    reason: str


class Explanation(Evaluation):
    """An evaluation that remembers the value of each node, so that it can put the result into words."""

    def __init__(self, text: str, names: Mapping[str, Json]) -> None:
        super().__init__(text, names)
        self._values: dict[int, Json] = {}
        self._reads: dict[str, Json] = {}

    def verdict(self, tree: Node) -> Verdict:
        """Evaluate the tree as a condition and explain the result."""
        holds = truthy(self.value(tree, strict=False))
        return Verdict(holds=holds, reads=self._reads, reason=_cut(self._reason(tree), _REASON_LENGTH))

    def value(self, node: Node, strict: bool) -> Json:
        """Compute the node's value and remember it."""
        value = self._values[id(node)] = super().value(node, strict)
        if isinstance(node, Reference):
            self._reads[self.text[node.start : node.end]] = _abbreviated(plain(value))
        return value

    def _reason(self, node: Node) -> str:
        holds = truthy(self._values[id(node)])
        match node:
            case Not():
                return self._reason(node.operand)
            case Series(operator="&&" | "||"):
                deciding = [operand for operand in node.operands if id(operand) in self._values]
                # One true operand explains a true `||`, and one false operand a false `&&`: the last that was tried.
                if (node.operator == "||" and holds) or (node.operator == "&&" and not holds):
                    deciding = deciding[-1:]
                return " and ".join(dict.fromkeys(map(self._reason, deciding)))
            case Comparison():
                return self._comparison(node, holds)
            case Chain(steps=(*_, Call() as test)) if test.method in _VERBS:
                subject = self._source(Node(node.start, test.start))
                verb = _VERBS[test.method] if holds else _NEGATED_VERBS[test.method]
                return f"{subject} {verb} {self._with_value(test.arguments[0])}"
        return self._statement(node)

    def _comparison(self, node: Comparison, holds: bool) -> str:
        sign = node.operator
        left, right = node.left, node.right
        if isinstance(left, Constant):  # The sentence is about what was read, so `3 < x` is told as `x > 3`.
            sign = _MIRRORED[sign]
            left, right = right, left
        if (sign == "==" and holds) or (sign == "!=" and not holds):
            return self._statement(left)
        if sign in ("==", "!="):
            relation = "not"
        elif holds:
            relation = f"which is {sign}"
        else:
            relation = f"not {sign}"
        reason = f"{self._statement(left)}, {relation} {self._with_value(right)}"
        left_kind = kind_of(self._values[id(left)])
        right_kind = kind_of(self._values[id(right)])
        if left_kind != right_kind and "null" not in (left_kind, right_kind):
            reason += f" ({left_kind} against {right_kind})"
        return reason

    def _statement(self, node: Node) -> str:
        return f"{self._source(node)} is {_shown(self._values[id(node)])}"

    def _with_value(self, node: Node) -> str:
        value = _shown(self._values[id(node)])
        if isinstance(node, Constant):
            return value
        return f"{self._source(node)} ({value})"

    def _source(self, node: Node) -> str:
        return _cut(" ".join(self.text[node.start : node.end].split()), _SHOWN_LENGTH)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _abbreviated(value: Json) -> Json:
    text = value if isinstance(value, str) else compact(value)
    if len(text) > _READ_LENGTH:
        return _cut(text, _READ_LENGTH)
    return value


def _shown(value: Json) -> str:
    if isinstance(value, str):
        return repr(_cut(value, _SHOWN_LENGTH))
    return _cut(compact(plain(value)), _SHOWN_LENGTH)
