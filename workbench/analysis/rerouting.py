"""Walks today's graph with a run's recorded outputs, as far as it goes the way that the run did."""

from dataclasses import dataclass
from typing import NamedTuple

from workbench.analysis.history import PastRun, began_at, targets, went_to
from workbench.definitions.graph.decisions import EdgeDecision
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import END, START
from workbench.engine.failures import Failure, error_value
from workbench.engine.graph.compiled import CompiledNodes
from workbench.engine.graph.schedule import Action, Start
from workbench.engine.graph.walker import Walker
from workbench.engine.scope import expression_names
from workbench.records.enums import Status
from workbench.records.steps import Step, child_path


@dataclass(frozen=True)
class Departure:
    """The first place at which today's graph leaves the record."""

    path: str
    node: str
    was: list[str]
    """The nodes to which the run went from there."""
    now: list[str] | None
    """The nodes to which it would go today, or None if the record cannot tell."""
    why: str


class _RecordedVisit(NamedTuple):
    start: Start
    step: Step


class Replay:
    """Feeds the results that one recorded call of a graph had to the engine's walker, on today's graph."""

    def __init__(self, today: Topology, nodes: CompiledNodes, run: PastRun, graph: Step) -> None:
        self._state = run.state
        self._graph = graph
        self._today = today
        self._then = run.plan.topologies[graph.name]
        self._walker = Walker(today, nodes, expression_names(run.state, graph.path, graph.input))
        self._due: list[_RecordedVisit] = []

    def first_departure(self) -> Departure | None:
        """Return the first place at which today's graph goes another way, or None if it never does."""
        decisions = self._walker.decide_start()
        was = began_at(self._then, self._graph)
        if departure := self._compare(self._graph.path, START, was, decisions, ok=True):
            return departure
        self._queue(self._walker.begin(decisions))
        while self._due:
            due = self._due.pop()
            if departure := self._replay(due.start, due.step):
                return departure
        return None

    def _queue(self, actions: list[Action]) -> None:
        """Queue the visits whose recorded steps came to an end of their own, as only those had edges to decide."""
        for action in actions:
            if isinstance(action, Start):
                step = self._state.steps.get(child_path(self._graph.path, action.node, action.visit))
                if step and (step.status in (Status.DONE, Status.FAILED) or step.handled):
                    self._due.append(_RecordedVisit(action, step))
        # The list is taken from its end, so this replays the visits in the order in which they ended.
        self._due.sort(key=lambda due: due.step.ended_at or 0, reverse=True)

    def _replay(self, start: Start, step: Step) -> Departure | None:
        node = start.node
        was = went_to(self._then, step)
        chooses = not all(self._today.edges[index].plain for index in self._today.outgoing[node])
        if chooses and self._today.nodes[node].target != self._then.nodes[node].target:
            return Departure(step.path, node, was, now=None, why=f"{node} no longer calls {step.name}")

        failed = step.error is not None
        visit = self._walker.arrive(start)
        decisions = self._walker.decide(visit, step.output, failed=failed, draw=step.detail.get("draw"))
        if departure := self._compare(step.path, node, was, decisions, ok=not failed):
            return departure
        if failed and not step.handled:
            return None

        output = error_value(step.error) if step.error else step.output
        try:
            outcome = self._walker.outcome(visit, output, decisions, failed=failed)
        except Failure as failure:
            return Departure(step.path, node, was, now=None, why=failure.ending.error.message)
        self._queue(self._walker.finish(outcome))
        return None

    def _compare(
        self, path: str, source: str, was: list[str], decisions: list[EdgeDecision], *, ok: bool
    ) -> Departure | None:
        now = targets(self._today, source, decisions, ok=ok)
        if now == was:
            return None
        gone = [node for node in was if node != END and node not in self._today.nodes]
        new = [node for node in now if node != END and node not in self._then.nodes]
        if gone and new and set(was) - set(gone) == set(now) - set(new):
            why = f"{', '.join(gone)} no longer exists, and {', '.join(new)} may be the same under a new name"
            return Departure(path, source, was, now=None, why=why)
        moved = set(was) ^ set(now)
        reasons = [f"{node} no longer exists" for node in gone]
        reasons += [f"{each['to']}: {each['why']}" for each in decisions if each["to"] in moved and "why" in each]
        return Departure(path, source, was, now, why="; ".join(reasons) or f"the edges from {source} have changed")
