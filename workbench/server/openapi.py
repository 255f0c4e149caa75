"""The OpenAPI description, made from the routes and the models that they check requests with."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from workbench.server.wire import JSON, NDJSON
from workbench.values import JsonObject


class Description(NamedTuple):
    """Holds what the OpenAPI description says of one route."""

    name: str
    summary: str
    gives: Any
    """The type of the body of a successful reply."""
    body: type[BaseModel] | None = None
    query: type[BaseModel] | None = None
    headers: tuple[str, ...] = ()
    other_success: int | None = None
    """A status of success besides 200."""
    offers_ndjson: bool = False
    """Whether NDJSON can be asked for."""
    needs_token: bool = True


class ErrorBody(BaseModel):
    """Says why a request was refused."""

    model_config = ConfigDict(title="Refused")

    error: str
    fields: dict[str, list[str]] = Field(default_factory=dict, description="What is wrong, by the field at fault.")


def describe(operations: Iterable[tuple[str, str, Description]]) -> JsonObject:
    """Build the OpenAPI document from the method, path and description of each route."""
    schemas: JsonObject = {}

    def content(type: Any) -> JsonObject:
        if type is bytes:
            return {"application/octet-stream": {}}
        schema = TypeAdapter(type).json_schema(ref_template="#/components/schemas/{model}")
        schemas.update(schema.pop("$defs", {}))
        return {JSON: {"schema": schema}}

    paths: dict[str, JsonObject] = {}
    for method, path, about in operations:
        forms = content(about.gives)
        if about.offers_ndjson:
            forms[NDJSON] = {}
        responses: JsonObject = {"200": {"description": "Success.", "content": forms}}
        if about.other_success:
            responses[str(about.other_success)] = {"description": "Success.", "content": content(about.gives)}
        responses["default"] = {"$ref": "#/components/responses/Refused"}
        operation: JsonObject = {
            "operationId": about.name,
            "summary": about.summary,
            "parameters": _parameters(path, about),
            "responses": responses,
        }
        if not about.needs_token:
            operation["security"] = []
        if about.body:
            operation["requestBody"] = {"required": True, "content": content(about.body)}
        paths.setdefault(path.replace(":path", ""), {})[method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "workbench", "version": version("agent-workbench")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "responses": {"Refused": {"description": "The request was refused.", "content": content(ErrorBody)}},
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _parameters(path: str, about: Description) -> list[JsonObject]:
    text = {"schema": {"type": "string"}}
    in_query = about.query.model_json_schema()["properties"] if about.query else {}
    return [
        *({"name": name, "in": "path", "required": True} | text for name in re.findall(r"\{(\w+)", path)),
        *({"name": name, "in": "query", "schema": schema} for name, schema in in_query.items()),
        *({"name": name, "in": "header"} | text for name in about.headers),
    ]
