"""What a node needs in order to earn its threshold with `min_confidence: auto`."""

from collections.abc import Iterator

from workbench.definitions.builtins import ASK_HUMAN, builtin_of
from workbench.definitions.checks.names import SymbolTable, listing
from workbench.definitions.graph.topology import Topology, reachable
from workbench.definitions.models import AUTO, ELSE, END, Node
from workbench.values import Json, as_text


def autonomy_faults(node: Node, topology: Topology, names: SymbolTable) -> Iterator[tuple[str, str]]:
    """Yield what is wrong, each with the node's key at which to report it."""
    if node.min_confidence != AUTO:
        for key in filter(node.has, ("max_error", "audit")):
            yield key, f"{key!r} goes with 'min_confidence: auto'. Add that, or remove it."
        return
    labels = list(dict.fromkeys(topology.routes_from(node.id).values()))
    if node.over is not None:
        yield "over", "A fan-out has no one label. Put the classifier and its question in a graph, and fan that out."
    elif not labels:
        yield "min_confidence", f"No edge routes on the label of {node.id!r}. Add one, as in '{node.id} ?LABEL-> NODE'."
    elif not any(_offers(options, labels) for options in _options_after_else(node, topology, names)):
        yield (
            "min_confidence",
            f"'auto' learns from people's answers, so {node.id!r} needs an 'else' edge that leads to a question "
            f"(ask_human) whose options include all its labels: {listing(labels)}.",
        )


def _options_after_else(node: Node, topology: Topology, names: SymbolTable) -> Iterator[Json]:
    def onward(id: str) -> list[str]:
        return [] if id in (END, node.id) else topology.targets(id)

    for edge in topology.edges_from(node.id):
        if edge.route == ELSE:
            later = [topology.nodes[id] for id in reachable(edge.to, onward) if id not in (END, node.id)]
            yield from _options_of(later, names, set())


def _options_of(nodes: list[Node], names: SymbolTable, entered: set[str]) -> Iterator[Json]:
    """Yield the options of each question among the nodes, and in the graphs that they call."""
    for node in nodes:
        tool, agent = names.tools.get(node.target or ""), names.agents.get(node.target or "")
        if tool and builtin_of(tool) is ASK_HUMAN:
            given = node.input.get("options") if isinstance(node.input, dict) else None
            yield tool.config.get("options") or given
        elif agent and agent.graph and agent.name not in entered:
            yield from _options_of(agent.graph.nodes, names, entered | {agent.name})


def _offers(options: Json, labels: list[str]) -> bool:
    if "{{" in as_text(options):
        return True  # Only a run knows what a template gives.
    return isinstance(options, list) and set(map(as_text, options)) >= set(labels)
