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
_VERBS = {
    "includes": ("does not include", "includes"),
    "startsWith": ("does not start with", "starts with"),
    "endsWith": ("does not end with", "ends with"),
}


class Verdict(NamedTuple):
    holds: bool
    reads: dict[str, Json]
    """Each reference that was evaluated, as it was written, and its value. A long value is cut, as text."""
    reason: str


class Explanation(Evaluation):
    def __init__(self, text: str, names: Mapping[str, Json]) -> None:
        super().__init__(text, names)
        self._values: dict[int, Json] = {}
        self._reads: dict[str, Json] = {}

    def verdict(self, tree: Node) -> Verdict:
        holds = truthy(self.value(tree, False))
        return Verdict(holds, self._reads, _cut(self._reason(tree), _REASON_LENGTH))

    def value(self, node: Node, strict: bool) -> Json:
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
                tried = [operand for operand in node.operands if id(operand) in self._values]
                deciding = tried[-1:] if holds == (node.operator == "||") else tried
                return " and ".join(dict.fromkeys(map(self._reason, deciding)))
            case Comparison():
                return self._comparison(node, holds)
            case Chain(steps=(*_, Call() as test)) if test.method in _VERBS:
                subject = self._source(Node(node.start, test.start))
                verb = _VERBS[test.method][holds]
                return f"{subject} {verb} {self._with_value(test.arguments[0])}"
        return self._statement(node)

    def _comparison(self, node: Comparison, holds: bool) -> str:
        sign, left, right = node.operator, node.left, node.right
        if isinstance(left, Constant):
            sign, left, right = sign.translate(str.maketrans("<>", "><")), right, left
        if sign in ("==", "!="):
            if holds == (sign == "=="):
                return self._statement(left)
            relation = "not"
        else:
            relation = f"which is {sign}" if holds else f"not {sign}"
        one, other = (kind_of(self._values[id(side)]) for side in (left, right))
        mismatch = f" ({one} against {other})" if one != other and "null" not in (one, other) else ""
        return f"{self._statement(left)}, {relation} {self._with_value(right)}{mismatch}"

    def _statement(self, node: Node) -> str:
        return f"{self._source(node)} is {_shown(self._values[id(node)])}"

    def _with_value(self, node: Node) -> str:
        value = _shown(self._values[id(node)])
        return value if isinstance(node, Constant) else f"{self._source(node)} ({value})"

    def _source(self, node: Node) -> str:
        return _cut(" ".join(self.text[node.start : node.end].split()), _SHOWN_LENGTH)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _abbreviated(value: Json) -> Json:
    text = value if isinstance(value, str) else compact(value)
    return value if len(text) <= _READ_LENGTH else _cut(text, _READ_LENGTH)


def _shown(value: Json) -> str:
    return repr(_cut(value, _SHOWN_LENGTH)) if isinstance(value, str) else _cut(compact(plain(value)), _SHOWN_LENGTH)
