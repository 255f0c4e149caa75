"""Checks that a JSON Schema is valid, and that values fit it. No `$ref` is ever fetched.

The `jsonschema` library takes a tenth of a second to load, so it is imported only where it is needed.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from workbench.definitions.formats import format_checks
from workbench.definitions.parsing.document import Fault, Where, children_of
from workbench.definitions.patterns import from_ecma
from workbench.values import Json, JsonObject, compact

_MAX_VIOLATIONS = 10
_MAX_LENGTH = 300
_PATTERN_SECONDS = 1
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_ENDLESS = "The schema refers to itself without end."


class _SlowPattern(Exception):
    """Matching a pattern timed out. The argument is the pattern."""


def violations(schema: JsonObject, value: Json) -> list[str]:
    """Say in a few short sentences where the value breaks the schema. The list is empty if it is valid."""
    return [f"{_path(where)}: {message}" if where else message for where, message in located_violations(schema, value)]


def located_violations(schema: JsonObject, value: Json) -> list[Fault]:
    """List how the value breaks the schema, each time with the place in the value."""
    from referencing.exceptions import Unresolvable

    try:
        return [_located(error) for error in islice(_validator(compact(schema)).iter_errors(value), _MAX_VIOLATIONS)]
    except _SlowPattern as slow:
        return [((), _short(f"Matching the pattern {slow.args[0]!r} took too long."))]
    except Unresolvable as error:
        return [((), _short(f"The schema's $ref {error.ref!r} points to nothing within it."))]
    except RecursionError:
        return [((), _ENDLESS)]


def resolve_ref(root: JsonObject, ref: str) -> Json:
    """Return the part of the schema that a local `$ref` such as `#/$defs/name` points to, or None if there is none."""
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable

    try:
        return Registry().resolver_with_root(Resource.opaque(root)).lookup(ref).contents
    except (Unresolvable, ValueError, TypeError):  # The last two come from a pointer that goes on past a plain value.
        return None


def nested_under(key: str, schema: JsonObject) -> JsonObject:
    """Return the schema as it must be written to stand for the property `key` of another, with references to suit."""
    nested: JsonObject = json.loads(json.dumps(schema).replace('"$ref": "#', f'"$ref": "#/properties/{key}'))
    return nested


def schema_faults(schema: JsonObject) -> list[Fault]:
    """List what is wrong with the schema itself, each time with the place in the schema."""
    if is_plain(schema):
        return []

    from referencing import Registry
    from referencing.jsonschema import DRAFT202012, specification_with

    dialect = _dialect(schema)
    errors = dialect(dialect.META_SCHEMA, format_checker=_formats()).iter_errors(schema)
    if faults := dict(map(_located, islice(errors, 100))):
        return [(where, f"This is not valid JSON Schema: {message}") for where, message in faults.items()]

    resource = specification_with(dialect.META_SCHEMA["$schema"], DRAFT202012).create_resource(schema)
    try:
        dangling = {id(holder) for holder in _dangling(resource, Registry().resolver_with_root(resource))}
    except ValueError as error:
        return [((), f"An $id in the schema is not a valid address: {error}.")]
    if dangling:
        advice = "points to nothing in this schema. Only local references, such as '#/$defs/name', are followed."
        return [
            ((*where, "$ref"), f"{part['$ref']!r} {advice}") for where, part in _parts(schema) if id(part) in dangling
        ]
    # A schema that refers to itself without end shows it only when it is used, on any value at all.
    return [(where, message) for where, message in located_violations(schema, None) if message == _ENDLESS]


def _dangling(resource: Any, resolver: Any) -> Iterator[JsonObject]:
    """Yield each part of the schema whose `$ref` does not lead to a schema."""
    from referencing.exceptions import Unresolvable

    if isinstance(resource.contents, dict) and "$ref" in resource.contents:
        try:
            if not isinstance(resolver.lookup(resource.contents["$ref"]).contents, dict | bool):
                yield resource.contents
        except (Unresolvable, ValueError, TypeError):
            yield resource.contents
    for part in resource.subresources():
        yield from _dangling(part, resolver.in_subresource(part))


def _parts(value: Json, where: Where = ()) -> Iterator[tuple[Where, Json]]:
    """Yield every object and list within the value, with its place."""
    if isinstance(value, dict | list):
        yield where, value
        for key, item in children_of(value):
            yield from _parts(item, (*where, key))


def _dialect(schema: JsonObject) -> Any:
    from jsonschema import Draft202012Validator, validators

    if not isinstance(schema.get("$schema"), str):
        return Draft202012Validator
    return validators.validator_for(schema, default=Draft202012Validator)


@lru_cache(maxsize=512)
def _validator(text: str) -> Any:
    from referencing import Registry

    schema = json.loads(text)
    dialect = _with_exact_keywords(_dialect(schema))
    # With `$schema` in place, a reference to the root would go back to the stock validator.
    schema.pop("$schema", None)
    return dialect(schema, registry=Registry(), format_checker=_formats())


@cache
def _with_exact_keywords(dialect: Any) -> Any:
    """Replace the keywords for which the library would use binary floats, or Python's patterns with no time-out."""
    from fractions import Fraction

    from jsonschema import ValidationError, validators

    def multiple_of(validator: Any, step: float, value: Json, _schema: JsonObject) -> Iterator[Any]:
        if not validator.is_type(value, "number"):
            return
        # Through text, a float is the decimal that was written, and not the nearest binary fraction.
        if (isinstance(value, float) and not math.isfinite(value)) or Fraction(str(value)) % Fraction(str(step)):
            yield ValidationError(f"{value!r} is not a multiple of {step}")

    def pattern(_validator: Any, expected: str, value: Json, _schema: JsonObject) -> Iterator[Any]:
        if isinstance(value, str) and not _matches(expected, value):
            yield ValidationError(f"{value!r} does not match {expected!r}")

    def pattern_properties(validator: Any, patterns: JsonObject, value: Json, _schema: JsonObject) -> Iterator[Any]:
        if not isinstance(value, dict):
            return
        for expected, part in patterns.items():
            for key in value:
                if _matches(expected, key):
                    yield from validator.descend(value[key], part, path=key)

    def additional_properties(validator: Any, allowed: Json, value: Json, schema: JsonObject) -> Iterator[Any]:
        if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
            value = {key: item for key, item in value.items() if not any(_matches(one, key) for one in patterns)}
            schema = {"properties": schema.get("properties", {})}
        yield from dialect.VALIDATORS["additionalProperties"](validator, allowed, value, schema)

    def unevaluated_properties(validator: Any, allowed: Json, value: Json, schema: JsonObject) -> Iterator[Any]:
        if isinstance(value, dict):
            others = {keyword: part for keyword, part in schema.items() if keyword != "unevaluatedProperties"}
            evaluated = set(_evaluated_keys(validator, others, value))
            value = {key: item for key, item in value.items() if key not in evaluated}
        yield from dialect.VALIDATORS["unevaluatedProperties"](
            validator, allowed, value, {"unevaluatedProperties": allowed}
        )

    keywords = {
        "multipleOf": multiple_of,
        "pattern": pattern,
        "patternProperties": pattern_properties,
        "additionalProperties": additional_properties,
        "unevaluatedProperties": unevaluated_properties,
    }
    extend: Any = validators.extend
    return extend(dialect, {name: check for name, check in keywords.items() if name in dialect.VALIDATORS})


