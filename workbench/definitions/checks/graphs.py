"""The rules that one graph must keep."""

from functools import partial

from workbench.definitions.checks.autonomy import autonomy_faults
from workbench.definitions.checks.expressions import ExpressionCheck
from workbench.definitions.checks.names import SymbolTable, listing
from workbench.definitions.checks.tools import unknown_argument
from workbench.definitions.graph.expansion import EDGES, FLOW, NODES
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import END, START, Agent, Cache, Edge, Graph, Node, Tool
from workbench.definitions.parsing.document import Where
from workbench.definitions.parsing.loading import Source
from workbench.errors import suggest

# The names that an expression may read: in a node, once it has run, and for one item of its fan-out.
_IN_NODE = ("input", "run", "nodes", "visits")
_AFTER_NODE = ("output", *_IN_NODE)
_IN_ITEM = (*_IN_NODE, "item", "index")


class GraphCheck:
    """Checks one graph, and reports what it finds to the graph's document."""

    def __init__(self, source: Source[Agent], graph: Graph, names: SymbolTable) -> None:
        self._source = source
        self.document = source.document
        self._graph = graph
        self._names = names
        self._edges = graph.edges or []
        self.places: dict[str, Where] = {}
        """Where each node is in the document, by id."""
        self.topology: Topology | None = None
        """The graph's structure, or None if its ids or edges are too broken to have one."""

    def run(self) -> None:
        """Run every check, and fill in `places` and `topology`."""
        if self._check_ids_and_edges():
            self.topology = Topology(self._graph)
            self._check_structure(self.topology)
        for index, node in enumerate(self._graph.nodes):
            self._check_keys(node, (*NODES, index))
            self._check_target(node, (*NODES, index))
            self._check_templates(node, (*NODES, index))
            if self.topology and not self.document.rejected((*NODES, index, "min_confidence")):
                for key, fault in autonomy_faults(node, self.topology, self._names):
                    self.document.report((*NODES, index, key), fault)
        for index, edge in enumerate(self._edges):
            self._check_guard(edge, (*EDGES, index))

    def _check_ids_and_edges(self) -> bool:
        """Check that ids are valid and that edges name them, and say whether a topology can be built."""
        document = self.document
        nodes = self._graph.nodes
        for index, node in enumerate(nodes):
            if fault := self._id_fault(node.id):
                document.reject((*NODES, index, "id"), fault)
            self.places.setdefault(node.id, (*NODES, index))
        sound = not any(map(document.rejected, (NODES, EDGES, FLOW)))
        if sound and not nodes:
            document.reject(("graph",), "The graph has no nodes. List them under 'nodes', or write a 'flow'.")
        sound = sound and not any(document.rejected((*NODES, index, "id")) for index in range(len(nodes)))
        # Where an id could not be read, an edge to an unknown node is probably meant for it.
        ids_known = "" not in self.places and not document.rejected(NODES)
        for index, edge in enumerate(self._edges):
            for key, name, terminal in (("from", edge.source, START), ("to", edge.to, END)):
                if name == terminal or name in self.places:
                    continue
                sound = False
                if name in (START, END):
                    document.reject((*EDGES, index, key), f"No edge can go {key} {name}.")
                elif ids_known:
                    advice = suggest(name, [*self.places, terminal]) or f" The nodes are: {listing(self.places)}."
                    document.reject((*EDGES, index, key), f"There is no node {name!r}.{advice}")
        return sound and bool(nodes)

    def _id_fault(self, name: str) -> str | None:
        if name in (START, END):
            return f"{name} marks an end of the graph, so it cannot be a node's id."
        if not name.strip() or not name.isprintable() or any(mark in name for mark in "/#[]"):
            return f"{name!r} cannot be a node's id. An id is one line of text without any of / # [ ]."
        if name in self.places:
            line = self.document.line(self.places[name])
            return f"The id {name!r} is also used on line {line}. Give each node its own, and name the callee in 'ref'."
        return None

    def _check_structure(self, topology: Topology) -> None:
        unreachable = topology.unreachable()
        # Connecting an unreachable node connects those after it too, so only the first of each chain is named.
        for name in unreachable:
            if all(index in topology.back_edges for index in topology.incoming[name]):
                message = f"The node {name!r} is unreachable: no path leads to it from the start of the graph."
                self.document.report(self.places[name], message)
        for cycle in topology.unconditional_cycles():
            members = set(cycle)
            inside = [i for i, edge in enumerate(self._edges) if edge.plain and {edge.source, edge.to} <= members]
            if not any(self.document.rejected((*EDGES, i, key)) for i in inside for key in ("condition", "route")):
                closing = next((index for index in inside if index in topology.back_edges), inside[-1])
                message = f"The cycle through {listing(cycle)} never ends. Give one edge a 'condition' or a 'route'."
                self.document.report((*EDGES, closing), message)

    def _check_keys(self, node: Node, where: Where) -> None:
        document = self.document
        if node.has("value") and node.ref is not None:
            document.report((*where, "value"), "A node has either 'ref' or 'value', not both. Keep one.")
        if node.over is None and not document.rejected((*where, "over")):
            for key in filter(node.has, ("into", "concurrency", "on_item_error")):
                document.report((*where, key), f"{key!r} is for a fan-out. Add 'over', or remove it.")

    def _check_target(self, node: Node, where: Where) -> None:
        document = self.document
        names = self._names
        target = node.target
        if document.rejected((*where, "ref")) or document.rejected((*where, "value")):
            return
        key = "id" if node.ref is None else "ref"
        if target is not None and not names.use(self._source, (*where, key), target, "agent or tool"):
            return
        agent = names.agents.get(target or "")
        tool = names.tools.get(target or "")
        if node.conversation is not None and (target is None or tool or (agent and agent.graph)):
            message = "Only an agent that is not a graph has a conversation. Remove this key."
            document.report((*where, "conversation"), message)
        if node.attach is not None and (target is None or (tool and not agent)):
            message = "Only an agent or a graph is handed files. A Python tool finds them in its ToolContext."
            document.report((*where, "attach"), message)
        if tool and not agent:
            self._check_arguments(node, tool, (*where, "input"))

    def _check_arguments(self, node: Node, tool: Tool, where: Where) -> None:
        parameters = list(tool.parameters.get("properties", ()))
        # An input that is not a mapping goes to the tool's first parameter.
        given = list(node.input) if isinstance(node.input, dict) else parameters[:1]
        faults = {key: fault for key in given if (fault := unknown_argument(tool, key))}
        for key, fault in faults.items():
            self.document.report((*where, key), fault)
        missing = [key for key in tool.parameters.get("required", ()) if key not in given]
        # A mistyped argument has been reported already, with the name that it stands for.
        if missing := [key for key in missing if not any(suggest(typo, [key]) for typo in faults)]:
            message = f"{tool.name} also needs {', '.join(map(repr, missing))}. Give them in an 'input' mapping."
            self.document.report(where, message)

    def _check_templates(self, node: Node, where: Where) -> None:
        node_fault = partial(self._reading_fault, node.id)
        fans_out = node.over is not None or self.document.rejected((*where, "over"))
        inside = ExpressionCheck(self.document, _IN_ITEM if fans_out else _IN_NODE, node_fault)
        for key in filter(node.has, ("value", "input", "files", "attach", "conversation")):
            inside.check_template((*where, key), getattr(node, key))
        if isinstance(node.cache, Cache):
            inside.check_template((*where, "cache", "key"), node.cache.key)
        ExpressionCheck(self.document, _AFTER_NODE, node_fault).check_template((*where, "forward"), node.forward)
        if node.over is not None:
            before = ExpressionCheck(self.document, _IN_NODE, node_fault, bare_fields=True)
            before.check_expression((*where, "over"), node.over)

    def _check_guard(self, edge: Edge, where: Where) -> None:
        if edge.condition is None:
            return
        if edge.route is not None:
            self.document.report(where, "An edge has either a 'condition' or a 'route', not both. Keep one.")
        after = ExpressionCheck(self.document, _AFTER_NODE, partial(self._reading_fault, edge.source))
        after.check_expression((*where, "condition"), edge.condition)

    def _reading_fault(self, reader: str, other: str) -> str | None:
        if other not in self.places:
            if "" in self.places or self.document.rejected(FLOW):
                return None
            return f"There is no node {other!r}.{suggest(other, self.places)}"
        if self.topology and not self.topology.may_read(reader, other):
            return (
                f"{reader!r} cannot read nodes.{other}: that node does not lead to it, so timing would decide the "
                f"value. Add an edge from {other!r}, or read a node that comes earlier."
            )
        return None
