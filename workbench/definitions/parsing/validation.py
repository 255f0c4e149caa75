"""Turns a document's data into models, and says in plain words what does not fit.

A value that does not fit is rejected and left out, or left blank where it is required. So the rest of the file can
still be checked, but the model is only good for that unless the document is `intact`.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from workbench.definitions.fields import Model
from workbench.definitions.parsing.document import Document, Where
from workbench.values import Json, JsonObject

M = TypeVar("M", bound=Model)

# In these fields a number or boolean means the text that was written.
_LABEL_FIELDS = {
    "env",
    "route",
    "options",
    "default",
    "condition",
    "version",
    "command",
    "id",
    "from",
    "to",
    "when",
    "text",
}
_TYPE_NAMES = {str: "text", bool: "true or false", int: "a whole number", float: "a number", list: "a list"}
_LIMITS = {
    "greater_than_equal": "at least {ge:,.12g}",
    "less_than_equal": "at most {le:,.12g}",
    "greater_than": "above {gt:,.12g}",
}


def snake_case(key: str) -> str:
    """Turn a `camelCase` key into `snake_case`."""
    return re.sub(r"(?<=[a-z0-9])[A-Z]", lambda capital: "_" + capital[0].lower(), key)


def build(model: type[M], data: Json, document: Document, where: Where = ()) -> M:
    """Make a model from the data at `where` in the document, and report there whatever does not fit."""
    if not isinstance(data, dict):
        document.reject(where, _mismatch(model, data))
        data = {}
    fields = _fields(model)
    values = {
        key: _prepared(fields[key].annotation, value, document, (*where, key), key in _LABEL_FIELDS)
        for key, value in _respelled(model, data, document, where).items()
    }
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        for error in failure.errors():
            key = str(error["loc"][0])
            document.reject((*where, key), _explained(error, key, fields[key], data, values.get(key)))
            values.pop(key, None)
    for key, field in fields.items():
        if field.is_required():
            values.setdefault(key, _blank(field.annotation))
    return model.model_construct(**values)


def build_list(model: type[M], data: Json, document: Document, where: Where = ()) -> list[M]:
    """Make a list of models from the data at `where` in the document, as `build` makes one."""
    if not isinstance(data, list):
        document.reject(where, _mismatch(list, data))
        return []
    return [build(model, item, document, (*where, index)) for index, item in enumerate(data)]


@cache
def _fields(model: type[Model]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _respelled(model: type[Model], data: JsonObject, document: Document, where: Where) -> JsonObject:
    """Return the data under the model's own spelling of each key, and report unknown and repeated keys."""
    fields = _fields(model)
    values: JsonObject = {}
    spellings: dict[str, str] = {}
    for written, value in data.items():
        key = written if written in fields else snake_case(written)
        if key == "timeout_ms" and "timeout" in fields:
            key = "timeout"
            if type(value) in (int, float) and value > 0:
                value /= 1000
            elif value is not None:
                document.reject((*where, written), f"Expected milliseconds above zero, but found {_shown(value)}.")
        if key not in fields:
            meant = next(iter(get_close_matches(key[:200], fields, n=1)), None)
            document.reject((*where, written), _unknown_key(written, value, meant, fields))
            if meant and meant not in map(snake_case, data):
                document.silence((*where, meant))
        elif key in spellings:
            message = f"{written!r} and {spellings[key]!r} are the same key, so it is repeated. Keep one."
            document.report((*where, key), message, document.line((*where, written)))
        else:
            spellings[key] = written
            if key != written:
                document.location(where).children[key] = document.location((*where, written))
            # A key with nothing after it counts as left out, except where null is a value.
            if value is not None or fields[key].annotation is Any:
                values[key] = value
    return values


