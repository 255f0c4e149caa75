"""Runs a graph: starts the nodes that the walker names, as steps, and tells it what came of each."""

from functools import partial

from workbench.definitions.graph.decisions import Draw, EdgeDecision
from workbench.definitions.models import AUTO, START, Agent
from workbench.engine.activity import Group
from workbench.engine.failures import Failure
from workbench.engine.graph import autonomy, fanout, merging, nodes
from workbench.engine.graph.schedule import Action, Skip, Start
from workbench.engine.graph.walker import Outcome, Visit, Walker
from workbench.engine.scope import Scope, StepCall
from workbench.engine.steps import FailureCollector, fail_step, run_step, skip
from workbench.engine.tool.arguments import arguments_for
from workbench.records.enums import ErrorKind
from workbench.records.payloads import StepDetail
from workbench.records.steps import is_within
from workbench.values import Json

_DECISIONS_SHOWN = 12
# Nested awaits use up Python's stack, and a task of its own does not. Below this many agents, every node gets a task.
_MAX_INLINE_DEPTH = 8


async def run_graph(scope: Scope, agent: Agent, input: Json) -> Json:
    """Run the agent's graph, and return what reached its ends."""
    return await _GraphRun(scope, agent, input).run()


class _GraphRun:
    def __init__(self, scope: Scope, agent: Agent, input: Json) -> None:
        assert agent.graph
        self._scope = scope
        self._name = agent.name
        self._max_visits = agent.graph.max_visits
        self._topology = scope.run.plan.topologies[agent.name]
        self._nodes = scope.run.environment.compiled_nodes(scope.run.plan, self._topology)
        self._walker = Walker(self._topology, self._nodes, scope.names(input))
        self._fresh_inputs: dict[str, Json] = {}
        """What each node was given when it last started afresh. Its templates read that while a loop sends it back."""
        self._changed_edges: set[int] = set()
        """In a fork: the edges whose latest value depends on the step that was changed."""

    async def run(self) -> Json:
        failures = FailureCollector(self._scope)
        group: Group[Outcome] = Group(self._scope.activity)
        may_inline = len(self._scope.via) < _MAX_INLINE_DEPTH
        async with group:
            actions = self._begin()
            while True:
                starts = []
                for action in actions:
                    if isinstance(action, Skip):
                        self._skip(action.node)
                    else:
                        starts.append(action)
                if may_inline and len(starts) == 1 and not group:  # Nothing runs beside it, so it needs no task.
                    actions = self._walker.finish(await self._visit(starts[0]))
                    continue
                for start in starts:
                    group.spawn(partial(self._visit, start))
                if not group:
                    break
                outcome = await group.next()
                actions = []
                if isinstance(outcome, Exception):
                    failures.add(outcome)
                elif not failures.error:
                    actions = self._walker.finish(outcome)
        failures.raise_any()
        if outputs := self._walker.outputs():
            return merging.concat(outputs)
        raise self._dead_end()

    def _begin(self) -> list[Action]:
        if not self._walker.chooses_start:
            return self._walker.begin()
        if "start_edges" not in self._scope.step.detail:
            self._scope.note(start_edges=self._walker.decide_start())
        return self._walker.begin(self._scope.step.detail["start_edges"])

    def _skip(self, node: str) -> None:
        compiled = self._nodes[node]
        skip(self._scope, StepCall(self._scope.child(node), compiled.kind, compiled.name, input=None, node=node))

    async def _visit(self, start: Start) -> Outcome:
        scope = self._scope
        path = scope.child(start.node, start.visit)
        if start.visit > 1:
            self._check_visit_limit(start)
        if scope.copying:
            scope = self._follow_change(start, path)
        visit = self._walker.arrive(start)
        failed = False
        try:
            output = await self._run_node(scope, path, visit)
        except Failure as failure:
            if failure.caught_at != path:
                raise
            output = failure.as_value()
            failed = True
        # Read the decisions back from the journal, since after a resume the step may not have run in this process.
        decisions = scope.run.log.state.steps[path].detail.get("edges", ())
        return self._walker.outcome(visit, output, decisions, failed=failed)

    async def _run_node(self, scope: Scope, path: str, visit: Visit) -> Json:
        compiled = visit.compiled
        node = compiled.node
        detail: StepDetail | None = None
        if visit.continues:
            detail = {"continues": scope.child(node.id, visit.number - 1)}
        else:
            self._fresh_inputs[node.id] = visit.input
        input = visit.input
        if compiled.bare and compiled.tool:
            input = arguments_for(compiled.tool, input, written=False)
        draw = await autonomy.draw(scope, node, path) if node.min_confidence == AUTO else None
        if draw and autonomy.is_for_audit(draw):
            detail = (detail or {}) | {"for_audit": True}
        call = StepCall(
            path=path,
            kind=compiled.kind,
            name=compiled.name,
            input=input,
            node=node.id,
            handled=compiled.handled,
            detail=detail,
            conclude=partial(self._conclude, visit, draw) if compiled.fixed_detail is None else compiled.fixed_detail,
        )
        if visit.merge_failure:
            return await fail_step(scope, call, visit.merge_failure)
        if compiled.bare:
            return await scope.with_input(visit.input).invoke(call)
        names = self._walker.names_before(visit)
        if node.over is not None:
            return await run_step(scope, call, partial(fanout.fan_out, node, names))
        return await nodes.call_node(scope, node, call, names | {"input": self._fresh_inputs[node.id]})

    def _conclude(self, visit: Visit, draw: Draw | None, result: Json | Failure) -> StepDetail:
        """Decide a node's edges as its step ends, so that one event holds both its result and the decisions."""
        if isinstance(result, Failure):
            return {"edges": self._walker.decide(visit, None, failed=True)}
        decisions = self._walker.decide(visit, result, draw=draw)
        if visit.compiled.forwards:
            # A `forward` that cannot be filled in must fail the node, so try it before the step is recorded as done.
            self._walker.outcome(visit, result, decisions)
        if draw is None:
            return {"edges": decisions}
        autonomy.count(self._scope, visit.compiled.node, draw, decisions)
        return {"edges": decisions, "draw": draw}

    def _check_visit_limit(self, start: Start) -> None:
        limit = self._topology.nodes[start.node].max_visits or self._max_visits
        if start.visit > limit:
            raise Failure(
                ErrorKind.MAX_VISITS,
                f"Node {start.node} of {self._name} has run {limit} times and would run again. "
                "Give its loop a way out, such as `visits < 3`, or raise max_visits.",
            )

    def _follow_change(self, start: Start, path: str) -> Scope:
        """In a fork, return the node's scope, which may copy results only if nothing changed has reached the node."""
        changed_path = self._scope.run.state.header["forked_from"]["path"]
        is_downstream = not self._changed_edges.isdisjoint(start.arrivals)
        if is_downstream or is_within(changed_path, path):
            self._changed_edges.update(self._topology.outgoing[start.node])
        return self._scope._replace(copying=not is_downstream)

    def _dead_end(self) -> Failure:
        scope = self._scope
        latest: dict[str | None, list[EdgeDecision]] = {START: scope.step.detail.get("start_edges", [])}
        for step in scope.run.state.below(scope.here):
            if "edges" in step.detail:
                latest[step.node] = step.detail["edges"]
        lines = [
            f"\n  {source} -> {decision['to']}: {decision['why']}"
            for source, decisions in latest.items()
            for decision in decisions
            if not decision["fired"]
        ]
        return Failure(
            ErrorKind.NO_OUTPUT,
            f"Nothing reached an end of {self._name}. Add an edge with `route: else` for this case. "
            f"The edges that did not fire:{''.join(lines[-_DECISIONS_SHOWN:])}",
        )
