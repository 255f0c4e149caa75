"""A draft's graph as the screens need it: drawn even while it is wrong, and with what each node gives."""

from copy import copy
from functools import cached_property
from typing import NamedTuple

from textual.geometry import Size

from workbench.definitions.dataflow import GraphShapes, completions
from workbench.definitions.dataflow.route_checks import label_shape
from workbench.definitions.dataflow.shapes import items_of, listed_values
from workbench.definitions.graph.routing import labels_of
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import END, START, Agent, Edge, Graph, Node, Tool
from workbench.display.drawing import Diagram, Layout, LinkState, diagram_of
from workbench.editing import Draft
from workbench.tui.composer.context import ComposerContext
from workbench.tui.state.pictures import drawing_for
from workbench.values import JsonObject, as_text


class ListedNode(NamedTuple):
    """A node as it is written under `nodes`."""

    position: int
    keys: JsonObject


class DraftGraph:
    """A read-only view of a draft's graph at one moment. Edges with an end that is not a node are not drawn."""

    def __init__(self, context: ComposerContext, draft: Draft) -> None:
        self._context = context
        agent = draft.agent() or Agent(name=draft.path.stem)
        graph = agent.graph or Graph()
        written = draft.data.get("graph")
        self.written: JsonObject = written if isinstance(written, dict) else {}
        self.nodes: dict[str, Node] = {node.id: node for node in graph.nodes if node.id not in ("", START, END)}
        self.edges: list[Edge] = graph.edges or []
        self._drawn = [
            index
            for index, edge in enumerate(self.edges)
            if edge.source in (*self.nodes, START) and edge.to in (*self.nodes, END)
        ]
        self._graph = Graph(nodes=list(self.nodes.values()), edges=[self.edges[index] for index in self._drawn])
        self._agent = agent.model_copy(update={"graph": self._graph})

    @property
    def flow(self) -> str | None:
        """The graph's flow text, if it is written that way."""
        flow = self.written.get("flow")
        return flow if isinstance(flow, str) else None

    @property
    def is_in_list_order(self) -> bool:
        """Whether the nodes run in the order of their list, because there are no edges and no flow text."""
        return self.flow is None and self.written.get("edges") is None

    def layout_in(self, room: Size) -> Layout | None:
        """Lay the graph out for drawing, or return None if it has no nodes."""
        return drawing_for(self._diagram, room) if self.nodes else None

    def highlight(self, edge: int | None) -> dict[int, LinkState]:
        """Return the link states that draw one edge with a heavy line."""
        if edge not in self._drawn:
            return {}
        return {self._drawn.index(edge): "fired"}

    def listed(self, id: str) -> ListedNode | None:
        """Find a node under `nodes`. One that only the flow text names is not there."""
        nodes = self.written.get("nodes")
        if isinstance(nodes, list):
            for position, node in enumerate(nodes):
                if isinstance(node, dict) and as_text(node.get("id")) == id:
                    return ListedNode(position, node)
        return None

    def labels(self, source: str) -> list[str]:
        """Return the route labels that the output schema of the node `source` allows."""
        if source not in self.nodes:
            return []
        shape = label_shape(self._shapes, source)
        return labels_of(listed_values(items_of(shape) or shape), "")

    def completions(self, source: str) -> list[str]:
        """Return the expressions to suggest for the condition of an edge that leaves `source`."""
        catalog = copy(self._context.catalog)
        catalog.shapes = {self._agent.name: self._shapes}
        return completions(catalog, self._agent.name, source)

    @cached_property
    def _diagram(self) -> Diagram:
        return diagram_of(self._agent)

    @cached_property
    def _shapes(self) -> GraphShapes:
        snapshot = self._context.session.snapshot
        callees: dict[str, Agent | Tool] = {**snapshot.tools, **snapshot.agents}
        return GraphShapes(self._agent, Topology(self._graph), callees)
