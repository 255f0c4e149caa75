"""A classifier's confidence, set against what people said when the run went on to ask them."""

from dataclasses import dataclass
from typing import NamedTuple

from workbench.analysis.history import PastRun, graph_around
from workbench.definitions.graph.routing import labels_of
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import AUTO, Agent
from workbench.expressions import parse
from workbench.records.enums import StepKind
from workbench.records.payloads import ReplyData
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.values import JsonObject

_BANDS = 10
_ENGINE_QUESTIONS = ("approval", "recovery", "breakpoint")


class Guess(NamedTuple):
    """One output of a classifier."""

    confidence: float
    agreed: bool | None
    """Whether a person then chose the same label, or None if nobody was asked."""
    threshold: float | None
    """The node's `min_confidence`."""


class Doubt(NamedTuple):
    """A classifier's output, and the label that a person chose after it."""

    field: str
    predicted: list[str]
    confidence: float | None
    answer: list[str]
    by: str


@dataclass(frozen=True)
class Band:
    """One bar of the histogram: the guesses in a range of confidence, and how people judged them."""

    low: float
    high: float
    """This value itself belongs to the next band, unless it is 1."""
    count: int
    asked: int
    agreed: int


def bands_of(guesses: list[Guess]) -> list[Band]:
    """Sort guesses into ten bands of equal width."""
    bands = []
    for place in range(_BANDS):
        low = place / _BANDS
        high = (place + 1) / _BANDS
        within = [guess for guess in guesses if low <= guess.confidence < high or guess.confidence == high == 1]
        asked = [guess for guess in within if guess.agreed is not None]
        agreed = [guess for guess in asked if guess.agreed]
        bands.append(Band(low=low, high=high, count=len(within), asked=len(asked), agreed=len(agreed)))
    return bands


def guess_of(run: PastRun, step: Step) -> Guess | None:
    """Read a step as a classifier's guess. Returns None unless its output has a `confidence` from 0 to 1."""
    confidence = _confidence_of(step)
    if confidence is None:
        return None
    if step.node is None or step.parent is None:
        return Guess(confidence, agreed=None, threshold=None)
    doubt = doubt_of(run.state, run.plan, step)
    agreed = set(doubt.answer) == set(doubt.predicted) if doubt and doubt.predicted else None
    threshold = graph_around(run.state, run.plan, step).nodes[step.node].min_confidence
    return Guess(confidence, agreed, None if threshold == AUTO else threshold)


def doubt_of(state: RunState, plan: Plan, step: Step) -> Doubt | None:
    """Return what a person said after this step, if it is a classifier's: a node with a confidence or a `route_on`."""
    if step.node is None or step.parent is None or step.kind == StepKind.QUESTION or not isinstance(step.output, dict):
        return None
    topology = graph_around(state, plan, step)
    node = topology.nodes[step.node]
    confidence = _confidence_of(step)
    if confidence is None and node.route_on is None:
        return None
    enums = _enum_fields(plan.agents.get(step.name))
    field = node.route_on or _label_field(topology, node.id, step.output, enums)
    labels = labels_of(step.output, field)
    routes = [topology.edges[index].route for index in topology.outgoing[node.id]]
    possible = {*labels, *labels_of(enums.get(field), field), *filter(None, routes)}
    reply = _reply_after(state, topology, step, possible)
    if reply is None or not (answer := labels_of(reply, "answer")):
        return None
    return Doubt(field=field, predicted=labels, confidence=confidence, answer=answer, by=reply["by"])


def _confidence_of(step: Step) -> float | None:
    confidence = step.output.get("confidence") if isinstance(step.output, dict) else None
    if not isinstance(confidence, int | float) or isinstance(confidence, bool) or not 0 <= confidence <= 1:
        return None
    return confidence


def _enum_fields(agent: Agent | None) -> JsonObject:
    """Return the allowed values of each field of the agent's output that lists them."""
    if agent is None or not agent.output_schema:
        return {}
    properties = agent.output_schema.get("properties", {})
    return {key: schema["enum"] for key, schema in properties.items() if isinstance(schema, dict) and "enum" in schema}


def _label_field(topology: Topology, node: str, output: JsonObject, enums: JsonObject) -> str:
    """Guess which field holds the label of a node without `route_on`.

    It is the first with a text among `route`, the fields that its conditions read, and those with listed values.
    """
    candidates = ["route"]
    for index in topology.outgoing[node]:
        if condition := topology.edges[index].condition:
            paths = parse(condition).references()
            candidates += [str(path[1]) for path in paths if len(path) == 2 and path[0] == "output"]
    candidates += enums
    for field in candidates:
        if isinstance(output.get(field), str):
            return field
    return "route"


def _reply_after(state: RunState, topology: Topology, step: Step, possible: set[str]) -> ReplyData | None:
    """Find the first answer downstream, before the node's next visit, to a question that offered such a label."""
    assert step.node and step.parent is not None
    siblings = state.children[step.parent]
    for path in siblings[siblings.index(step.path) + 1 :]:
        later = state.steps[path]
        if later.node == step.node:
            break
        if not later.node or not topology.may_read(later.node, step.node):
            continue
        for question in (later, *state.descendants(path)):
            if question.node is None and question.name in _ENGINE_QUESTIONS:
                continue
            asked, reply = question.detail.get("asked"), question.detail.get("reply")
            if asked and reply and reply["outcome"] == "answered" and not possible.isdisjoint(asked["options"]):
                return reply
    return None
