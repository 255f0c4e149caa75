"""Narrows a JSON Schema to the subset that providers can enforce while they generate.

What is dropped still holds: the prompt states the whole schema, and the answer is checked against it.
"""

from workbench.values import Json, JsonObject

_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}
_MAX_OPTIONAL = 24
_MAX_UNIONS = 16
_MAX_NODES = 2_000


class _Inexpressible(Exception):
    """Enforcing the subset would forbid answers that the schema allows."""


def strict_schema(schema: JsonObject) -> JsonObject | None:
    """None if no useful subset exists, as for free-form maps and recursive schemas."""
    narrower = _Narrower(schema)
    try:
        narrowed = narrower.narrow(schema, ())
    except _Inexpressible:
        return None
    return narrowed if narrower.optional <= _MAX_OPTIONAL and narrower.unions <= _MAX_UNIONS else None


class _Narrower:
    def __init__(self, root: JsonObject) -> None:
        self.root = root
        self.optional = self.unions = self.nodes = 0

    def narrow(self, schema: Json, refs: tuple[str, ...]) -> JsonObject:
        self.nodes += 1
        if not isinstance(schema, dict) or self.nodes > _MAX_NODES or schema.keys() & {"allOf", "prefixItems"}:
            raise _Inexpressible
        if "$ref" in schema:
            return self._follow(schema["$ref"], refs)
        kept = {key: schema[key] for key in ("description",) if key in schema}
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        if choices is not None:
            if any(isinstance(choice, dict | list) for choice in choices):
                raise _Inexpressible
            typed = {"type": schema["type"]} if isinstance(schema.get("type"), str) else {}
            return kept | typed | {"enum": choices}

        kind = schema.get("type", "object" if "properties" in schema else None)
        variants = schema.get("anyOf", schema.get("oneOf"))
        if variants is not None and kind is not None:
            raise _Inexpressible
        if isinstance(kind, list):
            variants = [schema | {"type": one} for one in kind]
        if variants is not None:
            self.unions += 1
            return kept | {"anyOf": [self.narrow(variant, refs) for variant in variants]}
        if kind == "object":
            return kept | self._object(schema, refs)
        if kind == "array":
            return kept | {"type": kind, "items": self.narrow(schema.get("items"), refs)}
        if kind is None:
            raise _Inexpressible
        return kept | {"type": kind} | ({"format": schema["format"]} if schema.get("format") in _FORMATS else {})

    def _object(self, schema: JsonObject, refs: tuple[str, ...]) -> JsonObject:
        properties, required = schema.get("properties"), schema.get("required", [])
        is_open = schema.get("additionalProperties", False) is not False or "patternProperties" in schema
        if not properties or is_open or set(required) - properties.keys() or schema.keys() & {"if", "dependentSchemas"}:
            raise _Inexpressible
        self.optional += len(properties.keys() - set(required))
        narrowed = {name: self.narrow(value, refs) for name, value in properties.items()}
        return {"type": "object", "properties": narrowed, "required": required, "additionalProperties": False}

    def _follow(self, ref: str, refs: tuple[str, ...]) -> JsonObject:
        if ref in refs or not ref.startswith("#/"):
            raise _Inexpressible
        target: Json = self.root
        for part in ref.split("/")[1:]:
            target = target.get(part) if isinstance(target, dict) else None
        return self.narrow(target, (*refs, ref))
