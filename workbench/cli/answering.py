"""Makes a reply from the options of `workbench answer`, standard input and the editor."""

import os
from collections.abc import Callable
from typing import NamedTuple

import click

from workbench.api.client import Client
from workbench.cli import drafts
from workbench.cli.drafts import Reply
from workbench.errors import WorkbenchError
from workbench.records.results import Question
from workbench.values import parse_json

_STDIN = "-"


class AnswerOptions(NamedTuple):
    """What was given on the command line."""

    token: str
    values: list[str]
    none: bool
    feedback: str | None
    value: str | None
    value_json: str | None
    edit: bool

    async def reply(self, client: Client, read_stdin: Callable[[], str], typed: list[str]) -> Reply:
        """Return the reply. Whatever the person types for it is added to `typed`. Raises WorkbenchError."""
        if (self.value is not None) + (self.value_json is not None) + self.edit > 1:
            raise click.UsageError("Give only one of --value, --value-json and --edit.")
        needs_question = self.edit or self.value is not None or self.values == [_STDIN]
        question = await self._question(client) if needs_question else None
        if question and self.value is not None and _takes_fields(question):
            raise WorkbenchError(
                "This question takes named fields, and --value gives text. Use --value-json or --edit."
            )
        takes_text = question is not None and question.cardinality == "text"
        if bool(self.values) == self.none and not (self.edit and takes_text):
            raise click.UsageError("Give the answer, or else --none. `workbench pending` shows the options.")
        answer_from_stdin = takes_text and self.values == [_STDIN]
        if answer_from_stdin + [self.feedback, self.value, self.value_json].count(_STDIN) > 1:
            raise click.UsageError("Only one of the answer, the value and the feedback can be - for standard input.")

        def text(given: str) -> str:
            if given != _STDIN:
                return given
            read = read_stdin()
            if not read.strip():
                raise WorkbenchError("Standard input was empty, so nothing was sent. The question is still open.")
            if os.isatty(0):
                typed.append(read)
            return read

        reply = Reply([text(_STDIN)] if answer_from_stdin else self.values)
        if self.feedback is not None:
            reply.feedback = text(self.feedback)
        if self.value is not None:
            reply.value = text(self.value)
        if self.value_json is not None:
            try:
                reply.value = parse_json(text(self.value_json))
            except ValueError as error:
                raise WorkbenchError(f"--value-json is not valid JSON: {error}. For text, use --value.") from None
        if self.edit:
            assert question
            _edit(question, reply, typed)
        return reply

    async def _question(self, client: Client) -> Question:
        found = [question for question in await client.pending() if question.token.startswith(self.token)]
        if len(found) != 1:
            await client.check_answer(self.token, self.values)  # This says why: it is closed, unknown or ambiguous.
            raise WorkbenchError(f"{self.token!r} names no one open question. `workbench pending` lists them.")
        return found[0]


def _takes_fields(question: Question) -> bool:
    return (question.schema or {}).get("type") == "object"


def _edit(question: Question, reply: Reply, typed: list[str]) -> None:
    if question.cardinality == "text":
        start = " ".join(reply.answer) or drafts.editable(question, question.draft)
        reply.answer = [drafts.value_of(question, drafts.in_editor(question, start, typed))]
        return
    # A mistyped option is refused before any work goes into the draft.
    if unknown := [choice for choice in reply.answer if choice not in question.options]:
        raise WorkbenchError(f"{unknown[0]!r} is not one of the options: {', '.join(question.options)}.")
    if not question.takes_value:
        raise WorkbenchError("This question has no draft and no form, so there is nothing to edit. Leave out --edit.")
    start = drafts.editable(question, question.draft)
    reply.value = drafts.value_of(question, drafts.in_editor(question, start, typed))
