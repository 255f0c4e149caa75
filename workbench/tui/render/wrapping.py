"""From a block to lines of a given width."""

from rich.console import Console, RenderableType
from rich.text import Text
from textual.strip import Strip

from workbench.display.text import safe
from workbench.tui.render.blocks import Block
from workbench.tui.text import DIM, Part, strip, style_of, width_of

_NARROWEST = 8
_CONSOLE = Console(force_terminal=True, color_system="standard", legacy_windows=False, tab_size=4)


def wrap(block: Block, width: int) -> list[Strip]:
    indent = width_of(block.lead)
    room = max(_NARROWEST, width - indent)
    lines = _lines(_renderable(block), room) if block.parts else []
    if block.is_markdown:
        filled = [number for number, parts in enumerate(lines) if any(part.text.strip() for part in parts)]
        lines = lines[filled[0] : filled[-1] + 1] if filled else []
    most = block.most_lines
    if most is not None and len(lines) > abs(most):
        lines = lines[most:] if most < 0 else [*lines[: most - 1], _with_ellipsis(lines[most - 1], room)]
    hang = (Part(" " * indent),)
    return [strip([*(hang if number else block.lead), *parts]) for number, parts in enumerate(lines or [[]])]


def _renderable(block: Block) -> RenderableType:
    if block.is_markdown:
        from workbench.tui.render.markdown import Prose

        return Prose(safe(block.parts[0].text))
    return Text.assemble(*((safe(part.text), style_of(part)) for part in block.parts), overflow="fold")


def _lines(renderable: RenderableType, width: int) -> list[list[Part]]:
    lines = _CONSOLE.render_lines(renderable, _CONSOLE.options.update(width=width, height=None), pad=False)
    return [[Part(segment.text, segment.style or "") for segment in segments] for segments in lines]


def _with_ellipsis(parts: list[Part], width: int) -> list[Part]:
    return [*(Part(s.text, s.style or "") for s in strip(parts).crop(0, width - 1)), Part("…", DIM)]
