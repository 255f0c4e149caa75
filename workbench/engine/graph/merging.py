"""Merges the values that reach a node into its input. No I/O."""

from collections import Counter
from typing import NamedTuple

from workbench.definitions.graph.routing import is_sure, labels_of
from workbench.definitions.models import Node
from workbench.display.text import one_line
from workbench.engine.failures import Failure
from workbench.engine.graph.compiled import CompiledNode, CompiledNodes
from workbench.records.enums import ErrorKind
from workbench.values import Json, as_text

_QUOTED_CELLS = 80
_TIED_LABELS_SHOWN = 5


class Arrival(NamedTuple):
    """A value that has reached a node, and the node that sent it."""

    source: str
    value: Json


def concat(values: list[Json]) -> Json:
    """Join values as paragraphs of text. A single value is left as it is."""
    if len(values) == 1:
        return values[0]
    return "\n\n".join(as_text(value) for value in values)


def merge(node: Node, arrivals: list[Arrival], nodes: CompiledNodes) -> Json:
    """Merge values, given in the order of their edges, as the node's `merge` says. Raises Failure on a tied vote."""
    if node.merge == "concat":
        return concat([arrival.value for arrival in arrivals])
    if node.merge == "list":
        return [arrival.value for arrival in arrivals]
    if node.merge == "object":
        return {arrival.source: arrival.value for arrival in arrivals}
    return _majority(node, arrivals, nodes)


def _majority(node: Node, arrivals: list[Arrival], nodes: CompiledNodes) -> Json:
    """Return the first value that has the commonest label."""
    if len(arrivals) == 1 and isinstance(arrivals[0].value, list):
        # Each item of a lone list, such as the output of a fan-out, has a vote of its own.
        only = arrivals[0]
        arrivals = [Arrival(only.source, item) for item in only.value]

    votes: Counter[str] = Counter()
    first_values: dict[str, Json] = {}
    for source, value in arrivals:
        label = _vote_of(value, nodes.get(source), node)
        if label is not None:
            votes[label] += 1
            first_values.setdefault(label, value)
    if not votes:
        raise Failure(ErrorKind.TIE, "There are no votes to count.")

    most = max(votes.values())
    leaders = [label for label, count in votes.items() if count == most]
    if len(leaders) > 1:
        quoted = [repr(one_line(label, _QUOTED_CELLS)) for label in leaders[:_TIED_LABELS_SHOWN]]
        tied = f"{', '.join(quoted[:-1])} and {quoted[-1]}"
        raise Failure(ErrorKind.TIE, f"The vote is tied between {tied}, with {most} each.")
    return first_values[leaders[0]]


def _vote_of(value: Json, voter: CompiledNode | None, counter: Node) -> str | None:
    """Return the label that a value votes for, or None if it has no vote. A value without a label votes for itself."""
    is_failure = isinstance(value, dict) and value.keys() == {"error"}
    if is_failure or (voter and not is_sure(voter.node, value)):
        return None
    labels = labels_of(value, voter.label_field if voter else "route")
    if not labels:
        labels = labels_of(value, counter.route_on or "route")
    return ", ".join(labels) or as_text(value)
