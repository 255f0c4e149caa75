"""Styled text. Whatever a user or a model wrote reaches the terminal through `strip` or `content`, and no other way.

Colours are the terminal's sixteen by name; each theme says what they look like.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.strip import Strip

from workbench.display.formatting import COLOURS, GLYPHS, ago, duration
from workbench.display.text import one_line, safe

DIM, KEY, HEADING = "bright_black", "bold blue", "bold blue"
SCRIPTED, FORKED = "magenta", "cyan"


class Part(NamedTuple):
    text: str
    style: str | Style = ""
    click: str = ""
    """The action that a click runs."""


BREAKPOINT = Part("◆", "bold red")


def strip(parts: Iterable[Part]) -> Strip:
    """One line."""
    return Strip([Segment(_flat(part.text), style_of(part)) for part in parts if part.text])


def content(text: str) -> Content:
    """For Textual's own widgets, which would read a plain string as markup."""
    return Content(safe(text))


def _flat(text: str) -> str:
    return safe(text).replace("\n", " ").replace("\t", " ")


def style_of(part: Part) -> Style:
    return _style(part.style, part.click)


@lru_cache(1024)
def _style(style: str | Style, click: str) -> Style:
    parsed = Style.parse(style) if isinstance(style, str) else style
    return parsed + Style(meta={"@click": click}) if click else parsed


def width_of(parts: Iterable[Part]) -> int:
    return sum(cell_len(_flat(part.text)) for part in parts)


def spread(left: Sequence[Part], right: Sequence[Part], width: int) -> list[Part]:
    """`right` at the right edge, and as much of `left` as fits."""
    room = width - width_of(right) - bool(right)
    fitted = []
    for part in left:
        cells = cell_len(_flat(part.text[: room * 8 + 8]))
        if cells > room:
            indent = " " * min(max(room, 0), len(part.text) - len(part.text.lstrip(" ")))
            fitted.append(part._replace(text=indent + one_line(part.text, room - len(indent))))
            break
        fitted.append(part)
        room -= cells
    return [*fitted, Part(" " * (width - width_of(fitted) - width_of(right))), *right]


def joined(parts: Iterable[Part], separator: str = " · ") -> list[Part]:
    line: list[Part] = []
    for part in parts:
        if part.text:
            line += [Part(separator, DIM), part] if line else [part]
    return line


def elapsed(ms: int, status: str) -> str:
    """A wait is counted in whole minutes, so that a screen with nothing running stays still."""
    if status != "paused":
        return duration(ms)
    return ago(ms).replace("now", "<1m")


def glyph(status: str) -> Part:
    return Part(f"{GLYPHS.get(status, '?')} ", COLOURS.get(status, ""))


def status_part(status: str) -> Part:
    mark = glyph(status)
    return mark._replace(text=mark.text + status)
