"""Gives each item its column.

Items that a straight line should join move as one column. Columns are drawn towards those they are linked to,
and pushed apart where they would touch.
"""

from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from math import floor

from workbench.display.drawing.layers import Hop, Item

_ROUNDS = 40
_NUDGE = 2  # how far a box may leave its balanced place to straighten a link


@dataclass(eq=False)
class _Column:
    x: float = 0
    has_box: bool = False
    left: list[tuple["_Column", int]] = field(default_factory=list)
    right: list[tuple["_Column", int]] = field(default_factory=list)
    """Neighbours, with the least distance to each."""
    pulls: list[tuple["_Column", int, float]] = field(default_factory=list)
    """Linked columns, with the distance from each that makes the link straight, and how much that matters."""


def place(layers: list[list[Item]]) -> None:
    members = _align(layers)
    for layer in layers:
        for one, other in pairwise(layer):
            (left, left_shift), (right, right_shift) = members[one], members[other]
            distance = left_shift + one.distance_to(other) - right_shift
            left.right.append((right, distance))
            right.left.append((left, distance))
        for hop in (hop for item in layer for hop in item.below):
            (upper, upper_shift), (lower, lower_shift) = members[hop.upper], members[hop.lower]
            if upper is not lower:
                distance = upper_shift + hop.top.offset - lower_shift - hop.bottom.offset
                weight = 1 / (len(hop.upper.below) * len(hop.lower.above))
                lower.pulls.append((upper, distance, weight))
                upper.pulls.append((lower, -distance, weight))

    lefts = {column: [left for left, _ in column.left] for column, _ in members.values()}
    columns = list(TopologicalSorter(lefts).static_order())
    for _ in range(_ROUNDS):
        _relax(columns)
    _round(columns)
    for column in (*columns, *reversed(columns)):
        _snap(column)
    for item, (column, shift) in members.items():
        item.x = int(column.x) + shift


def _align(layers: list[list[Item]]) -> dict[Item, tuple[_Column, int]]:
    """Each item's column, and its distance from it. Hops within columns never cross, so columns have an order."""
    members: dict[Item, tuple[_Column, int]] = {}
    for layer in layers:
        straight: list[Hop] = []
        middles = [hop for item in layer if (hop := _middle(item.above)) and hop is _middle(hop.upper.below)]
        for hop in sorted(middles, key=lambda hop: (hop.rising, bool(hop.upper.box) + bool(hop.lower.box))):
            if all((hop.upper.place < h.upper.place) == (hop.lower.place < h.lower.place) for h in straight):
                straight.append(hop)
                column, shift = members[hop.upper]
                members[hop.lower] = column, shift + hop.top.offset - hop.bottom.offset
        for item in layer:
            column, _ = members.setdefault(item, (_Column(), -(item.width // 2)))
            column.has_box |= bool(item.box)
    return members


def _middle(hops: list[Hop]) -> Hop | None:
    """Back links give way, so that the main path through a loop stays straight."""
    hops = [hop for hop in hops if not hop.rising] or hops
    return hops[len(hops) // 2] if len(hops) % 2 else None


def _relax(columns: list[_Column]) -> None:
    """Move halfway to where the links pull, then settle midway between pushing right and pushing left."""
    wanted = {}
    for column in columns:
        total = sum(weight for _, _, weight in column.pulls)
        pull = sum((other.x + distance - column.x) * weight for other, distance, weight in column.pulls)
        wanted[column] = column.x + (pull / total / 2 if total else 0)
    rightward, leftward = dict(wanted), dict(wanted)
    for column in columns:
        for right, distance in column.right:
            rightward[right] = max(rightward[right], rightward[column] + distance)
    for column in reversed(columns):
        for left, distance in column.left:
            leftward[left] = min(leftward[left], leftward[column] - distance)
    for column in columns:
        column.x = (rightward[column] + leftward[column]) / 2


def _round(columns: list[_Column]) -> None:
    origin = columns[0].x - 0.5 if columns else 0
    for column in columns:
        column.x = max([floor(column.x - origin), *(left.x + distance for left, distance in column.left)])


def _snap(column: _Column) -> None:
    """Straighten the link that matters most, if there is room."""
    straight: dict[float, float] = {}
    for other, distance, weight in column.pulls:
        straight[other.x + distance] = straight.get(other.x + distance, 0) + weight
    possible = [
        x
        for x in straight
        if (not column.has_box or abs(x - column.x) <= _NUDGE)
        and all(left.x + distance <= x for left, distance in column.left)
        and all(x + distance <= right.x for right, distance in column.right)
    ]
    column.x = max(possible, key=lambda x: (straight[x], -abs(x - column.x)), default=column.x)
