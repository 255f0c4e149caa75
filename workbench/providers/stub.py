"""Placeholders in place of every model, for walking a graph with no script."""

import math
import random
from decimal import Decimal

from workbench.definitions.schemas import resolve_ref, violations
from workbench.providers.base import Meter, ModelError, ModelReply, ModelRequest
from workbench.records.messages import StopReason
from workbench.values import Json, JsonObject, compact

_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "stub@example.com",
    "hostname": "example.com",
    "uri": "https://example.com/",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_VARIANTS = 8
_MOST_ITEMS = 1000
_FULL_DEPTH = 5
"""Below this only what is required is filled in, which ends a recursive schema."""
_MAX_DEPTH = 32


class StubProvider:
    """Answers every call at no cost, with a placeholder that fits the output schema."""

    async def complete(self, request: ModelRequest, meter: Meter) -> ModelReply:
        """Reply with a placeholder. A stub never calls a tool."""
        config = request.config
        if config.output_schema is None:
            text = f"[stub reply of {config.name}]"
        else:
            try:
                text = compact(placeholder(config.output_schema))
            except ValueError as error:
                raise ModelError(str(error)) from None
        meter.delta("text", text)
        return ModelReply([{"type": "text", "text": text}], StopReason.END_TURN)

    async def count_tokens(self, request: ModelRequest) -> int | None:
        """Return zero, as a stub reads nothing."""
        return 0

    async def close(self) -> None:
        """Do nothing, as a stub holds nothing open."""


def placeholder(schema: JsonObject) -> Json:
    """Return a value that is valid for the schema, the same every time. Raises ValueError if none is found."""
    for variant in range(_VARIANTS):
        value = _make(schema, schema, variant, 0)
        if not violations(schema, value):
            return value
    raise ValueError("No placeholder that fits the schema was found. Give one in the schema's `examples`.")


def _make(schema: Json, root: JsonObject, variant: int, depth: int) -> Json:
    """Make a value that is likely to fit one part of the `root` schema.

    Each `variant` makes different choices. That gives a list distinct items, and gives another try at a schema whose
    rules are not all known here.
    """
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return "stub"
    if parts := _parts(schema, root, variant):
        return _make(_merged(schema, parts), root, variant, depth + 1)
    if "const" in schema:
        return schema["const"]
    if choices := schema.get("examples") or schema.get("enum"):
        return choices[variant % len(choices)]

    match _type_of(schema, depth):
        case "object":
            return _object(schema, root, variant, depth)
        case "array":
            return _array(schema, root, variant, depth)
        case "integer":
            number = _number(schema, variant)
            return int(number) if math.isfinite(number) else number
        case "number":
            return _number(schema, variant)
        case "string":
            return _text(schema, variant)
        case "boolean":
            return variant % 2 == 0
        case _:
            return None


def _parts(schema: JsonObject, root: JsonObject, variant: int) -> list[JsonObject]:
    """Return the other schemas that a value must fit: all of `allOf`, one of a choice, and what `$ref` points to."""
    parts = list(schema.get("allOf", ()))
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        parts.append(choices[variant % len(choices)])
    if "$ref" in schema:
        # What stands before the `#` can only be the schema's own `$id`.
        fragment = schema["$ref"].partition("#")[2]
        parts.append(resolve_ref(root, f"#{fragment}"))
    return [part for part in parts if isinstance(part, dict)]


def _merged(schema: JsonObject, parts: list[JsonObject]) -> JsonObject:
    """Combine a schema with its parts. Properties and required names add up; for other keywords the last wins."""
    merged = {key: value for key, value in schema.items() if key not in ("$ref", "allOf", "anyOf", "oneOf")}
    for part in parts:
        properties = merged.get("properties", {}) | part.get("properties", {})
        required = [*merged.get("required", ()), *part.get("required", ())]
        merged |= part
        if properties:
            merged["properties"] = properties
        if required:
            merged["required"] = required
    return merged


def _type_of(schema: JsonObject, depth: int) -> str:
    """Choose the JSON type to make. Where null is one of several, it is chosen only to end a deep schema."""
    if "type" not in schema:
        if "properties" in schema:
            return "object"
        return "array" if "items" in schema else "string"
    types: str | list[str] = schema["type"]
    if not isinstance(types, list):
        return types
    if "null" in types and depth > _FULL_DEPTH:
        return "null"
    return next((name for name in types if name != "null"), "null")


def _object(schema: JsonObject, root: JsonObject, variant: int, depth: int) -> JsonObject:
    properties = schema.get("properties", {})
    names = list(schema.get("required", ()))
    if depth <= _FULL_DEPTH and variant % 2 == 0:
        names = [*properties, *names]
    names = list(dict.fromkeys(names))

    fewest = schema.get("minProperties", 0)
    if len(names) < fewest:
        invented = [f"stub{number}" for number in range(min(fewest, _MOST_ITEMS))]
        spare = [name for name in (*properties, *invented) if name not in names]
        names += spare[: fewest - len(names)]
    other = schema.get("additionalProperties")
    return {name: _make(properties.get(name, other), root, variant, depth + 1) for name in names}


def _array(schema: JsonObject, root: JsonObject, variant: int, depth: int) -> list[Json]:
    item_schemas = list(schema.get("prefixItems", ()))
    if "contains" in schema:
        contained = {"allOf": [schema.get("items"), schema["contains"]]}
        item_schemas += [contained] * min(schema.get("minContains", 1), _MOST_ITEMS)

    size = max(schema.get("minItems", 0), len(item_schemas))
    if depth <= _FULL_DEPTH:
        size = max(size, 1)
    size = min(size, schema.get("maxItems", _MOST_ITEMS))
    while len(item_schemas) < size:
        item_schemas.append(schema.get("items"))
    return [_make(item, root, variant + index, depth + 1) for index, item in enumerate(item_schemas[:size])]


def _number(schema: JsonObject, variant: int) -> float:
    """Return a multiple of the schema's step that is near 1 and within bounds, or else the middle of the bounds."""
    low: float = max(schema.get(key, -math.inf) for key in ("minimum", "exclusiveMinimum"))
    high: float = min(schema.get(key, math.inf) for key in ("maximum", "exclusiveMaximum"))
    excluded = (schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum"))
    step: float = schema.get("multipleOf", 1)
    nearest = math.ceil(min(max(1, low), high) / step)
    for multiple in (nearest + variant, nearest + variant + 1, nearest - variant - 1):
        # In binary floats, 3 * 0.1 is not a multiple of 0.1.
        number = type(step)(multiple * Decimal(str(step)))
        if low <= number <= high and number not in excluded:
            return number
    return (low + high) / 2


def _text(schema: JsonObject, variant: int) -> str:
    if "pattern" in schema:
        from rstr.xeger import Xeger

        try:
            return Xeger(random.Random(variant), star_plus_limit=4 * (variant + 1)).xeger(schema["pattern"])
        except Exception:  # Xeger knows fewer patterns than the validator, whose refusal then says what to do.
            return "stub"
    if schema.get("format") in _FORMATS:
        return _FORMATS[schema["format"]]
    text = f"stub{variant or ''}".ljust(schema.get("minLength", 0), ".")
    return text[: schema.get("maxLength")]
