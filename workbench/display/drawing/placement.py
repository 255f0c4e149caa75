"""Gives each vertex its column.

Items that a straight line should join move as one column. Columns are drawn towards those they are linked to,
and pushed apart where they would touch.
"""

from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from math import floor
from typing import NamedTuple

from workbench.display.drawing.layers import Hop, Vertex

_ROUNDS = 40
_NUDGE = 2  # how far a box may leave its balanced place to straighten a link


class _Neighbour(NamedTuple):
    """A column next to another, with the least distance between the two."""

    column: "_Column"
    distance: int


class _Pull(NamedTuple):
    """A link to another column, with the distance from it that makes the link straight, and how much that matters."""

    column: "_Column"
    distance: int
    weight: float


@dataclass(eq=False)
class _Column:
    """Vertices that move together, because straight lines join them."""

    x: float = 0
    has_box: bool = False
    left: list[_Neighbour] = field(default_factory=list)
    right: list[_Neighbour] = field(default_factory=list)
    pulls: list[_Pull] = field(default_factory=list)


def place(layers: list[list[Vertex]]) -> None:
    """Set the `x` of every vertex."""
    members = _align(layers)
    for layer in layers:
        for one, other in pairwise(layer):
            left, left_shift = members[one]
            right, right_shift = members[other]
            distance = left_shift + one.distance_to(other) - right_shift
            left.right.append(_Neighbour(right, distance))
            right.left.append(_Neighbour(left, distance))
        for hop in (hop for vertex in layer for hop in vertex.below):
            upper, upper_shift = members[hop.upper]
            lower, lower_shift = members[hop.lower]
            if upper is not lower:
                distance = upper_shift + hop.top.offset - lower_shift - hop.bottom.offset
                weight = 1 / (len(hop.upper.below) * len(hop.lower.above))
                lower.pulls.append(_Pull(upper, distance, weight))
                upper.pulls.append(_Pull(lower, -distance, weight))

    lefts = {column: [left for left, _ in column.left] for column, _ in members.values()}
    columns = list(TopologicalSorter(lefts).static_order())
    for _ in range(_ROUNDS):
        _relax(columns)
    _round(columns)
    for column in (*columns, *reversed(columns)):
        _snap(column)
    for vertex, (column, shift) in members.items():
        vertex.x = int(column.x) + shift


def _align(layers: list[list[Vertex]]) -> dict[Vertex, tuple[_Column, int]]:
    """Return each vertex's column and its offset from it. Hops within columns never cross, so columns have an order."""
    members: dict[Vertex, tuple[_Column, int]] = {}
    for layer in layers:
        straight: list[Hop] = []
        middles = [hop for vertex in layer if (hop := _middle(vertex.above)) and hop is _middle(hop.upper.below)]
        for hop in sorted(middles, key=_straightening_order):
            if not any(_cross(hop, other) for other in straight):
                straight.append(hop)
                column, shift = members[hop.upper]
                members[hop.lower] = column, shift + hop.top.offset - hop.bottom.offset
        for vertex in layer:
            column, _ = members.setdefault(vertex, (_Column(), -(vertex.width // 2)))
            column.has_box |= bool(vertex.box)
    return members


def _straightening_order(hop: Hop) -> tuple[bool, int]:
    """Put forward links first, and among them the hops in the middle of long links, which touch the fewest boxes."""
    boxes = [end for end in (hop.upper, hop.lower) if end.box]
    return hop.rising, len(boxes)


def _cross(one: Hop, other: Hop) -> bool:
    return (one.upper.place < other.upper.place) != (one.lower.place < other.lower.place)


def _middle(hops: list[Hop]) -> Hop | None:
    """Return the middle hop, if there is one. Back links give way, so that the path through a loop stays straight."""
    hops = [hop for hop in hops if not hop.rising] or hops
    if len(hops) % 2 == 0:
        return None
    return hops[len(hops) // 2]


def _relax(columns: list[_Column]) -> None:
    """Move halfway to where the links pull, then settle midway between pushing right and pushing left."""
    wanted = {}
    for column in columns:
        total = sum(link.weight for link in column.pulls)
        pull = sum((other.x + distance - column.x) * weight for other, distance, weight in column.pulls)
        wanted[column] = column.x
        if total:
            wanted[column] += pull / total / 2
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
    """Move each column to a whole cell, without coming too near to those on its left."""
    if not columns:
        return
    origin = columns[0].x - 0.5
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
