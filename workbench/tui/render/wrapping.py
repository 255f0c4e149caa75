"""Wraps a block into lines of a given width."""

from rich.console import Console, RenderableType
from rich.text import Text
from textual.strip import Strip

from workbench.display.text import safe
from workbench.tui.render.blocks import Block
from workbench.tui.text import DIM, Part, strip, style_of, width_of

_NARROWEST = 8
_CONSOLE = Console(force_terminal=True, color_system="standard", legacy_windows=False, tab_size=4)


def wrap(block: Block, width: int) -> list[Strip]:
    """Draw a block as one or more lines of at most `width` cells."""
    if not block.parts:
        return [strip(block.lead)]
    indent = width_of(block.lead)
    room = max(_NARROWEST, width - indent)
    lines = _lines(_renderable(block), room)
    if block.is_markdown:
        lines = _without_blank_ends(lines)
    if block.most_lines is not None:
        lines = _limited(lines, block.most_lines, room)
    if not lines:
        return [strip(block.lead)]
    first, *others = lines
    padding = Part(" " * indent)
    return [strip([*block.lead, *first]), *(strip([padding, *parts]) for parts in others)]


def guess_height(block: Block, width: int) -> int:
    """Estimate how many lines `wrap` will give, in a small part of its time."""
    if not block.parts:
        return 1
    text = block.parts[-1].text
    return max(text.count("\n"), len(text) // width) + 1


def _without_blank_ends(lines: list[list[Part]]) -> list[list[Part]]:
    filled = [number for number, parts in enumerate(lines) if any(part.text.strip() for part in parts)]
    if not filled:
        return []
    return lines[filled[0] : filled[-1] + 1]


def _limited(lines: list[list[Part]], limit: int, width: int) -> list[list[Part]]:
    """Keep the first lines and end them with an ellipsis, or keep the last ones if the limit is negative."""
    if len(lines) <= abs(limit):
        return lines
    if limit < 0:
        return lines[limit:]
    return [*lines[: limit - 1], _with_ellipsis(lines[limit - 1], width)]


def _renderable(block: Block) -> RenderableType:
    if block.is_markdown:
        from workbench.tui.render.markdown import Prose

        return Prose(safe(block.parts[0].text))
    return Text.assemble(*((safe(part.text), style_of(part)) for part in block.parts), overflow="fold")


def _lines(renderable: RenderableType, width: int) -> list[list[Part]]:
    lines = _CONSOLE.render_lines(renderable, _CONSOLE.options.update(width=width, height=None), pad=False)
    return [[Part(segment.text, segment.style or "") for segment in segments] for segments in lines]


def _with_ellipsis(parts: list[Part], width: int) -> list[Part]:
    kept = [Part(segment.text, segment.style or "") for segment in strip(parts).crop(0, width - 1)]
    return [*kept, Part("…", DIM)]
