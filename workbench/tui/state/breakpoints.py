"""The nodes to pause before, and the questions at which runs have paused."""

import re

from workbench.records.workspace import WorkspaceSnapshot

_BREAK = re.compile(r"#break(#\d+)?$")


class Breakpoints:
    def __init__(self) -> None:
        self.places: frozenset[tuple[str, str]] = frozenset()
        """Each is a graph and one of its nodes."""

    def toggle(self, graph: str, node: str) -> bool:
        """Returns whether it is now set."""
        self.places ^= {(graph, node)}
        return (graph, node) in self.places

    def in_graph(self, graph: str) -> list[str]:
        return sorted(node for name, node in self.places if name == graph)

    def reached_by(self, agent: str, snapshot: WorkspaceSnapshot) -> list[str]:
        """Those that a run of the agent can meet, as the files are now."""
        reach = snapshot.listed[agent].reach if agent in snapshot.listed else ()
        return sorted({node for graph, node in self.places if graph in reach and snapshot.has_node(graph, node)})


def awaited_path(path: str) -> str | None:
    """For the path of a breakpoint's question, that of the visit which it holds up."""
    found = _BREAK.search(path)
    return path[: found.start()] if found else None


def awaited_node(path: str) -> str | None:
    visit = awaited_path(path)
    return visit and visit.rpartition("/")[2].partition("#")[0]
