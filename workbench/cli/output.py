"""Printing. Results go to stdout and all else to stderr, and no text reaches a terminal raw."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO, TypeAlias

import click

from workbench.display.text import one_line, safe
from workbench.errors import Aborted
from workbench.values import Json, clean_text

Part: TypeAlias = str | tuple[str, str]
"""Text, or text and its colour: a terminal colour's name, "dim", "bold" or ""."""
Row: TypeAlias = list[Part]

# Valid in JSON, but a terminal obeys them or a reader splits lines at them.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_COLUMN_GAP = 2
_MIN_LAST_COLUMN = 24
_PIPE_WIDTH = 200
_STDOUT = 1
_STDERR = 2

_descriptor = _STDOUT
"""Where results are written. It is global because file descriptors are: `guard_stdout` changes the whole process."""


def guard_stdout() -> None:
    """Keep the real stdout for results. Whatever else writes to it, such as a tool's child process, goes to stderr."""
    global _descriptor
    if _descriptor == _STDOUT:
        with contextlib.suppress(OSError):
            _descriptor = os.dup(_STDOUT)
            os.dup2(_STDERR, _STDOUT)


def stream() -> TextIO:
    """Return the real stdout as a file, for a protocol that is spoken on it."""
    return os.fdopen(_descriptor, "w", encoding="utf-8", closefd=False)


def on_terminal() -> bool:
    """Tell whether results go to a terminal."""
    return os.isatty(_descriptor)


def interactive() -> bool:
    """Tell whether a person can be asked something."""
    return os.isatty(0) and os.isatty(_STDERR)


def width() -> int:
    """Return how many cells a line of results may take."""
    if not on_terminal():
        return _PIPE_WIDTH
    return os.get_terminal_size(_descriptor).columns or 80


def text(value: str) -> None:
    """Print text as a result. A pipe gets it exactly as it is."""
    _write(safe(value) if on_terminal() else value)


def data(value: Json, *, one_line: bool = False) -> None:
    """Print a result as JSON."""
    _write_json(json.dumps(value, ensure_ascii=False, indent=None if one_line else 2))


def data_lines(values: Sequence[Json]) -> None:
    """Print results as JSON, one on each line."""
    if values:
        _write_json("\n".join(map(json.JSONEncoder(ensure_ascii=False).encode, values)))


def _write_json(written: str) -> None:
    _write(_UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", written))


def csv(heading: Sequence[str], rows: Iterable[Sequence[Json]]) -> None:
    """Print a result as CSV."""
    from workbench.display.spreadsheet import csv_text

    text(csv_text(heading, rows))


def line(*parts: Part) -> None:
    """Print one line of results, in colour on a terminal."""
    coloured = on_terminal() and not os.environ.get("NO_COLOR")
    painted = [_paint(safe(words), colour if coloured else "") for words, colour in map(_with_colour, parts)]
    _write("".join(painted).rstrip())


def table(heading: Sequence[str], rows: Sequence[Sequence[Part]]) -> None:
    """Print a table with one line for each row. The last column is cut to fit."""
    from rich.cells import cell_len

    cells = [[_with_colour(cell) for cell in row] for row in rows]
    if heading:
        cells.insert(0, [(title, "dim") for title in heading])
    *columns, _last_column = zip(*cells, strict=True)
    sizes = [max(cell_len(words) for words, _ in column) + _COLUMN_GAP for column in columns]
    room = max(_MIN_LAST_COLUMN, width() - sum(sizes))
    for *leading, (last, last_colour) in cells:
        padded = [
            (words + " " * (size - cell_len(words)), colour)
            for (words, colour), size in zip(leading, sizes, strict=True)
        ]
        line(*padded, (one_line(last, room), last_colour))


def say(message: str, colour: str = "", *, end: str = "\n") -> None:
    """Print a message for the person, on stderr."""
    coloured = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    with contextlib.suppress(OSError):
        print(_paint(safe(message), colour if coloured else ""), file=sys.stderr, end=end, flush=True)


def short_path(path: Path) -> str:
    """Write a path relative to the current folder, if it is below that."""
    if path.is_relative_to(Path.cwd()):
        return str(path.relative_to(Path.cwd()))
    return str(path)


def _with_colour(part: Part) -> tuple[str, str]:
    return (part, "") if isinstance(part, str) else part


def _paint(words: str, colour: str) -> str:
    if not colour:
        return words
    if colour == "dim":
        return click.style(words, dim=True)
    if colour == "bold":
        return click.style(words, bold=True)
    return click.style(words, fg=colour)


def _write(written: str) -> None:
    if not written.endswith("\n"):
        written += "\n"
    rest = memoryview(clean_text(written).encode())
    try:
        while rest:
            rest = rest[os.write(_descriptor, rest) :]
    except BrokenPipeError:
        return  # A reader that has gone, as `head` does, stops neither the command nor its run.
    except OSError as error:
        raise Aborted(f"Cannot print: {error.strerror}. Runs are kept, and `workbench runs` lists them.") from None
