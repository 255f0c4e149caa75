"""What the Graph pane draws: one agent, with the marks of one of its steps."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from workbench.definitions.graph.decisions import EdgeDecision
from workbench.definitions.models import END, START, Agent
from workbench.display.drawing import Diagram, LinkState, diagram_of
from workbench.display.formatting import money
from workbench.records.enums import FINISHED, Status, StepKind
from workbench.records.failures import failed_items
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.tui.state.breakpoints import awaited_node
from workbench.tui.state.tree import lineage
from workbench.values import to_micros

_SPEND_CELLS = len(" $0.0000")


class Level(NamedTuple):
    """A level is one agent on the way down from the run's own agent to the one that is drawn."""

    agent: str
    path: str | None
    """The path of the agent's step, or None if it has not run."""


class BoxStatus(NamedTuple):
    """This is what a run adds to a box of the drawing: a status, and a badge after the name."""

    status: str
    """A `Status`, or `PENDING` for a box that has not run."""
    badge: str = ""


def levels_above(state: RunState, path: str, agents: Mapping[str, Agent]) -> tuple[Level, ...]:
    """Return the run's own agent, then each graph or team that contains the step.

    In a batch, the step's item takes the place of the root.
    """
    root, *below = lineage(state, path)
    if root.kind == StepKind.FANOUT and below:
        root, *below = below
    inside = [step for step in below[:-1] if step.kind == StepKind.GRAPH or _is_team(step, agents)]
    return tuple(Level(step.name, step.path) for step in (root, *inside))


def _is_team(step: Step, agents: Mapping[str, Agent]) -> bool:
    return step.kind == StepKind.AGENT and step.name in agents and bool(agents[step.name].delegates)


def box_of(step: Step, agent: Agent) -> str:
    """Return the id of the box that shows a step directly below the agent's own."""
    if node := step.node or awaited_node(step.path):
        return node
    if step.kind in (StepKind.AGENT, StepKind.GRAPH) and step.name != agent.name:
        return f"agent:{step.name}"
    if step.kind == StepKind.EVALUATOR:
        return f"evaluator:{step.name}"
    if step.name in agent.tools:
        return f"tool:{step.name}"
    return agent.name


def target_of(agent: Agent, box: str) -> str | None:
    """Return the name of the agent or tool that a box stands for."""
    if agent.graph:
        return next((node.target for node in agent.graph.nodes if node.id == box), None)
    if box == agent.name:
        return box
    return box.partition(":")[2]


def steps_by_box(state: RunState | None, level: Level, agent: Agent) -> dict[str, list[Step]]:
    """Group the steps directly below a level by the box that shows them, in starting order."""
    if state is None or level.path is None or level.path not in state.steps:
        return {}
    found: dict[str, list[Step]] = {}
    for step in state.below(level.path):
        # A breakpoint counts for its node only while the run is paused at it.
        if not (step.finished and awaited_node(step.path)):
            found.setdefault(box_of(step, agent), []).append(step)
    if not agent.graph:
        found[agent.name] = [state.steps[level.path]]
    return found


def diagram_for(agent: Agent) -> Diagram:
    """Return an agent's diagram. In a team, each member's box has room for its cost and its budget."""
    diagram = diagram_of(agent)
    if agent.graph or not agent.team:
        return diagram
    budgets = {f"agent:{member.to}": member.budget for member in agent.team} | {agent.name: agent.budget}
    boxes = []
    for box in diagram.boxes:
        if box.id in budgets:
            box = box._replace(reserve=box.reserve + _SPEND_CELLS, badge="")
            if (budget := budgets[box.id]) is not None:
                limit = money(to_micros(budget))
                box = box._replace(reserve=box.reserve + len(f" of {limit}"), badge=f"up to {limit}")
        boxes.append(box)
    return diagram._replace(boxes=tuple(boxes))


def spend(step: Step) -> str:
    """Write what a step has cost, and its budget if it has one."""
    if step.budget_micros is None:
        return money(step.cost_micros)
    return f"{money(step.cost_micros)} of {money(step.budget_micros)}"


def progress(state: RunState, fanout: Step) -> str:
    """Write how many of a fan-out's items have ended, such as `3/10`."""
    steps = state.steps
    ended = [path for path in state.children.get(fanout.path, ()) if steps[path].status in FINISHED]
    return f"{len(ended)}/{fanout.detail.get('items', 0)}"


def _tally(state: RunState, fanout: Step) -> str:
    """Write a fan-out's progress or, once an item has failed, how many have ended each way."""
    failed = len(failed_items(state, fanout.path))
    if not failed:
        return progress(state, fanout)
    done = sum(item.status == Status.DONE for item in state.below(fanout.path))
    return f"{done}✓ {failed}✗"


def box_statuses(state: RunState, agent: Agent, steps: Mapping[str, list[Step]]) -> dict[str, BoxStatus]:
    """Return the status and the badge of each box, given its steps. A box shows its unfinished or its last visit."""
    found = {}
    for box, visits in steps.items():
        ran = [step for step in visits if step.status != Status.SKIPPED] or visits
        shown = next((step for step in ran if not step.finished), ran[-1])
        badges = []
        if shown.kind == StepKind.FANOUT and "items" in shown.detail:
            badges.append(_tally(state, shown))
        if agent.team and shown.kind in (StepKind.AGENT, StepKind.GRAPH):
            badges.append(spend(shown))
        times = len([step for step in ran if not awaited_node(step.path)])
        if times > 1:
            badges.append(f"×{times}")
        found[box] = BoxStatus(state.status_of(shown), " ".join(badges))
    return found


def link_states(diagram: Diagram, own: Step | None, steps: Mapping[str, list[Step]]) -> dict[int, LinkState]:
    """Say which links of a diagram have fired and which are ruled out. The others are undecided.

    `own` is the step of the agent that is drawn. An edge that fired in any pass of a loop stays fired.
    """
    states: dict[int, LinkState] = {}
    if diagram.listed:  # It shows a plain agent, with a link to each thing that the agent can call.
        for link in diagram.links:
            if link.target in steps:
                states[link.id] = "fired"
            elif own and own.finished:
                states[link.id] = "ruled_out"
        return states

    links_between: dict[tuple[str, str], list[int]] = {}
    for link in diagram.links:
        links_between.setdefault((link.source, link.target), []).append(link.id)
        if link.source in steps and steps[link.source][-1].status == Status.SKIPPED:
            states[link.id] = "ruled_out"
    for source, edge in _edge_decisions(own, steps):
        # A step that a fork copied has the edge indexes of an older definition. So a link is found by its two ends,
        # and the index only chooses among links with the same ends.
        candidates = links_between.get((source, edge["to"]), [])
        link_id = candidates[0] if len(candidates) == 1 else edge["edge"]
        if link_id in candidates and states.get(link_id) != "fired":
            states[link_id] = "fired" if edge["fired"] else "ruled_out"
    return states


def _edge_decisions(own: Step | None, steps: Mapping[str, list[Step]]) -> Iterator[tuple[str, EdgeDecision]]:
    """Yield every decision on an edge so far, with the box that the edge leaves."""
    if own:
        for edge in own.detail.get("start_edges", ()):
            yield START, edge
    for box, visits in steps.items():
        for step in visits:
            for edge in step.detail.get("edges", ()):
                yield box, edge


def is_selectable(box: str) -> bool:
    """Tell whether the user can select a box. START and END cannot be selected."""
    return box not in (START, END)
