"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

from workbench.values import Json, as_text

# A spreadsheet takes a cell that starts with one of these for a formula. Some also take their full-width forms.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def csv_text(heading: Sequence[str], rows: Iterable[Sequence[Json]]) -> str:
    """Return a table as CSV. Null is an empty cell, and a list or an object is its JSON."""
    written = io.StringIO()
    writer = csv.writer(written)
    writer.writerow(map(_cell, heading))
    writer.writerows(map(_cell, row) for row in rows)
    return written.getvalue()


def _cell(value: Json) -> str:
    if value is None:
        return ""
    text = as_text(value)
    if isinstance(value, str) and text.lstrip().startswith(_FORMULA_STARTS):
        return f"'{text}"
    return text
