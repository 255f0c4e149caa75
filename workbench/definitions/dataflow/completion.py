"""What can be typed in a condition."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from workbench.definitions.dataflow.expression_shapes import Path, path_shape
from workbench.definitions.dataflow.messages import literal
from workbench.definitions.dataflow.shapes import Shape, field_names, items_of, member, present

if TYPE_CHECKING:
    from workbench.definitions.catalog import Catalog

_FIELD = re.compile(r"\w[\w-]*")
_MAX_DEPTH = 4
_MAX_FROM_ONE_NAME = 200


def completions(catalog: "Catalog", graph_name: str, source_node: str) -> list[str]:
    """For an edge from the node: paths such as `output.kind`, each followed by its enum values, such as `'bug'`.

    Those of `output` come first. There are none if the node is unknown or the graph's wiring is broken.
    """
    graph = catalog.shapes.get(graph_name)
    if graph is None or source_node not in graph.topology.outgoing:
        return []
    scope, topology = graph.scope(source_node, "condition"), graph.topology
    roots: list[Path] = [("output",), ("input",), ("visits",), ("run", "input"), ("run", "id"), ("run", "person")]
    earlier = (node for node in topology.nodes if node != source_node and topology.may_read(source_node, node))
    roots += [("nodes", node, "output") for node in earlier]
    found: list[str] = []
    for root in roots:
        written = str(root[0]) + "".join(_step(str(name)) for name in root[1:])
        found += islice(_below(written, path_shape(root, scope), _MAX_DEPTH), _MAX_FROM_ONE_NAME)
    return list(dict.fromkeys(found))


def _below(path: str, shape: Shape, depth: int) -> Iterator[str]:
    yield path
    yield from (literal(value) for variant in present((*shape, *items_of(shape))) for value in variant.values or ())
    if any(variant.kind == "array" for variant in shape):
        yield f"{path}.length"
    for name in field_names(shape) if depth else ():
        yield from _below(path + _step(name), member(shape, name), depth - 1)


def _step(name: str) -> str:
    return f".{name}" if _FIELD.fullmatch(name) else f"[{literal(name)}]"
