"""Between the keys that a file has, such as `maxSteps` and `timeout_ms`, and the one name that each key goes by."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, get_args

from workbench.definitions.builtins import BUILTINS
from workbench.definitions.fields import Model, seconds_of
from workbench.definitions.models import Agent, ToolDefinition
from workbench.definitions.parsing.validation import snake_case
from workbench.editing.matching import origins, same
from workbench.values import Json, JsonObject

Shape = dict[str, type[Model] | None]
"""The keys of the format at one place, in their usual order, each with the model of what it holds."""

_LAST = {"input_schema", "output_schema", "evaluators", "graph", "nodes", "edges"}


def camel_case(key: str) -> str:
    return re.sub(r"_([a-z])", lambda found: found[1].upper(), key)


def plainly(written: JsonObject) -> JsonObject:
    """With the keys of the format in snake_case. Keys of the user's own stay as they are."""
    plain: JsonObject = _plainly(written, _root_shape(written))
    return plain


def as_written(plain: JsonObject, written: JsonObject) -> JsonObject:
    """Keys have the spelling and place that they have in `written`. New ones follow its habit and the usual order."""
    camel = any(key != key.lower() for key in _format_keys(written, _root_shape(written)))
    respelled: JsonObject = _as_written(plain, written, _root_shape(plain), camel)
    return respelled


def _root_shape(data: JsonObject) -> Shape:
    if "implementation" not in data:
        return _shape(Agent) | {key: None for key in _shape(ToolDefinition) if key not in _shape(Agent)}
    builtin = BUILTINS.get(str(data["implementation"]))
    return _shape(ToolDefinition) | {"config": builtin.config if builtin else None}


def _shape(model: type[Model] | None) -> Shape:
    fields = model.model_fields if model else {}
    ordered = sorted(fields.items(), key=lambda pair: pair[0] in _LAST)
    return {field.alias or name: _model_in(field.annotation) for name, field in ordered}


def _model_in(annotation: Any) -> type[Model] | None:
    if not (members := get_args(annotation)):
        return annotation if isinstance(annotation, type) and issubclass(annotation, Model) else None
    return next(filter(None, map(_model_in, members)), None)


def _names(written: JsonObject, shape: Shape) -> dict[str, str]:
    """The name that each written key goes by. A second spelling of the same key keeps its own."""
    names: dict[str, str] = {}
    for key, value in written.items():
        name = snake_case(key)
        if name == "timeout_ms" and type(value) in (int, float):
            name = "timeout"
        names[key] = name if name in shape and name not in written and name not in names.values() else key
    return names


def _is_milliseconds(key: str, name: str) -> bool:
    return name == "timeout" and key != name


def _plainly(written: Json, shape: Shape) -> Json:
    if isinstance(written, list):
        return [_plainly(item, shape) for item in written]
    if not isinstance(written, dict):
        return written
    return {
        name: _whole(written[key] / 1000)
        if _is_milliseconds(key, name)
        else _plainly(written[key], _shape(shape.get(name)))
        for key, name in _names(written, shape).items()
    }


def _format_keys(written: Json, shape: Shape) -> Iterator[str]:
    if isinstance(written, list):
        for item in written:
            yield from _format_keys(item, shape)
    elif isinstance(written, dict):
        for key, name in _names(written, shape).items():
            if name in shape:
                yield key
                yield from _format_keys(written[key], _shape(shape[name]))


def _as_written(plain: Json, written: Json, shape: Shape, camel: bool) -> Json:
    if shape and isinstance(plain, list):
        old = written if isinstance(written, list) else []
        pairs = zip(plain, origins(_plainly(old, shape), plain), strict=True)
        return [_as_written(item, None if at is None else old[at], shape, camel) for item, at in pairs]
    if not shape or not isinstance(plain, dict):
        return plain
    written = written if isinstance(written, dict) else {}
    keys = {name: key for key, name in _names(written, shape).items()}
    result = {}
    for name in _in_order(plain, list(keys), list(shape)):
        key = keys.get(name) or (camel_case(name) if camel and name in shape else name)
        if _is_milliseconds(key, name):
            result.update(_timeout(key, written[key], plain[name]))
        else:
            result[key] = _as_written(plain[name], written.get(key), _shape(shape.get(name)), camel)
    return result


def _timeout(key: str, milliseconds: float, duration: Json) -> JsonObject:
    if same(milliseconds / 1000, duration):
        return {key: milliseconds}
    with suppress(ValueError):
        return {key: _whole(round(seconds_of(duration) * 1000, 6))}
    return {"timeout": duration}


def _in_order(plain: JsonObject, written: list[str], usual: list[str]) -> list[str]:
    order = [name for name in written if name in plain]
    for name in (*usual, *plain):
        if name in plain and name not in order:
            earlier = usual[: usual.index(name)] if name in usual else order
            order.insert(max((at + 1 for at, other in enumerate(order) if other in earlier), default=0), name)
    return order


def _whole(number: float) -> float:
    return int(number) if number.is_integer() else number
