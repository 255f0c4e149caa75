"""Placeholders in place of every model, for walking a graph with no script."""

import math
import random
from collections.abc import Iterator

from workbench.definitions.schemas import violations
from workbench.providers.base import Meter, ModelError, ModelReply, ModelRequest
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
    async def complete(self, request: ModelRequest, meter: Meter) -> ModelReply:
        speaker, schema = request.speaker, request.speaker.output_schema
        try:
            text = f"[stub reply of {speaker.name}]" if schema is None else compact(placeholder(schema))
        except ValueError as error:
            raise ModelError(str(error)) from None
        meter.delta("text", text)
        return ModelReply([{"type": "text", "text": text}], "end_turn")

    async def count_tokens(self, request: ModelRequest) -> int | None:
        return 0

    async def close(self) -> None:
        """A stub holds nothing open."""


def placeholder(schema: JsonObject) -> Json:
    """A value that is valid for the schema, the same every time. Raises ValueError if none is found."""
    for variant in range(_VARIANTS):
        if not violations(schema, value := _make(schema, schema, variant, 0)):
            return value
    raise ValueError("No placeholder that fits the schema was found. Give one in the schema's `examples`.")


def _make(schema: Json, root: JsonObject, variant: int, depth: int) -> Json:
    """Different variants make different choices, for lists of unique items and for rules that are not modelled."""
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return "stub"
    if parts := list(_parts(schema, root, variant)):
        merged = {key: value for key, value in schema.items() if key not in ("$ref", "allOf", "anyOf", "oneOf")}
        for part in parts:
            both = {
                "properties": merged.get("properties", {}) | part.get("properties", {}),
                "required": [*merged.get("required", ()), *part.get("required", ())],
            }
            merged |= part | {key: value for key, value in both.items() if value}
        return _make(merged, root, variant, depth + 1)
    if "const" in schema:
        return schema["const"]
    if choices := schema.get("examples") or schema.get("enum"):
        return choices[variant % len(choices)]

    kind = schema.get("type", "object" if "properties" in schema else "array" if "items" in schema else "string")
    if isinstance(kind, list):
        kind = "null" if "null" in kind and depth > _FULL_DEPTH else min(kind, key=lambda each: each == "null")
    if kind == "object":
        properties = schema.get("properties", {})
        names = [*(properties if depth <= _FULL_DEPTH and variant % 2 == 0 else ()), *schema.get("required", ())]
        spare = (*properties, *(f"stub{number}" for number in range(min(schema.get("minProperties", 0), _MOST_ITEMS))))
        names = list(dict.fromkeys(names))
        names += [name for name in spare if name not in names][: max(0, schema.get("minProperties", 0) - len(names))]
        other = schema.get("additionalProperties")
        return {name: _make(properties.get(name, other), root, variant, depth + 1) for name in names}
    if kind == "array":
        fixed = schema.get("prefixItems", [])
        if "contains" in schema:
            fixed = [
                *fixed,
                *[{"allOf": [schema.get("items"), schema["contains"]]}]
                * min(schema.get("minContains", 1), _MOST_ITEMS),
            ]
        size = min(
            max(schema.get("minItems", 0), len(fixed), depth <= _FULL_DEPTH), schema.get("maxItems", _MOST_ITEMS)
        )
        items = [*fixed, *[schema.get("items")] * size][:size]
        return [_make(item, root, variant + place, depth + 1) for place, item in enumerate(items)]
    if kind in ("integer", "number"):
        return _number(schema, kind, variant)
    return _text(schema, variant) if kind == "string" else variant % 2 == 0 if kind == "boolean" else None


def _parts(schema: JsonObject, root: JsonObject, variant: int) -> Iterator[JsonObject]:
    parts = list(schema.get("allOf", ()))
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        parts.append(choices[variant % len(choices)])
    if "$ref" in schema:
        target: Json = root
        for key in schema["$ref"].split("/")[1:]:
            target = target.get(key, {}) if isinstance(target, dict) else {}
        parts.append(target)
    return (part for part in parts if isinstance(part, dict))


def _number(schema: JsonObject, kind: str, variant: int) -> float:
    low: float = max(schema.get(key, -math.inf) for key in ("minimum", "exclusiveMinimum"))
    high: float = min(schema.get(key, math.inf) for key in ("maximum", "exclusiveMaximum"))
    step = schema.get("multipleOf", 1)
    near = math.ceil(min(max(1, low), high) / step) + variant
    candidates = [near * step, (near + 1) * step, (near - 1 - 2 * variant) * step]
    fitting = [
        number
        for number in candidates
        if low <= number <= high and number not in (schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum"))
    ]
    number: float = fitting[0] if fitting else (low + high) / 2
    return int(number) if kind == "integer" and math.isfinite(number) else number


def _text(schema: JsonObject, variant: int) -> str:
    if "pattern" in schema:
        from rstr.xeger import Xeger

        try:
            return Xeger(random.Random(variant), star_plus_limit=4 * (variant + 1)).xeger(schema["pattern"])
        except Exception:  # it knows fewer patterns than the validator, which will then say what to do
            return "stub"
    if schema.get("format") in _FORMATS:
        return _FORMATS[schema["format"]]
    text = f"stub{variant or ''}".ljust(schema.get("minLength", 0), ".")
    return text[: schema.get("maxLength")]
