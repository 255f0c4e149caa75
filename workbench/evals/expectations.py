"""What an exam's expressions can read."""

from collections.abc import Sequence
from dataclasses import fields

from workbench.definitions.catalog import Catalog
from workbench.definitions.dataflow.expression_shapes import Path
from workbench.definitions.dataflow.read_checks import misreads
from workbench.definitions.dataflow.schema_shapes import shape_of
from workbench.definitions.dataflow.shapes import ANY, Shape, list_of, one_of, record
from workbench.errors import suggest
from workbench.evals.scores import Scores
from workbench.expressions import ExpressionError, parse
from workbench.records.enums import RUN_STATUSES, Status
from workbench.records.results import Error, Question, Result, Usage
from workbench.records.state import RunState
from workbench.records.steps import ROOT
from workbench.values import JsonObject

_NAMES = (*(field.name for field in fields(Result)), "nodes")
_NODE_FIELDS = ("status", "output", "input", "visits")


def names_of(result: Result, state: RunState) -> JsonObject:
    """Return the values that an expectation can read: the run's result, and `nodes` with each one's last visit."""
    nodes: JsonObject = {}
    for step in state.below(ROOT):
        if step.node is None:
            continue
        visits = nodes[step.node]["visits"] if step.node in nodes else 0
        if step.status != Status.SKIPPED:
            visits += 1
        status = state.status_of(step).value
        nodes[step.node] = {"status": status, "output": step.output, "input": step.input, "visits": visits}
    return result.to_dict() | {"nodes": nodes}


class ExpectationChecker:
    """Finds mistakes in the expectations of one agent or tool, before it is run.

    A mistyped name or field reads as null, and a mistyped value equals nothing, so either could pass unnoticed.
    """

    def __init__(self, catalog: Catalog, name: str, *, has_row: bool = False) -> None:
        self._names = (*_NAMES, "row") if has_row else _NAMES
        agent = catalog.agents.get(name)
        schema = agent.output_schema if agent and catalog.is_fit(name) else None
        self._graph = catalog.shapes.get(name)
        self._nodes: tuple[str, ...] | None = None
        """None if they are not known, because the name is unknown or its graph is broken."""
        if self._graph:
            self._nodes = tuple(self._graph.topology.nodes)
        elif name in catalog.tools or (agent and not agent.graph):
            self._nodes = ()
        self._shapes = {
            "status": one_of([status.value for status in RUN_STATUSES]),
            "output": shape_of(schema) if schema else ANY,
            "error": _record_of(Error),
            "usage": _record_of(Usage),
            "pending": list_of(_record_of(Question)),
        }

    def fault_in(self, text: str) -> str | None:
        """Say what is wrong with an expectation, or return None if nothing is."""
        try:
            expression = parse(text)
        except ExpressionError as error:
            return str(error)
        if not expression.references():
            return "This reads nothing from the run, so it tests nothing. Write something like status == 'done'."
        for name, *path in expression.references():
            if fault := _unknown("name", name, self._names):
                return fault
            if name == "nodes" and (fault := self._fault_in_node(path)):
                return fault
        return next(misreads(expression, self._shape_at), None)

    def _fault_in_node(self, path: Sequence[object]) -> str | None:
        """Check the node and the field that follow `nodes` in an expression."""
        if self._nodes is None or not path:
            return None
        fault = _unknown("node", path[0], self._nodes)
        if fault is None and len(path) > 1:
            return _unknown("field", path[1], _NODE_FIELDS)
        return fault

    def _shape_at(self, path: Path) -> tuple[Shape, int]:
        """Return the shape of what the start of the path names, and how many of its parts that start has."""
        match path:
            case ("nodes", _, "status", *_):
                return one_of([status.value for status in Status]), 3
            case ("nodes", str(node), "output", *_) if self._graph:
                return self._graph.outcome(node), 3
        return self._shapes.get(str(path[0]), ANY), 1


def fault_in_requirement(text: str) -> str | None:
    """Say what is wrong with an expression over a dataset's scores, or return None if nothing is."""
    try:
        references = parse(text).references()
    except ExpressionError as error:
        return str(error)
    if not references:
        return "This reads no score, so it tests nothing. Write something like accuracy >= 0.9."
    scores = tuple(field.name for field in fields(Scores))
    return next(filter(None, (_unknown("score", path[0], scores) for path in references)), None)


def _unknown(noun: str, word: object, known: tuple[str, ...]) -> str | None:
    """Word the fault if `word` is not known. None stands for a word that only the run can tell."""
    if word is None or word in known:
        return None
    advice = suggest(str(word), known)
    if not advice and noun == "name":
        advice = " Text needs quotes."
    return f"Unknown {noun} {word!r}.{advice} The {noun}s here are: {', '.join(known) or 'none'}."


def _record_of(kind: type) -> Shape:
    return record({field.name: ANY for field in fields(kind)})
