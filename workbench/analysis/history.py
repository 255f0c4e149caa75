"""Finds where a name ran in recorded runs, and reads the way that each went."""

from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from workbench.api.client import Client
from workbench.definitions.graph.decisions import EdgeDecision
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import END, START
from workbench.display.formatting import count
from workbench.records.enums import Status, StepKind
from workbench.records.listings import RunQuery
from workbench.records.periods import ALL_TIME, Period
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.records.steps import Step

DEFAULT_LIMIT = 1000
_PAGE = 200
_CALL_KINDS = (StepKind.AGENT, StepKind.GRAPH, StepKind.TOOL, StepKind.QUESTION)


class PastRun(NamedTuple):
    """A recorded run, with the definitions that it had."""

    state: RunState
    plan: Plan
    steps: list[Step]
    """The calls of the name that was looked for, at any depth."""


async def runs_of(client: Client, name: str, limit: int | None, started: Period = ALL_TIME) -> AsyncIterator[PastRun]:
    """Yield the latest runs in which the name ran, newest first, up to `limit` of them."""
    if limit == 0:
        return
    plans: dict[str, Plan] = {}
    found = 0
    before = None
    while page := await client.summaries(RunQuery(before=before, limit=_PAGE, started=started)):
        before = page[-1].number
        for run in page:
            # Many runs share a plan, and one whose plan lacks the name need not be read at all.
            plan_hash = (await client.header(run.run_id))["plan"]
            if plan_hash not in plans:
                plans[plan_hash] = await client.plan(run.run_id)
            plan = plans[plan_hash]
            if name not in plan.agents and name not in plan.tools:
                continue
            state = await client.state(run.run_id)
            if steps := [step for step in state.steps.values() if _is_call_of(step, name)]:
                yield PastRun(state, plan, steps)
                found += 1
                if found == limit:
                    return


def targets(topology: Topology, source: str, decisions: Iterable[EdgeDecision], *, ok: bool = True) -> list[str]:
    """Return where the edges that fired lead. An output with nowhere to go reaches END."""
    reached = {decision["to"] for decision in decisions if decision["fired"]}
    if ok and topology.is_end(source):
        reached.add(END)
    return sorted(reached)


def went_to(topology: Topology, step: Step) -> list[str]:
    """Return where a run went from the step of a node."""
    assert step.node
    return targets(topology, step.node, step.detail.get("edges", ()), ok=step.status == Status.DONE)


def began_at(topology: Topology, graph: Step) -> list[str]:
    """Return the nodes at which the step of a graph began."""
    decisions = graph.detail.get("start_edges")
    if decisions is None:  # They are recorded only if one of the edges has a condition. Otherwise all fire.
        decisions = [
            EdgeDecision(edge=index, to=topology.edges[index].to, fired=True) for index in topology.outgoing[START]
        ]
    return targets(topology, START, decisions)


def graph_around(state: RunState, plan: Plan, node_step: Step) -> Topology:
    """Return the graph in which the step of a node ran."""
    assert node_step.parent is not None
    return plan.topologies[state.steps[node_step.parent].name]


def arrow(nodes: Iterable[str]) -> str:
    """Write where a run went, as in `→ refund, notify`."""
    return f"→ {', '.join(nodes) or 'nowhere'}"


def counted(runs: int, scripted: int) -> str:
    """Write a number of runs, as in `12 runs (3 scripted)`."""
    if scripted:
        return f"{count(runs, 'run')} ({scripted:,} scripted)"
    return count(runs, "run")


def _is_call_of(step: Step, name: str) -> bool:
    return step.name == name and step.kind in _CALL_KINDS and step.status != Status.SKIPPED
