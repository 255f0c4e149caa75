"""The nodes to pause before, and the questions at which runs have paused."""

from workbench.records.steps import node_of_breakpoint
from workbench.records.workspace import WorkspaceSnapshot

BY_HAND = "output"
"""The answer to a breakpoint with which a person chooses to give the node's output."""


class Breakpoints:
    """The breakpoints that the user has set. They last until the TUI is closed."""

    def __init__(self) -> None:
        self.places: frozenset[tuple[str, str]] = frozenset()
        """Each is a graph and one of its nodes."""

    def toggle(self, graph: str, node: str) -> bool:
        """Set or clear a breakpoint. Returns whether it is now set."""
        self.places ^= {(graph, node)}
        return (graph, node) in self.places

    def in_graph(self, graph: str) -> list[str]:
        """Return the nodes of a graph that have a breakpoint."""
        return sorted(node for name, node in self.places if name == graph)

    def reached_by(self, agent: str, snapshot: WorkspaceSnapshot) -> list[str]:
        """Return the nodes with a breakpoint that a run of the agent can meet, as the files are now."""
        reach = snapshot.listed[agent].reach if agent in snapshot.listed else ()
        return sorted({node for graph, node in self.places if graph in reach and snapshot.has_node(graph, node)})


def awaited_node(path: str) -> str | None:
    """Return the id of the node that a breakpoint's question holds up, or None for any other path."""
    visit = node_of_breakpoint(path)
    if visit is None:
        return None
    last_part = visit.rpartition("/")[2]
    return last_part.partition("#")[0]
