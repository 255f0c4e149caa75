"""Printing. Results go to stdout and all else to stderr, and no text reaches a terminal raw."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Sequence

import click

from workbench.display.text import one_line, safe
from workbench.errors import Aborted
from workbench.values import Json, clean_text

# Valid in JSON, but a terminal obeys them or a reader splits lines at them.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_MIN_LAST_COLUMN = 24
_PIPE_WIDTH = 200

_descriptor = 1


def guard_stdout() -> None:
    """Keep the real stdout for results. Whatever else writes to it, such as a tool's child process, goes to stderr."""
    global _descriptor
    if _descriptor == 1:
        with contextlib.suppress(OSError):
            _descriptor = os.dup(1)
            os.dup2(2, 1)


def on_terminal() -> bool:
    return os.isatty(_descriptor)


def interactive() -> bool:
    return os.isatty(0) and os.isatty(2)


def text(value: str) -> None:
    """A pipe gets the text exactly."""
    _write(safe(value) if on_terminal() else value)


def data(value: Json, *, one_line: bool = False) -> None:
    written = json.dumps(value, ensure_ascii=False, indent=None if one_line else 2)
    _write(_UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", written))


def line(*parts: str | tuple[str, str]) -> None:
    """Each part is text, or text and its colour."""
    coloured = on_terminal() and not os.environ.get("NO_COLOR")
    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    _write("".join(_paint(safe(words), colour if coloured else "") for words, colour in pairs).rstrip())


def table(heading: Sequence[str], rows: Sequence[Sequence[str | tuple[str, str]]]) -> None:
    """One line a row. The last column is cut to fit."""
    from rich.cells import cell_len

    cells = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    cells = [[(title, "dim") for title in heading], *cells] if heading else cells
    widths = [max(cell_len(row[column][0]) for row in cells) for column in range(len(cells[0]) - 1)]
    room = max(_MIN_LAST_COLUMN, width() - sum(widths) - 2 * len(widths))
    for *first, (last, last_colour) in cells:
        padded = [(w + " " * (size - cell_len(w) + 2), c) for (w, c), size in zip(first, widths, strict=True)]
        line(*padded, (one_line(last, room), last_colour))


def width() -> int:
    return (os.get_terminal_size(_descriptor).columns or 80) if on_terminal() else _PIPE_WIDTH


def say(message: str, colour: str = "", *, end: str = "\n") -> None:
    coloured = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    with contextlib.suppress(OSError):
        print(_paint(safe(message), colour if coloured else ""), file=sys.stderr, end=end, flush=True)


def _paint(words: str, colour: str) -> str:
    if colour in ("dim", "bold"):
        return click.style(words, dim=colour == "dim" or None, bold=colour == "bold" or None)
    return click.style(words, fg=colour) if colour else words


def _write(written: str) -> None:
    """A reader that has gone, as `head` does, stops neither the command nor its run."""
    rest = memoryview(clean_text(written if written.endswith("\n") else written + "\n").encode())
    try:
        while rest:
            rest = rest[os.write(_descriptor, rest) :]
    except BrokenPipeError:
        return
    except OSError as error:
        raise Aborted(f"Cannot print: {error.strerror}. Runs are kept, and `workbench runs` lists them.") from None
