"""Finds where a name ran in recorded runs, and reads the way that each went."""

from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from workbench.api.workbench import Workbench
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import END, START
from workbench.display.formatting import count
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.values import JsonObject

DEFAULT_LIMIT = 1000
_PAGE = 200
_CALLS = ("agent", "graph", "tool", "question")


class PastRun(NamedTuple):
    state: RunState
    plan: Plan
    steps: list[Step]
    """The calls of the name that was looked for, at any depth."""


async def runs_of(bench: Workbench, name: str, limit: int) -> AsyncIterator[PastRun]:
    """The latest runs in which the name ran, newest first."""
    history = await bench.inspector.history()
    plans_without: set[str] = set()
    before = None
    while limit and (page := await history.summaries(before=before, limit=_PAGE)):
        before = page[-1].number
        for run in page:
            if not limit or (await history.header(run.run_id))["plan"] in plans_without:
                continue
            state = await history.state(run.run_id)
            plan = await bench.inspector.plan(state)
            if name not in plan.agents and name not in plan.tools:
                plans_without.add(state.header["plan"])
            elif steps := [step for step in state.steps.values() if _calls(step, name)]:
                limit -= 1
                yield PastRun(state, plan, steps)


def targets(topology: Topology, source: str, decisions: Iterable[JsonObject], *, ok: bool = True) -> list[str]:
    """Where the edges that fired lead. A result with nowhere to go reaches END."""
    fired = {decision["to"] for decision in decisions if decision["fired"]}
    return sorted(fired | {END} if ok and topology.is_end(source) else fired)


def went_to(topology: Topology, step: Step) -> list[str]:
    """For the step of a node."""
    assert step.node
    return targets(topology, step.node, step.detail.get("edges", ()), ok=step.status == "done")


def began_at(topology: Topology, graph: Step) -> list[str]:
    """Edges from START are recorded only if one of them has a condition."""
    plain = [{"to": topology.edges[index].to, "fired": True} for index in topology.outgoing[START]]
    return targets(topology, START, graph.detail.get("start_edges", plain))


def arrow(nodes: Iterable[str]) -> str:
    return f"→ {', '.join(nodes) or 'nowhere'}"


def counted(runs: int, scripted: int) -> str:
    return count(runs, "run") + (f" ({scripted:,} scripted)" if scripted else "")


def _calls(step: Step, name: str) -> bool:
    return step.name == name and step.kind in _CALLS and step.status != "skipped"
