"""JSON in and out: bounded bodies, checked fields, and errors."""

import asyncio
import contextlib
import json
from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from workbench.errors import WorkbenchError
from workbench.threads import in_thread
from workbench.values import MAX_INPUT_BYTES, Json, JsonObject, parse_json

M = TypeVar("M", bound=BaseModel)

JSON = "application/json"
NDJSON = "application/x-ndjson"
_LINGER_SECONDS = 2


class HttpError(WorkbenchError):
    """Refuses a request with a particular status, and perhaps with what is wrong in each field."""

    def __init__(self, status: int, message: str, fields: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.fields = fields


def invalid(what: str, faults: Iterable[tuple[str, str]]) -> HttpError:
    """Make the error for a request or definition with these faults. Each is a field and a message."""
    fields: dict[str, list[str]] = {}
    for field, message in faults:
        fields.setdefault(field, []).append(message)
    field, messages = next(iter(fields.items()))
    reason = f"{field}: {messages[0]}" if field else messages[0]
    return HttpError(400, f"The {what} is not valid. {reason}", fields)


def line(value: Json) -> bytes:
    """Write a value as one line of JSON. It is ASCII, so that no reader finds a line end within it."""
    return json.dumps(value).encode() + b"\n"


def reply(value: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Make a JSON response."""
    if status == 413:
        return _LingeringResponse(line(value), status, headers, JSON)
    return Response(line(value), status, headers, JSON)


def wants_lines(request: Request) -> bool:
    """Tell whether the caller asked for NDJSON."""
    return NDJSON in request.headers.get("accept", "").lower()


def checked(model: type[M], data: JsonObject) -> M:
    """Read data into a model. Raises HttpError, naming the fields at fault."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        raise invalid("request", [(str(error["loc"][0]), f"{error['msg']}.") for error in failure.errors()]) from None


async def read_body(request: Request, limit: int = MAX_INPUT_BYTES) -> bytes:
    """Read the body, within the limit on size."""
    too_large = HttpError(413, f"The body is over the limit of {limit >> 20} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


async def read_object(request: Request, *, optional: bool = False, limit: int = MAX_INPUT_BYTES) -> JsonObject:
    """Read the body as a JSON object, within the limit on size. An `optional` body may be empty."""
    body = await read_body(request, limit)
    if optional and not body:
        return {}
    try:
        data = await in_thread(parse_json, body.decode("utf-8-sig"))
    except ValueError as error:
        raise HttpError(400, f"The body is not usable JSON: {error}.") from None
    if not isinstance(data, dict):
        raise HttpError(400, "The body must be a JSON object.")
    return data


class _LingeringResponse(Response):
    """Replies at once to a body that is too large, then reads and drops the rest of it for a moment.

    To close the connection while data still arrives would reset it, and the caller would lose the reply.
    """

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})
