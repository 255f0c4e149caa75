"""Parses the text of an expression into a tree.

From loosest to tightest, the operators are `||`, `&&`, comparisons, `??`, `!`, and then fields and methods.
"""

import math
import re
from enum import StrEnum, auto
from typing import NamedTuple, NoReturn

from workbench.errors import suggest
from workbench.expressions.operations import COMPARISONS, METHODS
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
from workbench.values import MAX_DEPTH, clean_text

_CONSTANTS = {"true": True, "false": False, "null": None}
_PRECEDENCE = {"||": 1, "&&": 2, **dict.fromkeys(COMPARISONS, 3), "??": 4}
_LIKELY_MEANT = {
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


_TOKEN = re.compile(
    r"""\s*+(?:
        (?P<number>-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)
      | (?P<name>[^\W\d][\w-]*)
      | (?P<field>\.\s*\w[\w-]*)
      | (?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
      | (?P<sign>[=!]==?|[<>]=|&&|\|\||\?[?.]|\}\}|\{\{|.)
      | (?P<end>)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.", re.DOTALL)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"', "/": "/"}
_EXCERPT_RADIUS = 40


class TokenKind(StrEnum):
    """The kinds of token, each named after its group in the scanner's pattern."""

    NUMBER = auto()
    NAME = auto()
    FIELD = auto()
    TEXT = auto()
    SIGN = auto()
    END = auto()


class Token(NamedTuple):
    """One word or sign of an expression, and where it stands."""

    kind: TokenKind
    text: str
    start: int
    end: int


class Scanner:
    """Reads an expression one token at a time, so that a template can go on as plain text after `}}`.

    Token positions count from `origin`, where the expression starts. Those in errors count from the start of the
    source.
    """

    def __init__(self, source: str, origin: int) -> None:
        self.source = source
        self.origin = origin
        self.end = 0
        """Where the last token that was taken ends."""
        self.next = self._read()

    def take(self) -> Token:
        """Consume the next token and return it."""
        token = self.next
        self.end = token.end
        self.next = self._read()
        return token

    def accept(self, sign: str) -> bool:
        """Consume the next token if it is this sign, and say whether it was."""
        if self.next.text != sign:
            return False
        self.take()
        return True

    def number(self, token: Token) -> int | float:
        """Return the value of a number token."""
        if len(token.text) > 300 or not math.isfinite(float(token.text)):
            self.fail(token.start, "this number is too large", "Put it in quotes if it is text.")
        if token.text.lstrip("-").isdigit():
            return int(token.text)
        return float(token.text)

    def text(self, token: Token) -> str:
        """Return the value of a quoted text, with its escapes replaced."""

        def unescape(found: re.Match[str]) -> str:
            escape = found[0]
            if len(escape) > 2:  # A run of \uXXXX is decoded together, as two of them may make one character.
                return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace")
            letter = escape[1]
            if letter not in _ESCAPES:
                self.fail(token.start + 1 + found.start(), "unknown escape", "Write `\\\\` for a backslash.")
            return _ESCAPES[letter]

        return clean_text(_ESCAPE.sub(unescape, token.text[1:-1]))

    def fail(self, position: int, problem: str, advice: str) -> NoReturn:
        """Raise an ExpressionError that gives the position and quotes the text around it."""
        position += self.origin
        line_start = self.source.rfind("\n", 0, position) + 1
        place = f"column {position - line_start + 1}"
        if "\n" in self.source.rstrip():
            line = self.source.count("\n", 0, position) + 1
            place = f"line {line}, {place}"
        start = max(line_start, position - _EXCERPT_RADIUS)
        excerpt = self.source[start : position + _EXCERPT_RADIUS].partition("\n")[0]
        if start > line_start:
            excerpt = "…" + excerpt
        raise ExpressionError(f"{problem} at {place} of {excerpt!r}. {advice}")

    def _read(self) -> Token:
        found = _TOKEN.match(self.source, self.origin + self.end)
        assert found and found.lastgroup  # The pattern matches any character as a sign, and no character as the end.
        kind = found.lastgroup
        return Token(TokenKind(kind), found[kind], found.start(kind) - self.origin, found.end() - self.origin)


class Parser:
    """Parses one expression, which starts at `origin` in the source, by precedence climbing."""

    def __init__(self, source: str, origin: int = 0) -> None:
        self._scanner = Scanner(source, origin)
        self._depth = 0

    def parse_expression(self) -> Node:
        """Parse the whole source as one expression."""
        tree = self._operation()
        if self._scanner.next.kind != TokenKind.END:
            self._unexpected("Join the parts with an operator such as `==` or `&&`.")
        return tree

    def parse_placeholder(self) -> tuple[Node, int, int]:
        """Parse up to `}}`. Return the tree, where the expression ends in the source, and where the braces end."""
        scanner = self._scanner
        advice = "Write `{{ '{{' }}` for the braces themselves."
        if scanner.next.kind == TokenKind.END or scanner.next.text == "}}":
            self._unexpected(f"Put a name such as `input` between `{{{{` and `}}}}`. {advice}")
        tree = self._operation()
        if scanner.next.text != "}}":
            self._unexpected(f"Close the template with `}}}}`. {advice}")
        return tree, scanner.origin + scanner.end, scanner.origin + scanner.next.end

    def _operation(self, outer_precedence: int = 0) -> Node:
        scanner = self._scanner
        start = scanner.next.start
        node = self._operand()
        while (precedence := _PRECEDENCE.get(scanner.next.text, 0)) > outer_precedence:
            sign = scanner.take().text
            operands = [node, self._operation(precedence)]
            if sign in COMPARISONS:
                node = Comparison(start, scanner.end, sign, *operands)
                if scanner.next.text in COMPARISONS:
                    self._unexpected("Compare two values at a time: `a < b && b < c`.")
                continue
            while scanner.accept(sign):
                operands.append(self._operation(precedence))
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
            while scanner.next.kind == TokenKind.FIELD or scanner.next.text == "[":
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
        if token.kind not in (TokenKind.NUMBER, TokenKind.TEXT, TokenKind.NAME):
            self._unexpected("Write a value here: a name, a number or text in quotes.")
        scanner.take()
        if token.kind == TokenKind.NUMBER:
            return Constant(token.start, token.end, scanner.number(token))
        if token.kind == TokenKind.TEXT:
            return Constant(token.start, token.end, scanner.text(token))
        if token.text in _CONSTANTS:
            return Constant(token.start, token.end, _CONSTANTS[token.text])
        if token.text == "not" and (scanner.next.kind == TokenKind.NAME or scanner.next.text == "("):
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
            example = "value" if METHODS[name] else ""
            scanner.fail(token.start + 1, "wrong number of arguments", f"Write `.{name}({example})`.")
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
        if token.text in _LIKELY_MEANT:
            advice = f"Write `{_LIKELY_MEANT[token.text]}`."
        found = "end" if token.kind == TokenKind.END else repr(token.text[:40])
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
    if not rest:
        return base
    return Chain(start, rest[-1].end, base, rest)
