"""Runs a graph: starts what the schedule says, and tells it what came of each node."""

from functools import partial
from typing import NamedTuple

from workbench.definitions.graph.routing import decide
from workbench.definitions.models import START, Agent, Node
from workbench.engine.activity import Group
from workbench.engine.failures import Failure
from workbench.engine.graph import fanout, merging, nodes
from workbench.engine.graph.compiled import CompiledNode, compile_graph
from workbench.engine.graph.schedule import NodesView, Schedule, Skip, Start
from workbench.engine.scope import Call, Scope
from workbench.engine.steps import FailureCollector, refuse, run_step, skip
from workbench.engine.tool.arguments import arguments_for
from workbench.records.steps import is_within
from workbench.values import Json, JsonObject

_DECISIONS_SHOWN = 12
_INLINE_DEPTH = 8


class _Finished(NamedTuple):
    node: str
    input: Json
    output: Json
    fired: dict[int, Json]
    ok: bool


async def run_graph(scope: Scope, agent: Agent, input: Json) -> Json:
    return await _GraphRun(scope, agent, input).run()


class _GraphRun:
    def __init__(self, scope: Scope, agent: Agent, input: Json) -> None:
        assert agent.graph
        self._scope, self._name, self._max_visits = scope, agent.name, agent.graph.max_visits
        self._topology = scope.run.plan.topologies[agent.name]
        self._wiring = compile_graph(scope.run.plan, self._topology)
        self._schedule = Schedule(self._topology)
        self._names = scope.names(input)
        self._tasks: dict[str, Json] = {}
        """What each node was given when it last started afresh."""
        self._changed_edges: set[int] = set()
        """In a fork: the edges whose latest value depends on the step that was changed."""

    async def run(self) -> Json:
        trouble = FailureCollector(self._scope)
        group: Group[_Finished] = Group(self._scope.activity)
        # Nested awaits use up Python's stack, which a task of its own does not.
        shallow = len(self._scope.via) < _INLINE_DEPTH
        async with group:
            actions = self._schedule.begin(self._first_edges())
            while True:
                starts = []
                for action in actions:
                    if isinstance(action, Skip):
                        wired = self._wiring[action.node]
                        skip(
                            self._scope, Call(self._scope.child(action.node), wired.kind, wired.name, None, action.node)
                        )
                    else:
                        starts.append(action)
                if shallow and len(starts) == 1 and not group:  # nothing runs beside it, so it needs no task
                    actions = self._schedule.finish(*await self._visit(starts[0]))
                    continue
                for start in starts:
                    group.spawn(partial(self._visit, start))
                if not group:
                    break
                if isinstance(outcome := await group.next(), Exception):
                    trouble.add(outcome)
                actions = [] if trouble.error or isinstance(outcome, Exception) else self._schedule.finish(*outcome)
        trouble.raise_any()
        if outputs := self._schedule.outputs():
            return merging.concat(outputs)
        raise self._dead_end()

    def _first_edges(self) -> dict[int, Json]:
        topology, input = self._topology, self._names["input"]
        if all(topology.edges[index].plain for index in topology.outgoing[START]):
            return dict.fromkeys(topology.outgoing[START], input)
        if "start_edges" not in self._scope.step.detail:
            names = self._names | {"output": input, "visits": 1}
            self._scope.note(start_edges=decide(topology, START, names, "route", False))
        return {decision["edge"]: input for decision in self._scope.step.detail["start_edges"] if decision["fired"]}

    async def _visit(self, start: Start) -> _Finished:
        scope, topology, wired = self._scope, self._topology, self._wiring[start.node]
        node, path = wired.node, scope.child(start.node, start.visit)
        if start.visit > 1:
            self._allow_revisit(node, start.visit)
        if scope.copying:
            scope = self._follow_change(start, path)
        continues = start.visit > 1 and wired.kind == "agent" and not topology.back_edges.isdisjoint(start.arrivals)
        refusal = None
        try:
            input = self._merge(node, start.arrivals, continues)
        except Failure as tie:
            input, refusal = list(start.arrivals.values()), tie
        if not continues:
            self._tasks[node.id] = input

        names: JsonObject = {}
        if not wired.bare:
            view = NodesView(self._schedule, topology, node.id)
            names = self._names | {"input": input, "visits": start.visit, "nodes": view}
        detail = {"continues": scope.child(node.id, start.visit - 1)} if continues else None
        conclude = partial(self._decide, wired, names) if wired.decided is None else wired.decided
        given = arguments_for(wired.tool, input, written=False) if wired.bare and wired.tool else input
        call = Call(path, wired.kind, wired.name, given, node.id, wired.handled, detail=detail, conclude=conclude)
        try:
            if refusal:
                output = await refuse(scope, call, refusal)
            elif wired.bare:
                output = await scope.serving(input).invoke(call)
            elif node.over is not None:
                output = await run_step(scope, call, partial(fanout.fan_out, node, names))
            else:
                output = await nodes.call_node(scope, node, call, names | {"input": self._tasks[node.id]})
        except Failure as failure:
            if failure.caught_at != path:
                raise
            return _Finished(node.id, input, failure.as_value(), self._fired(path, failure.as_value()), False)
        fired = self._fired(path, output)
        if wired.decided is None:
            fired = self._forwarded(node, self._after(node, names, output), fired)
        return _Finished(node.id, input, output, fired, True)

    def _allow_revisit(self, node: Node, visit: int) -> None:
        if visit > (limit := node.max_visits or self._max_visits):
            raise Failure(
                "max_visits",
                f"Node {node.id} of {self._name} has run {limit} times and would run again. "
                "Give its loop a way out, such as `visits < 3`, or raise max_visits.",
            )

    def _follow_change(self, start: Start, path: str) -> Scope:
        scope, onward = self._scope, self._topology.outgoing[start.node]
        changed = scope.run.state.header["forked_from"]["path"]
        downstream = not self._changed_edges.isdisjoint(start.arrivals)
        if downstream or is_within(changed, path):
            self._changed_edges.update(onward)
        return scope._replace(copying=not downstream)

    def _merge(self, node: Node, arrivals: dict[int, Json], continues: bool) -> Json:
        if node.merge == "concat" and not continues:
            return merging.concat(list(arrivals.values()))
        topology = self._topology
        values = []
        for index, value in arrivals.items():
            if continues and index in topology.back_edges and isinstance(value, dict):
                value = value if value.get("feedback") is None else value["feedback"]
            values.append((topology.edges[index].source, value))
        return merging.merge(node, values, self._wiring)

    def _after(self, node: Node, names: JsonObject, output: Json) -> JsonObject:
        own = {"input": names["input"], "output": output}
        return names | {"output": output, "nodes": NodesView(self._schedule, self._topology, node.id, own)}

    def _decide(self, wired: CompiledNode, names: JsonObject, outcome: Json | Failure) -> JsonObject:
        node, failed = wired.node, isinstance(outcome, Failure)
        names = self._after(node, names, None if failed else outcome)
        decisions = decide(self._topology, node.id, names, wired.label_field, failed)
        if not failed:  # a `forward` that cannot be filled in fails the node
            self._forwarded(node, names, {decision["edge"]: None for decision in decisions if decision["fired"]})
        return {"edges": decisions}

    def _fired(self, path: str, value: Json) -> dict[int, Json]:
        decisions = self._scope.run.log.state.steps[path].detail.get("edges", ())
        return {decision["edge"]: value for decision in decisions if decision["fired"]}

    def _forwarded(self, node: Node, names: JsonObject, fired: dict[int, Json]) -> dict[int, Json]:
        if node.has("forward") and (onward := fired.keys() - self._topology.back_edges):
            return fired | dict.fromkeys(onward, nodes.fill(node, "forward", node.forward, names))
        return fired

    def _dead_end(self) -> Failure:
        scope = self._scope
        decided: dict[str | None, Json] = {START: scope.step.detail.get("start_edges", ())}
        decided |= {
            step.node: step.detail["edges"] for step in scope.run.state.below(scope.here) if "edges" in step.detail
        }
        lines = [
            f"\n  {source} -> {decision['to']}: {decision['why']}"
            for source, decisions in decided.items()
            for decision in decisions
            if not decision["fired"]
        ]
        return Failure(
            "no_output",
            f"Nothing reached an end of {self._name}. Add an edge with `route: else` for this case. "
            f"The edges that did not fire:{''.join(lines[-_DECISIONS_SHOWN:])}",
        )
