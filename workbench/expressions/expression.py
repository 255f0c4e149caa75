"""A parsed expression, and what can be asked of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from workbench.expressions.evaluation import Evaluation
from workbench.expressions.explanation import Explanation, Verdict
from workbench.expressions.operations import plain
from workbench.expressions.parser import Parser
from workbench.expressions.syntax import Node, Reference, walk
from workbench.values import Json


@dataclass(frozen=True, slots=True)
class Expression:
    text: str
    tree: Node = field(compare=False, repr=False)

    def evaluate(self, names: Mapping[str, Json]) -> Json:
        """Never raises: whatever is missing is null."""
        return plain(Evaluation(self.text, names).value(self.tree, False))

    def explain(self, names: Mapping[str, Json]) -> Verdict:
        return Explanation(self.text, names).verdict(self.tree)

    def references(self) -> list[tuple[str | int | None, ...]]:
        """Each name with the fields and indexes that follow it. None stands for an index that is computed."""
        return [node.path for node in walk(self.tree) if isinstance(node, Reference)]


@lru_cache(maxsize=4096)
def parse(text: str) -> Expression:
    """Raises ExpressionError. Any name is accepted: which ones exist depends on where the expression stands."""
    return Expression(text, Parser(text).whole())
