"""Text with `{{expressions}}` in it."""

import re
from collections.abc import Mapping
from functools import lru_cache

from workbench.expressions.evaluation import Evaluation
from workbench.expressions.expression import Expression
from workbench.expressions.operations import plain
from workbench.expressions.parser import Parser
from workbench.values import Json, as_text

_OPENING = re.compile(r"\{\{\s*")


@lru_cache(maxsize=4096)
def parse_template(text: str) -> tuple[str | Expression, ...]:
    """The plain text and the expressions, in order. Raises ExpressionError."""
    parts: list[str | Expression] = []
    position = 0
    while opening := _OPENING.search(text, position):
        parts.append(text[position : opening.start()])
        tree, end, position = Parser(text, opening.end()).placeholder()
        parts.append(Expression(text[opening.end() : end], tree))
    return tuple(part for part in (*parts, text[position:]) if part)


def render(template: Json, names: Mapping[str, Json]) -> Json:
    """Fill in the strings at any depth, but not keys. Raises ExpressionError if something is missing."""
    if isinstance(template, str):
        if "{{" not in template:
            return template
        values = [
            part if isinstance(part, str) else plain(Evaluation(part.text, names).value(part.tree, True))
            for part in parse_template(template)
        ]
        return values[0] if len(values) == 1 else "".join(as_text(value) for value in values if value is not None)
    if isinstance(template, Mapping):
        return {key: render(item, names) for key, item in template.items()}
    if isinstance(template, list):
        return [render(item, names) for item in template]
    return template
