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
    refusals: tuple[int, ...] = ()
    """The statuses of refusal besides those that its token, parameters and body bring with them."""


class ErrorBody(BaseModel):
    """Says why a request was refused."""

    model_config = ConfigDict(title="Refused")

    error: str
    fields: dict[str, list[str]] = Field(default_factory=dict, description="What is wrong, by the field at fault.")


_SUCCESSES = {200: "Success.", 201: "It was added.", 202: "It is recorded, and goes on in the background."}
_REFUSALS = {
    400: "A parameter or the body is not valid.",
    401: "There is no valid token, or for a webhook no valid signature.",
    403: "You may not do this.",
    404: "Nothing that you may see has that name.",
    409: "What it concerns is not in a state that allows this.",
    413: "The body is too large.",
    429: "Too many runs are waiting. Nothing was started.",
    500: "The server or its store failed.",
    503: "The server is stopping, is short of resources, cannot use its store for now, or has broken settings.",
}
_RETRY_AFTER = {"Retry-After": {"description": "Seconds.", "required": True, "schema": {"type": "integer"}}}
_REFERENCE = "#/components/schemas/{model}"


def describe(operations: Iterable[tuple[str, str, Description]]) -> JsonObject:
    """Build the OpenAPI document from the method, path and description of each route."""
    operations = list(operations)
    # All types are described together, so that two which have the same name are kept apart.
    types: set[Any] = {ErrorBody, *(about.gives for *_, about in operations)}
    types |= {about.body for *_, about in operations if about.body}
    adapters = [(type, "validation", TypeAdapter(type)) for type in sorted(types - {bytes}, key=repr)]
    schema_of, shared = TypeAdapter.json_schemas(adapters, ref_template=_REFERENCE)  # type: ignore[arg-type]

    def content(type: Any) -> JsonObject:
        if type is bytes:
            return {"application/octet-stream": {}}
        return {JSON: {"schema": schema_of[type, "validation"]}}

    paths: dict[str, JsonObject] = {}
    for method, path, about in operations:
        forms = content(about.gives)
        if about.offers_ndjson:
            forms[NDJSON] = {}
        responses: JsonObject = {"200": {"description": _SUCCESSES[200], "content": forms}}
        if about.other_success:
            description = _SUCCESSES[about.other_success]
            responses[str(about.other_success)] = {"description": description, "content": content(about.gives)}
        for status in _refusals_of(path, about):
            responses[str(status)] = {"description": _REFUSALS[status], "content": content(ErrorBody)}
            if status in (429, 503):
                responses[str(status)]["headers"] = _RETRY_AFTER
        operation: JsonObject = {
            "operationId": about.name,
            "summary": about.summary,
            "parameters": _parameters(path, about),
            "responses": responses,
        }
        if not about.needs_token:
            operation["security"] = []
        if about.body:
            is_required = any(field.is_required() for field in about.body.model_fields.values())
            operation["requestBody"] = {"required": is_required, "content": content(about.body)}
        paths.setdefault(path.replace(":path", ""), {})[method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "workbench", "version": version("agent-workbench")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _refusals_of(path: str, about: Description) -> list[int]:
    statuses = {500, 503, *about.refusals}
    if about.needs_token:
        statuses.add(401)
    if "{" in path:
        statuses |= {400, 404}
    if about.query:
        statuses.add(400)
    if about.body:
        statuses |= {400, 413}
    return sorted(statuses)


def _parameters(path: str, about: Description) -> list[JsonObject]:
    text = {"schema": {"type": "string"}}
    query = about.query.model_json_schema() if about.query else {}
    needed = query.get("required", ())
    return [
        *({"name": name, "in": "path", "required": True} | text for name in re.findall(r"\{(\w+)", path)),
        *(
            {"name": name, "in": "query", "required": name in needed, "schema": schema}
            for name, schema in query.get("properties", {}).items()
        ),
        *({"name": name, "in": "header"} | text for name in about.headers),
    ]
