"""What operators and methods do to values. Nothing is ever coerced."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, Final

from workbench.values import Json

MISSING: Final[Any] = object()

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEXT_METHODS: dict[str, Callable[[str], str]] = {"toLowerCase": str.lower, "toUpperCase": str.upper, "trim": str.strip}
TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "includes": operator.contains,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
}

COMPARISONS = ("==", "!=", *_ORDERINGS)
METHODS = dict.fromkeys(TEXT_TESTS, 1) | dict.fromkeys(_TEXT_METHODS, 0)
"""Maps each method to the number of arguments that it takes."""


def kind_of(value: Json) -> str:
    """Name the value's JSON type as a message would."""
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
    """Say whether the value counts as true. Null, false, zero, empty text and the empty list do not."""
    return isinstance(value, Mapping) or bool(value)


def equal(one: Json, other: Json) -> bool:
    """Say whether two values are equal as JSON, in which `true` is not `1`."""
    if kind_of(one) != kind_of(other):
        return False
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(equal, one, other))
    if isinstance(one, Mapping):
        return len(one) == len(other) and all(key in other and equal(one[key], other[key]) for key in one)
    return bool(one == other)


def compare(sign: str, left: Json, right: Json) -> bool:
    """Apply a comparison operator. Only two numbers or two texts have an order; any other ordering is false."""
    if sign == "==":
        return equal(left, right)
    if sign == "!=":
        return not equal(left, right)
    kind = kind_of(left)
    return kind in ("a number", "text") and kind == kind_of(right) and bool(_ORDERINGS[sign](left, right))


def member(value: Json, key: Json) -> Json:
    """Return a field, an item or the length of the value, or MISSING if it has none."""
    if isinstance(value, dict | Mapping) and isinstance(key, str):  # Naming dict first spares the slower check.
        return value.get(key, MISSING)
    if key == "length" and isinstance(value, str | list | tuple):
        return len(value)
    if isinstance(value, list | tuple) and kind_of(key) == "a number":
        in_range = -len(value) <= key < len(value)
        if in_range and key == int(key):
            return value[int(key)]
    return MISSING


def call(method: str, value: Json, arguments: list[Json]) -> Json:
    """Call a method on the value. The result is MISSING if the value has no such method."""
    if method == "includes" and isinstance(value, list | tuple):
        return any(equal(item, arguments[0]) for item in value)
    if not isinstance(value, str):
        return MISSING
    if method in _TEXT_METHODS:
        return _TEXT_METHODS[method](value)
    return isinstance(arguments[0], str) and TEXT_TESTS[method](value, arguments[0])


def plain(value: Json) -> Json:
    """Copy a lazy mapping into a dict, so that it can be stored. Any other value is returned as it is."""
    if isinstance(value, str | dict) or not isinstance(value, Mapping):
        return value
    return {key: plain(item) for key, item in value.items()}
