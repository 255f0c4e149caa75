"""Sorts boxes into layers, and cuts links into hops that each join two neighbouring layers."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from rich.cells import cell_len

from workbench.definitions.graph.topology import components
from workbench.display.drawing.canvas import BOX_HEIGHT, natural_width
from workbench.display.drawing.diagram import Box, Diagram, Link
from workbench.display.drawing.returns import return_rows, row_width

LOOP_WIDTH = 3


@dataclass(eq=False)
class Vertex:
    """A box, or the place where a link passes through a layer, perhaps with its label."""

    box: Box | None = None
    label: str = ""
    width: int = 1
    loops: list[Link] = field(default_factory=list)
    returns: list[list[tuple[int, str]]] = field(default_factory=list)
    """The rows of text for its named links."""
    above: list["Hop"] = field(default_factory=list)
    below: list["Hop"] = field(default_factory=list)
    place: int = 0
    """Its position among the vertices of its layer."""
    x: int = 0
    y: int = 0

    @property
    def height(self) -> int:
        """The number of rows that it takes, which grows with its self-loops and named links."""
        height = max(1, 2 * len(self.loops) + len(self.returns))
        if self.has_border:
            height += BOX_HEIGHT - 1
        return height

    @property
    def has_border(self) -> bool:
        """Whether it is a box that is drawn with a border."""
        return self.box is not None and self.box.has_border

    @property
    def reach(self) -> int:
        """The width with the self-loops and named links, which hang on the right."""
        loops = [LOOP_WIDTH + 1 + cell_len(loop.label) for loop in self.loops]
        return self.width + max([0, *loops, *map(row_width, self.returns)])

    def distance_to(self, right: "Vertex") -> int:
        """Return the least difference in `x` to the next vertex of the layer."""
        bare_lines = not (self.box or self.label or right.box or right.label)
        return self.reach + (1 if bare_lines else 2)


@dataclass(eq=False)
class Port:
    """Where one or more hops meet the top or bottom of a vertex."""

    vertex: Vertex
    hops: list["Hop"]
    offset: int = 0

    @property
    def x(self) -> int:
        """The port's column."""
        return self.vertex.x + self.offset


@dataclass(eq=False)
class Hop:
    """The part of a link between two neighbouring layers."""

    link: Link
    upper: Vertex
    lower: Vertex
    rising: bool
    """Whether the link runs from the lower vertex to the upper one."""
    top: Port = field(init=False)
    bottom: Port = field(init=False)

    def other(self, vertex: Vertex) -> Vertex:
        """Return the vertex at the hop's other end."""
        return self.lower if vertex is self.upper else self.upper


def layers_of(diagram: Diagram) -> list[list[Vertex]]:
    """Return the layers from the top down, with their vertices joined by hops."""
    vertices = {box.id: Vertex(box, width=natural_width(box)) for box in diagram.boxes}
    links = [link for link in _between_boxes(diagram) if not link.named]
    named = defaultdict(list)
    for link in diagram.links:
        if link.source == link.target:
            vertices[link.source].loops.append(link)
        elif link.named:
            named[link.source].append(link)
    names = {box.id: box.label for box in diagram.boxes}
    for each in diagram.boxes:
        vertices[each.id].returns = return_rows(each, named[each.id], names)

    # Boxes take the even levels. An odd one exists only if a link between its two neighbours has a label.
    level = {box: 2 * rank for box, rank in ranks_of(diagram).items()}
    ends = {link: sorted((link.source, link.target), key=level.__getitem__) for link in links}
    levels = set(level.values())
    for link, (upper, lower) in ends.items():
        if link.label and level[lower] - level[upper] == 2:
            levels.add(level[upper] + 1)

    layers: dict[int, list[Vertex]] = {number: [] for number in sorted(levels)}
    for box, vertex in vertices.items():
        layers[level[box]].append(vertex)
    for link, (upper, lower) in ends.items():
        rising = link.source == lower
        passes = {number: Vertex() for number in range(level[upper] + 1, level[lower]) if number in levels}
        for number, vertex in passes.items():
            layers[number].append(vertex)
        if link.label:
            # The label goes in the layer that is nearest to the link's source.
            nearest = passes[max(passes) if rising else min(passes)]
            nearest.label = link.label
            nearest.width = cell_len(link.label)
        for one, other in pairwise([vertices[upper], *passes.values(), vertices[lower]]):
            hop = Hop(link, one, other, rising)
            one.below.append(hop)
            other.above.append(hop)
    return list(layers.values())


def _between_boxes(diagram: Diagram) -> list[Link]:
    """Return the links that are not self-loops, with the back links last."""
    return sorted((link for link in diagram.links if link.source != link.target), key=lambda link: link.back)


def ranks_of(diagram: Diagram) -> dict[str, int]:
    """Return the length of the longest path to each box, with every link that would close a cycle turned round."""
    sources: dict[str, list[str]] = {box.id: [] for box in diagram.boxes}
    neighbours = defaultdict(list)
    for link in _between_boxes(diagram):
        neighbours[link.source].append(link.target)
        neighbours[link.target].append(link.source)
        if not link.back:
            sources[link.target].append(link.source)
    ranks: dict[str, int] = {}
    for group in components(sources):
        for box in group:
            ranks[box] = max((ranks[other] + 1 for other in neighbours[box] if other in ranks), default=0)
    return ranks
