"""Shortens a condition to a label that fits on an edge."""

from workbench.display.text import one_line
from workbench.expressions import ExpressionError, parse
from workbench.expressions.syntax import Call, Chain, Comparison, Constant, Key, ListOf, Node, Not, Reference, Series
from workbench.values import as_text

_WIDTH = 22
_SIGNS = {"==": "=", "!=": "≠", ">=": "≥", "<=": "≤"}
_TESTS = {"includes": "has {}", "startsWith": "{}…", "endsWith": "…{}"}


def short_condition(condition: str) -> str:
    """Shorten a condition to a label: `output.kind == 'bug' && output.confidence >= 0.8` gives `bug, ≥0.8`."""
    try:
        tree = parse(condition).tree
    except ExpressionError:
        return one_line(condition, _WIDTH)
    label = _short(tree, terse=False)
    if len(label) > _WIDTH - 4:
        label = _short(tree, terse=True)
    return one_line(label, _WIDTH)


def _short(node: Node, terse: bool) -> str:
    """Write an expression briefly. A terse one omits the field compared with a fraction, as that is a confidence."""
    match node:
        case Series(operator="??"):
            return _short(node.operands[0], terse)
        case Series():
            separator = ", " if node.operator == "&&" else " or "
            return separator.join(_part(part, terse) for part in node.operands)
        case Not(operand=Comparison()):
            return f"not ({_short(node.operand, terse)})"
        case Not():
            return f"not {_part(node.operand, terse)}"
        case Comparison():
            return _comparison(node, terse)
        case Constant():
            return as_text(node.value) or "''"
        case ListOf():
            return "/".join(_short(item, terse) for item in node.items) or "[]"
        case Chain(steps=(*_, Call() as test)) if test.method in _TESTS:
            if isinstance(node.base, ListOf):
                return _short(node.base, terse)
            return _TESTS[test.method].format(_short(test.arguments[0], terse))
        case Chain(steps=(*_, Key(key="length"))):
            return f"len({_short(node.base, terse)})"
        case Chain():
            return _short(node.base, terse)
    assert isinstance(node, Reference)
    *owners, field = (key for key in node.path if isinstance(key, str))
    if field == "length" and owners:
        return f"len({owners[-1]})"
    if field == "output" and len(owners) == 2 and owners[0] == "nodes":
        return owners[1]
    return field


def _part(node: Node, terse: bool) -> str:
    label = _short(node, terse)
    if isinstance(node, Series) and node.operator != "??":
        return f"({label})"
    return label


def _comparison(node: Comparison, terse: bool) -> str:
    subject, value = _part(node.left, terse), _part(node.right, terse)
    sign = _SIGNS.get(node.operator, node.operator)
    constant = node.right.value if isinstance(node.right, Constant) else None
    if sign in "=≠" and isinstance(constant, str) and constant:
        return value if sign == "=" else f"not {value}"
    if sign in "=≠" and isinstance(constant, bool):
        must_be_true = constant == (sign == "=")
        return subject if must_be_true else f"not {subject}"
    if terse and isinstance(constant, float) and 0 < constant < 1:
        subject = ""
    return f"{subject}{sign}{value}"
