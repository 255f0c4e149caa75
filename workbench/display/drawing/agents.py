"""The diagram of an agent: its graph, or else what it can call."""

from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import END, START, Agent, Edge, Graph, Node
from workbench.display.drawing.conditions import short_condition
from workbench.display.drawing.diagram import Box, Diagram, Link
from workbench.display.drawing.layers import ranks_of
from workbench.display.drawing.returns import with_named_returns

# The cells that a box reserves for what a run adds to its title.
_GLYPH = len("✓ ")
_VISITS = len(" ×9")
_CALLS = len(" ×9999")
_PROGRESS = len(" 312/400")


def diagram_of(agent: Agent) -> Diagram:
    """Return the diagram of an agent's graph, or of the tools, agents and evaluators that a plain agent calls.

    In a graph, boxes have the ids of nodes, and links the indexes of `Topology.edges`.

    A plain agent's box has its name for an id, and the others have `tool:NAME`, `agent:NAME` or `evaluator:NAME`.
    """
    if agent.graph:
        return _of_graph(agent.graph)
    called = [Box(f"tool:{tool}", tool, _GLYPH + _CALLS, small=True) for tool in dict.fromkeys(agent.tools)]
    called += [Box(f"agent:{to}", to, _GLYPH + _VISITS) for to in dict.fromkeys(entry.to for entry in agent.team)]
    called += [
        Box(f"evaluator:{name}", f"checked by {name}", _GLYPH + _VISITS, small=True)
        for name in dict.fromkeys(evaluator.check or "judge" for evaluator in agent.evaluators)
    ]
    links = tuple(Link(number, agent.name, box.id) for number, box in enumerate(called))
    return Diagram((Box(agent.name, agent.name, _GLYPH), *called), links, listed=True)


def _of_graph(graph: Graph) -> Diagram:
    topology = Topology(graph)
    boxes = [_box(node, looped=bool(topology.loops[node.id])) for node in topology.nodes.values()]
    show_start = any(not topology.edges[index].plain for index in topology.outgoing[START])
    if show_start:
        boxes.insert(0, Box(START, START, small=True))
    if topology.incoming[END]:
        boxes.append(Box(END, END, small=True))
    links = tuple(
        Link(index, edge.source, edge.to, _label(edge), back=index in topology.back_edges)
        for index, edge in enumerate(topology.edges)
        if show_start or edge.source != START
    )
    diagram = Diagram(tuple(boxes), links)
    return with_named_returns(diagram, ranks_of(diagram))


def _box(node: Node, looped: bool) -> Box:
    reserve = _GLYPH
    if looped:
        reserve += _VISITS
    if node.over is not None:
        return Box(node.id, node.id, reserve + _PROGRESS, badge="(each)")
    return Box(node.id, node.id, reserve)


def _label(edge: Edge) -> str:
    if edge.condition is not None:
        return short_condition(edge.condition)
    return edge.route or ""
