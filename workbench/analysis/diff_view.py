"""Two runs side by side."""

import json
from difflib import SequenceMatcher
from itertools import zip_longest

from rich.cells import set_cell_size

from workbench.analysis.diff import Diff, StepPair
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, count, duration, money
from workbench.display.lines import Line, Segment, heading, paragraph, table, wrapped
from workbench.records.results import Result
from workbench.values import Json, JsonObject

_DIVIDER = " │ "
_ROWS_A_VALUE = 16
_CHARACTERS_BEFORE, _CHARACTERS_COMPARED = 400, 20_000


def render_diff(report: Diff, width: int) -> list[Line]:
    column = max(2, (width - len(_DIVIDER)) // 2)
    lines = _beside(_about("A", report.a, column), _about("B", report.b, column), column, "bold", "bold")
    if parted := report.parted:
        lines += heading(f"The paths parted at {parted.path or 'the top'}", width)
        lines += _beside(wrapped(parted.a, column), wrapped(parted.b, column), column)
    else:
        lines += heading("Both took the same path.", width)

    for pair in report.steps:
        if pair.a and pair.b and _both_ran(pair):
            for key in (key for key in pair.differs if key != "status"):
                lines += heading(f"{key.capitalize()} of {pair.path or 'the run'}", width)
                lines += _contrast(_shown(pair.a, key), _shown(pair.b, key), column)
    for change in report.definitions:
        lines += heading(f"Definition of {change.name}: {change.field}", width)
        lines += _contrast(change.a, change.b, column)
    if not report.definitions:
        lines += [[], *paragraph("No definition that both use differs.", width, "dim")]

    rows: list[list[str | Segment]] = [
        [pair.path or "(the run)", _figures(pair.a), _figures(pair.b), ", ".join(pair.differs) * _both_ran(pair)]
        for pair in report.steps
    ]
    return lines + heading("Time and cost", width) + table(["step", "A", "B", "differs in"], rows, width)


def _about(letter: str, run: Result, column: int) -> list[str]:
    figures = [f"{GLYPHS[run.status]} {run.status}", duration(run.duration_ms), money(run.cost_micros)]
    title = f"{letter}  {run.run_id[:SHORT]}  {run.agent}{' (scripted)' * run.scripted}"
    return wrapped(f"{title}\n{' · '.join(figures)}", column)


def _both_ran(pair: StepPair) -> bool:
    return all(step and step["status"] != "skipped" for step in (pair.a, pair.b))


def _shown(step: JsonObject, key: str) -> Json:
    is_to_come = key == "output" and step[key] is None and step["status"] not in ("done", "failed", "cancelled")
    return "none yet" if is_to_come else step[key]


def _figures(step: JsonObject | None) -> Segment:
    if step is None:
        return "", ""
    status = step["status"]
    figures = status if status == "skipped" else duration(step["duration_ms"])
    cost = "" if step["cost_micros"] == 0 else money(step["cost_micros"])
    how = " ".join(how for how in ("cached", "copied", "given") if step.get(how))
    return f"{GLYPHS[status]} {figures} {cost} {how}", COLOURS[status]


def _beside(a: list[str], b: list[str], column: int, a_colour: str = "red", b_colour: str = "green") -> list[Line]:
    return [
        [(set_cell_size(left, column), a_colour), (_DIVIDER, "dim"), (right, b_colour)]
        for left, right in zip_longest(a, b, fillvalue="")
    ]


def _contrast(a: Json, b: Json, column: int) -> list[Line]:
    """The rows that differ, each group with a row of context."""
    texts = [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1) for value in (a, b)]
    first = next((at for at, (one, other) in enumerate(zip_longest(*texts)) if one != other), 0)
    start = max(0, first - _CHARACTERS_BEFORE)
    left, right = (wrapped(text[start : start + _CHARACTERS_COMPARED], column) for text in texts)
    lines: list[Line] = []
    for group in SequenceMatcher(None, left, right, autojunk=False).get_grouped_opcodes(1):
        lines += _beside(["⋮"], ["⋮"], column, "dim", "dim") if lines or start or group[0][1] else []
        for tag, a_from, a_to, b_from, b_to in group:
            colours = ("dim", "dim") if tag == "equal" else ()
            lines += _beside(left[a_from:a_to], right[b_from:b_to], column, *colours)
    if not lines:
        return paragraph(
            "They differ only in spacing, in type or in characters that cannot be shown.", 2 * column, "dim"
        )
    if (more := len(lines) - _ROWS_A_VALUE) > 0:
        lines[_ROWS_A_VALUE:] = paragraph(f"… and {count(more, 'more row')}", 2 * column, "dim")
    return lines
