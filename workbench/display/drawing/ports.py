"""Decides where links meet boxes, and which of them share a trunk there."""

from itertools import accumulate, groupby, pairwise

from workbench.display.drawing.layers import Hop, Port, Vertex

_SPACING = 2
_STRETCH = 8  # how much wider a box may grow to keep labelled links straight


def assign_ports(layers: list[list[Vertex]]) -> None:
    """Give each hop a port at both ends. Neighbouring hops that run the same way share a port.

    No hop shares at both of its ends, as the joined lines would then suggest links that do not exist.
    """
    for vertex in (vertex for layer in layers for vertex in layer):
        vertex.above.sort(key=lambda hop: (hop.upper.place, hop.rising, hop.link.id))
        vertex.below.sort(key=lambda hop: (hop.lower.place, hop.rising, hop.link.id))
        tops = [Port(vertex, list(hops)) for _, hops in groupby(vertex.above, _sharing_key)]
        bottoms = [Port(vertex, list(hops)) for _, hops in groupby(vertex.below, lambda hop: hop.rising)]
        for port in tops:
            for hop in port.hops:
                hop.bottom = port
        for port in bottoms:
            for hop in port.hops:
                hop.top = port
        _spread(vertex, [tops, bottoms])


def straighten(layers: list[list[Vertex]]) -> None:
    """Slide a port along its box where that saves a link two bends."""
    for vertex in (vertex for layer in layers for vertex in layer if vertex.box):
        for hops in (vertex.above, vertex.below):
            ports = list(dict.fromkeys(_port_on(hop, vertex) for hop in hops))
            for port in (*ports, *reversed(ports)):
                _slide(port, ports)


def _sharing_key(hop: Hop) -> Hop | bool:
    """Group hops by direction, but keep apart each one that already shares its upper port."""
    if len(hop.top.hops) > 1:
        return hop
    return hop.rising


def _slide(port: Port, ports: list[Port]) -> None:
    vertex = port.vertex
    place = ports.index(port)
    low = _margin(vertex)
    if port is not ports[0]:
        low = ports[place - 1].offset + _SPACING
    high = vertex.width - 1 - _margin(vertex)
    if port is not ports[-1]:
        high = ports[place + 1].offset - _SPACING
    far = [_port_on(hop, hop.other(vertex)).x - vertex.x for hop in port.hops]
    nearest = min(far, key=lambda offset: abs(offset - port.offset))
    if low <= nearest <= high and (len(far) == 1 or abs(nearest - port.offset) == 1):
        port.offset = nearest


def _port_on(hop: Hop, vertex: Vertex) -> Port:
    return hop.top if vertex is hop.upper else hop.bottom


def _margin(vertex: Vertex) -> int:
    if vertex.has_border:
        return 2
    return 1 if vertex.box and vertex.box.slim else 0


def _spread(vertex: Vertex, sides: list[list[Port]]) -> None:
    """Centre the ports of each side on the vertex, and widen it if they need more room."""
    frame = 2 * _margin(vertex) + 1
    offsets = []
    for ports in sides:
        gaps = [_room(one.hops[-1].other(vertex), other.hops[0].other(vertex)) for one, other in pairwise(ports)]
        if sum(gaps) + frame > vertex.width + _STRETCH:
            gaps = [_SPACING] * len(gaps)
        offsets.append(list(accumulate(gaps, initial=0)))
    vertex.width = max(vertex.width, *(side[-1] + frame for side in offsets))
    for ports, side in zip(sides, offsets, strict=True):
        for port, offset in zip(ports, side, strict=False):
            port.offset = (vertex.width - 1 - side[-1]) // 2 + offset


def _room(left: Vertex, right: Vertex) -> int:
    """Return how far apart two ports must be for their links to run straight to these vertices."""
    if left.box or right.box:
        return 2 * _SPACING
    return left.distance_to(right) - (left.width - 1) // 2 + (right.width - 1) // 2
