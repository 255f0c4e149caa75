"""Orders each layer so that few links cross."""

from bisect import bisect_right, insort
from itertools import product
from random import Random

from workbench.display.drawing.layers import Hop, Item

_SWEEPS = 4
_ATTEMPTS = 24
_EFFORT = 1500  # items, over all attempts


def order(layers: list[list[Item]]) -> None:
    """The written order stands unless another has fewer crossings."""
    _follow_written_order(layers)
    best, fewest = [list(layer) for layer in layers], _crossings(layers)
    random = Random(0)
    for _ in range(min(_ATTEMPTS, 1 + _EFFORT // (1 + sum(map(len, layers))))):
        for sweep in range(_SWEEPS):
            if not fewest:
                break
            _sweep(layers, downward=sweep % 2 == 1)
            if (crossings := _crossings(layers)) < fewest:
                best, fewest = [list(layer) for layer in layers], crossings
        if not fewest:
            break
        for layer in layers:
            random.shuffle(layer)
            _number(layer)
    layers[:] = best
    for layer in layers:
        _number(layer)


def _follow_written_order(layers: list[list[Item]]) -> None:
    for layer in layers:
        layer.sort(key=lambda item: min(((h.upper.place, h.rising, h.link.id) for h in item.above), default=(0, 0, 0)))
        _number(layer)


def _number(layer: list[Item]) -> None:
    for place, item in enumerate(layer):
        item.place = place


def _sweep(layers: list[list[Item]], downward: bool) -> None:
    def centre(item: Item) -> float:
        hops = item.above if downward else item.below
        return sum(hop.other(item).place for hop in hops) / len(hops)

    for layer in layers if downward else reversed(layers):
        # An item with no link on that side keeps its place.
        movable = [item for item in layer if (item.above if downward else item.below)]
        for slot, item in zip(movable, sorted(movable, key=centre), strict=True):
            layer[slot.place] = item
        _number(layer)
    for layer in layers:
        for place in range(len(layer) - 1):
            left, right = layer[place : place + 2]
            if _gain(left, right, left.above, right.above) + _gain(left, right, left.below, right.below) > 0:
                layer[place : place + 2] = right, left
                right.place, left.place = place, place + 1


def _gain(left: Item, right: Item, left_hops: list[Hop], right_hops: list[Hop]) -> int:
    """How many crossings a swap of two neighbours would remove on one side."""
    pairs = product((hop.other(left).place for hop in left_hops), (hop.other(right).place for hop in right_hops))
    return sum((one > other) - (one < other) for one, other in pairs)


def _crossings(layers: list[list[Item]]) -> int:
    total = 0
    for layer in layers:
        seen: list[int] = []
        for item in layer:
            for place in sorted(hop.lower.place for hop in item.below):
                total += len(seen) - bisect_right(seen, place)
                insort(seen, place)
    return total
