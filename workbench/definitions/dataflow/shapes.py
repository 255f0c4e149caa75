"""What is known of a value before it exists. A shape may allow more than can happen, but never less."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from workbench.values import Json, JsonObject

Kind: TypeAlias = Literal["any", "null", "boolean", "integer", "number", "string", "array", "object"]
Step: TypeAlias = str | int | None
"""A field or an index; None if it is computed."""
Shape: TypeAlias = tuple["Variant", ...]

_MAX_VARIANTS = 64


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
    variants = tuple(dict.fromkeys(variant for shape in shapes for variant in shape))
    return ANY if len(variants) > _MAX_VARIANTS else variants


def record(fields: Mapping[str, Shape]) -> Shape:
    return (Variant("object", fields=fields, required=frozenset(fields)),)


def list_of(items: Shape) -> Shape:
    return (Variant("array", rest=items),)


def one_of(values: Iterable[Json]) -> Shape:
    kinds: dict[type, Kind] = {type(None): "null", bool: "boolean", int: "number", float: "number", str: "string"}
    groups: dict[Kind, list[Json]] = {}
    for value in values:
        groups.setdefault(kinds.get(type(value), "any"), []).append(value)
    return ANY if "any" in groups else tuple(Variant(kind, tuple(group)) for kind, group in groups.items())


def present(shape: Shape) -> Shape:
    return tuple(variant for variant in shape if variant.kind != "null")


def listed_values(shape: Shape) -> list[Json] | None:
    """All that the value can be; None if there is no such list."""
    if any(variant.values is None for variant in shape):
        return None
    return [value for variant in shape for value in variant.values or ()]


def field_names(shape: Shape) -> list[str]:
    return list(dict.fromkeys(name for variant in shape for name in variant.fields))


def items_of(shape: Shape) -> Shape:
    return union(
        ANY if variant.kind == "any" else variant.rest for variant in shape if variant.kind in ("any", "array")
    )


def may_have(shape: Shape, step: Step) -> bool:
    return any(_member(variant, step) for variant in shape)


def member(shape: Shape, step: Step) -> Shape:
    """As a condition reads it: null wherever it is missing."""
    always = all(step in variant.required or (step == "length" and _has_length(variant)) for variant in shape)
    return union([*(_member(variant, step) for variant in shape), () if always else NULL])


def within(variant: Variant) -> Callable[[float], bool]:
    """Whether a number keeps the bounds. Old drafts write the exclusive ones as booleans, which are passed over."""
    low, high, above, below = (bound(variant, key) for key in BOUNDS)
    return lambda number: (
        not (
            (low is not None and number < low)
            or (high is not None and number > high)
            or (above is not None and number <= above)
            or (below is not None and number >= below)
        )
    )


BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


def bound(variant: Variant, keyword: str) -> float | None:
    found = variant.limits.get(keyword)
    return found if is_number(found) else None


def is_number(value: Json) -> bool:
    return type(value) in (int, float)


def _has_length(variant: Variant) -> bool:
    return variant.kind in ("string", "array")


def _member(variant: Variant, step: Step) -> Shape:
    if variant.kind == "any" or step is None:
        return ANY
    if variant.kind == "object":
        return variant.fields.get(step, variant.rest) if isinstance(step, str) else ()
    if step == "length" and _has_length(variant):
        return COUNT
    return variant.rest if variant.kind == "array" and isinstance(step, int) else ()
