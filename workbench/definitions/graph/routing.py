"""Decides which edges a node's result fires. A run and the checks before it both ask here."""

from collections.abc import Mapping

from workbench.definitions.graph.decisions import Draw, EdgeDecision
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import AUTO, ELSE, ERROR, Node
from workbench.expressions import parse
from workbench.values import Json, JsonObject, as_text

_MAX_LABEL_LENGTH = 80
_MAX_LABELS_SHOWN = 20


def label_field(node: Node | None, is_question: bool) -> str:
    """Return the field of the node's output that routes look at. Pass None for START, which is not a node."""
    if node and node.route_on:
        return node.route_on
    return "answer" if is_question else "route"


def labels_of(value: Json, field: str) -> list[str]:
    """Return the labels that routes are matched against: the field of an object, or else the value itself."""
    found = value.get(field) if isinstance(value, dict) else value
    items = found if isinstance(found, list) else [found]
    return [as_text(item).strip() for item in items if item is not None and not isinstance(item, dict | list)]


def is_sure(node: Node, output: Json) -> bool:
    """Say whether the output meets a fixed `min_confidence`, so that its labels count."""
    return _doubt(node, output, None) is None


def _doubt(node: Node, output: Json, draw: Draw | None) -> str | None:
    """Say why the output's labels do not count, or return None if they do."""
    threshold = node.min_confidence
    if threshold is None:
        return None
    earned = ""
    if threshold == AUTO:
        if draw is None or draw["threshold"] is None:
            return "no threshold has been earned yet, so a person labels every message"
        if draw["drawn"]:
            return "this message was drawn at random for an audit"
        threshold, earned = draw["threshold"], "the earned threshold of "
    confidence = confidence_of(output)
    if confidence is None:
        return "the output has no confidence"
    return f"confidence {confidence} is below {earned}{threshold}" if confidence < threshold else None


def decide(
    topology: Topology, source: str, names: Mapping[str, Json], field: str, failed: bool, draw: Draw | None = None
) -> list[EdgeDecision]:
    """Decide each edge that leaves `source`. `names` holds what conditions may read, and `field` holds the label."""
    decisions: list[EdgeDecision] = []
    else_decisions: list[EdgeDecision] = []
    guarded_edge_fired = False
    for index in topology.outgoing[source]:
        edge = topology.edges[index]
        decision: EdgeDecision = {"edge": index, "to": edge.to, "fired": True}
        decisions.append(decision)
        if failed:
            decision["fired"] = edge.route == ERROR
            decision["why"] = f"{source} failed"
        elif edge.route == ERROR:
            decision["fired"] = False
            decision["why"] = f"{source} did not fail"
        elif edge.route == ELSE:
            else_decisions.append(decision)
        elif edge.condition is not None:
            verdict = parse(edge.condition).explain(names)
            decision.update({"fired": verdict.holds, "why": verdict.reason, "read": verdict.reads})
            guarded_edge_fired |= verdict.holds
        elif edge.route is not None:
            fired, why, read = _match_route(topology.nodes.get(source), names["output"], field, edge.route, draw)
            decision.update({"fired": fired, "why": why, "read": read})
            guarded_edge_fired |= fired
    for decision in else_decisions:
        decision["fired"] = not guarded_edge_fired
        decision["why"] = "another edge fired" if guarded_edge_fired else "no other edge fired"
        if decision["fired"] and draw and (doubt := _doubt(topology.nodes[source], names["output"], draw)):
            decision["why"] = doubt
    return decisions


def _match_route(
    node: Node | None, output: Json, field: str, route: str, draw: Draw | None
) -> tuple[bool, str, JsonObject]:
    """Return whether the output has the route as a label, the reason in words, and the values that were read."""
    labels = labels_of(output, field)
    shown = [_shortened(label) for label in labels[:_MAX_LABELS_SHOWN]]
    read: JsonObject = {"labels": shown}
    if node and node.min_confidence is not None:
        read["output.confidence"] = confidence_of(output)
        if doubt := _doubt(node, output, draw):
            return False, doubt, read
    if route in labels:
        return True, f"the label is {route!r}", read
    if labels:
        return False, f"the label is {', '.join(map(repr, shown))}, not {route!r}", read
    return False, f"the output has no {field!r}", read


def confidence_of(output: Json) -> float | None:
    """Return the number in the output's `confidence`, if it has one."""
    if not isinstance(output, dict):
        return None
    confidence = output.get("confidence")
    if isinstance(confidence, int | float) and not isinstance(confidence, bool):
        return confidence
    return None


def _shortened(label: str) -> str:
    line = " ".join(label.split(maxsplit=_MAX_LABEL_LENGTH))
    if len(line) <= _MAX_LABEL_LENGTH:
        return line
    return line[: _MAX_LABEL_LENGTH - 1] + "…"
