"""What the Graph pane draws: one agent, with the marks of one of its steps."""

from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

from workbench.definitions.models import END, START, Agent
from workbench.display.drawing import Diagram, LinkState, diagram_of
from workbench.display.formatting import money
from workbench.records.enums import FINISHED
from workbench.records.state import RunState
from workbench.records.steps import Step
from workbench.tui.state.breakpoints import awaited_node
from workbench.tui.state.tree import lineage
from workbench.values import to_micros

_SPEND_CELLS = len(" $0.0000")


class Level(NamedTuple):
    agent: str
    path: str | None
    """Of its step; None if it has not run."""


class Standing(NamedTuple):
    status: str
    badge: str = ""


def levels_above(state: RunState, path: str, agents: Mapping[str, Agent]) -> tuple[Level, ...]:
    """The run's own agent, then each graph or team that the step is inside. An item stands for its batch."""
    root, *below = lineage(state, path)
    if root.kind == "fanout" and below:
        root, *below = below
    inside = [step for step in below[:-1] if step.kind == "graph" or _is_team(step, agents)]
    return tuple(Level(step.name, step.path) for step in (root, *inside))


def _is_team(step: Step, agents: Mapping[str, Agent]) -> bool:
    return step.kind == "agent" and step.name in agents and bool(agents[step.name].delegates)


def box_of(step: Step, agent: Agent) -> str:
    """The box of a step that is directly below the agent's."""
    if node := step.node or awaited_node(step.path):
        return node
    if step.kind in ("agent", "graph") and step.name != agent.name:
        return f"agent:{step.name}"
    if step.kind == "evaluator":
        return f"evaluator:{step.name}"
    return f"tool:{step.name}" if step.name in agent.tools else agent.name


def target_of(agent: Agent, box: str) -> str | None:
    """The agent or tool that a box stands for."""
    if agent.graph:
        return next((node.target for node in agent.graph.nodes if node.id == box), None)
    return box if box == agent.name else box.partition(":")[2]


def steps_by_box(state: RunState | None, level: Level, agent: Agent) -> dict[str, list[Step]]:
    if state is None or level.path is None or level.path not in state.steps:
        return {}
    found: dict[str, list[Step]] = {}
    for step in state.below(level.path):
        # A breakpoint stands in for its node while it holds that up. It is no visit.
        if not (step.finished and awaited_node(step.path)):
            found.setdefault(box_of(step, agent), []).append(step)
    return found if agent.graph else found | {agent.name: [state.steps[level.path]]}


def diagram_for(agent: Agent) -> Diagram:
    """The members of a team get room for their spend and share."""
    diagram = diagram_of(agent)
    if agent.graph or not agent.team:
        return diagram
    shares = {f"agent:{member.to}": member.budget for member in agent.team} | {agent.name: agent.budget}
    boxes = []
    for box in diagram.boxes:
        if box.id in shares:
            share = "" if (budget := shares[box.id]) is None else money(to_micros(budget))
            room = _SPEND_CELLS + len(f" of {share}") * bool(share)
            box = box._replace(reserve=box.reserve + room, badge=share and f"up to {share}")
        boxes.append(box)
    return diagram._replace(boxes=tuple(boxes))


def spend(step: Step) -> str:
    return money(step.cost_micros) + ("" if step.budget_micros is None else f" of {money(step.budget_micros)}")


def progress(state: RunState, fanout: Step) -> str:
    statuses = map(attrgetter("status"), map(state.steps.__getitem__, state.children.get(fanout.path, ())))
    return f"{sum(map(FINISHED.__contains__, statuses))}/{fanout.detail.get('items', 0)}"


def standings(state: RunState, agent: Agent, steps: Mapping[str, list[Step]]) -> dict[str, Standing]:
    found = {}
    for box, visits in steps.items():
        ran = [step for step in visits if step.status != "skipped"] or visits
        step = next((step for step in ran if not step.finished), ran[-1])
        badges = [progress(state, step)] if step.kind == "fanout" and "items" in step.detail else []
        if agent.team and step.kind in ("agent", "graph"):
            badges.append(spend(step))
        if (times := sum(not awaited_node(each.path) for each in ran)) > 1:
            badges.append(f"×{times}")
        found[box] = Standing(state.status_of(step), " ".join(badges))
    return found


def link_states(diagram: Diagram, own: Step | None, steps: Mapping[str, list[Step]]) -> dict[int, LinkState]:
    """An edge that fired in any pass of a loop stays fired."""
    if diagram.listed:
        unused: dict[int, LinkState] = {link.id: "ruled_out" for link in diagram.links if own and own.finished}
        return unused | {link.id: "fired" for link in diagram.links if link.target in steps}
    states: dict[int, LinkState] = {}
    for link in diagram.links:
        if link.source in steps and steps[link.source][-1].status == "skipped":
            states[link.id] = "ruled_out"
    between: dict[tuple[str, str], list[int]] = {}
    for link in diagram.links:
        between.setdefault((link.source, link.target), []).append(link.id)
    decisions = [(START, edge) for edge in (own.detail.get("start_edges", ()) if own else ())]
    decisions += [(box, edge) for box in steps for step in steps[box] for edge in step.detail.get("edges", ())]
    for source, edge in decisions:
        # What a fork copied has the indexes of an older definition, so they only tell twin edges apart.
        twins = between.get((source, edge["to"]), [])
        index = twins[0] if len(twins) == 1 else edge["edge"]
        if index in twins and states.get(index) != "fired":
            states[index] = "fired" if edge["fired"] else "ruled_out"
    return states


def is_selectable(box: str) -> bool:
    return box not in (START, END)
