"""Describes what is known of a value before it exists.

A shape is a union of variants, and the empty shape allows nothing. It may allow more than can happen, but never less.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import NoneType
from typing import Literal, TypeAlias

from workbench.values import Json, JsonObject

Kind: TypeAlias = Literal["any", "null", "boolean", "integer", "number", "string", "array", "object"]
PathKey: TypeAlias = str | int | None
"""A field's name or an index, or None for one that is computed."""
Shape: TypeAlias = tuple["Variant", ...]

_MAX_VARIANTS = 64
_SCALAR_KINDS: dict[type, Kind] = {NoneType: "null", bool: "boolean", int: "number", float: "number", str: "string"}


@dataclass(frozen=True, eq=False)
class Variant:
    """One of the forms that a value may take."""

    kind: Kind
    values: tuple[Json, ...] | None = None
    """All that it can be, if they are listed."""
    fields: Mapping[str, Shape] = field(default_factory=dict)
    required: frozenset[str] = frozenset()
    rest: Shape = ()
    """The items of a list, or the fields of an object that are not listed."""
    limits: JsonObject = field(default_factory=dict)
    """Its JSON Schema, for keywords such as `minimum`."""


ANY: Shape = (Variant("any"),)
NULL: Shape = (Variant("null", (None,)),)
BOOLEAN: Shape = (Variant("boolean", (True, False)),)
TEXT: Shape = (Variant("string"),)
COUNT: Shape = (Variant("integer", limits={"minimum": 0}),)


def union(shapes: Iterable[Shape]) -> Shape:
    """Return the shape of a value that may have any of these shapes."""
    variants = tuple(dict.fromkeys(variant for shape in shapes for variant in shape))
    if len(variants) > _MAX_VARIANTS:
        return ANY
    return variants


def record(fields: Mapping[str, Shape]) -> Shape:
    """Return the shape of an object that has exactly these fields."""
    return (Variant("object", fields=fields, required=frozenset(fields)),)


def list_of(items: Shape) -> Shape:
    """Return the shape of a list of such items."""
    return (Variant("array", rest=items),)


def one_of(values: Iterable[Json]) -> Shape:
    """Return the shape of a value that is one of these. Only scalars are tracked, so a list or object gives ANY."""
    groups: dict[Kind, list[Json]] = {}
    for value in values:
        if type(value) not in _SCALAR_KINDS:
            return ANY
        groups.setdefault(_SCALAR_KINDS[type(value)], []).append(value)
    return tuple(Variant(kind, values=tuple(group)) for kind, group in groups.items())


def present(shape: Shape) -> Shape:
    """Return the shape without null."""
    return tuple(variant for variant in shape if variant.kind != "null")


def listed_values(shape: Shape) -> list[Json] | None:
    """List all that the value can be, or return None if there is no such list."""
    if any(variant.values is None for variant in shape):
        return None
    return [value for variant in shape for value in variant.values or ()]


def field_names(shape: Shape) -> list[str]:
    """List the fields that the value is known to be able to have."""
    return list(dict.fromkeys(name for variant in shape for name in variant.fields))


def items_of(shape: Shape) -> Shape:
    """Return the shape of the value's items, where it is a list."""
    items = []
    for variant in shape:
        if variant.kind == "any":
            items.append(ANY)
        elif variant.kind == "array":
            items.append(variant.rest)
    return union(items)


def may_have(shape: Shape, key: PathKey) -> bool:
    """Say whether the value can have this field or index."""
    return any(_member(variant, key) for variant in shape)


def member(shape: Shape, key: PathKey) -> Shape:
    """Return the shape of a field or item as a condition reads it, which is null wherever it is missing."""
    shapes = [_member(variant, key) for variant in shape]
    always_there = all(key in variant.required or (key == "length" and _has_length(variant)) for variant in shape)
    if not always_there:
        shapes.append(NULL)
    return union(shapes)


def bound(variant: Variant, keyword: str) -> float | None:
    """Return the number that a keyword such as `minimum` has in the variant's schema, if it has one."""
    found = variant.limits.get(keyword)
    # Old drafts of JSON Schema write the exclusive bounds as booleans, which are ignored.
    return found if is_number(found) else None


def is_number(value: Json) -> bool:
    """Say whether the value is a JSON number, which a boolean is not."""
    return type(value) in (int, float)


def _has_length(variant: Variant) -> bool:
    return variant.kind in ("string", "array")


def _member(variant: Variant, key: PathKey) -> Shape:
    if variant.kind == "any" or key is None:
        return ANY
    if variant.kind == "object" and isinstance(key, str):
        return variant.fields.get(key, variant.rest)
    if key == "length" and _has_length(variant):
        return COUNT
    if variant.kind == "array" and isinstance(key, int):
        return variant.rest
    return ()
