"""A question as the form of an elicitation, and a filled form as an answer.

Such a form is flat: each field is text, a number, a yes or no, or a choice among texts.
"""

import json
from typing import NamedTuple

from mcp import types

from workbench.display.questions import readable
from workbench.display.text import safe
from workbench.errors import WorkbenchError
from workbench.records.answers import UNCHANGED
from workbench.records.results import Question
from workbench.values import Json, JsonObject, parse_json

_SIMPLE_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
}
_PART = "value."
"""Starts the name of a field that holds one key of the value."""


class Reply(NamedTuple):
    """The arguments of `Client.answer`."""

    answer: Json
    value: object
    feedback: Json


def form_of(question: Question, problem: str | None = None) -> types.ElicitRequestFormParams:
    """Make the form. `problem` says why the last answer was refused."""
    diff = question.call.get("diff") if question.call else None
    parts = [problem, question.question, question.notice, readable(question), diff]
    fields = {
        "answer": _answer_field(question),
        **_value_fields(question),
        "feedback": {"type": "string", "title": "Feedback (optional)"},
    }
    return types.ElicitRequestFormParams(
        message=safe("\n\n".join(filter(None, parts))),
        requested_schema={"type": "object", "properties": fields, "required": ["answer"]},
    )


def reply_from(question: Question, filled: JsonObject) -> Reply:
    """Read a filled form. Raises WorkbenchError if its value is not JSON and should be."""
    answer = filled.get("answer")
    return Reply("" if answer is None else answer, _value_from(question, filled), filled.get("feedback"))


def _answer_field(question: Question) -> JsonObject:
    choice = {"type": "string", "enum": question.options}
    if question.cardinality == "multiple":
        return {"type": "array", "title": "Answer", "items": choice}
    if question.cardinality == "single":
        return choice | {"title": "Answer"}
    return {"type": "string", "title": "Answer"} | _default(question.draft, "string")


def _value_fields(question: Question) -> dict[str, JsonObject]:
    if not question.takes_value or question.cardinality == "text":
        return {}
    if _is_text(question):
        return {"value": {"type": "string", "title": "Draft"} | _default(question.draft, "string")}
    if flat := _flat_fields(question):
        return flat
    field = {"type": "string", "title": "Value, as JSON"}
    if question.draft is not None:
        field["default"] = json.dumps(question.draft, ensure_ascii=False)
    return {"value": field}


def _is_text(question: Question) -> bool:
    if question.draft is None:
        return (question.schema or {}).get("type") == "string"
    return isinstance(question.draft, str)


def _flat_fields(question: Question) -> dict[str, JsonObject]:
    """Give each key of the value a field of its own, or return nothing if a form cannot show them all."""
    properties = (question.schema or {}).get("properties", {})
    draft = {} if question.draft is None else question.draft
    if not isinstance(draft, dict) or draft.keys() - properties.keys():
        return {}
    fields = {}
    for key, schema in properties.items():
        kind = _simple_type(schema)
        if kind is None or (key in draft and not _default(draft[key], kind)):
            return {}
        kept = ("description", "enum") if kind == "string" else ("description",)
        field = {"type": kind, "title": schema.get("title", key)} | {k: schema[k] for k in kept if k in schema}
        fields[_PART + key] = field | _default(draft.get(key), kind)
    return fields


def _simple_type(schema: Json) -> str | None:
    if not isinstance(schema, dict):
        return None
    if "enum" in schema:
        return "string" if all(isinstance(choice, str) for choice in schema["enum"]) else None
    kind = schema.get("type")
    return kind if isinstance(kind, str) and kind in _SIMPLE_TYPES else None


def _default(value: Json, kind: str) -> JsonObject:
    return {"default": value} if type(value) in _SIMPLE_TYPES[kind] else {}


def _value_from(question: Question, filled: JsonObject) -> object:
    """A field that comes back as it went out is no edit. Nor is one that is left out."""
    edits = {
        name: filled[name]
        for name, field in _value_fields(question).items()
        if filled.get(name) is not None and filled[name] != field.get("default", "")
    }
    if not edits:
        return UNCHANGED
    if "value" not in edits:
        return (question.draft or {}) | {name.removeprefix(_PART): value for name, value in edits.items()}
    if _is_text(question):
        return edits["value"]
    try:
        return parse_json(str(edits["value"]))
    except ValueError as error:
        raise WorkbenchError(f"The value is not JSON: {error}.") from None
