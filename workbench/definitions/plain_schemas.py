"""Knows the everyday JSON Schema on sight, which spares most commands a tenth of a second of loading the validator."""

from collections.abc import Callable

from workbench.values import Json

_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")


def is_plain(schema: Json) -> bool:
    """True only for a schema that is certainly valid. Any other may or may not be."""
    return isinstance(schema, dict) and all(key in _RULES and _RULES[key](value) for key, value in schema.items())


def _are_names(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value) and len(set(value)) == len(value)


_RULES: dict[str, Callable[[Json], bool]] = {
    "type": lambda value: value in _TYPES or (_are_names(value) and bool(value) and set(value) <= set(_TYPES)),
    "properties": lambda value: isinstance(value, dict) and all(map(is_plain, value.values())),
    "additionalProperties": lambda value: isinstance(value, bool) or is_plain(value),
    "items": is_plain,
    "required": _are_names,
    "enum": lambda value: isinstance(value, list),
    **dict.fromkeys(("const", "default"), lambda _: True),
    **dict.fromkeys(("title", "description", "format"), lambda value: isinstance(value, str)),
    **dict.fromkeys(("minimum", "maximum"), lambda value: type(value) in (int, float)),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), lambda n: type(n) is int and n >= 0),
}
