"""Suggests what can be typed in a condition."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Protocol

from workbench.definitions.dataflow.expression_shapes import Path, path_shape
from workbench.definitions.dataflow.graph_shapes import GraphShapes
from workbench.definitions.dataflow.messages import literal
from workbench.definitions.dataflow.shapes import Shape, field_names, items_of, member, present

_FIELD = re.compile(r"\w[\w-]*")
_MAX_DEPTH = 4
_MAX_FROM_ONE_NAME = 200


class HasShapes(Protocol):
    """The part of a catalog that completion needs."""

    @property
    def shapes(self) -> Mapping[str, GraphShapes]:
        """Return the shapes within each graph, by the graph's name."""


def completions(catalog: HasShapes, graph_name: str, source_node: str) -> list[str]:
    """List what a condition on an edge from the node can read, starting with `output`.

    Each path, such as `output.kind`, is followed by its enum values, such as `'bug'`. The list is empty if the node is
    unknown or the graph's edges are broken.
    """
    graph = catalog.shapes.get(graph_name)
    if graph is None or source_node not in graph.topology.outgoing:
        return []
    roots: list[Path] = [("output",), ("input",), ("visits",)]
    roots += [("run", field) for field in ("input", "id", "person", "attachments")]
    for node in graph.topology.nodes:
        if node != source_node and graph.topology.may_read(source_node, node):
            roots.append(("nodes", node, "output"))
    scope = graph.scope(source_node, "condition")
    found: list[str] = []
    for root in roots:
        written = str(root[0]) + "".join(_accessor(str(name)) for name in root[1:])
        found += islice(_paths_and_values(written, path_shape(root, scope), _MAX_DEPTH), _MAX_FROM_ONE_NAME)
    return list(dict.fromkeys(found))


def _paths_and_values(path: str, shape: Shape, depth: int) -> Iterator[str]:
    yield path
    for variant in present((*shape, *items_of(shape))):
        yield from map(literal, variant.values or ())
    if any(variant.kind == "array" for variant in shape):
        yield f"{path}.length"
    if depth > 0:
        for name in field_names(shape):
            yield from _paths_and_values(path + _accessor(name), member(shape, name), depth - 1)


def _accessor(name: str) -> str:
    return f".{name}" if _FIELD.fullmatch(name) else f"[{literal(name)}]"
