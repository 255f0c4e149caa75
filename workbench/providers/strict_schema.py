"""Narrows a JSON Schema to the subset that providers can enforce while they generate.

What is dropped still holds: the prompt states the whole schema, and the answer is checked against it.
"""

from workbench.definitions.schemas import resolve_ref
from workbench.values import Json, JsonObject

_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}
_MAX_OPTIONAL = 24
_MAX_UNIONS = 16
_MAX_NODES = 2_000


class _Inexpressible(Exception):
    """Enforcing the subset would forbid answers that the schema allows."""


def strict_schema(schema: JsonObject) -> JsonObject | None:
    """Return the subset to enforce, or None if there is no useful one, as for free-form maps and recursion."""
    narrower = _Narrower(schema)
    try:
        narrowed = narrower.narrow(schema, ())
    except _Inexpressible:
        return None
    if narrower.optional > _MAX_OPTIONAL or narrower.unions > _MAX_UNIONS:
        return None
    return narrowed


class _Narrower:
    """Walks one schema, and counts the parts that providers set limits on."""

    def __init__(self, root: JsonObject) -> None:
        self.root = root
        self.optional = 0
        self.unions = 0
        self.nodes = 0

    def narrow(self, schema: Json, refs: tuple[str, ...]) -> JsonObject:
        """Narrow one part of the schema. `refs` are the references that led to it."""
        self.nodes += 1
        if not isinstance(schema, dict) or self.nodes > _MAX_NODES or schema.keys() & {"allOf", "prefixItems"}:
            raise _Inexpressible
        if "$ref" in schema:
            return self._follow(schema, refs)
        narrowed = self._constraints(schema, refs)
        if "description" in schema:
            return {"description": schema["description"], **narrowed}
        return narrowed

    def _constraints(self, schema: JsonObject, refs: tuple[str, ...]) -> JsonObject:
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        if choices is not None:
            return _enum(schema, choices)

        kind = schema.get("type", "object" if "properties" in schema else None)
        variants = schema.get("anyOf", schema.get("oneOf"))
        if variants is not None and kind is not None:
            raise _Inexpressible
        if isinstance(kind, list):
            variants = [schema | {"type": one} for one in kind]
        if variants is not None:
            self.unions += 1
            return {"anyOf": [self.narrow(variant, refs) for variant in variants]}
        if kind == "object":
            return self._object(schema, refs)
        if kind == "array":
            return {"type": kind, "items": self.narrow(schema.get("items"), refs)}
        if kind is None:
            raise _Inexpressible
        if schema.get("format") in _FORMATS:
            return {"type": kind, "format": schema["format"]}
        return {"type": kind}

    def _object(self, schema: JsonObject, refs: tuple[str, ...]) -> JsonObject:
        properties = schema.get("properties")
        required = schema.get("required", [])
        is_open = schema.get("additionalProperties", False) is not False or "patternProperties" in schema
        if not properties or is_open or set(required) - properties.keys() or schema.keys() & {"if", "dependentSchemas"}:
            raise _Inexpressible
        self.optional += len(properties.keys() - set(required))
        narrowed = {name: self.narrow(value, refs) for name, value in properties.items()}
        return {"type": "object", "properties": narrowed, "required": required, "additionalProperties": False}

    def _follow(self, schema: JsonObject, refs: tuple[str, ...]) -> JsonObject:
        """Narrow what a `$ref` points to, together with the keywords beside it, which hold as well."""
        ref = schema["$ref"]
        target = resolve_ref(self.root, ref)
        if ref in refs or not ref.startswith("#/") or not isinstance(target, dict):
            raise _Inexpressible
        siblings = {keyword: value for keyword, value in schema.items() if keyword != "$ref"}
        return self.narrow(_merged(target, siblings), (*refs, ref))


def _merged(base: Json, added: Json) -> Json:
    """Join two schemas that both hold. Where they have the same keyword, to enforce either forbids no valid answer."""
    if not (isinstance(base, dict) and isinstance(added, dict)):
        return added
    merged = base | added
    if "properties" in base and "properties" in added:
        merged["properties"] = base["properties"] | {
            name: _merged(base["properties"].get(name), part) for name, part in added["properties"].items()
        }
    if "items" in base and "items" in added:
        merged["items"] = _merged(base["items"], added["items"])
    if "required" in base and "required" in added:
        merged["required"] = list(dict.fromkeys([*base["required"], *added["required"]]))
    return merged


def _enum(schema: JsonObject, choices: list[Json]) -> JsonObject:
    if any(isinstance(choice, dict | list) for choice in choices):
        raise _Inexpressible
    if isinstance(schema.get("type"), str):
        return {"type": schema["type"], "enum": choices}
    return {"enum": choices}
