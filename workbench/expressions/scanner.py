"""Reads an expression a token at a time, so that a template can go on as plain text after `}}`."""

import math
import re
from typing import NamedTuple, NoReturn

from workbench.expressions.syntax import ExpressionError
from workbench.values import clean_text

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
_CONTEXT = 40


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


class Scanner:
    """Token positions count from `origin`, where the expression starts. Those in errors count from the start."""

    def __init__(self, source: str, origin: int) -> None:
        self.source = source
        self.origin = origin
        self.end = 0
        """Where the last token that was taken ends."""
        self.next = self._read()

    def take(self) -> Token:
        token = self.next
        self.end = token.end
        self.next = self._read()
        return token

    def accept(self, sign: str) -> bool:
        if found := self.next.text == sign:
            self.take()
        return found

    def number(self, token: Token) -> int | float:
        if len(token.text) > 300 or not math.isfinite(float(token.text)):
            self.fail(token.start, "this number is too large", "Put it in quotes if it is text.")
        return int(token.text) if token.text.lstrip("-").isdigit() else float(token.text)

    def text(self, token: Token) -> str:
        def unescape(found: re.Match[str]) -> str:
            if len(found[0]) > 2:
                return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", "replace")
            if found[0][1] not in _ESCAPES:
                self.fail(token.start + 1 + found.start(), "unknown escape", "Write `\\\\` for a backslash.")
            return _ESCAPES[found[0][1]]

        return clean_text(_ESCAPE.sub(unescape, token.text[1:-1]))

    def fail(self, position: int, problem: str, advice: str) -> NoReturn:
        position += self.origin
        line_start = self.source.rfind("\n", 0, position) + 1
        place = f"column {position - line_start + 1}"
        if "\n" in self.source.rstrip():
            line = self.source.count("\n", 0, position) + 1
            place = f"line {line}, {place}"
        start = max(line_start, position - _CONTEXT)
        excerpt = self.source[start : position + _CONTEXT].partition("\n")[0]
        raise ExpressionError(f"{problem} at {place} of {'…' * (start > line_start) + excerpt!r}. {advice}")

    def _read(self) -> Token:
        found = _TOKEN.match(self.source, self.origin + self.end)
        assert found and found.lastgroup  # any character is a sign, and none is the end
        kind = found.lastgroup
        return Token(kind, found[kind], found.start(kind) - self.origin, found.end() - self.origin)
