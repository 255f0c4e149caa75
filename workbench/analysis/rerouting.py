"""Walks today's graph with a run's recorded outputs, as far as it goes the way that the run did."""

from dataclasses import dataclass

from workbench.analysis.history import PastRun, began_at, targets, went_to
from workbench.definitions.graph.routing import decide
from workbench.definitions.models import END, START, Node
from workbench.engine.failures import Failure
from workbench.engine.graph import merging, nodes
from workbench.engine.graph.compiled import compile_graph
from workbench.engine.graph.schedule import NodesView, Schedule, Skip, Start
from workbench.records.plan import Plan
from workbench.records.steps import Step, child_path
from workbench.values import Json, JsonObject


@dataclass(frozen=True)
class Departure:
    """The first place at which today's graph leaves the record."""

    path: str
    node: str
    was: list[str]
    now: list[str] | None
    """None if the record cannot tell."""
    why: str


class Walk:
    def __init__(self, today: Plan, run: PastRun, graph: Step) -> None:
        self._state, self._graph = run.state, graph
        self._now, self._then = today.topologies[graph.name], run.plan.topologies[graph.name]
        self._schedule, self._wiring = Schedule(self._now), compile_graph(today, self._now)
        self._due: list[tuple[Step, Start]] = []
        about = {"input": graph.input, "id": run.state.run_id, "person": run.state.header["person"]}
        self._names: JsonObject = {"input": graph.input, "run": about}

    def departure(self) -> Departure | None:
        graph = self._graph
        decisions = decide(self._now, START, self._names | {"output": graph.input, "visits": 1}, "route", False)
        found = self._compare(graph.path, START, began_at(self._then, graph), decisions, ok=True)
        if found is None:
            self._queue(self._schedule.begin(_carried(decisions, graph.input)))
        while self._due and found is None:
            found = self._visit(*self._due.pop())
        return found

    def _queue(self, actions: list[Start | Skip]) -> None:
        """Only a step that came to an end of its own had edges to decide. The earliest is taken first."""
        for action in actions:
            if isinstance(action, Start):
                step = self._state.steps.get(child_path(self._graph.path, action.node, action.visit))
                if step and (step.status in ("done", "failed") or step.handled):
                    self._due.append((step, action))
        self._due.sort(key=lambda due: due[0].ended_at or 0, reverse=True)

    def _visit(self, step: Step, start: Start) -> Departure | None:
        node, ok, was = self._now.nodes[start.node], step.error is None, went_to(self._then, step)
        chooses = not all(self._now.edges[index].plain for index in self._now.outgoing[node.id])
        if chooses and node.target != self._then.nodes[node.id].target:
            return Departure(step.path, node.id, was, None, f"{node.id} no longer calls {step.name}")

        input = self._arrived(node, step, start)
        view = NodesView(self._schedule, self._now, node.id, {"input": input, "output": step.output})
        names = self._names | {"input": input, "output": step.output, "visits": start.visit, "nodes": view}
        decisions = decide(self._now, node.id, names, self._wiring[node.id].label_field, not ok)
        if found := self._compare(step.path, node.id, was, decisions, ok=ok):
            return found
        if not ok and not step.handled:
            return None

        output = {"error": step.error.to_dict()} if step.error else step.output
        fired = _carried(decisions, output)
        if ok and node.has("forward") and (onward := fired.keys() - self._now.back_edges):
            try:
                fired |= dict.fromkeys(onward, nodes.fill(node, "forward", node.forward, names))
            except Failure as failure:
                return Departure(step.path, node.id, was, None, failure.ending.error.message)
        self._queue(self._schedule.finish(node.id, input, output, fired, ok))
        return None

    def _arrived(self, node: Node, step: Step, start: Start) -> Json:
        """A step records its input as the node's template left it, but a condition reads what arrived."""
        if "continues" in step.detail:
            return step.input
        arrivals = [(self._now.edges[index].source, value) for index, value in start.arrivals.items()]
        try:
            return merging.merge(node, arrivals, self._wiring)
        except Failure:
            return list(start.arrivals.values())

    def _compare(
        self, path: str, source: str, was: list[str], decisions: list[JsonObject], *, ok: bool
    ) -> Departure | None:
        now = targets(self._now, source, decisions, ok=ok)
        if now == was:
            return None
        gone = [node for node in was if node != END and node not in self._now.nodes]
        new = [node for node in now if node != END and node not in self._then.nodes]
        if gone and new and set(was) - set(gone) == set(now) - set(new):
            why = f"{', '.join(gone)} no longer exists, and {', '.join(new)} may be the same under a new name"
            return Departure(path, source, was, None, why)
        moved = set(was) ^ set(now)
        reasons = [f"{node} no longer exists" for node in gone]
        reasons += [f"{each['to']}: {each['why']}" for each in decisions if each["to"] in moved and "why" in each]
        return Departure(path, source, was, now, "; ".join(reasons) or f"the edges from {source} have changed")


def _carried(decisions: list[JsonObject], value: Json) -> dict[int, Json]:
    return {decision["edge"]: value for decision in decisions if decision["fired"]}
