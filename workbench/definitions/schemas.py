"""JSON Schema: whether a schema is sound, and what a value breaks. No `$ref` is ever fetched."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from workbench.definitions.parsing.document import Where
from workbench.definitions.patterns import pattern_fault
from workbench.definitions.plain_schemas import is_plain
from workbench.values import Json, JsonObject, compact

_MAX_VIOLATIONS = 10
_MAX_LENGTH = 300
_PATTERN_SECONDS = 1
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)")
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S*")
_ENDLESS = "The schema refers to itself without end."


class _SlowPattern(Exception):
    pass


def violations(schema: JsonObject, value: Json) -> list[str]:
    """A few short sentences that say where the value breaks the schema; none if it is valid."""
    return [f"{_path(where)}: {message}" if where else message for where, message in located_violations(schema, value)]


def located_violations(schema: JsonObject, value: Json) -> list[tuple[Where, str]]:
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


def schema_faults(schema: JsonObject) -> list[tuple[Where, str]]:
    """What is wrong with the schema itself, each with its place in it."""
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
    return [fault for fault in located_violations(schema, None) if fault[1] == _ENDLESS]


def _dangling(resource: Any, resolver: Any) -> Iterator[JsonObject]:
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
    if isinstance(value, dict | list):
        yield where, value
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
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
    dialect = _timed(_dialect(schema))
    # With `$schema` in place, a reference to the root would go back to the stock validator.
    schema.pop("$schema", None)
    return dialect(schema, registry=Registry(), format_checker=_formats())


@cache
def _timed(dialect: Any) -> Any:
    """The dialect with patterns that can be interrupted, which those of `re` cannot."""
    from jsonschema import ValidationError, validators

    def pattern(_validator: Any, expected: str, value: Json, _schema: JsonObject) -> Iterator[Any]:
        if isinstance(value, str) and not _matches(expected, value):
            yield ValidationError(f"{value!r} does not match {expected!r}")

    def patterned(validator: Any, patterns: JsonObject, value: Json, _schema: JsonObject) -> Iterator[Any]:
        for expected, part in patterns.items() if isinstance(value, dict) else ():
            for key in value:
                if _matches(expected, key):
                    yield from validator.descend(value[key], part, path=key)

    def additional(validator: Any, allowed: Json, value: Json, schema: JsonObject) -> Iterator[Any]:
        if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
            value = {key: item for key, item in value.items() if not any(_matches(one, key) for one in patterns)}
            schema = {"properties": schema.get("properties", {})}
        yield from dialect.VALIDATORS["additionalProperties"](validator, allowed, value, schema)

    extend: Any = validators.extend
    return extend(dialect, {"pattern": pattern, "patternProperties": patterned, "additionalProperties": additional})


def _matches(pattern: str, text: str) -> bool:
    import regex

    try:
        return bool(regex.search(pattern, text, timeout=_PATTERN_SECONDS))
    except TimeoutError:
        raise _SlowPattern(pattern) from None


@cache
def _formats() -> Any:
    """The library checks some common formats only if optional packages are present, so they are checked here."""
    from jsonschema import FormatChecker

    def date_time(text: str) -> bool:
        return bool(_DATE_TIME.fullmatch(text.upper()) and datetime.fromisoformat(text.upper()))

    checker = FormatChecker()
    checks: dict[str, Any] = {
        "date-time": date_time,
        "time": lambda text: date_time(f"2000-01-01T{text}"),
        "uri": _URI.fullmatch,
        "regex": lambda text: pattern_fault(text) is None,
    }
    for name, check in checks.items():
        checker.checks(name, ValueError)(_on_text(check))
    return checker


def _on_text(check: Any) -> Any:
    return lambda value: not isinstance(value, str) or bool(check(value))


def _located(error: Any) -> tuple[Where, str]:
    from jsonschema.exceptions import best_match

    error = best_match([error])
    # "Not valid under any of the given schemas" says nothing that one could act on.
    reasons = dict.fromkeys(reason.message for reason in error.context[:3]) or [error.message]
    return tuple(error.absolute_path), _short(", and ".join(reasons) + ".")


def _path(where: Iterable[str | int]) -> str:
    return _short("".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in where).removeprefix("."))


def _short(text: str) -> str:
    """Cut from the middle: a message starts with the value and ends with the rule."""
    return text if len(text) <= _MAX_LENGTH else f"{text[: _MAX_LENGTH // 3]} ... {text[-_MAX_LENGTH // 2 :]}"
