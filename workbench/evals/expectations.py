"""What an exam's expressions can read."""

from dataclasses import fields

from workbench.definitions.catalog import Catalog
from workbench.definitions.dataflow.expression_shapes import Path
from workbench.definitions.dataflow.read_checks import misreads
from workbench.definitions.dataflow.schema_shapes import shape_of
from workbench.definitions.dataflow.shapes import ANY, Shape, list_of, one_of, record
from workbench.errors import suggest
from workbench.expressions import ExpressionError, parse
from workbench.records.enums import RUN_STATUSES
from workbench.records.results import Error, Question, Result, Usage
from workbench.records.state import RunState
from workbench.records.steps import ROOT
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


class Readable:
    """A mistyped name or field reads as null, and a mistyped value equals nothing, so either could pass unnoticed."""

    def __init__(self, catalog: Catalog, name: str) -> None:
        agent, self._graph = catalog.agents.get(name), catalog.shapes.get(name)
        schema = agent.output_schema if agent and catalog.is_fit(name) else None
        has_none = name in catalog.tools or (agent and not agent.graph)
        # Those of an unknown or broken graph are not known.
        self._nodes = tuple(self._graph.topology.nodes) if self._graph else () if has_none else None
        self._shapes = {
            "status": one_of(RUN_STATUSES),
            "output": shape_of(schema) if schema else ANY,
            "error": _record_of(Error),
            "usage": _record_of(Usage),
            "pending": list_of(_record_of(Question)),
        }

    def fault_in(self, text: str) -> str | None:
        try:
            expression = parse(text)
        except ExpressionError as error:
            return str(error)
        if not expression.references():
            return "This reads nothing from the run, so it tests nothing. Write something like status == 'done'."
        for name, *path in expression.references():
            checks: list[tuple[str, object, tuple[str, ...]]] = [("name", name, _NAMES)]
            if name == "nodes" and self._nodes is not None:
                checks += zip(("node", "field"), path, (self._nodes, _NODE_FIELDS), strict=False)
            for noun, word, known in checks:
                if word is not None and word not in known:
                    advice = suggest(str(word), known) or (" Text needs quotes." if noun == "name" else "")
                    return f"Unknown {noun} {word!r}.{advice} The {noun}s here are: {', '.join(known) or 'none'}."
        return next(misreads(expression, self._scope), None)

    def _scope(self, path: Path) -> tuple[Shape, int]:
        match path:
            case ("nodes", _, "status", *_):
                return one_of([*RUN_STATUSES, "skipped"]), 3
            case ("nodes", str(node), "output", *_) if self._graph:
                return self._graph.outcome(node), 3
        return self._shapes.get(str(path[0]), ANY), 1


def _record_of(kind: type) -> Shape:
    return record({field.name: ANY for field in fields(kind)})
