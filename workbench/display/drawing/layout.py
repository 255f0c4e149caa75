"""Turns a diagram into cells. Links run downward, and back links upward."""

from collections import defaultdict

from rich.cells import cell_len

from workbench.display.drawing.canvas import BOX_HEIGHT, Canvas, Layout, Point, Rectangle, natural_width
from workbench.display.drawing.diagram import Diagram
from workbench.display.drawing.layers import LOOP_WIDTH, Hop, Vertex, layers_of
from workbench.display.drawing.ordering import order
from workbench.display.drawing.placement import place
from workbench.display.drawing.ports import assign_ports, straighten
from workbench.display.drawing.tracks import lay_tracks
from workbench.display.text import one_line

_LONGEST_TEXT = 48
# In a listed diagram, the column of the line that the links share, and that of the boxes below the first.
_TRUNK = 2
_INDENT = 6


def lay_out(diagram: Diagram) -> Layout:
    """Lay out a diagram, the same way each time. Every link must name boxes of the diagram."""
    diagram = fitted(diagram)
    canvas = Canvas()
    if diagram.listed:
        _draw_list(diagram, canvas)
    else:
        _draw_layers(diagram, canvas)
    return canvas.finish()


def fitted(diagram: Diagram) -> Diagram:
    """Return the diagram with each of its texts made into one short line."""
    return diagram._replace(
        boxes=tuple(box._replace(label=_fit(box.label), badge=_fit(box.badge)) for box in diagram.boxes),
        links=tuple(link._replace(label=_fit(link.label)) for link in diagram.links),
    )


def _fit(text: str) -> str:
    line = one_line(text, _LONGEST_TEXT)
    return line if cell_len(line) else ""


def _draw_list(diagram: Diagram, canvas: Canvas) -> None:
    rows = {}
    y = 0
    for box in diagram.boxes:
        height = BOX_HEIGHT if box.has_border else 1
        if y == 0:
            x = 0
        elif box.small:
            x = _INDENT + 1  # It has no border for the arrowhead to touch.
            box = box._replace(indent=0)
        else:
            x = _INDENT
        canvas.box(box, Rectangle(x, y, natural_width(box), height))
        rows[box.id] = y + height // 2
        y += height
    for link in diagram.links:
        y = rows[link.target]
        canvas.link(link.id, [(_TRUNK, BOX_HEIGHT - 1), (_TRUNK, y), (_INDENT, y)])


def _draw_layers(diagram: Diagram, canvas: Canvas) -> None:
    layers = layers_of(diagram)
    order(layers)
    assign_ports(layers)
    place(layers)
    straighten(layers)
    bends = _assign_rows(layers, is_slim=any(box.slim for box in diagram.boxes))

    vertices = [vertex for layer in layers for vertex in layer]
    paths: dict[int, list[Hop]] = defaultdict(list)
    for vertex in vertices:
        if vertex.box:
            canvas.box(vertex.box, Rectangle(vertex.x, vertex.y, vertex.width, vertex.height))
            _draw_loops(vertex, canvas)
            _draw_returns(vertex, canvas)
        for hop in vertex.below:
            paths[hop.link.id].append(hop)
    for link, hops in paths.items():
        first, last = hops[0], hops[-1]
        corners = [(first.top.x, first.upper.y + first.upper.height - 1)]
        corners += [corner for hop in hops for corner in bends[hop]]
        corners.append((last.bottom.x, last.lower.y))
        if first.rising:
            corners.reverse()
        canvas.link(link, corners)
    for vertex in vertices:
        if vertex.label:
            canvas.label(vertex.above[0].link.id, vertex.label, vertex.x, vertex.y)


def _assign_rows(layers: list[list[Vertex]], is_slim: bool) -> dict[Hop, list[Point]]:
    """Set each vertex's row, and give the corners of each hop from the top down."""
    bends: dict[Hop, list[Point]] = defaultdict(list)
    y = 0
    for layer in layers:
        height = max(vertex.height for vertex in layer)
        for vertex in layer:
            vertex.y = y
            if not vertex.box:
                vertex.y += (height - 1) // 2  # A label goes halfway down the layer.
        y += height
        hops = [hop for vertex in layer for hop in vertex.below]
        # Arrowheads take a row of their own, above or below the tracks.
        heads_above = int(any(hop.rising and hop.upper.box for hop in hops))
        heads_below = int(any(not hop.rising and hop.lower.box for hop in hops))
        bars = lay_tracks(hops)
        for bar in bars:
            row = y + heads_above + bar.track
            for hop in bar.hops:
                # A hop whose bar was split goes from its port to a spare column, and from there to its other port.
                start = hop.top.x
                if bends[hop]:
                    start, _ = bends[hop][-1]
                end = hop.bottom.x
                if end not in bar.bottoms:
                    end = min(bar.bottoms)
                bends[hop] += [(start, row), (end, row)]
        tracks = max((bar.track + 1 for bar in bars), default=0)
        # Between two boxes a link needs a cell of line beside its arrowhead, to show its state.
        joins_two_boxes = any(hop.upper.box and hop.lower.box for hop in hops)
        least = 2 if joins_two_boxes else 1
        if is_slim:
            least -= 1
        y += max(least, heads_above + tracks + heads_below)
    return bends


def _draw_loops(vertex: Vertex, canvas: Canvas) -> None:
    edge = vertex.x + vertex.width - 1
    turn = edge + LOOP_WIDTH
    first = vertex.y + (vertex.height - len(vertex.returns) - 2 * len(vertex.loops)) // 2
    for number, loop in enumerate(vertex.loops):
        y = first + 2 * number
        canvas.link(loop.id, [(edge, y), (turn, y), (turn, y + 1), (edge, y + 1)])
        if loop.label:
            canvas.label(loop.id, loop.label, turn + 2, y)


def _draw_returns(vertex: Vertex, canvas: Canvas) -> None:
    edge = vertex.x + vertex.width - 1
    first = vertex.y + int(vertex.has_border) + 2 * len(vertex.loops)
    for y, row in enumerate(vertex.returns, first):
        x = edge + 2
        for link, text in row:
            if vertex.has_border:
                canvas.stub(link, edge, y)
            canvas.label(link, text, x, y)
            x += cell_len(text) + 1
