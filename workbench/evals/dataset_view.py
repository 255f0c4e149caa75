"""One screen for a task over a dataset."""

from collections import Counter
from collections.abc import Sequence

from workbench.display.formatting import count, money
from workbench.display.lines import Line, Segment, paragraph, table
from workbench.display.text import one_line
from workbench.evals.outcomes import DatasetResult
from workbench.evals.scores import Comparison, Row, Scores

_INDENT = 4
_CONFUSIONS_SHOWN = 5
ROWS_SHOWN = 8


def render_dataset(found: DatasetResult, width: int, rows_shown: int) -> list[Line]:
    """Draw the scores, the comparison, the commonest confusions and the first wrong rows."""
    if not found.rows:
        return []
    lines = paragraph(_accuracy(found), width, "bold", _INDENT)
    lines += paragraph(_other_figures(found.scores), width, "", _INDENT)
    if found.against:
        lines += [[], *paragraph(in_plain_words(found.against), width, _colour_of(found.against), _INDENT)]
    lines += _confusions(found, width)
    if not found.against:
        return lines + _rows(found, "Wrong", found.wrong, width, rows_shown)
    broken = {row.number for row in found.broken}
    still_wrong = [row for row in found.wrong if row.number not in broken]
    groups = {"Broken": found.broken, "Fixed": found.fixed, "Still wrong": still_wrong}
    filled = {title: rows for title, rows in groups.items() if rows}
    for title, rows in filled.items():
        lines += _rows(found, title, rows, width, max(1, rows_shown // len(filled)))
    return lines


def in_plain_words(against: Comparison) -> str:
    """Say how a result compares with the saved one, and whether that could be chance."""
    if not against.fixed and not against.broken:
        return "No different from the saved results: the same rows are right."
    counts = f"{count(against.fixed, 'row')} fixed and {against.broken:,} broken"
    p = "p < 0.001" if against.p < 0.001 else f"p = {against.p:.3f}"
    if not against.is_significant:
        return f"Against the saved results, {counts}. That could well be chance ({p})."
    direction = "Worse" if against.is_worse else "Better"
    return f"{direction} than the saved results: {counts}. That is unlikely to be chance ({p})."


def _colour_of(against: Comparison) -> str:
    if not against.is_significant:
        return "yellow"
    return "red" if against.is_worse else "green"


def _accuracy(found: DatasetResult) -> str:
    scores = found.scores
    right = f"{scores.rows - len(found.wrong):,} of {count(scores.rows, 'row')}"
    return f"Accuracy {scores.accuracy:.1%} ({right}) · 95% interval {scores.low:.1%} to {scores.high:.1%}"


def _other_figures(scores: Scores) -> str:
    figures = [] if scores.macro_f1 is None else [f"macro F1 {scores.macro_f1:.3f}"]
    figures += [count(scores.errors, "error"), money(scores.cost_micros)]
    if scores.cost_micros:
        figures[-1] += f", or {money(scores.cost_micros * 1000 // scores.rows)} for 1,000 rows"
    return " · ".join(figures)


def _confusions(found: DatasetResult, width: int) -> list[Line]:
    wanted = Counter(row.want for row in found.rows)
    mixed = Counter((row.want, row.got) for row in found.rows if row.got is not None and row.got != row.want)
    if not mixed:
        return []
    rows: list[list[str | Segment]] = [
        [f"{times:,} of {wanted[want]:,}", want or "", (got, "red")]
        for (want, got), times in mixed.most_common(_CONFUSIONS_SHOWN)
    ]
    title = _title("Commonest confusions", len(rows), len(mixed))
    return _section(title, table(["rows", "wanted", "got"], rows, width - _INDENT), width)


def _rows(found: DatasetResult, title: str, rows: Sequence[Row], width: int, most: int) -> list[Line]:
    if not rows:
        return []
    room = width - _INDENT
    cells: list[list[str | Segment]] = [
        [
            found.name_of(row),
            (one_line(_what_happened(row), room * 3 // 5), "green" if row.passed else "red"),
            one_line(row.input, room),
        ]
        # Files are often sorted by label, so the sample is spread over all of them.
        for row in rows[:: max(1, len(rows) // most)][:most]
    ]
    return _section(_title(title, len(cells), len(rows)), table([], cells, room), width)


def _what_happened(row: Row) -> str:
    if row.error:
        return row.error
    if row.got != row.want:
        return f"{row.got}, not {row.want}"
    return row.missed or row.got or "passed"


def _title(title: str, shown: int, total: int) -> str:
    return f"{title} ({total:,})" if shown == total else f"{title} ({shown} of {total:,})"


def _section(title: str, lines: list[Line], width: int) -> list[Line]:
    return [[], *paragraph(title, width, "bold", _INDENT), *([(" " * _INDENT, ""), *line] for line in lines)]
