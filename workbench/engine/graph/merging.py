"""Joining the values that reach a node. No I/O."""

from collections import Counter
from collections.abc import Mapping

from workbench.definitions.graph.routing import is_sure, labels_of
from workbench.definitions.models import Node
from workbench.display.text import one_line
from workbench.engine.failures import Failure
from workbench.engine.graph.compiled import CompiledNode
from workbench.values import Json, as_text

_QUOTED_CELLS = 80


def concat(values: list[Json]) -> Json:
    return values[0] if len(values) == 1 else "\n\n".join(as_text(value) for value in values)


def merge(node: Node, arrivals: list[tuple[str, Json]], wiring: Mapping[str, CompiledNode]) -> Json:
    """`arrivals` are sources and values in written order."""
    how = node.merge
    if how == "concat":
        return concat([value for _, value in arrivals])
    if how == "list":
        return [value for _, value in arrivals]
    if how == "object":
        return dict(arrivals)
    if len(arrivals) == 1 and isinstance(arrivals[0][1], list):
        arrivals = [(arrivals[0][0], item) for item in arrivals[0][1]]
    votes = [
        (label, value) for source, value in arrivals if (label := _vote(node, wiring.get(source), value)) is not None
    ]
    ranked = Counter(label for label, _ in votes).most_common()
    if not ranked:
        raise Failure("tie", "There are no votes to count.")
    leaders = [label for label, count in ranked if count == ranked[0][1]]
    if len(leaders) > 1:
        *others, last = (repr(one_line(label, _QUOTED_CELLS)) for label in leaders[:5])
        tied = f"{', '.join(others)} and {last}"
        raise Failure("tie", f"The vote is tied between {tied}, with {ranked[0][1]} each.")
    return next(value for label, value in votes if label == leaders[0])


def _vote(counter: Node, voter: CompiledNode | None, value: Json) -> str | None:
    """A collected failure has no vote, nor has a voter that is unsure. A value with no label votes for itself."""
    if (isinstance(value, dict) and value.keys() == {"error"}) or (voter and not is_sure(voter.node, value)):
        return None
    labels = labels_of(value, voter.label_field if voter else "route") or labels_of(value, counter.route_on or "route")
    return ", ".join(labels) or as_text(value)
