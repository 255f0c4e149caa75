"""From text to a tree. From loosest to tightest: `||`, `&&`, comparisons, `??`, `!`, then fields and methods."""

from typing import NoReturn

from workbench.errors import suggest
from workbench.expressions.operations import COMPARISONS, METHODS
from workbench.expressions.scanner import Scanner, Token
from workbench.expressions.syntax import (
    Call,
    Chain,
    Comparison,
    Constant,
    Index,
    Key,
    ListOf,
    Node,
    Not,
    Reference,
    Series,
)
from workbench.values import MAX_DEPTH

_CONSTANTS = {"true": True, "false": False, "null": None}
_BINDING = {"||": 1, "&&": 2, **dict.fromkeys(COMPARISONS, 3), "??": 4}
_MEANT = {
    "=": "==",
    "===": "==",
    "is": "==",
    "!==": "!=",
    "and": "&&",
    "&": "&&",
    "or": "||",
    "|": "||",
    "not": "!",
    "?.": ".",
    "in": "list.includes(value)",
    "contains": ".includes(value)",
    "“": '"',
    "‘": "'",
}
_ADVICE = {
    **dict.fromkeys("+-*/%", "There is no arithmetic."),
    **dict.fromkeys("'\"", "Close the text with the same quote."),
    "(": "There are no functions, only `.length` and methods such as `.includes(value)`.",
    "?": "There is no `? :`. For a default, write `??`.",
    ".": "Write a field's name after the dot.",
    "{{": "Leave the braces out: this is an expression already.",
    "}": "A template closes with `}}`.",
}


class Parser:
    def __init__(self, source: str, origin: int = 0) -> None:
        self._scanner = Scanner(source, origin)
        self._depth = 0

    def whole(self) -> Node:
        tree = self._operation()
        if self._scanner.next.kind != "end":
            self._unexpected("Join the parts with an operator such as `==` or `&&`.")
        return tree

    def placeholder(self) -> tuple[Node, int, int]:
        """What stands before `}}`, with the places in the source where it ends and where the braces end."""
        scanner = self._scanner
        advice = "Write `{{ '{{' }}` for the braces themselves."
        if scanner.next.kind == "end" or scanner.next.text == "}}":
            self._unexpected(f"Put a name such as `input` between `{{{{` and `}}}}`. {advice}")
        tree = self._operation()
        if scanner.next.text != "}}":
            self._unexpected(f"Close the template with `}}}}`. {advice}")
        return tree, scanner.origin + scanner.end, scanner.origin + scanner.next.end

    def _operation(self, looser: int = 0) -> Node:
        scanner = self._scanner
        start = scanner.next.start
        node = self._operand()
        while (binding := _BINDING.get(sign := scanner.next.text, 0)) > looser:
            scanner.take()
            operands = [node, self._operation(binding)]
            if sign in COMPARISONS:
                node = Comparison(start, scanner.end, sign, *operands)
                if scanner.next.text in COMPARISONS:
                    self._unexpected("Compare two values at a time: `a < b && b < c`.")
                continue
            while scanner.accept(sign):
                operands.append(self._operation(binding))
            node = Series(start, scanner.end, sign, tuple(operands))
        return node

    def _operand(self) -> Node:
        scanner = self._scanner
        token = scanner.next
        if self._depth > MAX_DEPTH:
            scanner.fail(token.start, f"nested more than {MAX_DEPTH} levels deep", "Use fewer brackets.")
        self._depth += 1
        node: Node
        if scanner.accept("!"):
            operand = self._operand()
            node = Not(token.start, scanner.end, operand)
        else:
            node = self._value()
            steps = []
            while scanner.next.kind == "field" or scanner.next.text == "[":
                steps.append(self._step())
            node = _attach(node, steps, token.start)
        self._depth -= 1
        return node

    def _value(self) -> Node:
        scanner = self._scanner
        token = scanner.next
        if scanner.accept("("):
            inner = self._operation()
            self._close(")")
            return inner
        if scanner.accept("["):
            items = self._items("]")
            return ListOf(token.start, scanner.end, items)
        if token.kind not in ("number", "text", "name"):
            self._unexpected("Write a value here: a name, a number or text in quotes.")
        scanner.take()
        if token.kind != "name":
            value = scanner.number(token) if token.kind == "number" else scanner.text(token)
            return Constant(token.start, token.end, value)
        if token.text in _CONSTANTS:
            return Constant(token.start, token.end, _CONSTANTS[token.text])
        if token.text == "not" and (scanner.next.kind == "name" or scanner.next.text == "("):
            self._unexpected("", token)
        return Reference(token.start, token.end, (Key(token.start, token.end, token.text),))

    def _step(self) -> Key | Index | Call:
        scanner = self._scanner
        token = scanner.take()
        if token.text == "[":
            key = self._operation()
            self._close("]")
            if isinstance(key, Constant) and type(key.value) in (str, int):
                return Key(token.start, scanner.end, key.value)
            return Index(token.start, scanner.end, key)
        name = token.text[1:].lstrip()
        if not scanner.accept("("):
            return Key(token.start, token.end, name)
        if name not in METHODS:
            advice = f"The methods are {', '.join(METHODS)}.{suggest(name, METHODS)}"
            if name == "length":
                advice = "Write `.length` without brackets."
            scanner.fail(token.start + 1, f"unknown method {name[:40]!r}", advice)
        arguments = self._items(")")
        if len(arguments) != METHODS[name]:
            scanner.fail(token.start + 1, "wrong number of arguments", f"Write `.{name}({'value' * METHODS[name]})`.")
        return Call(token.start, scanner.end, name, arguments)

    def _items(self, closer: str) -> tuple[Node, ...]:
        items = []
        while self._scanner.next.text != closer:
            items.append(self._operation())
            if not self._scanner.accept(","):
                break
        self._close(closer)
        return tuple(items)

    def _close(self, closer: str) -> None:
        if not self._scanner.accept(closer):
            self._unexpected(f"Close the bracket with `{closer}`.")

    def _unexpected(self, advice: str, token: Token | None = None) -> NoReturn:
        token = token or self._scanner.next
        if token.text in _MEANT:
            advice = f"Write `{_MEANT[token.text]}`."
        found = "end" if token.kind == "end" else repr(token.text[:40])
        self._scanner.fail(token.start, f"unexpected {found}", _ADVICE.get(token.text, advice))


def _attach(base: Node, steps: list[Key | Index | Call], start: int) -> Node:
    """Let a reference take the steps up to the first method call. The rest make a chain."""
    taken: list[Key | Index] = []
    if isinstance(base, Reference) and base.start == start:
        for step in steps:
            if isinstance(step, Call):
                break
            taken.append(step)
        if taken:
            base = Reference(start, taken[-1].end, (*base.steps, *taken))
    rest = tuple(steps[len(taken) :])
    return Chain(start, rest[-1].end, base, rest) if rest else base
