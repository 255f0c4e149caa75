"""Changes to a draft's graph. Each is one step to undo, and edges are counted as in `Draft.agent`."""

from enum import Enum
from itertools import pairwise

from workbench.definitions.graph.flow import parse_flow
from workbench.definitions.models import END, START
from workbench.editing import renaming
from workbench.editing.draft import Draft
from workbench.errors import NotFound, WorkbenchError, suggest
from workbench.values import Json, JsonObject, as_text

_TEMPLATES = ("value", "input", "forward", "files", "attach", "conversation", "cache")


class _Keep(Enum):
    """The default of an argument for which None means "remove it"."""

    KEEP = "keep"


def add_node(draft: Draft, node: JsonObject) -> None:
    """Add a node at the end of the list. Raises WorkbenchError if its id is empty or taken."""
    graph = _graph(draft)
    _require_free(_id(node), [_id(other) for other in graph["nodes"]])
    graph["nodes"].append(node)
    _store(draft, graph)


def change_node(draft: Draft, id: str, keys: JsonObject) -> None:
    """Set keys of a node, and delete those whose value is None. A new id is carried to all that names the node.

    A node that only the flow text names gets an entry under `nodes`.
    """
    graph = _graph(draft)
    _require_node(graph, id)
    listed = next((node for node in graph["nodes"] if _id(node) == id), None)
    node = listed or {"id": id}
    new_id = _id(keys) if "id" in keys else id
    is_renamed = new_id != id
    if is_renamed:
        _require_free(new_id, _ids(graph))
    for key, value in keys.items():
        if value is None:
            node.pop(key, None)
        else:
            node[key] = value
    is_fanout = _has_flow(graph) and id in parse_flow(graph["flow"]).fanouts
    if is_renamed and node.get("ref") is None and "value" not in node and not is_fanout:
        # The old id also said what the node calls.
        node["ref"] = id
    if listed is None and len(node) > 1:
        graph["nodes"].append(node)
    if is_renamed:
        _rename(graph, id, new_id)
    _store(draft, graph)


def remove_node(draft: Draft, id: str) -> None:
    """Remove a node and its edges. Raises WorkbenchError if the flow text names it."""
    graph = _graph(draft)
    _require_node(graph, id)
    if _has_flow(graph) and id in parse_flow(graph["flow"]).mentions:
        raise WorkbenchError(f"The flow text names {id!r}. Take it out there first.")
    graph["nodes"] = [node for node in graph["nodes"] if _id(node) != id]
    if graph.get("edges"):
        graph["edges"] = [edge for edge in graph["edges"] if id not in _ends(edge)]
    _store(draft, graph)


def connect(draft: Draft, source: str, target: str, *, condition: str | None = None, route: str | None = None) -> int:
    """Add an edge and return its index. An edge that is there already, or that list order implied, is reused."""
    graph = _graph(draft)
    implied = graph.get("edges") is None
    edges = _edges(graph)
    _require_node(graph, source, START)
    _require_node(graph, target, END)
    plain = {"from": source, "to": target}
    edge = dict(plain)
    if condition:
        edge["condition"] = condition
    if route:
        edge["route"] = route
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
    """Change the parts of an edge that are given. None or empty text removes a condition or a route."""
    graph = _graph(draft)
    edge = _edge(graph, index)
    if source is not None:
        _require_node(graph, source, START)
        edge["from"] = source
    if target is not None:
        _require_node(graph, target, END)
        edge["to"] = target
    for key, guard in (("condition", condition), ("route", route)):
        if not guard:
            edge.pop(key, None)
        elif guard is not _Keep.KEEP:
            edge[key] = guard
    _store(draft, graph)


def remove_edge(draft: Draft, index: int) -> None:
    """Remove an edge. Raises NotFound if there is none at that index."""
    graph = _graph(draft)
    _edge(graph, index)
    del graph["edges"][index]
    _store(draft, graph)


def _graph(draft: Draft) -> JsonObject:
    """Return a copy of the draft's graph in which `nodes` is always a list."""
    graph = draft.data.get("graph") or {}
    if isinstance(graph, dict):
        nodes = graph.get("nodes") or []
        if _is_list_of_mappings(nodes) and _is_list_of_mappings(graph.get("edges") or []):
            return dict(graph, nodes=nodes)
    raise WorkbenchError(f"The nodes and edges in {draft.path} must be lists of mappings. Correct them first.")


def _is_list_of_mappings(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _store(draft: Draft, graph: JsonObject) -> None:
    if _has_flow(graph) and not graph["nodes"]:
        del graph["nodes"]
    draft.set(("graph",), graph)


def _has_flow(graph: JsonObject) -> bool:
    return isinstance(graph.get("flow"), str)


def _edges(graph: JsonObject) -> list[JsonObject]:
    """Return the graph's list of edges, after writing out those that list order implies if it has none."""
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
    ids = [_id(node) for node in graph["nodes"]]
    if _has_flow(graph):
        ids += parse_flow(graph["flow"]).order
    return ids


def _require_node(graph: JsonObject, name: str, terminal: str | None = None) -> None:
    if name != terminal and name not in (ids := _ids(graph)):
        raise NotFound(f"There is no node {name!r}.{suggest(name, ids)}")


def _require_free(name: str, taken: list[str]) -> None:
    """Refuse a clashing id at once, not at the next check, as edges could no longer tell the two nodes apart."""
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
