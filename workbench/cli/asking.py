"""Asking a question on the terminal."""

import asyncio
import os
import textwrap

from workbench.cli import output
from workbench.display.formatting import SHORT
from workbench.display.questions import readable
from workbench.engine.questions import validate_answer
from workbench.errors import WorkbenchError
from workbench.records.results import Question

_HINTS = {"single": "a number or an option", "multiple": "numbers, such as 1 3, or - for none", "text": "your answer"}


async def ask_inline(question: Question, waiting: int) -> list[str] | None:
    """A valid answer; None if the person leaves the question open with Ctrl-C or Ctrl-D."""
    where = " › ".join([*question.via, *filter(None, [question.path])])
    more = f" · 1 of {waiting}" if waiting > 1 else ""
    output.say(f"\n{question.question}", "bold")
    until = f" · until {question.deadline}" if question.deadline else ""
    output.say(f"{where or 'asked'} · run {question.run_id[:SHORT]}{more}{until}", "dim")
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
        answer = _meaning(question, typed)
        try:
            validate_answer(question, answer)
        except WorkbenchError as refusal:
            output.say(str(refusal), "yellow")
        else:
            return answer


def _menu(question: Question) -> dict[str, str]:
    """Options are numbered, unless some are numbers themselves."""
    numbered = not any(option.isdecimal() for option in question.options)
    return {str(number) if numbered else option: option for number, option in enumerate(question.options, 1)}


def _meaning(question: Question, typed: str) -> list[str]:
    if question.cardinality == "text" or typed in question.options:
        return [typed]
    if question.cardinality == "multiple" and typed == "-":
        return []
    words = [typed] if question.cardinality == "single" else typed.split("," if "," in typed else None)
    known = _menu(question)
    return [known.get(word.strip(), word.strip()) for word in words]


async def _read_line() -> str | None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    readable = asyncio.Event()
    loop.add_reader(0, readable.set)
    try:
        await readable.wait()
        typed = os.read(0, 65536)
        return typed.decode(errors="replace").strip() if typed else None
    except OSError:  # the terminal has gone
        return None
    except asyncio.CancelledError:
        task.uncancel()
        return None
    finally:
        loop.remove_reader(0)