def _unknown_key(key: str, value: Json, meant: str | None, known: Iterable[str]) -> str:
    if value is None and (":" in key or " " in key or not meant):
        advice = "Put a space after a key's ':', and quote a value that holds ',' or ':'."
    elif meant:
        advice = f"Did you mean {meant!r}?"
    elif known:
        advice = f"The keys here are: {', '.join(known)}."
    else:
        advice = "No keys are taken here."
    return f"Unknown key {key[:80]!r}. {advice}"


def _choices(annotation: Any) -> tuple[Any, ...]:
    """List the types that an annotation allows, apart from None."""
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return tuple(choice for member in get_args(annotation) for choice in _choices(member))
    if annotation is NoneType:
        return ()
    return (annotation,)


def _is_model(annotation: Any) -> bool:
    return get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, Model)


def _prepared(annotation: Any, value: Json, document: Document, where: Where, label: bool) -> Any:
    """Prepare a value for validation: build the models within it, and turn a number into text if it is a label."""
    if label and isinstance(value, int | float):
        return document.location(where).spelling or str(value)
    if not isinstance(value, dict | list):
        return value
    for choice in _choices(annotation):
        if _is_model(choice) and isinstance(value, dict):
            return build(choice, value, document, where)
        if get_origin(choice) is type(value) and (member := get_args(choice)[-1]) is not Any:
            if isinstance(value, dict):
                return {
                    key: _prepared_item(member, item, document, (*where, key), label) for key, item in value.items()
                }
            return [_prepared_item(member, item, document, (*where, index), label) for index, item in enumerate(value)]
    return value


def _prepared_item(annotation: Any, value: Json, document: Document, where: Where, label: bool) -> Any:
    """Prepare one item of a list or mapping. One that does not fit is rejected and left blank."""
    if _is_model(annotation):
        return build(annotation, value, document, where)
    prepared = _prepared(annotation, value, document, where, label)
    if get_origin(annotation) is Literal:
        if prepared in get_args(annotation):
            return prepared
    elif isinstance(prepared, _choices(annotation)):
        return prepared
    document.reject(where, _mismatch(annotation, value))
    return _blank(annotation) if get_origin(annotation) is Literal else ""


def _blank(annotation: Any) -> Any:
    """Return the empty value of a type, such as `""` or `[]`, or the first of its fixed words."""
    value_type = get_origin(annotation) or annotation
    return get_args(annotation)[0] if value_type is Literal else value_type()


def _explained(error: ErrorDetails, key: str, field: FieldInfo, data: JsonObject, value: Json) -> str:
    kind = error["type"]
    context = error.get("ctx", {})
    if kind == "missing" and key in data:
        return f"{key!r} needs a value."
    if kind == "missing":
        return f"The key {key!r} is missing."
    if kind == "value_error":
        return f"{context['error']}."
    if kind in ("too_short", "string_too_short"):
        return "This must not be empty."
    if kind in _LIMITS:
        return f"This must be {_LIMITS[kind].format(**context)}, but it is {_shown(value)}."
    return _mismatch(field.annotation, value)


def _mismatch(annotation: Any, value: Json) -> str:
    choices = _choices(annotation)
    message = f"Expected {' or '.join(map(_described, choices))}, but found {_shown(value)}."
    if str in choices and isinstance(value, dict):
        return f"{message} If it is text with a ':' in it, quote it."
    if str in choices and value is not None:
        return f"{message} If it is meant as text, quote it."
    if get_origin(choices[0]) is list and isinstance(value, str):
        return f"{message} Write it in brackets, as in [one, two]."
    return message


def _described(choice: Any) -> str:
    origin = get_origin(choice) or choice
    if origin is Literal:
        return " or ".join(map(repr, get_args(choice)))
    return _TYPE_NAMES.get(origin, "a mapping of keys to values")


def _shown(value: object) -> str:
    if isinstance(value, list):
        return "a list"
    if isinstance(value, dict):
        return "a mapping"
    if value is None:
        return "nothing"
    if isinstance(value, str):
        return f"the text {value[:60]!r}"
    return str(value).lower()[:60]
