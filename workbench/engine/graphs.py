"""Runs a graph: starts what the schedule says, and tells it what came of each node."""

from functools import partial
from typing import NamedTuple

from workbench.definitions.decisions import decide
from workbench.definitions.models import ERROR, START, Agent, Node
from workbench.engine import fanout, nodes, routing
from workbench.engine.activity import Group
from workbench.engine.failures import Failure
from workbench.engine.schedule import NodesView, Schedule, Skip, Start
from workbench.engine.scope import Scope
from workbench.engine.steps import Call, Trouble, perform, refuse, skip
from workbench.journal.state import holds
from workbench.values import Json, JsonObject

_DECISIONS_SHOWN = 12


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
        self._plan = scope.run.plan
        self._topology = self._plan.topologies[agent.name]
        self._schedule = Schedule(self._topology)
        self._names = scope.names(input)
        self._tasks: dict[str, Json] = {}
        """What each node was given when it last started afresh."""
        self._changed_edges: set[int] = set()
        """In a fork: the edges whose latest value depends on the step that was changed."""

    async def run(self) -> Json:
        trouble = Trouble(self._scope)
        async with Group[_Finished](self._scope.activity) as group:
            actions = self._schedule.begin(self._first_edges())
            while True:
                for action in actions:
                    if isinstance(action, Skip):
                        skip(self._scope, self._call(self._topology.nodes[action.node], 1, None))
                    else:
                        group.spawn(partial(self._visit, action))
                if not group:
                    break
                if isinstance(outcome := await group.next(), Exception):
                    trouble.add(outcome)
                actions = [] if trouble.error or isinstance(outcome, Exception) else self._schedule.finish(*outcome)
        trouble.raise_any()
        if outputs := self._schedule.outputs():
            return routing.concat(outputs)
        raise self._dead_end()

    def _first_edges(self) -> dict[int, Json]:
        topology, input = self._topology, self._names["input"]
        if all(topology.edges[index].plain for index in topology.outgoing[START]):
            return dict.fromkeys(topology.outgoing[START], input)
        if "start_edges" not in self._scope.step.detail:
            names = self._names | {"output": input, "visits": 1}
            self._scope.note(start_edges=decide(topology, START, names, "route", False))
        return {decision["edge"]: input for decision in self._scope.step.detail["start_edges"] if decision["fired"]}

    def _call(self, node: Node, visit: int, input: Json) -> Call:
        kind = "fanout" if node.over is not None else nodes.kind_of(self._plan, node)
        return Call(self._scope.child(node.id, visit), kind, node.target or node.id, input, node.id)

    async def _visit(self, start: Start) -> _Finished:
        scope, topology = self._scope, self._topology
        node = topology.nodes[start.node]
        if start.visit > (limit := node.max_visits or self._max_visits):
            raise Failure(
                "max_visits",
                f"Node {node.id} of {self._name} has run {limit} times and would run again. "
                "Give its loop a way out, such as `visits < 3`, or raise max_visits.",
            )
        call = self._call(node, start.visit, None)
        if scope.copying:
            scope = self._follow_change(start, call.path)
        continues = call.kind == "agent" and start.visit > 1 and not topology.back_edges.isdisjoint(start.arrivals)
        refusal = None
        try:
            input = self._merge(node, start.arrivals, continues)
        except Failure as tie:
            input, refusal = list(start.arrivals.values()), tie
        if not continues:
            self._tasks[node.id] = input
        view = NodesView(self._schedule, topology, node.id)
        names = self._names | {"input": input, "visits": start.visit, "nodes": view}
        call = call._replace(
            input=input,
            handled=any(topology.edges[index].route == ERROR for index in topology.outgoing[node.id]),
            detail={"continues": scope.child(node.id, start.visit - 1)} if continues else None,
            conclude=partial(self._decide, node, names) if topology.outgoing[node.id] else None,
        )
        try:
            if refusal:
                output = await refuse(scope, call, refusal)
            elif node.over is not None:
                output = await perform(scope, call, partial(fanout.fan_out, node, names))
            else:
                output = await nodes.call_node(scope, node, call, names | {"input": self._tasks[node.id]})
        except Failure as failure:
            if failure.caught_at != call.path:
                raise
            return self._finished(node, call.path, names, failure.as_value(), ok=False)
        return self._finished(node, call.path, names, output, ok=True)

    def _follow_change(self, start: Start, path: str) -> Scope:
        scope, onward = self._scope, self._topology.outgoing[start.node]
        changed = scope.run.state.header["forked_from"]["path"]
        downstream = not self._changed_edges.isdisjoint(start.arrivals)
        if downstream or holds(path, changed):
            self._changed_edges.update(onward)
        return scope._replace(copying=not downstream)

    def _merge(self, node: Node, arrivals: dict[int, Json], continues: bool) -> Json:
        topology = self._topology
        values = []
        for index, value in arrivals.items():
            if continues and index in topology.back_edges and isinstance(value, dict):
                value = value if value.get("feedback") is None else value["feedback"]
            values.append((topology.edges[index].source, value))
        fields = {source: self._label_field(source) for source, _ in values} if node.merge == "majority" else {}
        return routing.merge(node.merge, values, fields)

    def _label_field(self, source: str) -> str:
        node = self._topology.nodes.get(source)
        return "route" if node is None else nodes.label_field(self._plan, node)

    def _after(self, node: Node, names: JsonObject, output: Json) -> JsonObject:
        own = {"input": names["input"], "output": output}
        return names | {"output": output, "nodes": NodesView(self._schedule, self._topology, node.id, own)}

    def _decide(self, node: Node, names: JsonObject, outcome: Json | Failure) -> JsonObject:
        failed = isinstance(outcome, Failure)
        names = self._after(node, names, None if failed else outcome)
        decisions = decide(self._topology, node.id, names, self._label_field(node.id), failed)
        if not failed and node.has("forward"):
            self._carried(node, names, decisions)  # a `forward` that cannot be filled in fails the node
        return {"edges": decisions}

    def _carried(self, node: Node, names: JsonObject, decisions: list[JsonObject]) -> dict[int, Json]:
        fired = {decision["edge"]: names["output"] for decision in decisions if decision["fired"]}
        if onward := fired.keys() - self._topology.back_edges:
            fired |= dict.fromkeys(onward, nodes.fill(node, "forward", node.forward, names))
        return fired

    def _finished(self, node: Node, path: str, names: JsonObject, output: Json, *, ok: bool) -> _Finished:
        decisions = self._scope.run.state.steps[path].detail.get("edges", ())
        if ok and node.has("forward"):
            fired = self._carried(node, self._after(node, names, output), decisions)
        else:
            fired = {decision["edge"]: output for decision in decisions if decision["fired"]}
        return _Finished(node.id, names["input"], output, fired, ok)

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
