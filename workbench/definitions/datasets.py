"""Reads the rows of a batch or an exam from a file as people really save it, and shapes them into inputs."""

import csv
import io
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeAlias

from workbench.definitions.parsing.decoding import decode_text
from workbench.errors import WorkbenchError, suggest
from workbench.expressions import ExpressionError, render
from workbench.values import MAX_BATCH_BYTES, MAX_INPUT_BYTES, MAX_ITEMS, Json, parse_json

_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv", ".tsv": "csv"}
_DELIMITERS = ",;\t|"
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_NO_DELIMITER = "\x1f"
_ROWS_SAMPLED = 50
_TITLE_ROWS = 5
_COLUMNS_LISTED = 20
_ROWS_READ = MAX_ITEMS + _TITLE_ROWS + 2
"""Enough to show that a file has too many items. Reading a million only to refuse them takes most of a gigabyte."""
_PLAIN_NAME = re.compile(r"[a-z][a-z0-9_]*")
_TITLE_LIKE = re.compile(r"(\S+ ){3}|\w.* (19|20)\d\d\b|: ")

Warn: TypeAlias = Callable[[str], object]
"""It is told of each guess that was made about a file."""


class _Row(NamedTuple):
    line: int
    """The line of the file on which the row starts."""
    cells: list[str]


class _Evenness(NamedTuple):
    rows: int
    """How many of the sampled rows have `width` cells."""
    width: int
    """The number of cells in the first row that the delimiter splits at all."""


def read_items(file: str, format: str | None, encoding: str | None = None, *, warn: Warn) -> list[Json]:
    """Return the items in a file, or in standard input for `-`. Without a format, the file's suffix decides."""
    text = _read_text(file, encoding, warn)
    format = format or _FORMATS.get(Path(file).suffix.lower(), "lines")
    if format == "csv":
        items = _rows(file, text, warn)
    elif format == "json":
        items = _array(file, text)
    elif format == "jsonl":
        items = [_value(file, line, number) for number, line in _lines(text)]
    else:
        items = [line.strip() for _, line in _lines(text)]
    _require_few(file, len(items))
    if not items:
        advice = "Give one a line, below the header." if format == "csv" else "Give one a line."
        raise WorkbenchError(f"{file} has no items. {advice}")
    return items


def inputs_from(template: Json, rows: list[Json]) -> list[Json]:
    """Fill in a template for each `row`. Raises WorkbenchError, naming the first row for which that cannot be done."""
    inputs = []
    for number, row in enumerate(rows, 1):
        try:
            inputs.append(render(template, {"row": row}))
        except ExpressionError as error:
            raise WorkbenchError(f"The input of row {number} cannot be made: {error}{_columns_of(row)}") from None
    return inputs


def missing_column(name: str, rows: list[Json]) -> str | None:
    """Say that no row has this column, and which there are. Returns None if some row has it."""
    if any(isinstance(row, dict) and name in row for row in rows):
        return None
    known = rows[0] if isinstance(rows[0], dict) else {}
    return f"The dataset has no column {name!r}.{suggest(name, known)}{_columns_of(rows[0])}"


def _columns_of(row: Json) -> str:
    if not isinstance(row, dict):
        return " These rows have no columns, so write `row` alone."
    return f" The columns are: {', '.join(islice(row, _COLUMNS_LISTED))}."


