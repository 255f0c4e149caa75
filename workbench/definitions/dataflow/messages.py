"""The sentences for a field or a value that a shape lacks."""

from collections.abc import Sequence

from workbench.definitions.checks.names import listing
from workbench.definitions.dataflow.shapes import Shape, field_names, present
from workbench.errors import suggest
from workbench.values import Json, compact

_KINDS = {"string": "text", "array": "a list", "integer": "a number", "number": "a number", "boolean": "a boolean"}


def no_field(owner: str, shape: Shape, key: str | int) -> str:
    """Say that `owner` lacks a field or an item, and what it has or is instead."""
    what = "field" if isinstance(key, str) else "item"
    lack = f"{owner} has no {what} {key!r}"
    if names := field_names(shape):
        return f"{lack}.{suggest(str(key), names)} It has: {listing(names)}."
    kinds = list(dict.fromkeys(_KINDS.get(variant.kind, "an object") for variant in present(shape))) or ["null"]
    message = f"{lack}: it is {' or '.join(kinds)}."
    if kinds == ["text"]:
        message += " An agent returns fields only if it has an output_schema."
    return message


def no_value(owner: str, values: Sequence[Json], wrong: Json) -> str:
    """Say that `owner` never has the value `wrong`, and which values it can have."""
    texts = [value for value in values if isinstance(value, str)]
    advice = suggest(wrong, texts) if isinstance(wrong, str) else ""
    return f"{owner} is never {literal(wrong)}.{advice} It is one of: {listing(set(map(literal, values)))}."


def literal(value: Json) -> str:
    """Write a value as it would stand in an expression."""
    return repr(value) if isinstance(value, str) else compact(value)
