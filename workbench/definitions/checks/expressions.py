"""Checks the syntax of conditions and templates, and the names that they read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from workbench.definitions.parsing.document import Document, Where, children_of
from workbench.errors import suggest
from workbench.expressions import Expression, ExpressionError, parse, parse_template
from workbench.values import Json

_RUN_FIELDS = ("input", "id", "person", "attachments")
_READABLE_ONLY = {
    "output": "in a condition or in 'forward'. What the last node handed on is 'input'",
    "item": "in the templates of a node with 'over'",
    "index": "in the templates of a node with 'over'",
    "nodes": "inside a graph",
    "visits": "inside a graph",
}


@dataclass(frozen=True)
class ExpressionCheck:
    """Checks expressions against the names that may be read at one place in a file."""

    document: Document
    names: Collection[str]
    node_fault: Callable[[str], str | None] | None = None
    """Says why a node cannot be read from here, if it cannot. It is None outside a graph."""
    bare_fields: bool = False
    """Whether any other name is a field of `input`."""

    def check_expression(self, where: Where, text: str) -> None:
        """Report bad syntax in an expression, and names that it may not read."""
        try:
            self._check_names(where, parse(text))
        except ExpressionError as error:
            self.document.report(where, str(error))

    def check_template(self, where: Where, value: Json) -> None:
        """Check every `{{expression}}` in the value, at any depth."""
        if isinstance(value, dict | list):
            for key, item in children_of(value):
                self.check_template((*where, key), item)
        elif isinstance(value, str) and "{{" in value:
            try:
                for part in parse_template(value):
                    if not isinstance(part, str):
                        self._check_names(where, part)
            except ExpressionError as error:
                self.document.report(where, str(error))

    def _check_names(self, where: Where, expression: Expression) -> None:
        for reference in expression.references():
            if fault := self._fault(str(reference[0]), reference[1:]):
                self.document.report(where, fault)

    def _fault(self, name: str, path: tuple[str | int | None, ...]) -> str | None:
        if name not in self.names:
            if self.bare_fields and name != "output":
                return None
            if name in _READABLE_ONLY:
                return f"{name!r} can be read only {_READABLE_ONLY[name]}."
            advice = suggest(name, self.names) or " Text needs quotes."
            return f"Unknown name {name!r}.{advice} The names here are: {', '.join(self.names)}."
        if name == "run" and path and path[0] is not None and path[0] not in _RUN_FIELDS:
            return f"'run' has no field {path[0]!r}. It has: {', '.join(_RUN_FIELDS)}."
        if name != "nodes":
            return None
        if not path or not isinstance(path[0], str):
            return "'nodes' must be followed by a node's id, written out, as in nodes.draft.output."
        node = path[0]
        if self.node_fault and (fault := self.node_fault(node)):
            return fault
        if len(path) < 2 or path[1] not in ("output", "input"):
            return f"Write nodes.{node}.output or nodes.{node}.input."
        return None
