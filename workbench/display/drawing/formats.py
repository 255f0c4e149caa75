"""A diagram as plain text, or as the source of a Mermaid flowchart."""

import re

from workbench.display.drawing.diagram import Diagram
from workbench.display.drawing.layout import lay_out
from workbench.display.drawing.painting import paint
from workbench.display.text import safe

_MERMAID_SYNTAX = re.compile(r"[^\w ,.?!'()/=≠≥≤…-]")


def to_text(diagram: Diagram) -> str:
    """Draw a diagram as plain text, with no room kept for the marks of a run."""
    still = diagram._replace(boxes=tuple(box._replace(reserve=0) for box in diagram.boxes))
    return "\n".join("".join(segment.text for segment in line).rstrip() for line in paint(lay_out(still)))


def to_mermaid(diagram: Diagram) -> str:
    """Write a diagram as a Mermaid flowchart. Boxes get numbered ids, as a name such as `end` is a keyword."""
    ids = {box.id: f"n{number}" for number, box in enumerate(diagram.boxes)}
    lines = [f"flowchart {'LR' if diagram.listed else 'TD'}"]
    for box in diagram.boxes:
        text = _quoted(f"{box.label} {box.badge}")
        shape = f"([{text}])" if box.small else f"[{text}]"
        lines.append(f"    {ids[box.id]}{shape}")
    for link in diagram.links:
        label = f"|{_quoted(link.label)}|" if link.label else ""
        arrow = "-.->" if link.back else "-->"
        lines.append(f"    {ids[link.source]} {arrow}{label} {ids[link.target]}")
    return "\n".join(lines)


def _quoted(text: str) -> str:
    escaped = _MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", " ".join(safe(text).split()))
    return f'"{escaped or " "}"'
