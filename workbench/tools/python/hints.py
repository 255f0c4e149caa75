"""Turns a function's type hints into schemas, and JSON arguments into the values that it wants."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, get_type_hints

import pydantic_core
from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from workbench.errors import ToolError, suggest
from workbench.tools.python.decorator import ToolContext
from workbench.values import Json, JsonObject

_MAPS_OF_SCHEMAS = ("properties", "patternProperties", "$defs")
_LITERAL_VALUES = ("default", "const", "enum", "examples")
_FAULTS_SHOWN = 10


class _Schemas(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012


class Hints:
    """This holds the schemas of a function's arguments and result, made from its type hints."""

    def __init__(self, function: Callable[..., Any], *, allow_any_arguments: bool = False) -> None:
        """With `allow_any_arguments` the function may have `**kwargs`, as a mock does."""
        hints = get_type_hints(_annotated(function), include_extras=True)
        extra: Literal["allow", "forbid"] = "forbid"
        self.context_names: list[str] = []
        self._names: list[str] = []
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if allow_any_arguments and parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                extra = "allow" if parameter.kind is parameter.VAR_KEYWORD else extra
                continue
            if isinstance(function, partial) and name in function.keywords:
                continue  # The program has fixed it, so it is not a model's to give.
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError("a tool's arguments are passed by name, so it cannot have *args, **kwargs or /")
            hint = hints.get(name, Any)
            if hint in (ToolContext, ToolContext | None):
                self.context_names.append(name)
                continue
            default = ... if parameter.default is parameter.empty else parameter.default
            # Under an alias, since pydantic keeps names such as `schema` and `_id` for itself.
            fields[f"field_{len(fields)}"] = (Annotated[hint, Field(alias=name)], default)
            self._names.append(name)
        config = ConfigDict(extra=extra, arbitrary_types_allowed=True)
        model = create_model("Arguments", __config__=config, __module__=_annotated(function).__module__, **fields)
        self.parameters: JsonObject = _without_titles(model.model_json_schema(schema_generator=_Schemas))
        self.returns = _result_schema(hints.get("return", Any))
        self._validate = model.__pydantic_validator__.validate_json

    def convert(self, arguments: JsonObject) -> dict[str, Any]:
        """Validate JSON arguments, and return them as the types that the function asks for.

        Going through JSON text gives the function a copy of its own, and lets strict types take JSON forms.
        """
        try:
            values = self._validate(pydantic_core.to_json(arguments))
        except ValidationError as error:
            faults = map(self._describe, error.errors()[:_FAULTS_SHOWN])
            raise ToolError(f"Invalid arguments. {' '.join(faults)}") from None
        return dict(zip(self._names, vars(values).values(), strict=True)) | (values.model_extra or {})

    def _describe(self, fault: pydantic_core.ErrorDetails) -> str:
        place = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            return f"{place!r} is missing."
        if fault["type"] == "extra_forbidden":
            return f"{place!r} is unknown.{suggest(place, self._names)}"
        return f"{place!r}: {fault['msg']} (got {fault['input']!r:.80})."


def _annotated(function: Callable[..., Any]) -> Callable[..., Any]:
    """Find what holds the type hints of a `partial`, or of an object that can be called."""
    if isinstance(function, partial):
        return _annotated(function.func)
    if inspect.isroutine(function) or inspect.isclass(function) or hasattr(function, "__wrapped__"):
        return function
    return type(function).__call__


def _result_schema(hint: Any) -> JsonObject | None:
    try:
        schema = TypeAdapter(hint).json_schema(mode="serialization", schema_generator=_Schemas)
    except PydanticUserError:
        return None
    return _without_titles(schema) or None


def _without_titles(schema: Json) -> Json:
    if isinstance(schema, list):
        return [_without_titles(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {}
    for key, value in schema.items():
        if key in _MAPS_OF_SCHEMAS:
            result[key] = {name: _without_titles(item) for name, item in value.items()}
        elif key in _LITERAL_VALUES:
            result[key] = value
        elif key != "title":
            result[key] = _without_titles(value)
    return result
