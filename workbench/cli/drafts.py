"""A question's draft as text that a person edits, and the keeping of what they wrote if it cannot be sent."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.api.client import Client
from workbench.cli import output
from workbench.editor import editor_command, run_editor, saved_text
from workbench.errors import WorkbenchError
from workbench.records.answers import UNCHANGED
from workbench.records.results import Question, Result
from workbench.records.views import Listener
from workbench.values import Json, parse_json


@dataclass
class Reply:
    """What a person says to a question."""

    answer: list[str]
    value: Json = UNCHANGED
    feedback: str | None = None

    async def send(
        self, client: Client, token: str, *, resume: bool = True, on_event: Listener | None = None
    ) -> Result:
        """Answer the question and, with `resume`, go on with its run."""
        return await client.answer(
            token, self.answer, value=self.value, feedback=self.feedback, resume=resume, on_event=on_event
        )


def is_text(question: Question) -> bool:
    """Tell whether the question's draft is edited as plain text, and not as JSON."""
    if question.cardinality == "text" or isinstance(question.draft, str):
        return True
    return question.draft is None and (question.schema or {}).get("type") == "string"


def editable(question: Question, value: Json) -> str:
    """Return the text that editing starts from. A form without a draft starts as the list of its fields."""
    if value is None and is_text(question):
        return ""
    if value is None:
        fields = (question.schema or {}).get("properties", {})
        value = {name: field.get("default") if isinstance(field, dict) else None for name, field in fields.items()}
    if isinstance(value, str) and is_text(question):
        return value
    return json.dumps(value, ensure_ascii=False, indent=2)


def value_of(question: Question, text: str) -> Json:
    """Read back what `editable` gave. Raises WorkbenchError."""
    if not text.strip():
        raise WorkbenchError("The text is empty, so nothing was sent. The question is still open.")
    if is_text(question):
        return text
    try:
        return parse_json(text)
    except ValueError as error:
        raise WorkbenchError(f"That is not valid JSON: {error}. The question is still open.") from None


def in_editor(question: Question, start: str, typed: list[str]) -> str:
    """Return the text as the person's editor saved it. That is added to `typed` even if the editor then fails."""
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        file = Path(folder, "draft.txt" if is_text(question) else "draft.json")
        command = editor_command(file)
        file.write_bytes(start.encode())
        failure = run_editor(command)
        saved = saved_text(file, start)
    if saved != start:
        typed.append(saved)
    if failure:
        raise WorkbenchError(f"{failure} Nothing was sent, and the question is still open.")
    return saved


@contextlib.contextmanager
def kept_if_refused(typed: list[str]) -> Iterator[None]:
    """If the block raises WorkbenchError, keep what is then in `typed`."""
    try:
        yield
    except WorkbenchError:
        keep(typed)
        raise


def keep(typed: list[str]) -> None:
    """Put each text in a file that only this user can read, and say where."""
    for text in filter(str.strip, typed):
        try:
            descriptor, name = tempfile.mkstemp(prefix="workbench-answer-", suffix=".txt")
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
        except OSError:
            output.say(f"What you wrote:\n{text}")
        else:
            output.say(f"What you wrote is kept in {name}", "yellow")
