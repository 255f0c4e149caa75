"""Parses and evaluates expressions, and templates, which are text with `{{expressions}}` in it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from workbench.expressions.evaluation import Evaluation, WaryEvaluation
from workbench.expressions.explanation import Explanation, Verdict
from workbench.expressions.operations import plain, truthy
from workbench.expressions.parser import Parser
from workbench.expressions.syntax import Node, Reference, walk
from workbench.values import Json, as_text

_OPENING = re.compile(r"\{\{\s*")


@dataclass(frozen=True, slots=True)
class Expression:
    """An expression that has been parsed, together with the text that it was written as."""

    text: str
    tree: Node = field(compare=False, repr=False)

    def evaluate(self, names: Mapping[str, Json]) -> Json:
        """Compute the value. This never raises: whatever is missing is null."""
        return plain(Evaluation(self.text, names).value(self.tree, strict=False))

    def holds_strictly(self, names: Mapping[str, Json]) -> bool:
        """Evaluate a condition. Raises ExpressionError if it reads what is missing, or orders what has no order."""
        return truthy(WaryEvaluation(self.text, names).value(self.tree, strict=True))

    def explain(self, names: Mapping[str, Json]) -> Verdict:
        """Evaluate the expression as a condition, and say why it holds or does not."""
        return Explanation(self.text, names).verdict(self.tree)

    def references(self) -> list[tuple[str | int | None, ...]]:
        """List each name that is read, with the fields and indexes after it. None stands for a computed index."""
        return [node.path for node in walk(self.tree) if isinstance(node, Reference)]


@lru_cache(maxsize=4096)
def parse(text: str) -> Expression:
    """Parse an expression, or raise ExpressionError.

    Any name is accepted here, because which names exist depends on where the expression stands.
    """
    return Expression(text, Parser(text).parse_expression())


@lru_cache(maxsize=4096)
def parse_template(text: str) -> tuple[str | Expression, ...]:
    """Split a template into its plain text and its expressions, in order. Raises ExpressionError."""
    parts: list[str | Expression] = []
    position = 0
    while opening := _OPENING.search(text, position):
        parts.append(text[position : opening.start()])
        tree, end, position = Parser(text, opening.end()).parse_placeholder()
        parts.append(Expression(text[opening.end() : end], tree))
    return tuple(part for part in (*parts, text[position:]) if part)


def render(template: Json, names: Mapping[str, Json]) -> Json:
    """Fill in the strings at any depth, but not keys. Raises ExpressionError if something is missing."""
    if isinstance(template, str):
        return _render_text(template, names)
    if isinstance(template, Mapping):
        return {key: render(item, names) for key, item in template.items()}
    if isinstance(template, list):
        return [render(item, names) for item in template]
    return template


def _render_text(text: str, names: Mapping[str, Json]) -> Json:
    if "{{" not in text:
        return text
    values = []
    for part in parse_template(text):
        if isinstance(part, str):
            values.append(part)
        else:
            values.append(plain(Evaluation(part.text, names).value(part.tree, strict=True)))
    if len(values) == 1:
        return values[0]  # A template that is only one placeholder keeps the type of its value.
    return "".join(as_text(value) for value in values if value is not None)
