"""What operators and methods do to values. Nothing is ever coerced."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, Final

from workbench.values import Json

MISSING: Final[Any] = object()

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEXT_METHODS: dict[str, Callable[[str], str]] = {"toLowerCase": str.lower, "toUpperCase": str.upper, "trim": str.strip}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "includes": operator.contains,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
}

COMPARISONS = ("==", "!=", *_ORDERINGS)
METHODS = dict.fromkeys(_TEXT_TESTS, 1) | dict.fromkeys(_TEXT_METHODS, 0)
"""How many arguments each takes."""


def kind_of(value: Json) -> str:
    """The JSON type, as a message would name it."""
    match value:
        case str():
            return "text"
        case None:
            return "null"
        case bool():
            return "a boolean"
        case int() | float():
            return "a number"
        case list() | tuple():
            return "a list"
    return "an object"


def truthy(value: Json) -> bool:
    """Null, false, zero, empty text and the empty list are false. Every object is true."""
    return isinstance(value, Mapping) or bool(value)


def equal(one: Json, other: Json) -> bool:
    if kind_of(one) != kind_of(other):
        return False
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(equal, one, other))
    if isinstance(one, Mapping):
        return len(one) == len(other) and all(key in other and equal(one[key], other[key]) for key in one)
    return bool(one == other)


def compare(sign: str, left: Json, right: Json) -> bool:
    if sign not in _ORDERINGS:
        return equal(left, right) == (sign == "==")
    kind = kind_of(left)
    return kind in ("a number", "text") and kind == kind_of(right) and bool(_ORDERINGS[sign](left, right))


def member(value: Json, key: Json) -> Json:
    """A field, an item or the length; MISSING if there is none."""
    if isinstance(value, dict | Mapping):
        return value.get(key, MISSING) if isinstance(key, str) else MISSING
    if key == "length" and isinstance(value, str | list | tuple):
        return len(value)
    if isinstance(value, list | tuple) and kind_of(key) == "a number" and -len(value) <= key < len(value):
        return value[int(key)] if key == int(key) else MISSING
    return MISSING


def call(method: str, value: Json, arguments: list[Json]) -> Json:
    """MISSING if the value has no such method."""
    if method == "includes" and isinstance(value, list | tuple):
        return any(equal(item, arguments[0]) for item in value)
    if not isinstance(value, str):
        return MISSING
    if method in _TEXT_METHODS:
        return _TEXT_METHODS[method](value)
    return isinstance(arguments[0], str) and _TEXT_TESTS[method](value, arguments[0])


def plain(value: Json) -> Json:
    """Read a lazy mapping out, so that it can be stored."""
    if isinstance(value, str | dict) or not isinstance(value, Mapping):
        return value
    return {key: plain(item) for key, item in value.items()}
