"""Draws graphs in terminal cells: lay one out once, then paint it for any state of a run.

The layout is a layered (Sugiyama) drawing. `agents` turns a definition into a `Diagram`. `layout` then puts its boxes
in `layers`, finds an `ordering` with few crossings, gives links their `ports`, chooses columns (`placement`), leads the
bends along `tracks`, and draws it all on a `canvas`. `painting` turns those cells into text.

A back link that would tangle the picture is written as a name (`returns`). `outline` is the other layout: a list.
"""

from workbench.display.drawing.agents import diagram_of
from workbench.display.drawing.canvas import Layout, Owner, Rectangle
from workbench.display.drawing.diagram import Box, Diagram, Link
from workbench.display.drawing.formats import to_mermaid, to_text
from workbench.display.drawing.layout import lay_out
from workbench.display.drawing.outline import outline
from workbench.display.drawing.painting import LinkState, Mark, Role, Segment, paint

__all__ = [
    "Box",
    "Diagram",
    "Layout",
    "Link",
    "LinkState",
    "Mark",
    "Owner",
    "Rectangle",
    "Role",
    "Segment",
    "diagram_of",
    "lay_out",
    "outline",
    "paint",
    "to_mermaid",
    "to_text",
]
