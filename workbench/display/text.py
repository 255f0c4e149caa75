"""Makes anyone's text fit to print on a terminal."""

import json
import re
from collections.abc import Iterator

from workbench.values import Json

# C0 but tab and newline, DEL, C1, the marks that reorder or break lines, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CHARACTERS_PER_CELL = 8  # room for accents and joined emoji

_encode = json.JSONEncoder(ensure_ascii=False).iterencode


def safe(text: str) -> str:
    """Return the text with U+FFFD for each character that a terminal would obey instead of showing."""
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(value: Json, width: int) -> str:
    """Return the start of any value as one safe line of at most `width` cells, with an ellipsis if there is more."""
    from rich.cells import cell_len, set_cell_size  # slow to load, and most runs never get here

    if width < 1:
        return ""
    enough = (width + 1) * _CHARACTERS_PER_CELL
    line = ""
    for piece in _pieces(value, enough):
        spaced = re.sub(r"\s+", " ", piece)
        line += spaced.lstrip() if line[-1:] in ("", " ") else spaced
        if len(line) > enough:
            break
    cut_short = len(line) > enough
    line = safe(line.rstrip())
    if cut_short or cell_len(line) > width:
        return set_cell_size(line, width - 1).rstrip() + "…"
    return line


def short_name(name: str, width: int) -> str:
    """Fit a name into `width` cells by leaving out its middle, as long names tend to differ at their ends."""
    from rich.cells import cell_len

    if cell_len(name) <= width:
        return one_line(name, width)
    end = name[len(name) - max(0, width) // 2 :]
    while end and cell_len(end) > width // 2:
        end = end[1:]
    return one_line(name, width - cell_len(end)) + safe(end)


def _pieces(value: Json, size: int) -> Iterator[str]:
    """Yield a value's text a little at a time, so that a huge value costs no more than a small one."""
    texts = [value.lstrip()] if isinstance(value, str) else _encode(value)
    for text in texts:
        for start in range(0, len(text), size):
            yield text[start : start + size]
