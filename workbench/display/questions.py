"""A question's context and draft, and a person's edit, as people read them."""

import json
import textwrap

from workbench.display.diffs import unified_diff
from workbench.records.answers import same_value
from workbench.records.results import Question
from workbench.values import Json, as_text, compact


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
    return listed(arguments)


def listed(value: Json) -> str:
    """Return text as it is, an object as a list of its fields, and anything else as JSON."""
    if not value or not isinstance(value, dict):
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    # Indenting keeps a line of one field from passing for another field.
    return "\n".join(f"{name}: {textwrap.indent(as_text(field), '    ').strip()}" for name, field in value.items())


def edit_diff(draft: Json, value: Json) -> str:
    """Return the unified diff from a draft to the value that a person left, or "" if they are the same."""
    diff = unified_diff("" if draft is None else f"{listed(draft)}\n", f"{listed(value)}\n", "draft", "final")
    if diff or same_value(draft, value):
        return diff
    # They read alike, as 1 and "1" do.
    return unified_diff(f"{compact(draft)}\n", f"{compact(value)}\n", "draft", "final")
