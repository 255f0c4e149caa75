"""Two runs side by side."""

import json
from difflib import SequenceMatcher
from itertools import zip_longest

from rich.cells import set_cell_size

from workbench.analysis.diff import Diff, StepPair
from workbench.analysis.diff_outline import Fold, Outline, both_ran, is_same, outcome_of
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, count, duration, money
from workbench.display.lines import Line, Segment, heading, paragraph, table, wrapped
from workbench.display.text import one_line
from workbench.records.enums import Status
from workbench.records.results import Result
from workbench.records.views import StepView
from workbench.values import Json

_DIVIDER = " │ "
_ROWS_A_VALUE = 16
_ROWS_OF_THE_FORKED = 60
_CHARACTERS_BEFORE = 400
_CHARACTERS_COMPARED = 20_000


def render_diff(report: Diff, width: int) -> list[Line]:
    """Draw causes before effects: changed definitions, the forked step, where the runs parted, and what followed."""
    column = max(2, (width - len(_DIVIDER)) // 2)
    lines = _beside(_about("A", report.a, column), _about("B", report.b, column), column, "bold", "bold")
    for change in report.definitions:
        lines += heading(f"Definition of {change.name}: {change.field}", width)
        lines += _contrast(change.a, change.b, column)
    if not report.definitions:
        lines += [[], *paragraph("No definition that both use differs.", width, "dim")]

    outline = Outline(report)
    if forked := outline.forked:
        lines += _before_and_after(forked, width, column)
    if not report.parted:
        lines += heading("Both took the same path.", width)
    elif not outline.is_told_by_fork(report.parted.path):
        lines += heading(f"The paths parted at {report.parted.path or 'the top'}", width)
        lines += _beside(wrapped(report.parted.a, column), wrapped(report.parted.b, column), column)

    for fanout, items in outline.fanouts():
        lines += _items(fanout, items, width)
    for value in outline.values():
        lines += heading(f"{value.title} of {value.path or 'the run'}", width)
        lines += _contrast(value.a, value.b, column)
    rows = [_step_row(row) if isinstance(row, StepPair) else _fold_row(row) for row in outline.rows()]
    return lines + heading("Time and cost", width) + table(["step", "A", "B", "differs in"], rows, width)


def _before_and_after(pair: StepPair, width: int, column: int) -> list[Line]:
    """Draw what came of the step that was forked, whole and even if it is the same, as that is what was asked."""
    assert pair.a and pair.b
    lines = heading(f"Before and after: {pair.path or 'the run'}", width)
    lines += paragraph(f"Its input: {one_line(pair.b['input'], width - len('Its input: '))}", width, "dim")
    (a_figures, a_colour), (b_figures, b_colour) = _figures(pair.a), _figures(pair.b)
    lines += _beside(wrapped(a_figures, column), wrapped(b_figures, column), column, a_colour, b_colour)
    a, b = outcome_of(pair.a), outcome_of(pair.b)
    if a == b:
        rows = wrapped(_as_text(a)[:_CHARACTERS_COMPARED], column)[:_ROWS_A_VALUE]
        return lines + _beside(rows, ["the same"], column, "", "dim")
    return lines + _contrast(a, b, column, _ROWS_OF_THE_FORKED)


def _items(fanout: StepPair, items: list[StepPair], width: int) -> list[Line]:
    """Draw a row for each item of a fan-out or a batch that differs."""
    changed = [item for item in items if not is_same(item)]
    title = f"Items of {fanout.path or 'the batch'}: {len(changed):,} of {len(items):,} changed"
    rows: list[list[str | Segment]] = []
    for item in changed:
        step = item.b or item.a
        assert step
        given = one_line(step["input"], width // 4)
        if "input" in item.differs:
            given = f"(differs) {given}"
        rows.append([item.path.removeprefix(fanout.path), given, _item_cell(item.a, width), _item_cell(item.b, width)])
    return heading(title, width) + table(["item", "input", "A", "B"], rows, width)


def _item_cell(step: StepView | None, width: int) -> Segment:
    if step is None:
        return "no such item", "dim"
    return f"{GLYPHS[step['status']]} {one_line(outcome_of(step), width // 2)}", COLOURS[step["status"]]


def _step_row(pair: StepPair) -> list[str | Segment]:
    differs = ", ".join(pair.differs) if both_ran(pair) else ""
    return [pair.path or "(the run)", _figures(pair.a), _figures(pair.b), differs]


def _fold_row(fold: Fold) -> list[str | Segment]:
    a, b = (money(cost) if cost != 0 else "" for cost in (fold.a_micros, fold.b_micros))
    return [(f"⋮ {count(fold.steps, 'step')} {fold.reason}", "dim"), (a, "dim"), (b, "dim"), ""]


def _about(letter: str, run: Result, column: int) -> list[str]:
    figures = [f"{GLYPHS[run.status]} {run.status}", duration(run.duration_ms), money(run.cost_micros)]
    title = f"{letter}  {run.run_id[:SHORT]}  {run.agent}"
    if run.scripted:
        title += " (scripted)"
    return wrapped(f"{title}\n{' · '.join(figures)}", column)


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


def _contrast(a: Json, b: Json, column: int, most_rows: int = _ROWS_A_VALUE) -> list[Line]:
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
    if (more := len(lines) - most_rows) > 0:
        lines[most_rows:] = paragraph(f"… and {count(more, 'more row')}", 2 * column, "dim")
    return lines
