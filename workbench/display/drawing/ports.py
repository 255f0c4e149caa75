"""Decides where links meet boxes, and which of them share a trunk there."""

from itertools import accumulate, groupby, pairwise

from workbench.display.drawing.layers import Hop, Item, Port

_SPACING = 2
_STRETCH = 8  # how much wider a box may grow to keep labelled links straight


def assign_ports(layers: list[list[Item]]) -> None:
    """Neighbouring hops that run the same way share a port.

    No hop shares at both of its ends, as the joined lines would then suggest links that do not exist.
    """
    for item in (item for layer in layers for item in layer):
        item.above.sort(key=lambda hop: (hop.upper.place, hop.rising, hop.link.id))
        item.below.sort(key=lambda hop: (hop.lower.place, hop.rising, hop.link.id))
        tops = [
            Port(item, list(hops))
            for _, hops in groupby(item.above, lambda hop: hop if len(hop.top.hops) > 1 else hop.rising)
        ]
        bottoms = [Port(item, list(hops)) for _, hops in groupby(item.below, lambda hop: hop.rising)]
        for port in tops:
            for hop in port.hops:
                hop.bottom = port
        for port in bottoms:
            for hop in port.hops:
                hop.top = port
        _spread(item, [tops, bottoms])


def straighten(layers: list[list[Item]]) -> None:
    """Slide a port along its box where that saves a link two bends."""
    for item in (item for layer in layers for item in layer if item.box):
        for hops in (item.above, item.below):
            ports = list(dict.fromkeys(_ends(hop, item)[0] for hop in hops))
            for port in (*ports, *reversed(ports)):
                _slide(port, ports)


def _slide(port: Port, ports: list[Port]) -> None:
    item, place = port.item, ports.index(port)
    low = ports[place - 1].offset + _SPACING if place else _margin(item)
    high = ports[place + 1].offset - _SPACING if port is not ports[-1] else item.width - 1 - _margin(item)
    far = [_ends(hop, item)[1].x - item.x for hop in port.hops]
    nearest = min(far, key=lambda offset: abs(offset - port.offset))
    if low <= nearest <= high and (len(far) == 1 or abs(nearest - port.offset) == 1):
        port.offset = nearest


def _ends(hop: Hop, item: Item) -> tuple[Port, Port]:
    """The hop's port on this item, then its other one."""
    return (hop.top, hop.bottom) if item is hop.upper else (hop.bottom, hop.top)


def _margin(item: Item) -> int:
    return 2 if item.box and not item.box.small else 0


def _spread(item: Item, sides: list[list[Port]]) -> None:
    frame = 2 * _margin(item) + 1
    offsets = []
    for ports in sides:
        gaps = [_room(one.hops[-1].other(item), other.hops[0].other(item)) for one, other in pairwise(ports)]
        if sum(gaps) + frame > item.width + _STRETCH:
            gaps = [_SPACING] * len(gaps)
        offsets.append(list(accumulate(gaps, initial=0)))
    item.width = max(item.width, *(side[-1] + frame for side in offsets))
    for ports, side in zip(sides, offsets, strict=True):
        for port, offset in zip(ports, side, strict=False):
            port.offset = (item.width - 1 - side[-1]) // 2 + offset


def _room(left: Item, right: Item) -> int:
    """How far apart two ports must be for their links to run straight to these items."""
    if left.box or right.box:
        return 2 * _SPACING
    return left.distance_to(right) - (left.width - 1) // 2 + (right.width - 1) // 2
