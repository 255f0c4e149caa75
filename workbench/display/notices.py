"""Puts notices into one plain message, in which nobody's text can pass for workbench's own."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from workbench.display.formatting import count
from workbench.display.questions import readable
from workbench.display.text import one_line, safe
from workbench.records.notices import Notice
from workbench.records.results import Question
from workbench.values import as_text

_QUOTED_CHARACTERS = 500
_LINE_CELLS = 160
_MOST_LISTED = 25
_MOST_COMMANDS = 5
_LONGEST_OPTION = 40
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[\w&!])|@(?=everyone|here)")
"""Chat services ring people for `@name`. The `@` of a mail address is left alone."""
_HAPPENED = {
    "question": "has a question",
    "failed": "failed",
    "stopped": "stopped at a cap",
    "done": "is done",
    "alert": "needs attention",
}


class Item(NamedTuple):
    """A notice, with its question if it is about one."""

    notice: Notice
    question: Question | None = None
    is_reminder: bool = False


class Message(NamedTuple):
    """What is sent."""

    title: str
    body: str


def message_of(items: Sequence[Item]) -> Message:
    """Tell of one notice in full, or of several with a line and a command for each."""
    if len(items) == 1:
        return Message(f"workbench: {_headline(items[0])}", "\n\n".join(_in_full(items[0])))
    kinds = Counter("trigger" if item.notice.trigger else item.notice.kind for item in items)
    title = ", ".join(_counted(kind, number) for kind, number in kinds.items())
    # These come first, as a service may cut the message short.
    overviews = ["workbench pending"] if "question" in kinds else []
    overviews += [f"workbench runs --status {kind}" for kind in ("failed", "stopped", "done") if kind in kinds]
    overviews += ["workbench triggers"] if "trigger" in kinds else []
    parts = ["\n".join(["To see them all:", *overviews])] if overviews else []
    parts += [_in_brief(item) for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        parts.append(f"And {len(items) - _MOST_LISTED:,} more.")
    return Message(f"workbench: {title}", "\n\n".join(parts))


def _counted(kind: str, number: int) -> str:
    if kind == "trigger":
        return count(number, "trigger problem")
    return count(number, kind) if kind in ("question", "alert") else f"{count(number, 'run')} {kind}"


def _headline(item: Item) -> str:
    if item.notice.trigger:
        return f"trigger {item.notice.trigger} needs attention"
    happened = "still waits for an answer" if item.is_reminder else _HAPPENED[item.notice.kind]
    return f"{item.notice.agent} {happened}"


def _in_full(item: Item) -> list[str]:
    question = item.question
    if question is None:
        return [_quoted(item.notice.text), f"To see more:\n{_show_command(item.notice)}"]
    parts = [_quoted(question.question), "\n".join(["To answer:", *_answer_commands(question)])]
    if question.options and not _has_simple_options(question):
        parts.append("Options:\n" + _quoted("\n".join(question.options)))
    if context := readable(question):
        parts.append(f"Context:\n{_quoted(context)}")
    if question.draft is not None and question.about is None:
        parts.append(f"Draft:\n{_quoted(as_text(question.draft))}")
    return parts


def _in_brief(item: Item) -> str:
    if question := item.question:
        options = f" ({', '.join(question.options)})" if question.options else ""
        texts = [question.question + options, readable(question)]
        command = f"workbench answer {question.token} ANSWER"
    else:
        texts = [item.notice.text]
        command = _show_command(item.notice)
    quotes = [_quoted(one_line(text, _LINE_CELLS)) for text in texts if text]
    return "\n".join([_headline(item), *quotes, command])


def _show_command(notice: Notice) -> str:
    return f"workbench triggers {notice.trigger}" if notice.trigger else f"workbench show {notice.run_id}"


def _answer_commands(question: Question) -> list[str]:
    answers = [shlex.quote(option) for option in question.options] if _has_simple_options(question) else ["ANSWER"]
    return [f"workbench answer {question.token} {answer}" for answer in answers]


def _has_simple_options(question: Question) -> bool:
    """A model may have written the options, and only plain words are put in a command that someone will paste."""
    are_plain = all(re.fullmatch(rf"\w[\w -]{{0,{_LONGEST_OPTION}}}", option) for option in question.options)
    return are_plain and 0 < len(question.options) <= _MOST_COMMANDS


def _quoted(text: str) -> str:
    text = text.strip()
    if len(text) > _QUOTED_CHARACTERS:
        text = f"{text[:_QUOTED_CHARACTERS]}…"
    lines = _MENTION.sub("@\u200b", safe(text)).splitlines()
    return "\n".join(f"> {line}" for line in lines or [""])