def _read_text(file: str, encoding: str | None, warn: Warn) -> str:
    try:
        with sys.stdin.buffer if file == "-" else Path(file).expanduser().open("rb") as source:
            data = source.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise WorkbenchError(f"Cannot read {file}: {error.strerror}.") from None
    if len(data) > MAX_INPUT_BYTES:
        raise WorkbenchError(f"{file} is over the limit of 16 MB. Split it.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise WorkbenchError(f"{file} is a spreadsheet or an archive, not text. Save it as CSV.")
    if encoding is not None:
        return _decode_as(file, data, encoding)
    try:
        return decode_text(data)
    except ValueError as error:
        if b"\0" in data:
            raise WorkbenchError(f"{file} cannot be read: {error}") from None
    warn(f"{file} is not UTF-8, so it is read as Windows-1252. If that is wrong, name its encoding.")
    return decode_text(data.decode("cp1252", errors="replace").encode())


def _decode_as(file: str, data: bytes, encoding: str) -> str:
    try:
        return decode_text(data.decode(encoding).encode())
    except LookupError:
        raise WorkbenchError(f"There is no encoding {encoding!r}. Give one such as utf-8, cp1251 or cp932.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise WorkbenchError(f"{file}:{line}: this is not {encoding} text. Name another encoding.") from None
    except ValueError:
        raise WorkbenchError(f"{file} is not {encoding} text. Name another encoding.") from None


def _require_few(file: str, items: int) -> None:
    if items > MAX_ITEMS:
        raise WorkbenchError(f"{file} has more than {MAX_ITEMS:,} items, which is the limit. Split it.")


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Give the lines that are not blank, with their numbers."""
    numbered = enumerate(io.StringIO(text), 1)
    return islice(((number, line.rstrip("\n")) for number, line in numbered if line.strip()), _ROWS_READ)


def _value(file: str, text: str, line: int) -> Json:
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        reason = error.msg
    except ValueError as error:
        reason = str(error)
    raise WorkbenchError(f"{file}:{line}: not valid JSON ({reason}). Mend it, or give --format lines for plain text.")


def _array(file: str, text: str) -> list[Json]:
    with suppress(ValueError, RecursionError):  # The next reading says what is wrong.
        # Count first, without keeping the objects.
        outline = json.loads(text, object_pairs_hook=lambda _: None)
        _require_few(file, len(outline) if isinstance(outline, list) else 0)
    items = _value(file, text, 1)
    if not isinstance(items, list):
        raise WorkbenchError(f"{file} must hold a JSON list. For one value a line, give --format jsonl.")
    return items


def _rows(file: str, text: str, warn: Warn) -> list[Json]:
    csv.field_size_limit(MAX_INPUT_BYTES)
    if declared := _DECLARED_DELIMITER.match(text):
        delimiter = declared[1]
        text = "\n" + text[declared.end() :]  # a blank line in its place keeps the line numbers right
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _evenness(text, candidate))
    rows = _split(file, text, delimiter)
    first_line = rows[0].line if rows else 0
    if (place := _table_after_gap(rows)) is not None:
        rows = _from_header(file, rows, place, warn)
    elif rows and _filled(rows[0].cells) == 1:
        if _evenness(text, delimiter).rows * 2 > min(len(rows), _ROWS_SAMPLED) - 1:
            rows = _without_title(file, rows, warn)
        elif len(rows[0].cells) == 1:
            rows = _split(file, text, _NO_DELIMITER)
    if not rows:
        return []
    (header_line, header), *body = rows
    names = [name.strip() for name in header]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise WorkbenchError(f"{file}:{header_line}: two columns are named {repeated[0]!r}. Rename one.")
    if header_line == first_line and body and _may_be_a_title(rows[0], body[0]):
        warn(f"{file}: the header is taken to be line {header_line}. If that is a title, delete it and run this again.")
    _require_few(file, len(body))
    if len(body) * sum(len(name) + len('"": "", ') for name in names) > MAX_BATCH_BYTES:
        raise WorkbenchError(f"{file}: with its column names in every row, it is over the limit of 256 MB. Split it.")
    return [_record(file, line, names, cells) for line, cells in body]


def _table_after_gap(rows: list[_Row]) -> int | None:
    """Find the header of an even table that stands below some narrower lines and a blank one."""
    for place, (above, row) in enumerate(pairwise(rows[: _TITLE_ROWS + 1]), 1):
        below = rows[place + 1 : _ROWS_SAMPLED]
        is_wider = _filled(row.cells) > max(_filled(title.cells) for title in rows[:place])
        is_even = below and all(len(other.cells) == len(row.cells) for other in below)
        if _has_gap(above, row) and is_wider and is_even:
            return place
    return None


def _has_gap(above: _Row, row: _Row) -> bool:
    return row.line > above.line + 1 + sum(cell.count("\n") for cell in above.cells)


def _may_be_a_title(first: _Row, second: _Row) -> bool:
    """A title with as many cells as the table cannot be told from a header for sure. These are the usual signs."""

    def has_plain_names(row: _Row) -> bool:
        return all(_PLAIN_NAME.fullmatch(cell.strip()) for cell in row.cells)

    if has_plain_names(first):
        return False
    return _has_gap(first, second) or has_plain_names(second) or any(map(_TITLE_LIKE.search, first.cells))


def _from_header(file: str, rows: list[_Row], place: int, warn: Warn) -> list[_Row]:
    warn(f"{file}: the header is taken to be line {rows[place].line}; what is above it is left out.")
    return rows[place:]


def _without_title(file: str, rows: list[_Row], warn: Warn) -> list[_Row]:
    """Drop the title above the header, for a file whose first row fills one cell while most rows fill several.

    Such a row may instead be a header above unquoted text, which is an error.
    """
    first = next((place for place, (_, cells) in enumerate(rows) if _filled(cells) > 1), None)
    if first is None:
        return rows
    title = rows[first - 1]
    header_line = rows[first].line
    if first > _TITLE_ROWS or (len(title.cells) == 1 and header_line == title.line + 1):
        raise WorkbenchError(
            f"{file}:{header_line}: this row has more columns than the first. If the first is a title, delete it. "
            "If it is the header, put quotes around the values that hold a separator."
        )
    return _from_header(file, rows, first, warn)


def _record(file: str, line: int, names: list[str], cells: list[str]) -> dict[str, str]:
    for column, cell in enumerate(cells):
        if cell.strip() and (column >= len(names) or not names[column]):
            raise WorkbenchError(
                f"{file}:{line}: column {column + 1} holds {cell[:40]!r}, but has no name in the header. "
                "Name it, put quotes around a value that holds the separator, or delete any title above the header."
            )
    return {name: cell.strip() for name, cell in zip_longest(names, cells, fillvalue="") if name}


def _split(file: str, text: str, delimiter: str) -> list[_Row]:
    """Return the rows that are not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    line = 1
    try:
        for cells in reader:
            if _filled(cells):
                rows.append(_Row(line, cells))
            if len(rows) == _ROWS_READ:
                break
            line = reader.line_num + 1
    except csv.Error:
        if delimiter == "\t":  # such files often quote nothing, so a quote is just a quote
            return [_Row(number, row.split("\t")) for number, row in _lines(text)]
        raise WorkbenchError(f'{file}:{line}: a quote is not closed properly. Inside quotes, write " as "".') from None
    return rows


def _evenness(text: str, delimiter: str) -> _Evenness:
    """Measure how well a delimiter fits the first rows. A greater result is a better fit."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    widths = [len(cells) for cells in islice(filter(_filled, reader), _ROWS_SAMPLED)]
    width = next((width for width in widths if width > 1), 0)
    return _Evenness(rows=widths.count(width), width=width)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
