"""A question's context, as a person reads it."""

import json
import textwrap

from workbench.records.results import Question
from workbench.values import as_text

_OPTIONS_ABOUT_A_CALL = (["approve", "deny"], ["retry", "skip", "fail"])
"""The options of the engine's own questions about a tool call, whose context is the call's arguments."""


def readable(question: Question) -> str:
    """Return a question's context for reading.

    The arguments of a tool call are recorded as JSON, in which long text is hard to check, so they are listed by name.
    """
    context = (question.context or "").strip()
    if question.options not in _OPTIONS_ABOUT_A_CALL:
        return context
    try:
        arguments = json.loads(context)
    except ValueError:
        return context
    if not arguments or not isinstance(arguments, dict):
        return context
    # Indenting keeps a line of one argument from passing for another argument.
    return "\n".join(f"{name}: {textwrap.indent(as_text(value), '    ').strip()}" for name, value in arguments.items())
