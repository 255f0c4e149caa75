"""The engine's part in `min_confidence: auto`: drawing messages for people, and finding the question that judges one.

The procedure itself is in `records/autonomy.py`, and the store applies it as it writes the events.
"""

import hashlib
import random
import re
from typing import NamedTuple

from workbench.definitions.catalog import Catalog
from workbench.definitions.graph.decisions import Draw, EdgeDecision
from workbench.definitions.graph.routing import confidence_of, label_field, labels_of
from workbench.definitions.graph.topology import reachable
from workbench.definitions.models import AUTO, Node
from workbench.engine.scope import Run, Scope
from workbench.records import events
from workbench.records.autonomy import Classified, Subject
from workbench.records.enums import Status, StepKind
from workbench.records.payloads import QuestionData
from workbench.records.plan import Plan
from workbench.records.steps import Step
from workbench.values import Json, as_text, digest

_OF_THE_MODEL = {"provider", "model", "thinking", "effort", "system", "tools", "output_schema"}
_NEUTRAL_QUESTION = "Which of these fits the message?"


class _Guess(NamedTuple):
    """A classifier's step, the labels that it gave, and all those that its edges route on."""

    step: Step
    labels: list[str]
    routes: set[str]


def subject_of(plan: Plan, catalog: Catalog, graph: str, node: Node) -> Subject:
    """Name the evidence of a node, by all that decides which label a message gets."""
    parts: list[Json] = [graph, node.id, node.max_error, node.route_on, node.input, node.value, node.attach]
    for name in reachable(node.target, lambda name: _nodes_called_by(plan, name)) if node.target else ():
        if tool := plan.tools.get(name):
            file = None if tool.builtin else catalog.files.get(tool.implementation)
            code = hashlib.sha256(file.read_bytes()).hexdigest() if file else None
            parts.append([tool.implementation, tool.config, tool.version, code])
        elif inner := plan.agents[name].graph:
            parts.append(inner.model_dump(exclude_unset=True))
        else:
            parts += [config.model_dump(include=_OF_THE_MODEL) for config in plan.models_below(name)]
    return Subject(digest(parts), graph, node.id, node.max_error)


def _nodes_called_by(plan: Plan, name: str) -> list[str]:
    agent = plan.agents.get(name)
    nodes = agent.graph.nodes if agent and agent.graph else []
    return [node.target for node in nodes if node.target]


async def draw(scope: Scope, node: Node, path: str) -> Draw:
    """Decide, before the classifier has seen the message, which threshold holds and whether it is audited."""
    run = scope.run
    if (step := run.state.steps.get(path)) and "draw" in step.detail:
        return step.detail["draw"]
    if recorded := _recorded_draw(run, path):
        return {"threshold": recorded["threshold"], "drawn": recorded["drawn"]}
    subject = subject_of(run.plan, run.environment.catalog, scope.step.name, node)
    evidence = await run.store.evidence.of(subject)
    if run.plan.scripted or run.original or run.past:  # These prove nothing, so nobody's time is spent on an audit.
        return {"threshold": evidence.threshold, "drawn": evidence.threshold is None}
    drawn = random.random() < evidence.chance_of_draw(node.audit)
    return {"threshold": evidence.threshold, "drawn": drawn, "evidence": subject.key}


def _recorded_draw(run: Run, path: str) -> Draw | None:
    """Return the draw at this step of the run that this one repeats, so that chance alone sends it no other way."""
    repeated = run.past.state if run.past else run.original
    step = repeated.steps.get(path) if repeated else None
    return step.detail.get("draw") if step else None


def is_for_audit(draw: Draw) -> bool:
    """Tell whether a person's label for this message will be evidence."""
    return draw["drawn"] and "evidence" in draw


def count(scope: Scope, node: Node, draw: Draw, decisions: list[EdgeDecision]) -> None:
    """Count the message towards the node's figures, together with the event that ends its step."""
    if key := draw.get("evidence"):
        subject = Subject(key, scope.step.name, node.id, node.max_error)
        routes = scope.run.plan.topologies[subject.graph].routes_from(node.id)
        label_counted = any(decision["fired"] and decision["edge"] in routes for decision in decisions)
        scope.run.log.count(Classified(subject, went_unasked=label_counted))


def make_audit(scope: Scope, asked: QuestionData) -> None:
    """If the question lets a person label a drawn message, mark it as evidence, and hide the model's guess."""
    found = _unjudged_draw(scope, asked["options"]) if scope.run.plan.earns_autonomy else None
    if found is None:
        return
    step, labels, routes = found
    # A label that no edge routes on never goes unasked, so getting it right must not vouch for those that do.
    could_go_unasked = not routes.isdisjoint(labels)
    asked["audit"] = {
        "evidence": step.detail["draw"]["evidence"],
        "confidence": confidence_of(step.output) if could_go_unasked else None,
        "labels": labels,
    }
    scope.run.log.append(events.StepNoted, step.path, {"audited": True})

    message = _message_in(step.input)
    if not asked["context"] or _gives_away(asked["context"].replace(message, ""), labels, asked["options"]):
        asked["context"] = message
    if _gives_away(asked["question"].replace(message, ""), labels, asked["options"]):
        asked["question"] = _NEUTRAL_QUESTION


def _unjudged_draw(scope: Scope, options: list[str]) -> _Guess | None:
    """Look in the graphs around the question, innermost first, for a drawn message whose labels it offers."""
    run = scope.run
    inner = scope.step
    while inner.parent is not None:
        outer = run.state.steps[inner.parent]
        topology = run.plan.topologies.get(outer.name)
        if inner.node and topology and outer.kind == StepKind.GRAPH:
            latest_visits = {step.node: step for step in run.state.below(outer.path)}
            for node in topology.nodes.values():
                step = latest_visits.get(node.id)
                if node.min_confidence != AUTO or step is None or not _awaits_a_person(step):
                    continue
                routes = set(topology.routes_from(node.id).values())
                if topology.may_read(inner.node, node.id) and routes.issubset(options):
                    return _Guess(step, labels_of(step.output, label_field(node, is_question=False)), routes)
        inner = outer
    return None


def _awaits_a_person(step: Step) -> bool:
    draw = step.detail.get("draw")
    if draw is None or step.status != Status.DONE or step.detail.get("audited"):
        return False
    return is_for_audit(draw)


def _message_in(input: Json) -> str:
    """A tool's one argument is the message itself."""
    if isinstance(input, dict) and len(input) == 1:
        [input] = input.values()
    return as_text(input)


def _gives_away(text: str, labels: list[str], options: list[str]) -> bool:
    """A text that names every option, such as "bug or query?", hints at none."""

    def names(label: str) -> bool:
        return re.search(rf"(?<!\w){re.escape(label)}(?!\w)", text, re.IGNORECASE) is not None

    return any(map(names, labels)) and not all(map(names, options))
