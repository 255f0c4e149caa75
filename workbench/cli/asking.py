"""Listing questions, and advice on how to answer them."""

from workbench.cli import output
from workbench.display.formatting import SHORT, count
from workbench.display.questions import listed, readable
from workbench.display.text import one_line
from workbench.records.results import Question

_QUOTED_LINES = 30
_QUOTED_CHARACTERS = 500
_INDENT = 14
"""The width of a token, and of the gap after it."""


def list_questions(questions: list[Question]) -> None:
    """Print each question with its token, context, options and origin."""
    width = output.width() - _INDENT

    def detail(text: str, colour: str = "") -> None:
        output.line(" " * _INDENT, (one_line(text, width), colour))

    for question in questions:
        output.line((question.token, "cyan"), "  ", (one_line(question.question, width), "bold"))
        if question.context:
            detail(question.context)
        if question.about and len(" ".join((question.context or "").split())) > width:
            detail(f"cut short; to read it all: workbench show {question.run_id[:SHORT]}", "yellow")
        if question.draft is not None and not question.about:
            detail(f"draft: {one_line(question.draft, width)}")
        if question.options:
            how_many = "any" if question.cardinality == "multiple" else "one"
            detail(f"{how_many} of: {', '.join(question.options)}")
        detail(f"{origin(question)} · run {question.run_id[:SHORT]} · to {question.to}{until(question)}", "dim")


def material(question: Question) -> list[str]:
    """Return the lines of all that a person needs to read: the context, and then the draft or the diff."""
    lines = readable(question).splitlines()
    if question.about:
        lines += question.about.get("diff", "").splitlines()
    elif question.draft is not None:
        lines += ["Draft:", *(f"  {line}" for line in listed(question.draft).splitlines())]
    return lines


def quote_briefly(question: Question, program: str) -> None:
    """Say the start of a question's material and, if that is not all of it, how to read the rest."""
    lines = material(question)
    shown = [line[:_QUOTED_CHARACTERS] for line in lines[:_QUOTED_LINES]]
    for line in shown:
        output.say(f"    │ {line}", "dim")
    if shown != lines:
        left_out = count(len("\n".join(lines)) - len("\n".join(shown)), "character")
        output.say(f"    … cut short by {left_out}. To read it all: {program} show {question.run_id[:SHORT]}", "yellow")


def answer_usage(question: Question) -> str:
    """Return what follows `workbench answer` for this question."""
    choices = one_line("|".join(question.options), 100) if question.options else "TEXT"
    if question.cardinality == "multiple":
        choices += "  (any number of them, or --none)"
    elif question.takes_value and not question.about:
        choices += "  (to change it, add --edit)"
    return f"{question.token} {choices}"


def origin(question: Question) -> str:
    """Name the agents and the step that the question comes from."""
    places = list(question.via)
    if question.path:
        places.append(question.path)
    return " › ".join(places)


def until(question: Question) -> str:
    """Give the question's deadline, if it has one, as the end of a line."""
    return f" · until {question.deadline}" if question.deadline else ""
