"""Two runs compared: where their paths parted, and what differs in their steps and definitions."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import NamedTuple

from workbench.analysis.history import arrow, began_at, went_to
from workbench.api.workbench import Workbench
from workbench.display.formatting import count
from workbench.records.plan import Plan
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.records.views import step_view
from workbench.values import Json, JsonObject, compact

_COMPARED = ("status", "input", "output", "error")


@dataclass(frozen=True)
class Parting:
    path: str
    a: str
    b: str
    """What each run did there: a line, and under it the reasons that it recorded."""


@dataclass(frozen=True)
class StepPair:
    path: str
    a: JsonObject | None
    b: JsonObject | None
    differs: list[str]
    """Which of status, input, output and error. Empty if only one run has the step."""


@dataclass(frozen=True)
class Change:
    name: str
    field: str
    a: Json
    b: Json


@dataclass(frozen=True)
class Diff:
    a: Result
    b: Result
    parted: Parting | None
    steps: list[StepPair]
    definitions: list[Change]

    def to_dict(self) -> JsonObject:
        return asdict(self)


class _Side(NamedTuple):
    state: RunState
    plan: Plan

    def below(self, path: str) -> list[Step]:
        """A model call shows in what its agent did next."""
        return [step for step in self.state.below(path) if step.kind != "model" and not step.is_breakpoint]

    def opening(self, step: Step) -> str:
        if step.kind == "graph":
            return f"{step.name} starts {arrow(began_at(self.plan.topologies[step.name], step))}"
        return f"{step.name} for {count(step.detail['items'], 'item')}" if "items" in step.detail else step.name

    def calls(self, step: Step) -> str:
        called = [below.name for below in self.below(step.path)] if step.kind == "agent" else []
        return f"calls {', '.join(called) or 'nothing'}"

    def ending(self, step: Step) -> str:
        status = self.state.status_of(step)
        if step.node is None or step.parent is None or not (status == "done" or step.handled):
            return status
        onward = arrow(went_to(self.plan.topologies[self.state.steps[step.parent].name], step))
        return onward if status == "done" else f"{status} {onward}"


async def diff(bench: Workbench, a: str, b: str) -> Diff:
    states = [await bench.inspector.state(run) for run in (a, b)]
    one, other = [_Side(state, await bench.inspector.plan(state)) for state in states]
    return Diff(
        await bench.result(a),
        await bench.result(b),
        next(_partings(one, other, ROOT), None),
        list(_pairs(one, other, ROOT)),
        list(_changes(one.plan, other.plan)),
    )


def _partings(one: _Side, other: _Side, path: str) -> Iterator[Parting]:
    """Causes before their effects."""
    a, b = one.state.steps.get(path), other.state.steps.get(path)
    if a is None or b is None or "skipped" in (a.status, b.status):
        return
    if one.opening(a) != other.opening(b):
        yield Parting(path, one.opening(a), other.opening(b))
    for step in one.below(path):
        yield from _partings(one, other, step.path)
    # One that was served from the cache, or by hand, has no calls to compare.
    if one.state.below(path) and other.state.below(path) and one.calls(a) != other.calls(b):
        yield Parting(path, one.calls(a), other.calls(b))
    if one.ending(a) != other.ending(b):
        yield Parting(path, one.ending(a) + _reasons(a), other.ending(b) + _reasons(b))


def _reasons(step: Step) -> str:
    reasons = [f"{edge['to']}: {edge['why']}" for edge in step.detail.get("edges", ()) if "why" in edge]
    return "".join(f"\n{reason}" for reason in ([step.error.message] if step.error else reasons))


def _pairs(one: _Side, other: _Side, path: str) -> Iterator[StepPair]:
    def comparable(value: Json) -> str:
        """Output folders are named after their runs."""
        return compact(value).replace(one.state.run_id, other.state.run_id)

    a, b = (step_view(state, state.steps[path]) if path in state.steps else None for state in (one.state, other.state))
    differs = (
        [key for key in _COMPARED if a[key] != b[key] and comparable(a[key]) != comparable(b[key])] if a and b else []
    )
    yield StepPair(path, a, b, differs)
    below = [found for side in (one, other) for found in enumerate(side.below(path))]
    below.sort(key=lambda found: (found[1].status == "skipped", found[0]))
    for child in dict.fromkeys(step.path for _, step in below):
        yield from _pairs(one, other, child)


def _changes(one: Plan, other: Plan) -> Iterator[Change]:
    """Of what both runs could call. Anything that only one has shows in the definition that names it."""
    for name in sorted({*one.agents, *one.tools} & {*other.agents, *other.tools}):
        a, b = _fields(one, name), _fields(other, name)
        yield from (Change(name, key, a.get(key), b.get(key)) for key in a | b if a.get(key) != b.get(key))


def _fields(plan: Plan, name: str) -> JsonObject:
    definition = plan.agents.get(name) or plan.tools[name]
    fields = definition.model_dump(mode="json", exclude={"graph", "system_prompt"})
    if speaker := plan.models.get(name):
        # The prompt as it was sent, so with its skills.
        fields |= {"system_prompt": speaker.system, "model": speaker.model}
    if (agent := plan.agents.get(name)) and agent.graph:
        fields["graph.max_visits"] = agent.graph.max_visits
        fields["graph.edges"] = "\n".join(
            f"{edge.source} {'' if edge.plain else '?' + (edge.route or f'({edge.condition})')}-> {edge.to}"
            for edge in agent.graph.edges or ()
        )
        fields |= {f"graph.nodes.{n.id}": n.model_dump(mode="json", exclude_unset=True) for n in agent.graph.nodes}
    return fields
