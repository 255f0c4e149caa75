"""Turns a JSON Schema into a shape. Whatever is not understood allows anything."""

from workbench.definitions.dataflow.shapes import ANY, BOOLEAN, NULL, Shape, Variant, one_of, union
from workbench.definitions.schemas import resolve_ref
from workbench.values import Json, JsonObject

_MAX_DEPTH = 16
_MAY_ADD_FIELDS = ("allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas", "dependencies", "$ref")


def shape_of(schema: JsonObject) -> Shape:
    """Return the shape of the values that the schema allows."""
    return _Reader(schema).shape(schema, 0)


class _Reader:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._referred: dict[str, Shape] = {}

    def shape(self, schema: Json, depth: int) -> Shape:
        # An inner `$id` changes what the references below it mean.
        if not isinstance(schema, dict) or depth > _MAX_DEPTH or (schema is not self._root and "$id" in schema):
            return ANY
        if "$ref" in schema:
            if "properties" in schema:
                return ANY
            return self._follow(schema["$ref"], depth)
        if "const" in schema:
            return one_of([schema["const"]])
        if isinstance(schema.get("enum"), list):
            return one_of(schema["enum"]) or ANY
        if "properties" not in schema:
            for key in ("anyOf", "oneOf", "allOf"):
                parts = schema.get(key)
                # An `allOf` is a union only in the trivial case of one part.
                if isinstance(parts, list) and parts and (key != "allOf" or len(parts) == 1):
                    return union(self.shape(part, depth + 1) for part in parts)
        kinds = schema.get("type", "object" if "properties" in schema else "any")
        if not isinstance(kinds, list):
            kinds = [kinds]
        return union(self._of_kind(kind, schema, depth + 1) for kind in kinds)

    def _follow(self, reference: Json, depth: int) -> Shape:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            return ANY
        if reference not in self._referred:
            self._referred[reference] = ANY  # A schema that refers to itself finds this, which ends the recursion.
            self._referred[reference] = self.shape(resolve_ref(self._root, reference), depth + 1)
        return self._referred[reference]

    def _of_kind(self, kind: Json, schema: JsonObject, depth: int) -> Shape:
        if kind == "object":
            return (self._object(schema, depth),)
        if kind == "array":
            items = ANY if "prefixItems" in schema else self.shape(schema.get("items"), depth)
            return (Variant(kind, rest=items, limits=schema),)
        if kind == "null":
            return NULL
        if kind == "boolean":
            return BOOLEAN
        if kind in ("integer", "number", "string"):
            return (Variant(kind, limits=schema),)
        return ANY

    def _object(self, schema: JsonObject, depth: int) -> Variant:
        listed = schema.get("properties") or {}
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        fields = {name: self.shape(listed.get(name), depth) for name in dict.fromkeys([*listed, *required])}
        # A schema that lists properties is taken to list them all, unless it says otherwise.
        additional = schema.get("additionalProperties", schema.get("unevaluatedProperties", not listed))
        rest = () if additional is False else self.shape(additional, depth)
        if any(key in schema for key in _MAY_ADD_FIELDS):
            rest = ANY
        # Without `type`, the value need not be an object at all, so no field is certain.
        certain = frozenset(required if "type" in schema else ())
        return Variant("object", fields=fields, required=certain, rest=rest, limits=schema)
