"""Back links that name the box they return to, where lines would tangle the drawing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rich.cells import cell_len

from workbench.display.drawing.diagram import Box, Diagram, Link

RETURN = "↺"
_LONGEST_LINE = 4  # in rows of boxes


def with_named_returns(diagram: Diagram, ranks: Mapping[str, int]) -> Diagram:
    """Mark each back link that is long, or whose source also leads back to other boxes."""
    returning = [link for link in diagram.links if link.back and link.source != link.target]
    targets = defaultdict(set)
    for link in returning:
        targets[link.source].add(link.target)
    named = {
        link.id
        for link in returning
        if len(targets[link.source]) > 1 or ranks[link.source] - ranks[link.target] > _LONGEST_LINE
    }
    return diagram._replace(links=tuple(link._replace(named=link.id in named) for link in diagram.links))


def return_rows(source: Box, links: Sequence[Link], names: Mapping[str, str]) -> list[list[tuple[int, str]]]:
    """Write a box's named links as rows of texts, each text with the id of its link.

    Beside a box with a border each link has a row and shows its label. A box of one row has only that row for them all.
    """
    if not links:
        return []
    if source.has_border:
        return [[(link.id, f"{RETURN} {names[link.target]} {_aside(link.label)}".rstrip())] for link in links]
    texts = [f"{names[link.target]}{'' if link is links[-1] else ','}" for link in links]
    texts[0] = f"{RETURN} {texts[0]}"
    return [[(link.id, text) for link, text in zip(links, texts, strict=True)]]


def row_width(row: Sequence[tuple[int, str]]) -> int:
    """Return the width of a row of texts, with a space before each."""
    return sum(1 + cell_len(text) for _, text in row)


def _aside(label: str) -> str:
    return f"({label})" if label else ""
