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

JSON, NDJSON = "application/json", "application/x-ndjson"
_LINGER_SECONDS = 2


class Refusal(WorkbenchError):
    def __init__(self, status: int, message: str, fields: dict[str, list[str]] | None = None) -> None:
        super().__init__(message)
        self.status, self.fields = status, fields


def invalid(what: str, faults: Iterable[tuple[str, str]]) -> Refusal:
    """Each fault is a field and a message."""
    fields: dict[str, list[str]] = {}
    for field, message in faults:
        fields.setdefault(field, []).append(message)
    field, messages = next(iter(fields.items()))
    return Refusal(400, f"The {what} is not valid. {f'{field}: ' if field else ''}{messages[0]}", fields)


def line(value: Json) -> bytes:
    """In ASCII, so that no reader finds a line end within it."""
    return json.dumps(value).encode() + b"\n"


def reply(value: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return (_Lingering if status == 413 else Response)(line(value), status, headers, JSON)


def wants_lines(request: Request) -> bool:
    return NDJSON in request.headers.get("accept", "").lower()


def checked(model: type[M], data: JsonObject) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        raise invalid("request", [(str(error["loc"][0]), f"{error['msg']}.") for error in failure.errors()]) from None


async def read_object(request: Request, *, optional: bool = False) -> JsonObject:
    too_large = Refusal(413, f"The body is over the limit of {MAX_INPUT_BYTES >> 20} MB.")
    if int(request.headers.get("content-length", 0)) > MAX_INPUT_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_INPUT_BYTES:
            raise too_large
    if optional and not body:
        return {}
    try:
        data = await in_thread(parse_json, body.decode("utf-8-sig"))
    except ValueError as error:
        raise Refusal(400, f"The body is not usable JSON: {error}.") from None
    if not isinstance(data, dict):
        raise Refusal(400, "The body must be a JSON object.")
    return data


class _Lingering(Response):
    """Sent at once. What still arrives is dropped for a moment, since closing on it would cost the caller the reply."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})
