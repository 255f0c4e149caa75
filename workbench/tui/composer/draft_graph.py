"""A draft's graph as the screens need it: drawn even while it is wrong, and with what each node gives."""

from copy import copy
from functools import cached_property

from workbench.definitions.dataflow import GraphShapes, completions
from workbench.definitions.dataflow.route_checks import label_shape
from workbench.definitions.dataflow.shapes import items_of, listed_values
from workbench.definitions.graph.routing import labels_of
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import END, START, Agent, Edge, Graph, Node, Tool
from workbench.display.drawing import Layout, LinkState, diagram_of, lay_out
from workbench.editing import Draft
from workbench.tui.composer.context import ComposerContext
from workbench.values import JsonObject, as_text


class DraftGraph:
    def __init__(self, shop: ComposerContext, draft: Draft) -> None:
        self._shop = shop
        agent = draft.agent() or Agent(name=draft.path.stem)
        graph, written = agent.graph or Graph(), draft.data.get("graph")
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
        return flow if isinstance(flow := self.written.get("flow"), str) else None

    @property
    def is_in_list_order(self) -> bool:
        return self.flow is None and self.written.get("edges") is None

    @cached_property
    def layout(self) -> Layout | None:
        return lay_out(diagram_of(self._agent)) if self.nodes else None

    def stress(self, edge: int | None) -> dict[int, LinkState]:
        """The states that draw one edge heavy."""
        return {self._drawn.index(edge): "fired"} if edge in self._drawn else {}

    def listed(self, id: str) -> tuple[int, JsonObject] | None:
        """A node's place and keys under `nodes`. A flow need not list it."""
        nodes = self.written.get("nodes")
        entries = enumerate(nodes if isinstance(nodes, list) else ())
        return next(
            ((n, node) for n, node in entries if isinstance(node, dict) and as_text(node.get("id")) == id), None
        )

    def labels(self, source: str) -> list[str]:
        """Those that the node's schema allows."""
        if source not in self.nodes:
            return []
        shape = label_shape(self._shapes, source)
        return labels_of(listed_values(items_of(shape) or shape), "")

    def completions(self, source: str) -> list[str]:
        catalog = copy(self._shop.catalog)
        catalog.shapes = {self._agent.name: self._shapes}
        return completions(catalog, self._agent.name, source)

    @cached_property
    def _shapes(self) -> GraphShapes:
        snapshot = self._shop.session.snapshot
        callees: dict[str, Agent | Tool] = {**snapshot.tools, **snapshot.agents}
        return GraphShapes(self._agent, Topology(self._graph), callees)
