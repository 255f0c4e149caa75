"""Listing questions, and asking one on the terminal."""

import asyncio
import os
import textwrap

from workbench.cli import output
from workbench.display.formatting import SHORT
from workbench.display.questions import readable
from workbench.display.text import one_line
from workbench.records.results import Question

_HINTS = {"single": "a number or an option", "multiple": "numbers, such as 1 3, or - for none", "text": "your answer"}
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
        if question.options:
            how_many = "any" if question.cardinality == "multiple" else "one"
            detail(f"{how_many} of: {', '.join(question.options)}")
        detail(f"{_origin(question)} · run {question.run_id[:SHORT]} · to {question.to}{_until(question)}", "dim")


async def ask_inline(question: Question, waiting: int) -> list[str] | None:
    """Ask until the answer is valid, and return it. Returns None if the person leaves with Ctrl-C or Ctrl-D."""
    more = f" · 1 of {waiting}" if waiting > 1 else ""
    output.say(f"\n{question.question}", "bold")
    output.say(f"{_origin(question) or 'asked'} · run {question.run_id[:SHORT]}{more}{_until(question)}", "dim")
    if question.context:
        output.say(textwrap.indent(readable(question), "  │ ", lambda _: True))
    for key, option in _menu(question).items():
        output.say(f"  {option}" if key == option else f"  {key}  {option}")
    while True:
        output.say(f"Type {_HINTS[question.cardinality]} (Ctrl-C answers later): ", "cyan", end="")
        typed = await _read_line()
        if typed is None:
            output.say("")
            return None
        if not typed:
            continue
        if question.cardinality == "text":
            return [typed]
        chosen = _chosen_options(question, typed)
        unknown = [value for value in chosen if value not in question.options]
        if not unknown:
            return chosen
        output.say(f"{unknown[0]!r} is not one of the options: {', '.join(question.options)}.", "yellow")


def _origin(question: Question) -> str:
    places = list(question.via)
    if question.path:
        places.append(question.path)
    return " › ".join(places)


def _until(question: Question) -> str:
    return f" · until {question.deadline}" if question.deadline else ""


def _menu(question: Question) -> dict[str, str]:
    """Map what can be typed to each option. Options are numbered, unless some are numbers themselves."""
    if any(option.isdecimal() for option in question.options):
        return {option: option for option in question.options}
    return {str(number): option for number, option in enumerate(question.options, 1)}


def _chosen_options(question: Question, typed: str) -> list[str]:
    if typed in question.options:
        return [typed]
    if question.cardinality == "single":
        words = [typed]
    elif typed == "-":
        words = []
    elif "," in typed:
        words = [word.strip() for word in typed.split(",")]
    else:
        words = typed.split()
    menu = _menu(question)
    return [menu.get(word, word) for word in words]


async def _read_line() -> str | None:
    loop = asyncio.get_running_loop()
    task = asyncio.current_task()
    assert task
    has_input = asyncio.Event()
    loop.add_reader(0, has_input.set)
    try:
        await has_input.wait()
        typed = os.read(0, 65536)
        return typed.decode(errors="replace").strip() if typed else None
    except OSError:  # the terminal has gone
        return None
    except asyncio.CancelledError:  # Ctrl-C, which here ends only the asking
        task.uncancel()
        return None
    finally:
        loop.remove_reader(0)
