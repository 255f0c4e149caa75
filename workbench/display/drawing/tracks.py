"""Leads the hops between two layers along horizontal tracks, so that no two lines run over each other."""

from dataclasses import dataclass, field
from itertools import count

from workbench.display.drawing.layers import Hop, Port


@dataclass(eq=False)
class Crossbar:
    """A horizontal stretch, with the columns in which lines join it from above and from below."""

    tops: set[int]
    bottoms: set[int]
    hops: list[Hop]
    track: int = 0
    left: int = field(init=False)
    right: int = field(init=False)

    def __post_init__(self) -> None:
        self.left, self.right = min(self.tops | self.bottoms), max(self.tops | self.bottoms)

    def meets(self, other: "Crossbar") -> bool:
        """Say whether two bars would touch if they were on the same track."""
        return self is not other and self.left <= other.right + 1 and other.left <= self.right + 1

    def crossings_above(self, other: "Crossbar") -> int:
        """Count the crossings between two bars' lines if this one lies above the other."""
        going_down = sum(other.left <= x <= other.right for x in self.bottoms)
        coming_down = sum(self.left <= x <= self.right for x in other.tops)
        return going_down + coming_down


def lay_tracks(hops: list[Hop]) -> list[Crossbar]:
    """Return the bars that the hops need, with each hop's own in order from the top. A straight hop has none."""
    trunks: dict[Port, list[Hop]] = {}
    for hop in hops:
        shared_port = hop.top if len(hop.top.hops) > 1 else hop.bottom
        trunks.setdefault(shared_port, []).append(hop)
    bars = [Crossbar({hop.top.x for hop in group}, {hop.bottom.x for hop in group}, group) for group in trunks.values()]
    taken = {x for bar in bars for x in bar.tops | bar.bottoms}
    waiting = [bar for bar in bars if bar.left < bar.right]
    costs = {bar: sum(_extra_crossings(bar, other) for other in waiting) for bar in waiting}
    laid: list[Crossbar] = []
    while costs:
        # A line that comes down in a column must turn off before another goes on down in it.
        tops = {x: bar for bar in costs for x in bar.tops}
        free = [bar for bar in costs if all(tops.get(x, bar) is bar for x in bar.bottoms)]
        blocking = [tops[x] for bar in costs for x in bar.bottoms if tops.get(x, bar) is not bar]
        bar = min(free or blocking, key=costs.__getitem__)
        del costs[bar]
        for other in costs:
            costs[other] -= _extra_crossings(other, bar)
        if not free:
            bar, rest = _split(bar, taken)
            for other in costs:
                costs[other] += _extra_crossings(other, rest)
            costs[rest] = sum(_extra_crossings(rest, other) for other in costs)
        bar.track = max((other.track + 1 for other in laid if bar.meets(other)), default=0)
        laid.append(bar)
    return laid


def _extra_crossings(bar: Crossbar, other: Crossbar) -> int:
    """Count how many more crossings there are with this bar above the other than below it."""
    if not bar.meets(other):
        return 0
    return bar.crossings_above(other) - other.crossings_above(bar)


def _split(bar: Crossbar, taken: set[int]) -> tuple[Crossbar, Crossbar]:
    """Split a bar in two at an unused column, which frees bars that each have to lie above the other."""
    middle = (bar.left + bar.right) // 2
    x = next(x for step in count() for x in (middle + step, middle - step) if x not in taken)
    taken.add(x)
    return Crossbar(bar.tops, {x}, bar.hops), Crossbar({x}, bar.bottoms, bar.hops)
