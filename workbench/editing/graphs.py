"""Changes to a draft's graph. Each is one step to undo, and edges are counted as in `Draft.agent`."""

from enum import Enum
from itertools import pairwise

from workbench.definitions.graph.flow import parse_flow
from workbench.definitions.models import END, START
from workbench.editing import renaming
from workbench.editing.draft import Draft
from workbench.errors import NotFound, WorkbenchError, suggest
from workbench.values import Json, JsonObject, as_text

_TEMPLATES = ("value", "input", "forward", "files", "conversation", "cache")


class _Keep(Enum):
    KEEP = "keep"


def add_node(draft: Draft, node: JsonObject) -> None:
    graph = _graph(draft)
    _require_free(_id(node), [_id(other) for other in graph["nodes"]])
    graph["nodes"].append(node)
    _store(draft, graph)


def change_node(draft: Draft, id: str, keys: JsonObject) -> None:
    """None deletes a key. A node that only the flow names gets an entry under `nodes`."""
    graph = _graph(draft)
    _require_node(graph, id)
    listed = next((node for node in graph["nodes"] if _id(node) == id), None)
    node = listed or {"id": id}
    name = _id(keys) if "id" in keys else id
    if name != id:
        _require_free(name, _ids(graph))
    for key, value in keys.items():
        if value is None:
            node.pop(key, None)
        else:
            node[key] = value
    is_fanout = _has_flow(graph) and id in parse_flow(graph["flow"]).fanouts
    if name != id and node.get("ref") is None and "value" not in node and not is_fanout:
        # The old id also said what the node calls.
        node["ref"] = id
    if listed is None and len(node) > 1:
        graph["nodes"].append(node)
    if name != id:
        _rename(graph, id, name)
    _store(draft, graph)


def remove_node(draft: Draft, id: str) -> None:
    graph = _graph(draft)
    _require_node(graph, id)
    if _has_flow(graph) and id in parse_flow(graph["flow"]).mentions:
        raise WorkbenchError(f"The flow text names {id!r}. Take it out there first.")
    graph["nodes"] = [node for node in graph["nodes"] if _id(node) != id]
    if graph.get("edges"):
        graph["edges"] = [edge for edge in graph["edges"] if id not in _ends(edge)]
    _store(draft, graph)


def connect(draft: Draft, source: str, target: str, *, condition: str | None = None, route: str | None = None) -> int:
    """The edge's index. One that is there already, or that list order implied, is not drawn twice."""
    graph = _graph(draft)
    implied = graph.get("edges") is None
    edges = _edges(graph)
    _require_node(graph, source, START)
    _require_node(graph, target, END)
    plain = {"from": source, "to": target}
    edge = plain | {key: value for key, value in (("condition", condition), ("route", route)) if value}
    if implied and plain in edges:
        edges[edges.index(plain)] = edge
    elif edge not in edges:
        edges.append(edge)
    _store(draft, graph)
    return edges.index(edge)


def change_edge(
    draft: Draft,
    index: int,
    *,
    condition: str | _Keep | None = _Keep.KEEP,
    route: str | _Keep | None = _Keep.KEEP,
    source: str | None = None,
    target: str | None = None,
) -> None:
    """What is left out stays. None or empty text takes a condition or a route away."""
    graph = _graph(draft)
    edge = _edge(graph, index)
    for key, name, terminal in (("from", source, START), ("to", target, END)):
        if name is not None:
            _require_node(graph, name, terminal)
            edge[key] = name
    for key, guard in (("condition", condition), ("route", route)):
        if not guard:
            edge.pop(key, None)
        elif guard is not _Keep.KEEP:
            edge[key] = guard
    _store(draft, graph)


def remove_edge(draft: Draft, index: int) -> None:
    graph = _graph(draft)
    _edge(graph, index)
    del graph["edges"][index]
    _store(draft, graph)


def _graph(draft: Draft) -> JsonObject:
    graph = draft.data.get("graph") or {}
    lists = [graph.get(key) or [] for key in ("nodes", "edges")] if isinstance(graph, dict) else [None]
    if not all(isinstance(items, list) and all(isinstance(item, dict) for item in items) for items in lists):
        raise WorkbenchError(f"The nodes and edges in {draft.path} must be lists of mappings. Correct them first.")
    return dict(graph, nodes=lists[0])


def _store(draft: Draft, graph: JsonObject) -> None:
    if _has_flow(graph) and not graph["nodes"]:
        del graph["nodes"]
    draft.set(("graph",), graph)


def _has_flow(graph: JsonObject) -> bool:
    return isinstance(graph.get("flow"), str)


def _edges(graph: JsonObject) -> list[JsonObject]:
    """Writes list order down, if that is all there is."""
    if _has_flow(graph):
        raise WorkbenchError("This graph is written as flow text. Change its edges in that text.")
    if graph.get("edges") is None:
        graph["edges"] = [{"from": one, "to": other} for one, other in pairwise(_ids(graph))]
    edges: list[JsonObject] = graph["edges"]
    return edges


def _edge(graph: JsonObject, index: int) -> JsonObject:
    edges = _edges(graph)
    if not 0 <= index < len(edges):
        raise NotFound(f"There is no edge {index}. The graph has {len(edges)}, counted from 0.")
    return edges[index]


def _label(value: Json) -> str:
    return "" if value is None else as_text(value)


def _id(node: JsonObject) -> str:
    return _label(node.get("id"))


def _ends(edge: JsonObject) -> list[str]:
    return [_label(edge.get(key)) for key in ("from", "to")]


def _ids(graph: JsonObject) -> list[str]:
    return [*map(_id, graph["nodes"]), *(parse_flow(graph["flow"]).order if _has_flow(graph) else ())]


def _require_node(graph: JsonObject, name: str, terminal: str | None = None) -> None:
    if name != terminal and name not in (ids := _ids(graph)):
        raise NotFound(f"There is no node {name!r}.{suggest(name, ids)}")


def _require_free(name: str, taken: list[str]) -> None:
    """Edges could no longer tell two such nodes apart, so this cannot wait for the check."""
    if not name.strip():
        raise WorkbenchError("A node needs an id.")
    if name in (*taken, START, END):
        raise WorkbenchError(f"The id {name!r} is taken. Choose another.")


def _rename(graph: JsonObject, old: str, new: str) -> None:
    if _has_flow(graph):
        graph["flow"] = renaming.in_flow(graph["flow"], old, new)
    for node in graph["nodes"]:
        node.update({key: renaming.in_template(node[key], old, new) for key in _TEMPLATES if key in node})
        if isinstance(node.get("over"), str):
            node["over"] = renaming.in_expression(node["over"], old, new)
    for edge in graph.get("edges") or ():
        edge.update({key: new for key in ("from", "to") if _label(edge.get(key)) == old})
        if isinstance(edge.get("condition"), str):
            edge["condition"] = renaming.in_expression(edge["condition"], old, new)
