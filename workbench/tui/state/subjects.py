"""What tells one question from others of its kind: a mail's subject and sender, or a call's key arguments."""

import contextlib
import re
from itertools import islice
from typing import NamedTuple

from workbench.display.text import one_line
from workbench.records.results import Question
from workbench.records.steps import node_of_breakpoint
from workbench.values import Json, parse_json

_CELLS = 200
_SEARCHED = 4000
_MOST_FIELDS = 8
_LONGEST_KEY_VALUE = 48
_HEADER = re.compile(r"(subject|from|to|cc|date|reply-to):[ \t]*(.*)", re.IGNORECASE)
_GREETING = re.compile(r"(hi|hello|hey|dear|good \w+)\b[^.?!,]{0,30}[,!]?", re.IGNORECASE)
_SUBJECT_FIELDS = ("subject", "title")
_SENDER_FIELDS = ("from", "sender")


class Subject(NamedTuple):
    """What a question is about, and from whom that came, if it says."""

    text: str
    sender: str = ""


def message_of(question: Question) -> Json:
    """Return a question's context: as the object or list that it was made from, or else as text."""
    context = (question.context or "").strip()
    if context.startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            return parse_json(context)
    return context


def subject_of(question: Question, run_input: str = "") -> Subject:
    """Return a question's subject. One without a context is known by the start of its run's input, or by its draft."""
    if visit := node_of_breakpoint(question.path):
        return Subject(f"before {visit}")
    arguments = question.draft if question.about else None
    about = arguments or message_of(question) or run_input or question.draft or ""
    if isinstance(about, dict):
        return _of_fields(about, is_call=question.about is not None)
    if isinstance(about, str):
        return _of_text(about)
    return Subject(one_line(about, _CELLS))


def _of_text(text: str) -> Subject:
    lines = [line.strip() for line in text[:_SEARCHED].splitlines() if line.strip()]
    headers = {}
    while lines and (header := _HEADER.fullmatch(lines[0])):
        headers[header[1].lower()] = header[2]
        lines.pop(0)
    if len(lines) > 1 and _GREETING.fullmatch(lines[0]):
        lines.pop(0)
    return Subject(one_line(headers.get("subject") or " ".join(lines), _CELLS), _name(headers.get("from")))


def _of_fields(fields: dict[str, Json], *, is_call: bool) -> Subject:
    subject = next((fields[name] for name in _SUBJECT_FIELDS if fields.get(name)), None)
    if subject and not is_call:
        sender = next((fields[name] for name in _SENDER_FIELDS if fields.get(name)), None)
        return Subject(one_line(subject, _CELLS), _name(sender))
    values = [(name, one_line(item, _CELLS)) for name, item in islice(fields.items(), _MOST_FIELDS)]
    # An order's number or a file's path says more than the start of a long text.
    values.sort(key=lambda field: len(field[1]) > _LONGEST_KEY_VALUE)
    return Subject(one_line(" · ".join(f"{name} {text}" for name, text in values), _CELLS))


def _name(sender: Json) -> str:
    if not isinstance(sender, str):
        return ""
    name = sender.partition("<")[0].strip(' "')
    return one_line(name or sender, _LONGEST_KEY_VALUE)
