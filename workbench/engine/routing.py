"""Deciding a node's edges from its result, and joining the values that reach a node. No I/O."""

from collections import Counter
from collections.abc import Mapping

from workbench.definitions.models import ELSE, ERROR, Node
from workbench.definitions.topology import Topology
from workbench.display.text import one_line
from workbench.engine.failures import Failure
from workbench.expressions import parse
from workbench.values import Json, JsonObject, as_text

_QUOTED_CELLS = 80


def labels_of(value: Json, field: str) -> list[str]:
    found = value.get(field) if isinstance(value, dict) else value
    items = found if isinstance(found, list) else [found]
    return [as_text(item).strip() for item in items if item is not None and not isinstance(item, dict | list)]


def decide(topology: Topology, source: str, names: Mapping[str, Json], field: str, failed: bool) -> list[JsonObject]:
    """For each edge from `source`: whether it fires and, unless it is plain, why and on which values."""
    decisions: list[JsonObject] = []
    fallbacks, taken = [], False
    for index in topology.outgoing[source]:
        edge = topology.edges[index]
        decision: JsonObject = {"edge": index, "to": edge.to, "fired": True}
        if failed or edge.route == ERROR:
            decision["fired"] = failed and edge.route == ERROR
            decision["why"] = f"{source} failed" if failed else f"{source} did not fail"
        elif edge.route == ELSE:
            fallbacks.append(decision)
        elif edge.condition is not None:
            verdict = parse(edge.condition).explain(names)
            decision |= {"fired": verdict.holds, "why": verdict.reason, "read": verdict.reads}
        elif edge.route is not None:
            decision |= _match(topology.nodes.get(source), names["output"], field, edge.route)
        taken = taken or (decision["fired"] and "read" in decision)
        decisions.append(decision)
    for decision in fallbacks:
        decision |= {"fired": not taken, "why": "another edge fired" if taken else "no other edge fired"}
    return decisions


def _match(node: Node | None, output: Json, field: str, route: str) -> JsonObject:
    labels = labels_of(output, field)
    shown = [one_line(label, _QUOTED_CELLS) for label in labels[:20]]
    read: JsonObject = {"labels": shown}
    if node and node.min_confidence is not None:
        confidence = output.get("confidence") if isinstance(output, dict) else None
        known = isinstance(confidence, int | float) and not isinstance(confidence, bool)
        read["output.confidence"] = confidence if known else None
        if not known or read["output.confidence"] < node.min_confidence:
            why = f"confidence {confidence} is below {node.min_confidence}" if known else "the output has no confidence"
            return {"fired": False, "why": why, "read": read}
    if route in labels:
        return {"fired": True, "why": f"the label is {route!r}", "read": read}
    why = f"the label is {', '.join(map(repr, shown))}, not {route!r}" if labels else f"the output has no {field!r}"
    return {"fired": False, "why": why, "read": read}


def concat(values: list[Json]) -> Json:
    return values[0] if len(values) == 1 else "\n\n".join(as_text(value) for value in values)


def merge(how: str, arrivals: list[tuple[str, Json]], fields: Mapping[str, str]) -> Json:
    """`arrivals` are sources and values in written order; `fields` names each source's label."""
    if how == "concat":
        return concat([value for _, value in arrivals])
    if how == "list":
        return [value for _, value in arrivals]
    if how == "object":
        return dict(arrivals)
    if len(arrivals) == 1 and isinstance(arrivals[0][1], list):
        arrivals = [(arrivals[0][0], item) for item in arrivals[0][1]]
    # A collected failure has no vote. A value with no label votes for itself.
    votes = [
        (", ".join(labels_of(value, fields[source])) or as_text(value), value)
        for source, value in arrivals
        if not (isinstance(value, dict) and value.keys() == {"error"})
    ]
    ranked = Counter(label for label, _ in votes).most_common()
    if not ranked:
        raise Failure("tie", "There are no votes to count.")
    leaders = [label for label, count in ranked if count == ranked[0][1]]
    if len(leaders) > 1:
        tied = " and ".join(repr(one_line(label, _QUOTED_CELLS)) for label in leaders[:5])
        raise Failure("tie", f"The vote is tied between {tied}, with {ranked[0][1]} each.")
    return next(value for label, value in votes if label == leaders[0])
