"""From a diagram to cells. Links run downward, and back links upward."""

from collections import defaultdict

from rich.cells import cell_len

from workbench.display.drawing.canvas import BOX_HEIGHT, Canvas, Layout, Point, Rectangle, natural_width
from workbench.display.drawing.diagram import Diagram
from workbench.display.drawing.layers import LOOP_WIDTH, Hop, Item, layers_of
from workbench.display.drawing.ordering import order
from workbench.display.drawing.placement import place
from workbench.display.drawing.ports import assign_ports, straighten
from workbench.display.drawing.tracks import lay_tracks
from workbench.display.text import one_line

_LONGEST_TEXT = 48
_TRUNK, _INDENT = 2, 6


def lay_out(diagram: Diagram) -> Layout:
    """The same diagram always gives the same layout. Every link must name boxes of the diagram."""
    diagram = diagram._replace(
        boxes=tuple(box._replace(label=_fit(box.label), badge=_fit(box.badge)) for box in diagram.boxes),
        links=tuple(link._replace(label=_fit(link.label)) for link in diagram.links),
    )
    canvas = Canvas()
    (_draw_list if diagram.listed else _draw_layers)(diagram, canvas)
    return canvas.finish()


def _fit(text: str) -> str:
    line = one_line(text, _LONGEST_TEXT)
    return line if cell_len(line) else ""


def _draw_list(diagram: Diagram, canvas: Canvas) -> None:
    rows, y = {}, 0
    for box in diagram.boxes:
        height = 1 if box.small else BOX_HEIGHT
        x = _INDENT + box.small if y else 0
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
    bends = _assign_rows(layers)

    items = [item for layer in layers for item in layer]
    paths: dict[int, list[Hop]] = defaultdict(list)
    for item in items:
        if item.box:
            canvas.box(item.box, Rectangle(item.x, item.y, item.width, item.height))
            _draw_loops(item, canvas)
        for hop in item.below:
            paths[hop.link.id].append(hop)
    for link, hops in paths.items():
        first, last = hops[0], hops[-1]
        corners = [(first.top.x, first.upper.y + first.upper.height - 1)]
        corners += [corner for hop in hops for corner in bends[hop]]
        corners.append((last.bottom.x, last.lower.y))
        canvas.link(link, corners[::-1] if first.rising else corners)
    for item in items:
        if item.label:
            canvas.label(item.above[0].link.id, item.label, item.x, item.y)


def _assign_rows(layers: list[list[Item]]) -> dict[Hop, list[Point]]:
    """Set each item's row, and give the corners of each hop from the top down."""
    bends: dict[Hop, list[Point]] = defaultdict(list)
    y = 0
    for layer in layers:
        height = max(item.height for item in layer)
        for item in layer:
            item.y = y if item.box else y + (height - 1) // 2
        y += height
        hops = [hop for item in layer for hop in item.below]
        heads_above = any(hop.rising and hop.upper.box for hop in hops)
        heads_below = any(not hop.rising and hop.lower.box for hop in hops)
        bars = lay_tracks(hops)
        for bar in bars:
            row = y + heads_above + bar.track
            for hop in bar.hops:
                start = bends[hop][-1][0] if bends[hop] else hop.top.x
                end = hop.bottom.x if hop.bottom.x in bar.bottoms else min(bar.bottoms)
                bends[hop] += [(start, row), (end, row)]
        tracks = max((bar.track + 1 for bar in bars), default=0)
        # Between two boxes a link needs a cell of line beside its arrowhead, to show its state.
        least = 2 if any(hop.upper.box and hop.lower.box for hop in hops) else 1
        y += max(least, heads_above + tracks + heads_below)
    return bends


def _draw_loops(item: Item, canvas: Canvas) -> None:
    edge = item.x + item.width - 1
    turn = edge + LOOP_WIDTH
    first = item.y + (item.height - 2 * len(item.loops)) // 2
    for number, loop in enumerate(item.loops):
        y = first + 2 * number
        canvas.link(loop.id, [(edge, y), (turn, y), (turn, y + 1), (edge, y + 1)])
        if loop.label:
            canvas.label(loop.id, loop.label, turn + 2, y)
