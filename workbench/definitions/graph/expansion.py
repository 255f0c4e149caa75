"""Writes a graph's flow text or list order out as nodes and edges."""

from itertools import pairwise

from workbench.definitions.graph.flow import Flow, parse_flow
from workbench.definitions.models import END, START, Edge, Graph, Node
from workbench.definitions.parsing.document import FLOW_FIELD, Document, Location, Where
from workbench.definitions.parsing.validation import build

NODES: Where = ("graph", "nodes")
EDGES: Where = ("graph", "edges")
FLOW: Where = ("graph", "flow")


def expand(graph: Graph, document: Document) -> Graph:
    """Return the graph with its nodes and edges in full, whether it was written as a flow or as a list.

    The document's locations are rearranged to match, so that problems still point at what was written.
    """
    nodes = graph.nodes
    edges = graph.edges
    if graph.flow is not None and edges is not None:
        document.reject(FLOW, "A graph has either 'flow' or 'edges', not both. Keep one.")
    elif graph.flow is not None:
        nodes, edges = _from_flow(parse_flow(graph.flow), nodes, document)
    elif edges is None:
        edges = [Edge.model_validate({"from": one.id, "to": other.id}) for one, other in pairwise(nodes)]
        # What is wrong with an implied edge is reported at its node.
        for index in range(len(edges)):
            document.location((*EDGES, index)).rejected = True
    kept = {key: getattr(graph, key) for key in graph.model_fields_set - {"flow"}}
    return Graph.model_validate(kept | {"nodes": nodes, "edges": edges})


def _from_flow(flow: Flow, listed: list[Node], document: Document) -> tuple[list[Node], list[Edge]]:
    _report_flow_errors(flow, document)
    nodes = _nodes_in_flow_order(flow, listed, document)
    document.location(EDGES).children = {
        index: _flow_location(document, line) for index, (line, _) in enumerate(flow.edges)
    }
    listed_ids = {node.id for node in listed}
    for index, node in enumerate(nodes):
        where = (*NODES, index)
        if node.id in flow.fanouts:
            nodes[index] = _with_fanout(node, flow, document, where)
        elif node.id not in listed_ids and node.id in flow.doubtful:
            document.silence(where)
        elif not _is_named(node, flow) and START not in flow.mentions and not flow.errors:
            message = f"The flow never names {node.id!r}, so it runs on its own from the start."
            document.report((*where, "id"), message, severity="warning")
    return nodes, [Edge.model_validate(edge) for _, edge in flow.edges]


def _is_named(node: Node, flow: Flow) -> bool:
    return node.id in flow.mentions and node.id not in (START, END)


def _flow_location(document: Document, line: int) -> Location:
    """Locate a line of the flow in the file. Only in a `|` block does each have a line of its own there."""
    text = document.location(FLOW)
    if text.block_line:
        return Location(text.block_line + line, written_as=FLOW_FIELD)
    return Location(text.line, written_as=FLOW_FIELD)


def _report_flow_errors(flow: Flow, document: Document) -> None:
    if not flow.errors:
        return
    advice = ""
    if not document.location(FLOW).block_line and document.path.suffix.lower() != ".json":
        advice = " (If the flow has several lines, start it with 'flow: |'.)"  # Otherwise YAML joins them.
    for line, message in flow.errors:
        document.report(FLOW, message + advice, _flow_location(document, line).line)
    document.silence(FLOW)


def _nodes_in_flow_order(flow: Flow, listed: list[Node], document: Document) -> list[Node]:
    """Add the nodes that only the flow names, and sort the nodes and their locations into the flow's order."""
    located: list[tuple[Node, Location]] = []
    for index, node in enumerate(listed):
        location = document.location((*NODES, index))
        location.written_as = f"graph.nodes.{index}"
        located.append((node, location))
    listed_ids = {node.id for node in listed}
    rank = {name: index for index, name in enumerate(flow.order)}
    for name in rank:
        if name not in listed_ids:
            located.append((Node(id=name), _flow_location(document, flow.mentions[name])))
    located.sort(key=lambda pair: rank.get(pair[0].id, len(rank)))
    document.location(NODES).children = {index: location for index, (_, location) in enumerate(located)}
    return [node for node, _ in located]


def _with_fanout(node: Node, flow: Flow, document: Document, where: Where) -> Node:
    line, keys = flow.fanouts[node.id]
    for key in keys:
        if node.has(key):
            document.report((*where, key), f"{key!r} is also set by this node's fanout in the flow. Keep one.")
        document.location(where).children[key] = _flow_location(document, line)
    declared = build(Node, {"id": node.id, **keys}, document, where)
    return node.model_copy(update=declared.model_dump(exclude_unset=True))
