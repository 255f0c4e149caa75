"""A classifier's confidence, set against what people said when the run went on to ask them."""

from dataclasses import dataclass
from typing import NamedTuple

from workbench.analysis.history import PastRun
from workbench.definitions.graph.routing import labels_of
from workbench.definitions.graph.topology import Topology
from workbench.expressions import parse
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.values import JsonObject

_BANDS = 10


class Guess(NamedTuple):
    confidence: float
    agreed: bool | None
    """None if nobody was asked."""
    threshold: float | None


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    """Belongs to the next band, unless it is 1."""
    count: int
    asked: int
    agreed: int


def bands_of(guesses: list[Guess]) -> list[Band]:
    bands = []
    for place in range(_BANDS):
        low, high = place / _BANDS, (place + 1) / _BANDS
        verdicts = [g.agreed for g in guesses if low <= g.confidence < high or g.confidence == high == 1]
        bands.append(Band(low, high, len(verdicts), len(verdicts) - verdicts.count(None), verdicts.count(True)))
    return bands


def guess_of(run: PastRun, step: Step) -> Guess | None:
    """None unless the step's output has a `confidence` from 0 to 1."""
    confidence = step.output.get("confidence") if isinstance(step.output, dict) else None
    if not isinstance(confidence, int | float) or isinstance(confidence, bool) or not 0 <= confidence <= 1:
        return None
    if step.node is None or step.parent is None:
        return Guess(confidence, None, None)
    topology = run.plan.topologies[run.state.steps[step.parent].name]
    node, agent = topology.nodes[step.node], run.plan.agents.get(step.name)
    properties = (agent.output_schema or {}).get("properties", {}) if agent else {}
    enums = {key: each["enum"] for key, each in properties.items() if isinstance(each, dict) and "enum" in each}

    field = node.route_on or _label_field(topology, node.id, step.output, enums)
    labels = labels_of(step.output, field)
    routes = [topology.edges[index].route for index in topology.outgoing[node.id]]
    possible = {*labels, *labels_of(enums.get(field), field), *filter(None, routes)}
    answer = _answer_after(run.state, topology, step, possible)
    agreed = set(answer) == set(labels) if answer and labels else None
    return Guess(confidence, agreed, node.min_confidence)


def _label_field(topology: Topology, node: str, output: JsonObject, enums: JsonObject) -> str:
    """Without `route_on`: `route`, or the text that its conditions read, or else a field with set values."""
    conditions = filter(None, (topology.edges[index].condition for index in topology.outgoing[node]))
    paths = [path for condition in conditions for path in parse(condition).references()]
    read = [str(path[1]) for path in paths if len(path) == 2 and path[0] == "output"]
    return next((field for field in ("route", *read, *enums) if isinstance(output.get(field), str)), "route")


def _answer_after(state: RunState, topology: Topology, step: Step, possible: set[str]) -> list[str] | None:
    """The first answer downstream to a question that offered any of the labels, before the node's next visit."""
    assert step.node and step.parent is not None
    siblings = state.children[step.parent]
    for later in map(state.steps.__getitem__, siblings[siblings.index(step.path) + 1 :]):
        if later.node == step.node:
            break
        if later.node and topology.may_read(later.node, step.node):
            for question in (later, *state.descendants(later.path)):
                reply = question.detail.get("reply")
                if reply and reply["outcome"] == "answered" and possible & set(question.detail["asked"]["options"]):
                    return labels_of(reply, "answer")
    return None
