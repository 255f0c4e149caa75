"""What counts as an answer to a question. A front end can check one before it sends it."""

import json
from enum import Enum
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.records.payloads import AnswerData, ReplyData
from workbench.records.results import Question
from workbench.values import MAX_INPUT_BYTES, Json, JsonObject, as_text, clean_text, compact, to_json


class _NoValue(Enum):
    UNCHANGED = "unchanged"


UNCHANGED = _NoValue.UNCHANGED
"""The `value` of an answer that leaves the draft as it is. None would not do, as null is a value."""


class AnsweredQuestion(NamedTuple):
    """A question, and the answer that a person gave to it."""

    question: Question
    reply: ReplyData


def validate_answer(
    question: Question, answer: object, *, value: object = UNCHANGED, feedback: object = None
) -> AnswerData:
    """Return the answer as it is recorded. Raises WorkbenchError if the question does not accept it."""
    given: AnswerData = {"answer": _choice_or_text(question, answer)}
    if value is not UNCHANGED:
        value = _as_value(question, value)
    elif question.takes_value and question.cardinality == "text":
        value = given["answer"]

    if value is not UNCHANGED:
        _require_fit(question, value)
        if not same_value(value, question.draft):
            given["value"] = value
    elif _accepts_the_draft(question, given["answer"]):
        if question.draft is None:
            raise WorkbenchError(f"{given['answer']!r} needs a value that fits the question's schema.")
        _require_fit(question, question.draft)

    if feedback is not None and not isinstance(feedback, str):
        raise WorkbenchError("Feedback is text.")
    if feedback and feedback.strip():
        given["feedback"] = clean_text(feedback)
    if len(compact(given).encode()) > MAX_INPUT_BYTES:
        raise WorkbenchError(f"The answer is over the limit of {MAX_INPUT_BYTES >> 20} MB.")
    return given


def answer_output(given: AnswerData | ReplyData, draft: Json, *, with_value: bool) -> JsonObject:
    """Return what a question's step gives for an answer."""
    output: JsonObject = {"answer": given["answer"]}
    if with_value:
        output["value"] = given.get("value", draft)
        output["edited"] = "value" in given
    if "feedback" in given:
        output["feedback"] = given["feedback"]
    return output


def same_value(one: Json, other: Json) -> bool:
    """Tell whether two values are the same JSON. The order of keys does not count, and true is not 1."""
    return bool(one == other) and _with_booleans_apart(one) == _with_booleans_apart(other)


def _with_booleans_apart(value: Json) -> str:
    return json.dumps(json.loads(compact(value), parse_int=float), sort_keys=True)


def _choice_or_text(question: Question, answer: object) -> Json:
    given = list(answer) if isinstance(answer, list | tuple) else [answer]
    if not all(isinstance(value, str | int | float) for value in given):
        raise WorkbenchError("An answer is text, or a list of texts.")
    values = [clean_text(as_text(value)) for value in given]
    if question.cardinality == "text":
        if not "".join(values).strip():
            raise WorkbenchError("The answer is empty.")
        return " ".join(values)
    options = ", ".join(question.options)
    for value in values:
        if value not in question.options:
            raise WorkbenchError(f"{value!r} is not one of the options: {options}.")
    if question.cardinality == "multiple":
        return [option for option in question.options if option in values]
    if len(values) != 1:
        raise WorkbenchError(f"Choose exactly one of: {options}.")
    return values[0]


def _as_value(question: Question, value: object) -> Json:
    if not question.takes_value:
        raise WorkbenchError("This question has no draft and no form, so it takes no value. Answer it without one.")
    try:
        return to_json(value)
    except ValueError as error:
        raise WorkbenchError(f"That value cannot be used: {error}.") from None


def _accepts_the_draft(question: Question, answer: Json) -> bool:
    """Tell whether an answer needs a draft that fits the schema, although the person has not touched it.

    Only the first option does, so that a bad draft can still be sent back or dropped.
    """
    return question.schema is not None and question.about is None and answer in question.options[:1]


def _require_fit(question: Question, value: Json) -> None:
    from workbench.definitions.schemas import violations  # with the parsers, which `run --server` does without

    about = question.about
    if about and not isinstance(value, dict):
        raise WorkbenchError(f"The arguments of {about['tool']} are a JSON object, with a key for each.")
    if question.schema is not None and (wrong := violations(question.schema, value)):
        what = f"These arguments do not fit {about['tool']}" if about else "The value does not fit the form"
        raise WorkbenchError(f"{what}: {' '.join(wrong)}")
