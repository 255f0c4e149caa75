"""Changes, as diffs in colour: to a file, or to a draft that a person has edited."""

from workbench.display.diffs import diff_colour
from workbench.display.questions import edit_diff
from workbench.tui.render.blocks import Block, note, plain
from workbench.tui.text import DIM, Part
from workbench.values import Json

_MOST_LINES = 3000
_HEADING_LINES = 2


def diff_blocks(diff: str) -> list[Block]:
    """Write a unified diff."""
    lines = _lines_of(diff)
    return [*(note(row, DIM) for row in lines[:_HEADING_LINES]), *_hunks(lines[_HEADING_LINES:])]


def edit_blocks(draft: Json, value: Json) -> list[Block]:
    """Write how a person changed a draft. It has no file name, and its line numbers help nobody."""
    lines = _lines_of(edit_diff(draft, value))[_HEADING_LINES + 1 :]
    return _hunks([" …" if row.startswith("@") else row for row in lines])


def _lines_of(diff: str) -> list[str]:
    return diff.removesuffix("\n").split("\n")


def _hunks(lines: list[str]) -> list[Block]:
    """Each line's sign stands in the margin, so that the rest of a wrapped line cannot pass for another line."""
    blocks = []
    for row in lines[:_MOST_LINES]:
        colour = diff_colour(row)
        if row.startswith("@"):
            blocks += plain(row, colour)
        else:
            blocks += plain(row[1:].removesuffix("\r"), colour, (Part(f"{row[:1]} ", colour),))
    if len(lines) > _MOST_LINES:
        blocks.append(note(f"… and {len(lines) - _MOST_LINES:,} more lines. Copying takes them all.", "yellow"))
    return blocks
