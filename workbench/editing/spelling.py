"""Translates between keys as a file spells them, such as `maxSteps` and `timeout_ms`, and their canonical names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from workbench.definitions.builtins import BUILTINS
from workbench.definitions.fields import Model, seconds_of
from workbench.definitions.models import Agent, ToolDefinition
from workbench.definitions.parsing.validation import snake_case
from workbench.editing.matching import origins, same
from workbench.values import Json, JsonObject

FormatKeys = dict[str, type[Model] | None]
"""The keys of the format at one place, in their usual order, each with the model of what it holds."""

# These keys have long values, so a new one goes after the short ones.
_LAST = {"input_schema", "output_schema", "evaluators", "graph", "nodes", "edges"}


def camel_case(key: str) -> str:
    """Return the camelCase spelling of a snake_case key."""
    return re.sub(r"_([a-z])", lambda found: found[1].upper(), key)


def canonical(written: JsonObject) -> JsonObject:
    """Return a definition with the format's keys in snake_case. Keys of the user's own stay as they are."""
    plain: JsonObject = _canonical(written, _root_keys(written))
    return plain


def as_written(plain: JsonObject, written: JsonObject) -> JsonObject:
    """Return canonical data with each key spelt and placed as in `written`.

    New keys follow the spelling that the file uses, and the usual order.
    """
    camel = any(key != key.lower() for key in _written_format_keys(written, _root_keys(written)))
    respelled: JsonObject = _as_written(plain, written, _root_keys(plain), camel)
    return respelled


def _root_keys(data: JsonObject) -> FormatKeys:
    tool_keys = _keys_of(ToolDefinition)
    if "implementation" not in data:
        # The draft may be a tool definition that does not have its implementation yet.
        agent_keys = _keys_of(Agent)
        return agent_keys | {key: None for key in tool_keys if key not in agent_keys}
    builtin = BUILTINS.get(str(data["implementation"]))
    return tool_keys | {"config": builtin.config if builtin else None}


def _keys_of(model: type[Model] | None) -> FormatKeys:
    if model is None:
        return {}
    ordered = sorted(model.model_fields.items(), key=lambda pair: pair[0] in _LAST)
    return {field.alias or name: _model_in(field.annotation) for name, field in ordered}


def _model_in(annotation: object) -> type[Model] | None:
    """Find the model in a type such as `list[Node] | None`."""
    members = get_args(annotation)
    if not members and isinstance(annotation, type) and issubclass(annotation, Model):
        return annotation
    for member in members:
        if model := _model_in(member):
            return model
    return None


def _names(written: JsonObject, known: FormatKeys) -> dict[str, str]:
    """Map each written key to its canonical name. A second spelling of the same key is mapped to itself."""
    names: dict[str, str] = {}
    for key, value in written.items():
        name = snake_case(key)
        if name == "timeout_ms" and type(value) in (int, float):
            name = "timeout"
        is_taken = name in written or name in names.values()
        if name not in known or is_taken:
            name = key
        names[key] = name
    return names


def _is_milliseconds(key: str, name: str) -> bool:
    return name == "timeout" and key != name


def _canonical(written: Json, known: FormatKeys) -> Json:
    if isinstance(written, list):
        return [_canonical(item, known) for item in written]
    if not isinstance(written, dict):
        return written
    result: JsonObject = {}
    for key, name in _names(written, known).items():
        if _is_milliseconds(key, name):
            result[name] = _whole(written[key] / 1000)
        else:
            result[name] = _canonical(written[key], _keys_of(known.get(name)))
    return result


def _written_format_keys(written: Json, known: FormatKeys) -> Iterator[str]:
    if isinstance(written, list):
        for item in written:
            yield from _written_format_keys(item, known)
    elif isinstance(written, dict):
        for key, name in _names(written, known).items():
            if name in known:
                yield key
                yield from _written_format_keys(written[key], _keys_of(known[name]))


def _as_written(plain: Json, written: Json, known: FormatKeys, camel: bool) -> Json:
    if known and isinstance(plain, list):
        old = written if isinstance(written, list) else []
        items = []
        for item, origin in zip(plain, origins(_canonical(old, known), plain), strict=True):
            old_item = None if origin is None else old[origin]
            items.append(_as_written(item, old_item, known, camel))
        return items
    if not known or not isinstance(plain, dict):
        return plain
    if not isinstance(written, dict):
        written = {}
    keys = {name: key for key, name in _names(written, known).items()}
    result = {}
    for name in _in_order(plain, list(keys), list(known)):
        key = keys.get(name, name)
        if name not in keys and camel and name in known:
            key = camel_case(name)
        if _is_milliseconds(key, name):
            result.update(_timeout(key, written[key], plain[name]))
        else:
            result[key] = _as_written(plain[name], written.get(key), _keys_of(known.get(name)), camel)
    return result


def _timeout(key: str, milliseconds: float, duration: Json) -> JsonObject:
    """Write a timeout in milliseconds, as the file had it. One that is not a duration goes under `timeout`."""
    if same(milliseconds / 1000, duration):
        return {key: milliseconds}
    with suppress(ValueError):
        return {key: _whole(round(seconds_of(duration) * 1000, 6))}
    return {"timeout": duration}


def _in_order(plain: JsonObject, written: list[str], usual: list[str]) -> list[str]:
    """Keep the written order, and put each new key after the last of those that usually come before it."""
    order = [name for name in written if name in plain]
    for name in (*usual, *plain):
        if name in plain and name not in order:
            earlier = usual[: usual.index(name)] if name in usual else order
            last_earlier = max((index for index, other in enumerate(order) if other in earlier), default=-1)
            order.insert(last_earlier + 1, name)
    return order


def _whole(number: float) -> float:
    return int(number) if number.is_integer() else number
