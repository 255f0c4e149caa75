"""Writes a graph's flow text or list order out as nodes and edges."""

from itertools import pairwise

from workbench.definitions.graph.flow import Flow, parse_flow
from workbench.definitions.models import START, Edge, Graph, Node
from workbench.definitions.parsing.document import FLOW_FIELD, Document, Spot, Where
from workbench.definitions.parsing.validation import build

NODES: Where = ("graph", "nodes")
EDGES: Where = ("graph", "edges")
FLOW: Where = ("graph", "flow")


def written_out(graph: Graph, document: Document) -> Graph:
    """The document's spots are rearranged to match, so that problems still point at what was written."""
    nodes, edges = graph.nodes, graph.edges
    if graph.flow is not None and edges is not None:
        document.reject(FLOW, "A graph has either 'flow' or 'edges', not both. Keep one.")
    elif graph.flow is not None:
        nodes, edges = _from_flow(parse_flow(graph.flow), nodes, document)
    elif edges is None:
        edges = [Edge.model_validate({"from": one.id, "to": other.id}) for one, other in pairwise(nodes)]
        # What is wrong with an implied edge is reported at its node.
        for index in range(len(edges)):
            document.spot((*EDGES, index)).rejected = True
    kept = {key: getattr(graph, key) for key in graph.model_fields_set - {"flow"}}
    return Graph.model_validate(kept | {"nodes": nodes, "edges": edges})


def _from_flow(flow: Flow, listed: list[Node], document: Document) -> tuple[list[Node], list[Edge]]:
    text = document.spot(FLOW)

    def spot(line: int) -> Spot:
        return Spot(text.block_line + line if text.block_line else text.line, written_as=FLOW_FIELD)

    joined = not text.block_line and document.path.suffix.lower() != ".json"
    advice = " (If the flow has several lines, start it with 'flow: |'.)" if joined else ""
    for line, message in flow.errors:
        document.report(FLOW, message + advice, spot(line).line)
    if flow.errors:
        document.silence(FLOW)

    entries: list[tuple[Node, Spot]] = []
    for index, node in enumerate(listed):
        entries.append((node, document.spot((*NODES, index))))
        entries[-1][1].written_as = f"graph.nodes.{index}"
    rank = {name: index for index, name in enumerate(flow.order)}
    known = {node.id for node in listed}
    entries += [(Node(id=name), spot(flow.mentions[name])) for name in rank if name not in known]
    entries.sort(key=lambda entry: rank.get(entry[0].id, len(rank)))
    document.spot(NODES).children = {index: entry[1] for index, entry in enumerate(entries)}
    document.spot(EDGES).children = {index: spot(line) for index, (line, _) in enumerate(flow.edges)}

    nodes = [node for node, _ in entries]
    has_start = START in flow.mentions
    for index, node in enumerate(nodes):
        where = (*NODES, index)
        if node.id in flow.fanouts:
            line, keys = flow.fanouts[node.id]
            for key in keys:
                if node.has(key):
                    document.report((*where, key), f"{key!r} is also set by this node's fanout in the flow. Keep one.")
                document.spot(where).children[key] = spot(line)
            declared = build(Node, {"id": node.id, **keys}, document, where)
            nodes[index] = node.model_copy(update=declared.model_dump(exclude_unset=True))
        elif node.id not in known and node.id in flow.doubtful:
            document.silence(where)
        elif node.id not in rank and not (has_start or flow.errors):
            message = f"The flow never names {node.id!r}, so it runs on its own from the start."
            document.report((*where, "id"), message, severity="warning")
    return nodes, [Edge.model_validate(edge) for _, edge in flow.edges]
