"""Two runs side by side."""

import json
from difflib import SequenceMatcher
from itertools import zip_longest

from rich.cells import set_cell_size

from workbench.analysis.diff import ComparedKey, Diff, StepPair
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, count, duration, money
from workbench.display.lines import Line, Segment, heading, paragraph, table, wrapped
from workbench.records.enums import Status
from workbench.records.results import Result
from workbench.records.views import StepView
from workbench.values import Json

_DIVIDER = " │ "
_ROWS_A_VALUE = 16
_CHARACTERS_BEFORE = 400
_CHARACTERS_COMPARED = 20_000


def render_diff(report: Diff, width: int) -> list[Line]:
    """Draw where the runs parted, the values and definitions that differ, and a table of time and cost."""
    column = max(2, (width - len(_DIVIDER)) // 2)
    lines = _beside(_about("A", report.a, column), _about("B", report.b, column), column, "bold", "bold")
    if parted := report.parted:
        lines += heading(f"The paths parted at {parted.path or 'the top'}", width)
        lines += _beside(wrapped(parted.a, column), wrapped(parted.b, column), column)
    else:
        lines += heading("Both took the same path.", width)

    for pair in report.steps:
        if pair.a and pair.b and _both_ran(pair):
            for key in pair.differs:
                if key == "status":  # The table at the end shows it.
                    continue
                lines += heading(f"{key.capitalize()} of {pair.path or 'the run'}", width)
                lines += _contrast(_shown(pair.a, key), _shown(pair.b, key), column)
    for change in report.definitions:
        lines += heading(f"Definition of {change.name}: {change.field}", width)
        lines += _contrast(change.a, change.b, column)
    if not report.definitions:
        lines += [[], *paragraph("No definition that both use differs.", width, "dim")]

    rows: list[list[str | Segment]] = []
    for pair in report.steps:
        differs = ", ".join(pair.differs) if _both_ran(pair) else ""
        rows.append([pair.path or "(the run)", _figures(pair.a), _figures(pair.b), differs])
    return lines + heading("Time and cost", width) + table(["step", "A", "B", "differs in"], rows, width)


def _about(letter: str, run: Result, column: int) -> list[str]:
    figures = [f"{GLYPHS[run.status]} {run.status}", duration(run.duration_ms), money(run.cost_micros)]
    title = f"{letter}  {run.run_id[:SHORT]}  {run.agent}"
    if run.scripted:
        title += " (scripted)"
    return wrapped(f"{title}\n{' · '.join(figures)}", column)


def _both_ran(pair: StepPair) -> bool:
    return all(step and Status(step["status"]) != Status.SKIPPED for step in (pair.a, pair.b))


def _shown(step: StepView, key: ComparedKey) -> Json:
    may_go_on = Status(step["status"]) not in (Status.DONE, Status.FAILED, Status.CANCELLED)
    if key == "output" and step["output"] is None and may_go_on:
        return "none yet"
    return step[key]


def _figures(step: StepView | None) -> Segment:
    if step is None:
        return "", ""
    status = Status(step["status"])
    figures = status.value if status == Status.SKIPPED else duration(step["duration_ms"])
    cost = "" if step["cost_micros"] == 0 else money(step["cost_micros"])
    how = " ".join(flag for flag in ("cached", "copied", "given") if step.get(flag))
    return f"{GLYPHS[status]} {figures} {cost} {how}", COLOURS[status]


def _beside(a: list[str], b: list[str], column: int, a_colour: str = "red", b_colour: str = "green") -> list[Line]:
    return [
        [(set_cell_size(left, column), a_colour), (_DIVIDER, "dim"), (right, b_colour)]
        for left, right in zip_longest(a, b, fillvalue="")
    ]


def _as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)


def _first_difference(a: str, b: str) -> int:
    for index, (one, other) in enumerate(zip_longest(a, b)):
        if one != other:
            return index
    return 0


def _contrast(a: Json, b: Json, column: int) -> list[Line]:
    """Draw the rows in which two values differ, each group with a row of context."""
    a_text, b_text = _as_text(a), _as_text(b)
    # Comparing long texts is slow, so only a window from just before the first difference is compared.
    start = max(0, _first_difference(a_text, b_text) - _CHARACTERS_BEFORE)
    end = start + _CHARACTERS_COMPARED
    left, right = wrapped(a_text[start:end], column), wrapped(b_text[start:end], column)
    lines: list[Line] = []
    for group in SequenceMatcher(None, left, right, autojunk=False).get_grouped_opcodes(1):
        _tag, first_row, *_ = group[0]
        if lines or start > 0 or first_row > 0:  # Some rows above this group are left out.
            lines += _beside(["⋮"], ["⋮"], column, "dim", "dim")
        for tag, a_from, a_to, b_from, b_to in group:
            if tag == "equal":
                lines += _beside(left[a_from:a_to], right[b_from:b_to], column, "dim", "dim")
            else:
                lines += _beside(left[a_from:a_to], right[b_from:b_to], column)
    if not lines:
        return paragraph(
            "They differ only in spacing, in type or in characters that cannot be shown.", 2 * column, "dim"
        )
    if (more := len(lines) - _ROWS_A_VALUE) > 0:
        lines[_ROWS_A_VALUE:] = paragraph(f"… and {count(more, 'more row')}", 2 * column, "dim")
    return lines