def _evaluated_keys(validator: Any, schema: Json, value: JsonObject) -> Iterator[str]:
    """Yield the keys that the schema speaks of, by itself or through those of its parts that apply to the value."""
    if not isinstance(schema, dict):
        return
    if schema.keys() & {"additionalProperties", "unevaluatedProperties"}:
        yield from value
    yield from schema.get("properties", ())
    yield from (key for key in value for pattern in schema.get("patternProperties", ()) if _matches(pattern, key))

    for keyword in schema.keys() & {"$ref", "$dynamicRef", "$recursiveRef"}:
        # The library has no public way to follow a reference from where a validator stands.
        target = validator._resolver.lookup(schema[keyword])
        yield from _evaluated_keys(validator.evolve(_resolver=target.resolver), target.contents, value)
    parts = [part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword, ())]
    parts += [part for key, part in schema.get("dependentSchemas", {}).items() if key in value]
    if "if" in schema:
        branch = "then" if validator.evolve(schema=schema["if"]).is_valid(value) else "else"
        parts += [schema["if"], schema.get(branch, True)]
    for part in parts:
        if validator.evolve(schema=part).is_valid(value):
            yield from _evaluated_keys(validator, part, value)


def _matches(pattern: str, text: str) -> bool:
    import regex

    try:
        return bool(regex.search(from_ecma(pattern), text, timeout=_PATTERN_SECONDS))
    except TimeoutError:
        raise _SlowPattern(pattern) from None


@cache
def _formats() -> Any:
    """Make a format checker that also covers the formats that the library checks loosely, or not at all."""
    from jsonschema import FormatChecker

    checker = FormatChecker()
    for name, check in format_checks().items():
        checker.checks(name, ValueError)(_on_text(check))
    return checker


def _on_text(check: Callable[[str], bool]) -> Callable[[object], bool]:
    """Apply a format check only to text, as any other value passes it."""
    return lambda value: not isinstance(value, str) or check(value)


def _located(error: Any) -> Fault:
    from jsonschema.exceptions import best_match

    error = best_match([error])
    # "Not valid under any of the given schemas" says nothing that one could act on.
    reasons = dict.fromkeys(reason.message for reason in error.context[:3]) or [error.message]
    return tuple(error.absolute_path), _short(", and ".join(reasons) + ".")


def _path(where: Iterable[str | int]) -> str:
    return _short("".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in where).removeprefix("."))


def _short(text: str) -> str:
    """Cut a long message in the middle, because it starts with the value and ends with the rule."""
    if len(text) <= _MAX_LENGTH:
        return text
    return f"{text[: _MAX_LENGTH // 3]} ... {text[-_MAX_LENGTH // 2 :]}"


def is_plain(schema: Json) -> bool:
    """Say whether the schema uses only everyday keywords, correctly, and so is certainly valid.

    This spares most commands from loading the validator. A schema that is not plain may still be valid.
    """
    return isinstance(schema, dict) and all(_is_plain_keyword(keyword, value) for keyword, value in schema.items())


def _is_plain_keyword(keyword: str, value: Json) -> bool:
    match keyword:
        case "type":
            return value in _TYPES or (_are_names(value) and bool(value) and set(value) <= set(_TYPES))
        case "properties":
            return isinstance(value, dict) and all(map(is_plain, value.values()))
        case "additionalProperties":
            return isinstance(value, bool) or is_plain(value)
        case "items":
            return is_plain(value)
        case "required":
            return _are_names(value)
        case "enum":
            return isinstance(value, list)
        case "const" | "default":
            return True
        case "title" | "description" | "format":
            return isinstance(value, str)
        case "minimum" | "maximum":
            return type(value) in (int, float)
        case "minLength" | "maxLength" | "minItems" | "maxItems":
            return type(value) is int and value >= 0
    return False


def _are_names(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value) and len(set(value)) == len(value)
