"""What an exam's expressions can read."""

from dataclasses import fields

from workbench.errors import suggest
from workbench.expressions import ExpressionError, parse
from workbench.journal.results import Result
from workbench.journal.state import ROOT, RunState
from workbench.values import JsonObject

_NAMES = (*(field.name for field in fields(Result)), "nodes")
_NODE_FIELDS = ("status", "output", "input", "visits")


def names_of(result: Result, state: RunState) -> JsonObject:
    nodes: JsonObject = {}
    for step in state.below(ROOT):
        if step.node is not None:
            visits = nodes.get(step.node, {}).get("visits", 0) + (step.status != "skipped")
            values = (state.status_of(step), step.output, step.input, visits)
            nodes[step.node] = dict(zip(_NODE_FIELDS, values, strict=True))
    return result.to_dict() | {"nodes": nodes}


def fault_in(expression: str, nodes: list[str] | None) -> str | None:
    """A mistyped name reads as null, and so could pass. `nodes` is None where they are not known."""
    try:
        references = parse(expression).references()
    except ExpressionError as error:
        return str(error)
    if not references:
        return "This reads nothing from the run, so it tests nothing. Write something like status == 'done'."
    for name, *path in references:
        checks = [("name", name, _NAMES)]
        if name == "nodes" and nodes is not None:
            checks += zip(("node", "field"), path, (tuple(nodes), _NODE_FIELDS), strict=False)
        for noun, word, known in checks:
            if word is not None and word not in known:
                advice = suggest(str(word), known) or (" Text needs quotes." if noun == "name" else "")
                return f"Unknown {noun} {word!r}.{advice} The {noun}s here are: {', '.join(known) or 'none'}."
    return None
