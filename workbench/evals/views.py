"""An exam's report, for a terminal and as JUnit XML."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple
from xml.etree import ElementTree

from workbench.display.formatting import COLOURS, GLYPHS, count, money
from workbench.display.lines import Line, paragraph
from workbench.display.text import one_line, safe
from workbench.evals.dataset_view import ROWS_SHOWN, render_dataset
from workbench.evals.outcomes import Exam, Outcome, total_cost
from workbench.evals.recording import Recording
from workbench.records.enums import Status
from workbench.values import compact

_VALUE_CELLS = 400
_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF), 0xFFFD)


class _Remark(NamedTuple):
    """One paragraph of the explanation of a failure."""

    text: str
    colour: str
    indent: int


def render_exam(report: Exam, width: int, rows_shown: int = ROWS_SHOWN) -> list[Line]:
    """Draw an exam's report. Only a command may be wider than `width`: it stays on one line, to be copied."""
    lines: list[Line] = []
    for file, in_file in groupby(report.outcomes, lambda outcome: outcome.file):
        lines += paragraph(file, width, "bold")
        for _, tries in groupby(in_file, lambda outcome: outcome.name):
            lines += _task(list(tries), width, rows_shown)
    cost = money(total_cost([outcome.cost_micros for outcome in report.outcomes]))
    scripted = sum(bool(outcome.result and outcome.result.scripted) for outcome in report.outcomes)
    summary = f"{len(report.outcomes) - report.failed} passed, {report.failed} failed · {cost}"
    if scripted:
        summary += f" · {count(scripted, 'run')} scripted, and not really paid for"
    return [*lines, [], *paragraph(summary, width, "red" if report.failed else "green")]


def render_recording(report: Recording, width: int) -> list[Line]:
    """Draw which files were written for a run, how to run them, and any warnings."""
    lines: list[Line] = [[(f"Wrote {safe(file)}", "")] for file in (report.exam, report.script) if file]
    lines += [[(f"Run it: workbench exam {report.name}", "bold")]]
    return lines + [line for warning in report.warnings for line in paragraph(warning, width, "yellow")]


def junit(report: Exam) -> str:
    """Write the report as JUnit XML, with a suite for each exam file."""

    def add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {key: _xml(str(value)) for key, value in attributes.items()})

    root = ElementTree.Element("testsuites", tests=str(len(report.outcomes)), failures=str(report.failed))
    for file, in_file in groupby(report.outcomes, lambda outcome: outcome.file):
        part = Exam(list(in_file))
        suite = add(root, "testsuite", name=file, tests=len(part.outcomes), failures=part.failed, errors=0)
        for outcome in part.outcomes:
            name = outcome.name if outcome.repeat == 1 else f"{outcome.name} #{outcome.repeat}"
            seconds = outcome.result.duration_ms / 1000 if outcome.result else 0
            case = add(suite, "testcase", classname=file, name=name, time=seconds)
            if outcome.failures:
                texts = [*(remark.text for remark in _explain(outcome)), outcome.show or ""]
                add(case, "failure", message=outcome.failures[0].expected).text = _xml("\n".join(texts))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _xml(text: str) -> str:
    return safe(text).translate(_NOT_IN_XML)


def _task(tries: list[Outcome], width: int, rows_shown: int) -> list[Line]:
    """Draw all the tries of one task. Those that failed in the same way are explained once."""
    failed = [outcome for outcome in tries if not outcome.passed]
    status = Status.FAILED if failed else Status.DONE
    score = f" ({len(tries) - len(failed)} of {len(tries)} passed)" if len(tries) > 1 else ""
    lines = paragraph(f"{GLYPHS[status]} {tries[0].name}{score}", width, COLOURS[status], 2)
    if any(outcome.dataset for outcome in tries):
        return lines + [line for outcome in tries for line in _with_rows(outcome, width, rows_shown)]
    distinct = {tuple(_explain(outcome)): outcome for outcome in failed}
    for remarks, outcome in distinct.items():
        for remark in remarks:
            lines += paragraph(remark.text, width, remark.colour, remark.indent)
        if outcome.show:
            lines.append([(f"    {safe(outcome.show)}", "dim")])
    return lines


def _with_rows(outcome: Outcome, width: int, rows_shown: int) -> list[Line]:
    """Draw one try of a task that has a dataset."""
    found = outcome.dataset
    lines = [*render_dataset(found, width, rows_shown), []] if found else []
    for remark in _explain(outcome):
        lines += paragraph(remark.text, width, remark.colour, remark.indent)
    if found and outcome.show and (named := [*found.broken, *found.wrong, *found.fixed]):
        command = outcome.show.replace(f" show {found.run_id}", f" replay '{found.name_of(named[0])}'")
        lines.append([(f"    Open a row: {safe(command)}", "dim")])
    return lines


def _explain(outcome: Outcome) -> Iterator[_Remark]:
    """Say which expectations a try missed and why, and how its run ended."""
    for miss in outcome.failures:
        yield _Remark(f"expected {miss.expected}", "", 4)
        yield _Remark(miss.why, "red", 6)
        for source, value in miss.actual.items():
            already_said = f"{source} is {value!r}" in miss.why or f"{source} is {compact(value)}" in miss.why
            if not already_said:
                yield _Remark(f"{source} is {one_line(compact(value), _VALUE_CELLS)}", "red", 6)
    if (result := outcome.result) and not outcome.dataset:
        if result.error:
            yield _Remark(f"The run {result.status}: {result.error.message}", "yellow", 4)
        for question in result.pending:
            yield _Remark(f"The run waits for an answer at {question.path!r}: {question.question}", "yellow", 4)
