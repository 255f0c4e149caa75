"""A question's context, as a person reads it."""

import json
import textwrap

from workbench.records.results import Question
from workbench.values import as_text


def readable(question: Question) -> str:
    """Return a question's context for reading.

    The arguments of a tool call are recorded as JSON, in which long text is hard to check, so they are listed by name.
    """
    context = (question.context or "").strip()
    if question.about is None:
        return context
    try:
        arguments = json.loads(context)
    except ValueError:
        return context
    if not arguments or not isinstance(arguments, dict):
        return context
    # Indenting keeps a line of one argument from passing for another argument.
    return "\n".join(f"{name}: {textwrap.indent(as_text(value), '    ').strip()}" for name, value in arguments.items())
