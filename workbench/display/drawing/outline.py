"""Lays a graph out as a list: a line for each box, followed by the links that leave it."""

from collections import Counter, defaultdict

from rich.cells import cell_len

from workbench.display.drawing.canvas import Canvas, Layout, Rectangle, natural_width
from workbench.display.drawing.diagram import Box, Diagram, Link
from workbench.display.drawing.layout import fitted
from workbench.display.drawing.returns import RETURN

_MARGIN = 1  # for the sign of a breakpoint
_ARROW = len(" ─▶")


def outline(diagram: Diagram, width: int) -> Layout:
    """Give each box one line. A line that is wider than `width` loses its labels, and then its last links."""
    diagram = fitted(diagram)
    leaving = defaultdict(list)
    for link in diagram.links:
        leaving[link.source].append(link)
    names = {box.id: box.label for box in diagram.boxes}
    boxes = [box._replace(small=True, indent=_MARGIN) for box in _in_running_order(diagram, leaving)]
    column = min(max(map(natural_width, boxes), default=0), 2 * width // 3)
    canvas = Canvas()
    for y, box in enumerate(boxes):
        canvas.box(box, Rectangle(0, y, column, 1))
        links = sorted(leaving[box.id], key=lambda link: link.back)
        for link in links:
            canvas.link(link.id, [(column, y), (column + _ARROW, y)])
        x = column + _ARROW
        for link, text in zip(links, _texts(links, names, width - x), strict=False):
            canvas.label(link.id, text, x + 1, y)
            x += 1 + cell_len(text)
    return canvas.finish()


def _texts(links: list[Link], names: dict[str, str], room: int) -> list[str]:
    """Write where each link leads, in as much detail as there is room for."""
    targets = [f"{RETURN} {names[link.target]}" if link.back else names[link.target] for link in links]
    texts = [
        target if link.label in ("", names[link.target]) else f"{target} ({link.label})"
        for link, target in zip(links, targets, strict=True)
    ]
    shown = len(targets) + 1
    while shown > 1 and cell_len(", ".join(texts)) >= room:
        shown -= 1
        texts = targets[:shown]
        if shown < len(targets):
            texts.append(f"+{len(targets) - shown}")
    return [*(f"{text}," for text in texts[:-1]), *texts[-1:]]


def _in_running_order(diagram: Diagram, leaving: dict[str, list[Link]]) -> list[Box]:
    """Put each box after all that lead to it, and follow one branch to its end before beginning the next."""
    boxes = {box.id: box for box in diagram.boxes}
    awaited = Counter(link.target for link in diagram.links if not link.back)
    ready = [box for box in reversed(boxes) if not awaited[box]]
    ordered = []
    while ready:
        box = boxes.pop(ready.pop())
        ordered.append(box)
        for link in reversed(leaving[box.id]):
            if not link.back:
                awaited[link.target] -= 1
                if not awaited[link.target]:
                    ready.append(link.target)
    return [*ordered, *boxes.values()]
