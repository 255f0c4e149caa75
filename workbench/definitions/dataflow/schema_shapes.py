"""From a JSON Schema to a shape. Whatever is not understood allows anything."""

from typing import get_args

from workbench.definitions.dataflow.shapes import ANY, BOOLEAN, NULL, Kind, Shape, Variant, one_of, union
from workbench.definitions.schemas import resolve_ref
from workbench.values import Json, JsonObject

_MAX_DEPTH = 16
_MAY_ADD_FIELDS = ("allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas", "dependencies", "$ref")


def shape_of(schema: JsonObject) -> Shape:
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
            return ANY if "properties" in schema else self._follow(schema["$ref"], depth)
        if "const" in schema:
            return one_of([schema["const"]])
        if isinstance(schema.get("enum"), list):
            return one_of(schema["enum"]) or ANY
        if "properties" not in schema:
            for key in ("anyOf", "oneOf", "allOf"):
                if isinstance(parts := schema.get(key), list) and parts and (key != "allOf" or len(parts) == 1):
                    return union(self.shape(part, depth + 1) for part in parts)
        kinds = schema.get("type", "object" if "properties" in schema else "any")
        return union(self._of_kind(kind, schema, depth + 1) for kind in (kinds if isinstance(kinds, list) else [kinds]))

    def _follow(self, reference: Json, depth: int) -> Shape:
        if not isinstance(reference, str) or not reference.startswith("#/"):
            return ANY
        if reference not in self._referred:
            self._referred[reference] = ANY  # what it is within itself
            self._referred[reference] = self.shape(resolve_ref(self._root, reference), depth + 1)
        return self._referred[reference]

    def _of_kind(self, kind: Json, schema: JsonObject, depth: int) -> Shape:
        if kind == "object":
            return (self._object(schema, depth),)
        if kind == "array":
            items = ANY if "prefixItems" in schema else self.shape(schema.get("items"), depth)
            return (Variant(kind, rest=items, limits=schema),)
        if kind not in get_args(Kind):
            return ANY
        return {"any": ANY, "null": NULL, "boolean": BOOLEAN}.get(kind) or (Variant(kind, limits=schema),)

    def _object(self, schema: JsonObject, depth: int) -> Variant:
        listed = schema.get("properties") or {}
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        fields = {name: self.shape(listed.get(name), depth) for name in dict.fromkeys([*listed, *required])}
        # A schema that lists properties is taken to list them all, unless it says otherwise.
        more = schema.get("additionalProperties", schema.get("unevaluatedProperties", not listed))
        rest = () if more is False else self.shape(more, depth)
        if any(key in schema for key in _MAY_ADD_FIELDS):
            rest = ANY
        certain = frozenset(required if "type" in schema else ())
        return Variant("object", fields=fields, required=certain, rest=rest, limits=schema)
