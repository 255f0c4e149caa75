"""What is the same about a graph's node on every visit, worked out once for all the runs of a plan."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from workbench.definitions.graph.routing import decide, label_field
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import ERROR, Node, Tool
from workbench.records.plan import Plan
from workbench.values import JsonObject


class CompiledNode(NamedTuple):
    node: Node
    kind: str
    name: str
    label_field: str
    handled: bool
    """It has an `error` edge."""
    decided: JsonObject | None
    """The detail that its end records, if that never depends on its output."""
    tool: Tool | None
    bare: bool
    """It has no template, setting or condition: it only calls its `ref` with what reached it."""


_wirings: WeakKeyDictionary[Topology, dict[str, CompiledNode]] = WeakKeyDictionary()


def compile_graph(plan: Plan, topology: Topology) -> dict[str, CompiledNode]:
    if (wiring := _wirings.get(topology)) is None:
        wiring = _wirings[topology] = {id: _wire(plan, topology, node) for id, node in topology.nodes.items()}
    return wiring


def kind_of(plan: Plan, node: Node) -> str:
    """Of one call of the node."""
    return "value" if node.target is None else plan.kind_of(node.target)


def _wire(plan: Plan, topology: Topology, node: Node) -> CompiledNode:
    edges = [topology.edges[index] for index in topology.outgoing[node.id]]
    field, decided = label_field(node, kind_of(plan, node) == "question"), None
    if all(edge.plain for edge in edges) and not node.has("forward"):
        decided = {"edges": decide(topology, node.id, {}, field, False)} if edges else {}
    return CompiledNode(
        node,
        "fanout" if node.over is not None else kind_of(plan, node),
        node.target or node.id,
        field,
        any(edge.route == ERROR for edge in edges),
        decided,
        plan.tools.get(node.target or ""),
        decided is not None and node.model_fields_set <= {"id", "ref", "merge", "max_visits"},
    )
