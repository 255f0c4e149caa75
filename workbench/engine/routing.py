"""Joining the values that reach a node. No I/O."""

from collections import Counter
from collections.abc import Mapping

from workbench.definitions.decisions import labels_of
from workbench.display.text import one_line
from workbench.engine.failures import Failure
from workbench.values import Json, as_text

_QUOTED_CELLS = 80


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
        *others, last = (repr(one_line(label, _QUOTED_CELLS)) for label in leaders[:5])
        tied = f"{', '.join(others)} and {last}"
        raise Failure("tie", f"The vote is tied between {tied}, with {ranked[0][1]} each.")
    return next(value for label, value in votes if label == leaders[0])
