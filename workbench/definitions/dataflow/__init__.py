"""Follows schemas through a graph, to find faults before a run. Where it cannot tell, it says nothing."""

from collections.abc import Iterator

from workbench.definitions.dataflow.completion import completions
from workbench.definitions.dataflow.dead_edges import find_dead_edges
from workbench.definitions.dataflow.graph_shapes import GraphShapes
from workbench.definitions.dataflow.misrouted import find_lost_messages, find_reserved_labels
from workbench.definitions.dataflow.read_checks import find_bad_reads
from workbench.definitions.dataflow.route_checks import find_bad_routes
from workbench.definitions.dataflow.unrouted import find_unrouted_outputs
from workbench.definitions.parsing.document import Fault

__all__ = ["GraphShapes", "completions", "find_errors", "find_warnings"]


def find_errors(graph: GraphShapes) -> Iterator[Fault]:
    """Find reads and routes that cannot work with the values that the schemas allow."""
    yield from find_bad_reads(graph)
    yield from find_bad_routes(graph)


def find_warnings(graph: GraphShapes) -> Iterator[Fault]:
    """Find outputs that no edge takes, edges that never fire, and misleading routes. The graph must have no errors."""
    yield from find_unrouted_outputs(graph)
    yield from find_dead_edges(graph)
    yield from find_reserved_labels(graph)
    yield from find_lost_messages(graph)
