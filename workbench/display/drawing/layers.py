"""Sorts boxes into layers, and cuts links into hops that each join two neighbouring layers."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from rich.cells import cell_len

from workbench.definitions.graph.topology import components
from workbench.display.drawing.canvas import BOX_HEIGHT, natural_width
from workbench.display.drawing.diagram import Box, Diagram, Link

LOOP_WIDTH = 3


@dataclass(eq=False)
class Item:
    """A box, or the place where a link passes through a layer, perhaps with its label."""

    box: Box | None = None
    label: str = ""
    width: int = 1
    loops: list[Link] = field(default_factory=list)
    above: list["Hop"] = field(default_factory=list)
    below: list["Hop"] = field(default_factory=list)
    place: int = 0
    """Its position among the items of its layer."""
    x: int = 0
    y: int = 0

    @property
    def height(self) -> int:
        border = BOX_HEIGHT - 1 if self.box and not self.box.small else 0
        return border + max(1, 2 * len(self.loops))

    @property
    def reach(self) -> int:
        """The width with the self-loops, which hang on the right."""
        return self.width + max((LOOP_WIDTH + 1 + cell_len(loop.label) for loop in self.loops), default=0)

    def distance_to(self, right: "Item") -> int:
        """The least difference in `x` to the next item of the layer."""
        bare_lines = not (self.box or self.label or right.box or right.label)
        return self.reach + (1 if bare_lines else 2)


@dataclass(eq=False)
class Port:
    """Where one or more hops meet the top or bottom of an item."""

    item: Item
    hops: list["Hop"]
    offset: int = 0

    @property
    def x(self) -> int:
        return self.item.x + self.offset


@dataclass(eq=False)
class Hop:
    link: Link
    upper: Item
    lower: Item
    rising: bool
    top: Port = field(init=False)
    bottom: Port = field(init=False)

    def other(self, item: Item) -> Item:
        return self.lower if item is self.upper else self.upper


def layers_of(diagram: Diagram) -> list[list[Item]]:
    items = {box.id: Item(box, width=natural_width(box)) for box in diagram.boxes}
    links = sorted((link for link in diagram.links if link.source != link.target), key=lambda link: link.back)
    for link in diagram.links:
        if link.source == link.target:
            items[link.source].loops.append(link)

    # Boxes take the even levels. An odd one exists only if a link between its two neighbours has a label.
    level = {box: 2 * rank for box, rank in _ranks(list(items), links).items()}
    ends = {link: sorted((link.source, link.target), key=level.__getitem__) for link in links}
    levels = set(level.values())
    levels |= {level[one] + 1 for link, (one, other) in ends.items() if link.label and level[other] - level[one] == 2}

    layers: dict[int, list[Item]] = {number: [] for number in sorted(levels)}
    for box, item in items.items():
        layers[level[box]].append(item)
    for link, (upper, lower) in ends.items():
        rising = link.source == lower
        passes = {number: Item() for number in range(level[upper] + 1, level[lower]) if number in levels}
        for number, item in passes.items():
            layers[number].append(item)
        if link.label:
            nearest = passes[max(passes) if rising else min(passes)]
            nearest.label, nearest.width = link.label, cell_len(link.label)
        for one, other in pairwise([items[upper], *passes.values(), items[lower]]):
            hop = Hop(link, one, other, rising)
            one.below.append(hop)
            other.above.append(hop)
    return list(layers.values())


def _ranks(boxes: list[str], links: list[Link]) -> dict[str, int]:
    """The longest path to each box, with every link that would close a cycle turned round."""
    sources: dict[str, list[str]] = {box: [] for box in boxes}
    neighbours = defaultdict(list)
    for link in links:
        neighbours[link.source].append(link.target)
        neighbours[link.target].append(link.source)
        if not link.back:
            sources[link.target].append(link.source)
    ranks: dict[str, int] = {}
    for group in components(sources):
        for box in group:
            ranks[box] = max((ranks[other] + 1 for other in neighbours[box] if other in ranks), default=0)
    return ranks
