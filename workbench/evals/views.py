"""An exam's report, for a terminal and as JUnit XML."""

from collections.abc import Iterator
from itertools import groupby
from xml.etree import ElementTree

from workbench.display.formatting import COLOURS, GLYPHS, count, money
from workbench.display.lines import Line, paragraph
from workbench.display.text import one_line, safe
from workbench.evals.outcomes import Exam, Outcome, total_cost
from workbench.evals.recording import Recording
from workbench.values import compact

_VALUE_CELLS = 400
_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF), 0xFFFD)


def render_exam(report: Exam, width: int) -> list[Line]:
    """Only a command may be wider than `width`: it stays on one line, to be copied."""
    lines: list[Line] = []
    for file, in_file in groupby(report.outcomes, lambda outcome: outcome.file):
        lines += paragraph(file, width, "bold")
        for _, tries in groupby(in_file, lambda outcome: outcome.name):
            lines += _task(list(tries), width)
    cost = money(total_cost([outcome.cost_micros for outcome in report.outcomes]))
    scripted = sum(bool(outcome.result and outcome.result.scripted) for outcome in report.outcomes)
    summary = f"{len(report.outcomes) - report.failed} passed, {report.failed} failed · {cost}"
    summary += f" · {count(scripted, 'run')} scripted, and not really paid for" * bool(scripted)
    return [*lines, [], *paragraph(summary, width, "red" if report.failed else "green")]


def render_recording(report: Recording, width: int) -> list[Line]:
    lines: list[Line] = [[(f"Wrote {safe(file)}", "")] for file in (report.exam, report.script) if file]
    lines += [[(f"Run it: workbench exam {report.name}", "bold")]]
    return lines + [line for warning in report.warnings for line in paragraph(warning, width, "yellow")]


def junit(report: Exam) -> str:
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
                account = [*(text for text, _, _ in _account(outcome)), outcome.show or ""]
                add(case, "failure", message=outcome.failures[0].expected).text = _xml("\n".join(account))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _xml(text: str) -> str:
    return safe(text).translate(_NOT_IN_XML)


def _task(tries: list[Outcome], width: int) -> list[Line]:
    """Tries that failed in the same way are told once."""
    failed = [outcome for outcome in tries if not outcome.passed]
    status = "failed" if failed else "done"
    score = f" ({len(tries) - len(failed)} of {len(tries)} passed)" if len(tries) > 1 else ""
    lines = paragraph(f"{GLYPHS[status]} {tries[0].name}{score}", width, COLOURS[status], 2)
    for account, outcome in {tuple(_account(outcome)): outcome for outcome in failed}.items():
        for text, colour, indent in account:
            lines += paragraph(text, width, colour, indent)
        lines += [[(f"    {safe(outcome.show)}", "dim")]] if outcome.show else []
    return lines


def _account(outcome: Outcome) -> Iterator[tuple[str, str, int]]:
    """Text, colour and indent."""
    for miss in outcome.failures:
        yield f"expected {miss.expected}", "", 4
        yield miss.why, "red", 6
        for source, value in miss.actual.items():
            if f"{source} is {value!r}" not in miss.why and f"{source} is {compact(value)}" not in miss.why:
                yield f"{source} is {one_line(compact(value), _VALUE_CELLS)}", "red", 6
    if result := outcome.result:
        if result.error:
            yield f"The run {result.status}: {result.error.message}", "yellow", 4
        for question in result.pending:
            yield f"The run waits for an answer at {question.path!r}: {question.question}", "yellow", 4
