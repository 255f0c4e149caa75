"""Orders each layer so that few links cross."""

from bisect import bisect_right, insort
from itertools import product
from random import Random

from workbench.display.drawing.layers import Hop, Vertex

_SWEEPS = 4
_ATTEMPTS = 24
_EFFORT = 1500  # vertices, over all attempts


def order(layers: list[list[Vertex]]) -> None:
    """Reorder each layer in place. The written order stands unless another has fewer crossings."""
    _follow_written_order(layers)
    best = [list(layer) for layer in layers]
    fewest = _crossings(layers)
    random = Random(0)
    size = sum(map(len, layers))
    for _ in range(min(_ATTEMPTS, 1 + _EFFORT // (1 + size))):
        for sweep in range(_SWEEPS):
            if not fewest:
                break
            _sweep(layers, downward=sweep % 2 == 1)
            if (crossings := _crossings(layers)) < fewest:
                best = [list(layer) for layer in layers]
                fewest = crossings
        if not fewest:
            break
        for layer in layers:
            random.shuffle(layer)
            _number(layer)
    layers[:] = best
    for layer in layers:
        _number(layer)


def _follow_written_order(layers: list[list[Vertex]]) -> None:
    def first_link(vertex: Vertex) -> tuple[int, bool, int]:
        return min(((hop.upper.place, hop.rising, hop.link.id) for hop in vertex.above), default=(0, False, 0))

    for layer in layers:
        layer.sort(key=first_link)
        _number(layer)


def _number(layer: list[Vertex]) -> None:
    for place, vertex in enumerate(layer):
        vertex.place = place


def _sweep(layers: list[list[Vertex]], downward: bool) -> None:
    """Sort each layer by the mean place of its neighbours in the layer before, then swap pairs where that helps."""

    def hops_behind(vertex: Vertex) -> list[Hop]:
        return vertex.above if downward else vertex.below

    def centre(vertex: Vertex) -> float:
        hops = hops_behind(vertex)
        return sum(hop.other(vertex).place for hop in hops) / len(hops)

    for layer in layers if downward else reversed(layers):
        # A vertex with no link on that side keeps its place.
        movable = [vertex for vertex in layer if hops_behind(vertex)]
        for slot, vertex in zip(movable, sorted(movable, key=centre), strict=True):
            layer[slot.place] = vertex
        _number(layer)
    for layer in layers:
        for place in range(len(layer) - 1):
            left, right = layer[place : place + 2]
            if _gain(left, right, left.above, right.above) + _gain(left, right, left.below, right.below) > 0:
                layer[place : place + 2] = right, left
                right.place, left.place = place, place + 1


def _gain(left: Vertex, right: Vertex, left_hops: list[Hop], right_hops: list[Hop]) -> int:
    """Count how many crossings a swap of two neighbours would remove on one side."""
    pairs = product((hop.other(left).place for hop in left_hops), (hop.other(right).place for hop in right_hops))
    gain = 0
    for one, other in pairs:
        if one > other:
            gain += 1
        elif one < other:
            gain -= 1
    return gain


def _crossings(layers: list[list[Vertex]]) -> int:
    total = 0
    for layer in layers:
        seen: list[int] = []
        for vertex in layer:
            for place in sorted(hop.lower.place for hop in vertex.below):
                total += len(seen) - bisect_right(seen, place)
                insort(seen, place)
    return total
