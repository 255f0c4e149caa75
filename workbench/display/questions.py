"""A question's context, as a person reads it."""

import json
import textwrap

from workbench.records.results import Question
from workbench.values import as_text

_ABOUT_A_CALL = (["approve", "deny"], ["retry", "skip", "fail"])


def readable(question: Question) -> str:
    """The arguments of a call are recorded as JSON, in which the text of a mail is hard to check."""
    context = (question.context or "").strip()
    try:
        arguments = json.loads(context) if question.options in _ABOUT_A_CALL else None
    except ValueError:
        return context
    if not arguments or not isinstance(arguments, dict):
        return context
    # Indenting keeps a line of one argument from passing for another argument.
    return "\n".join(f"{name}: {textwrap.indent(as_text(value), '    ').strip()}" for name, value in arguments.items())
