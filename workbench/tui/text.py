"""A line of styled text is a list of `Part`s. This module measures, fits and draws such lines.

Whatever a user or a model wrote reaches the terminal through `strip` or `content`, which remove control characters.
Styles name the terminal's sixteen colours, and each theme says what those look like.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.strip import Strip

from workbench.display.formatting import COLOURS, GLYPHS, ago, duration
from workbench.display.text import one_line, safe
from workbench.records.enums import Status

DIM = "bright_black"
KEY = "bold blue"
HEADING = "bold blue"
SCRIPTED = "magenta"
FORKED = "cyan"

PENDING: Final = "pending"
"""What is shown as the status of a node or an item that has not started. It has no step yet, and so no `Status`."""

_MOST_CHARACTERS_PER_CELL = 8


class Part(NamedTuple):
    """A part is a piece of text with one style."""

    text: str
    style: str | Style = ""
    click: str = ""
    """The action that a click runs."""


BREAKPOINT = Part("◆", "bold red")


def click_action(action_id: str) -> str:
    """Return the `click` of a part that runs one of the main screen's actions."""
    return f"screen.act({action_id!r})"


def strip(parts: Iterable[Part]) -> Strip:
    """Draw the parts as one line, without control characters."""
    return Strip([Segment(_flat(part.text), style_of(part)) for part in parts if part.text])


def content(text: str) -> Content:
    """Make text safe for Textual's own widgets, which would read a plain string as markup."""
    return Content(safe(text))


def _flat(text: str) -> str:
    return safe(text).replace("\n", " ").replace("\t", " ")


def style_of(part: Part) -> Style:
    """Return the part's Rich style, which also carries its click action."""
    return _style(part.style, part.click)


@lru_cache(1024)
def _style(style: str | Style, click: str) -> Style:
    parsed = Style.parse(style) if isinstance(style, str) else style
    if click:
        return parsed + Style(meta={"@click": click})
    return parsed


def width_of(parts: Iterable[Part]) -> int:
    """Return how many terminal cells the parts take."""
    return sum(cell_len(_flat(part.text)) for part in parts)


def spread(left: Sequence[Part], right: Sequence[Part], width: int) -> list[Part]:
    """Fill a line with `right` at its right edge, and as much of `left` as fits before that."""
    room = width - width_of(right)
    if right:
        room -= 1  # Keep a space between the two sides.
    fitted = []
    for part in left:
        # A text may be megabytes long, so measure no more of it than could fit.
        cells = cell_len(_flat(part.text[: (room + 1) * _MOST_CHARACTERS_PER_CELL]))
        if cells > room:
            leading_spaces = len(part.text) - len(part.text.lstrip(" "))
            indent = " " * min(max(room, 0), leading_spaces)
            fitted.append(part._replace(text=indent + one_line(part.text, room - len(indent))))
            break
        fitted.append(part)
        room -= cells
    return [*fitted, Part(" " * (width - width_of(fitted) - width_of(right))), *right]


def joined(parts: Iterable[Part], separator: str = " · ") -> list[Part]:
    """Put a separator between the parts, leaving out those that are empty."""
    line: list[Part] = []
    for part in parts:
        if not part.text:
            continue
        if line:
            line.append(Part(separator, DIM))
        line.append(part)
    return line


def elapsed(ms: int, status: str) -> str:
    """Write how long something has taken. A pause counts in whole minutes, so that an idle screen stays still."""
    if status != Status.PAUSED:
        return duration(ms)
    return ago(ms).replace("now", "<1m")


def glyph(status: str) -> Part:
    """Return the coloured sign of a `Status`, or of `PENDING`, followed by a space."""
    return Part(f"{GLYPHS.get(status, '?')} ", COLOURS.get(status, ""))


def status_part(status: str) -> Part:
    """Return a status as its sign and its name."""
    mark = glyph(status)
    return mark._replace(text=mark.text + status)
