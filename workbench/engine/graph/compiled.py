"""What is the same about a graph's nodes on every visit, so that it can be worked out once."""

from typing import NamedTuple, TypeAlias

from workbench.definitions.graph.routing import decide, label_field
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import ERROR, Node, Tool
from workbench.records.enums import StepKind
from workbench.records.payloads import StepDetail
from workbench.records.plan import Plan

_BARE_NODE_KEYS = frozenset({"id", "ref", "merge", "max_visits"})


class CompiledNode(NamedTuple):
    """A node, with what follows from its definition and its edges."""

    node: Node
    kind: StepKind
    name: str
    """The name of its step: what it calls, or else its id."""
    tool: Tool | None
    label_field: str
    """The field of its output that routes look at."""
    handled: bool
    """It has an `error` edge."""
    forwards: bool
    """It has a `forward` template."""
    fixed_detail: StepDetail | None
    """The detail that is recorded with its output, if that is the same whatever the output."""
    bare: bool
    """It has no template, setting or condition: it only calls its `ref` with what reached it."""


CompiledNodes: TypeAlias = dict[str, CompiledNode]
"""The nodes of one graph, by id."""


def compile_graph(plan: Plan, topology: Topology) -> CompiledNodes:
    """Compile each node of one of the plan's graphs."""
    return {id: _compile_node(plan, topology, node) for id, node in topology.nodes.items()}


def kind_of(plan: Plan, node: Node) -> StepKind:
    """Return the kind of step that one call of the node makes. For a fan-out, that is the kind of each item."""
    return StepKind.VALUE if node.target is None else plan.kind_of(node.target)


def _compile_node(plan: Plan, topology: Topology, node: Node) -> CompiledNode:
    edges = [topology.edges[index] for index in topology.outgoing[node.id]]
    call_kind = kind_of(plan, node)
    field = label_field(node, is_question=call_kind == StepKind.QUESTION)
    forwards = node.has("forward")
    fixed_detail: StepDetail | None = None
    if all(edge.plain for edge in edges) and not forwards:
        fixed_detail = {}
        if edges:
            fixed_detail["edges"] = decide(topology, node.id, {}, field, failed=False)
    return CompiledNode(
        node=node,
        kind=call_kind if node.over is None else StepKind.FANOUT,
        name=node.target or node.id,
        tool=plan.tools.get(node.target) if node.target else None,
        label_field=field,
        handled=any(edge.route == ERROR for edge in edges),
        forwards=forwards,
        fixed_detail=fixed_detail,
        bare=fixed_detail is not None and node.model_fields_set <= _BARE_NODE_KEYS,
    )
