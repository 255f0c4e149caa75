"""Two runs compared: where their paths parted, and what differs in their steps and definitions."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import zip_longest
from typing import Literal, NamedTuple, TypeAlias, get_args

from workbench.analysis.history import arrow, began_at, graph_around, went_to
from workbench.api.client import Client
from workbench.definitions.models import Edge
from workbench.display.formatting import count
from workbench.records.enums import Status, StepKind
from workbench.records.plan import Plan
from workbench.records.results import Result
from workbench.records.state import RunState
from workbench.records.steps import ROOT, Step
from workbench.records.views import StepView, step_view
from workbench.values import Json, JsonObject, compact

ComparedKey: TypeAlias = Literal["status", "input", "output", "error"]
_COMPARED: tuple[ComparedKey, ...] = get_args(ComparedKey)

_NOT_COMPARED = (StepKind.MODEL, StepKind.COMPACTION)


@dataclass(frozen=True)
class Parting:
    """The first step at which two runs did something different."""

    path: str
    a: str
    b: str
    """What each run did there: a line, and under it the reasons that it recorded."""


@dataclass(frozen=True)
class StepPair:
    """The steps that two runs have at one path."""

    path: str
    a: StepView | None
    b: StepView | None
    differs: list[ComparedKey]
    """The keys in which the two differ. It is empty if only one run has the step."""


@dataclass(frozen=True)
class Change:
    """A field of a definition that differs between two runs."""

    name: str
    field: str
    a: Json
    b: Json


@dataclass(frozen=True)
class Diff:
    """The report of `diff`."""

    a: Result
    b: Result
    parted: Parting | None
    steps: list[StepPair]
    definitions: list[Change]
    forked_at: str | None = None
    """The path at which one of the runs was forked from the other, if it was."""

    def to_dict(self) -> JsonObject:
        """Return the report as `diff --json` prints it."""
        report = asdict(self) | {"a": self.a.to_dict(), "b": self.b.to_dict()}
        del report["forked_at"]
        return report


class _Side(NamedTuple):
    """One of the two runs. It describes a step in three phrases, and the runs part where a phrase differs."""

    state: RunState
    plan: Plan

    def below(self, path: str) -> list[Step]:
        """Return the steps to compare below one. Model calls and compactions show in what the agent did next."""
        return [step for step in self.state.below(path) if step.kind not in _NOT_COMPARED and not step.is_breakpoint]

    def view(self, path: str) -> StepView | None:
        step = self.state.steps.get(path)
        return step_view(self.state, step) if step else None

    def opening(self, step: Step) -> str:
        if step.kind == StepKind.GRAPH:
            return f"{step.name} starts {arrow(began_at(self.plan.topologies[step.name], step))}"
        if "items" in step.detail:
            return f"{step.name} for {count(step.detail['items'], 'item')}"
        return step.name

    def calls(self, step: Step) -> str:
        called = [below.name for below in self.below(step.path)] if step.kind == StepKind.AGENT else []
        return f"calls {', '.join(called) or 'nothing'}"

    def ending(self, step: Step) -> str:
        status = self.state.status_of(step)
        decided_edges = status == Status.DONE or step.handled
        if step.node is None or step.parent is None or not decided_edges:
            return status.value
        onward = arrow(went_to(graph_around(self.state, self.plan, step), step))
        return onward if status == Status.DONE else f"{status} {onward}"


async def diff(client: Client, a: str, b: str) -> Diff:
    """Compare two runs, each named by its id or a unique start of it."""
    found = compare(await client.state(a), await client.plan(a), await client.state(b), await client.plan(b))
    return replace(found, a=await client.result(a), b=await client.result(b))


def compare(a: RunState, a_plan: Plan, b: RunState, b_plan: Plan) -> Diff:
    """Compare two runs that have been read already, perhaps from different stores."""
    one, other = _Side(a, a_plan), _Side(b, b_plan)
    return Diff(
        a=a.result(),
        b=b.result(),
        parted=next(_partings(one, other, ROOT), None),
        steps=list(_pairs(one, other, ROOT)),
        definitions=list(_changes(one.plan, other.plan)),
        forked_at=_fork_path(a, b),
    )


def _fork_path(a: RunState, b: RunState) -> str | None:
    for fork, original in ((b, a), (a, b)):
        link = fork.header.get("forked_from")
        if link and link["run_id"] == original.run_id and not link.get("failed"):
            return link["path"]
    return None


def _partings(one: _Side, other: _Side, path: str) -> Iterator[Parting]:
    """Yield each place at or below a step at which the runs differ, causes before their effects."""
    a, b = one.state.steps.get(path), other.state.steps.get(path)
    if a is None or b is None or Status.SKIPPED in (a.status, b.status):
        return
    if one.opening(a) != other.opening(b):
        yield Parting(path, one.opening(a), other.opening(b))
    for step in one.below(path):
        yield from _partings(one, other, step.path)
    # A step that was served from the cache, or whose output a person gave, has no calls to compare.
    if one.state.below(path) and other.state.below(path) and one.calls(a) != other.calls(b):
        yield Parting(path, one.calls(a), other.calls(b))
    if one.ending(a) != other.ending(b):
        yield Parting(path, one.ending(a) + _reasons(a), other.ending(b) + _reasons(b))


def _reasons(step: Step) -> str:
    if step.error:
        return f"\n{step.error.message}"
    return "".join(f"\n{edge['to']}: {edge['why']}" for edge in step.detail.get("edges", ()) if "why" in edge)


def _pairs(one: _Side, other: _Side, path: str) -> Iterator[StepPair]:
    """Pair the steps of both runs at and below a path."""
    a, b = one.view(path), other.view(path)
    differs: list[ComparedKey] = []
    if a and b:
        differs = [key for key in _COMPARED if _differ(a[key], b[key], one.state.run_id, other.state.run_id)]
    yield StepPair(path, a, b, differs)
    for child in _paths_below(one, other, path):
        yield from _pairs(one, other, child)


def _differ(a: Json, b: Json, a_run: str, b_run: str) -> bool:
    """Tell whether two values differ in more than the id of their run, after which an output folder is named."""
    if a == b:
        return False
    return compact(a).replace(a_run, b_run) != compact(b).replace(a_run, b_run)


def _paths_below(one: _Side, other: _Side, path: str) -> list[str]:
    """List the paths below a step in either run. The two runs take turns, and skipped steps come last."""
    in_turns = [step for pair in zip_longest(one.below(path), other.below(path)) for step in pair if step]
    in_turns.sort(key=lambda step: step.status == Status.SKIPPED)
    return list(dict.fromkeys(step.path for step in in_turns))


def _changes(one: Plan, other: Plan) -> Iterator[Change]:
    """Compare what both runs could call. Anything that only one has shows in the definition that names it."""
    for name in sorted({*one.agents, *one.tools} & {*other.agents, *other.tools}):
        a, b = _fields(one, name), _fields(other, name)
        for key in a | b:
            if a.get(key) != b.get(key):
                yield Change(name=name, field=key, a=a.get(key), b=b.get(key))


def _fields(plan: Plan, name: str) -> JsonObject:
    definition = plan.agents.get(name) or plan.tools[name]
    fields = definition.model_dump(mode="json", exclude={"graph", "system_prompt"})
    if config := plan.models.get(name):
        # This is the prompt as it was sent, and so includes the agent's skills.
        fields |= {"system_prompt": config.system, "model": config.model}
    agent = plan.agents.get(name)
    if agent and agent.graph:
        fields["graph.max_visits"] = agent.graph.max_visits
        fields["graph.edges"] = "\n".join(_edge_text(edge) for edge in agent.graph.edges or ())
        for node in agent.graph.nodes:
            fields[f"graph.nodes.{node.id}"] = node.model_dump(mode="json", exclude_unset=True)
    return fields


def _edge_text(edge: Edge) -> str:
    if edge.plain:
        return f"{edge.source} -> {edge.to}"
    if edge.route:
        return f"{edge.source} ?{edge.route}-> {edge.to}"
    return f"{edge.source} ?({edge.condition})-> {edge.to}"
