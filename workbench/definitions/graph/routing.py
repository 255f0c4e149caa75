"""Which edges a node's result fires. A run and the checks before it both ask here."""

from collections.abc import Mapping

from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import ELSE, ERROR, Node
from workbench.expressions import parse
from workbench.values import Json, JsonObject, as_text

_QUOTED_LENGTH = 80


def label_field(node: Node | None, is_question: bool) -> str:
    """The field of an output that routes look at. START has no node."""
    return (node and node.route_on) or ("answer" if is_question else "route")


def labels_of(value: Json, field: str) -> list[str]:
    found = value.get(field) if isinstance(value, dict) else value
    items = found if isinstance(found, list) else [found]
    return [as_text(item).strip() for item in items if item is not None and not isinstance(item, dict | list)]


def is_sure(node: Node, output: Json) -> bool:
    """Whether the output's labels count."""
    confidence = _confidence(output)
    return node.min_confidence is None or (confidence is not None and confidence >= node.min_confidence)


def _confidence(output: Json) -> float | None:
    confidence = output.get("confidence") if isinstance(output, dict) else None
    return confidence if isinstance(confidence, int | float) and not isinstance(confidence, bool) else None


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
    shown = [_short(label) for label in labels[:20]]
    read: JsonObject = {"labels": shown}
    if node and node.min_confidence is not None:
        read["output.confidence"] = confidence = _confidence(output)
        if not is_sure(node, output):
            below = f"confidence {confidence} is below {node.min_confidence}"
            return {
                "fired": False,
                "why": "the output has no confidence" if confidence is None else below,
                "read": read,
            }
    if route in labels:
        return {"fired": True, "why": f"the label is {route!r}", "read": read}
    why = f"the label is {', '.join(map(repr, shown))}, not {route!r}" if labels else f"the output has no {field!r}"
    return {"fired": False, "why": why, "read": read}


def _short(label: str) -> str:
    line = " ".join(label.split(maxsplit=_QUOTED_LENGTH))
    return line if len(line) <= _QUOTED_LENGTH else line[: _QUOTED_LENGTH - 1] + "…"
