"""The routes that `HttpClient` calls: `POST /api/client/NAME` for each method, with its arguments as the body.

They are made from the protocol's signatures, and `access.py` says what each does for whom.
"""

import asyncio
import inspect
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing
from functools import partial
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, create_model
from starlette.requests import Request
from starlette.responses import Response

from workbench.api.codec import encode, encode_news
from workbench.api.methods import METHODS, Method
from workbench.definitions.script import Script
from workbench.errors import WorkbenchError
from workbench.records.attachments import MAX_TOTAL_BYTES
from workbench.records.enums import Status
from workbench.records.listings import RunQuery
from workbench.records.news import News
from workbench.server.access import RULES, Begun
from workbench.server.callers import Caller
from workbench.server.files import SentFile, decoded
from workbench.server.openapi import Description
from workbench.server.streaming import StartedStream, or_silence
from workbench.server.wire import checked, invalid, line, read_object, reply, wants_lines
from workbench.values import MAX_INPUT_BYTES, Json, JsonObject

_BODY_WITH_FILES_BYTES = MAX_INPUT_BYTES + MAX_TOTAL_BYTES * 4 // 3
_LARGEST_NUMBER = 2**62
_RESUMER_SECONDS = 3
_LOOK_SECONDS = 0.1
RECHECK_SECONDS = 5.0
"""How long a stream goes on before its reader's rights are looked at again."""

_Natural = Annotated[int, Field(ge=0, le=_LARGEST_NUMBER)]
_SENT_AS: dict[str, Any] = {
    # Files come as their content. A path from a caller would be read on this machine.
    "attach": list[SentFile],
    "script": Script | None,
    "budget": Annotated[float, Field(ge=0, le=1e9)] | None,
}
_CLIENTS_OWN = ("on_event", "wait", "output_type")
_GIVES: dict[str, Any] = {"journal": list[JsonObject], "read_files": list[str]}


class ClientRoute(NamedTuple):
    """The route of one method."""

    path: str
    handler: Callable[[Caller, Request], Awaitable[Response]]
    description: Description


def client_routes() -> list[ClientRoute]:
    """Return a route for each method that has a rule, and for those few that are not a plain call."""
    routes = []
    for name in sorted(RULES):
        method = METHODS[name]
        gives = _GIVES.get(name, method.signature.return_annotation)
        routes.append(_route(method, partial(_call, method), gives, lines=method.runs_something))
    person = Method("person", "Return the name of the token's person.", inspect.Signature())
    return [
        *routes,
        _route(person, _person, str),
        _route(METHODS["state"], _state, JsonObject),
        _route(METHODS["wait"], partial(_follow, with_news=False), JsonObject, lines=True),
        _route(METHODS["watch"], partial(_follow, with_news=True), JsonObject, lines=True),
    ]


def _route(method: Method, work: Callable[..., Awaitable[Response]], gives: Any, *, lines: bool = False) -> ClientRoute:
    body = _body_of(method)
    limit = _BODY_WITH_FILES_BYTES if "attach" in method.signature.parameters else MAX_INPUT_BYTES

    async def handle(caller: Caller, request: Request) -> Response:
        given = checked(body, await read_object(request, optional=True, limit=limit))
        return await work(caller, wants_lines(request), {name: getattr(given, name) for name in given.model_fields_set})

    refusals = (403, 404, 409, 429) if method.runs_something else (403, 404, 409)
    about = Description(
        f"client_{method.name}", method.summary, gives, body=body, offers_ndjson=lines, refusals=refusals
    )
    return ClientRoute(f"/api/client/{method.name}", handle, about)


def _body_of(method: Method) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, parameter in method.signature.parameters.items():
        hint = _SENT_AS.get(name) or _as_sent(parameter.annotation)
        if parameter.kind == parameter.VAR_POSITIONAL:
            fields[name] = (list[hint], Field(default_factory=list))  # type: ignore[valid-type]
        elif parameter.default is parameter.empty:
            fields[name] = (hint, ...)
        elif name not in _CLIENTS_OWN:
            fields[name] = (hint, Field(default_factory=lambda: None))  # Only what was given is passed on.
    title = method.name.title().replace("_", "")
    return create_model(f"{title}Arguments", __config__=ConfigDict(extra="forbid", defer_build=True), **fields)


def _as_sent(hint: Any) -> Any:
    if get_origin(hint) in (Iterable, Sequence):
        return list[_as_sent(get_args(hint)[0])]  # type: ignore[misc]
    return {object: Json, int: _Natural, int | None: _Natural | None}.get(hint, hint)


async def _call(method: Method, caller: Caller, as_lines: bool, arguments: JsonObject) -> Response:
    _require_storable(arguments)
    if "attach" in arguments:
        arguments["attach"] = decoded(arguments["attach"])
    result = await RULES[method.name](caller, **arguments)
    if not isinstance(result, Begun):
        return reply(encode(result))
    if not as_lines:
        return reply(encode(result.result))
    lines = _begun_lines(caller, result)
    return StartedStream(await anext(lines), lines)


def _require_storable(arguments: JsonObject) -> None:
    """Refuse a number within a query or a period that no database could take."""
    for name, value in arguments.items():
        parts = [*value, *value.started] if isinstance(value, RunQuery) else value
        if isinstance(value, tuple) and any(isinstance(part, int) and abs(part) > _LARGEST_NUMBER for part in parts):
            raise invalid("request", [(name, "A number in it is too large.")])


async def _person(caller: Caller, _as_lines: bool, _arguments: JsonObject) -> Response:
    return reply(caller.client.person)


async def _state(caller: Caller, _as_lines: bool, arguments: JsonObject) -> Response:
    """Give what the client needs to fold the run itself."""
    summary = await caller.client.summary(await caller.find_run(arguments["run"]))
    events = await caller.client.journal(summary.run_id)
    return reply({"run_id": summary.run_id, "status": summary.status, "events": encode(events[: summary.length])})


async def _follow(caller: Caller, as_lines: bool, arguments: JsonObject, *, with_news: bool) -> Response:
    run_id = await caller.find_run(arguments["run"])
    if not as_lines:
        return reply({"end": encode(await caller.client.wait(run_id))})
    return StartedStream(line({}), _lines(caller, run_id, arguments.get("after", 0) if with_news else None))


async def _begun_lines(caller: Caller, begun: Begun) -> AsyncGenerator[bytes, None]:
    """The first line has the result so far and the events before the call, from which a step's view is made."""
    run_id = begun.result.run_id
    earlier = (await caller.client.journal(run_id))[: begun.after] if begun.after else []
    yield line({"begun": encode(begun.result), "earlier": encode(earlier)})
    if begun.result.person:
        async with aclosing(_lines(caller, run_id, begun.after)) as lines:
            async for each in lines:
                yield each


async def _lines(caller: Caller, run_id: str, after: int | None) -> AsyncGenerator[bytes, None]:
    """Yield lines with `news` from event `after` on, or none for None, and last the result as `end`.

    An empty line says that the connection lives. A server that stops sends no `end`, so its clients come back.
    """
    client = caller.client
    checked_at = time.monotonic()

    async def at_rest() -> AsyncGenerator[list[News], None]:
        await client.wait(run_id)
        yield []

    try:
        while True:
            async with aclosing(or_silence(at_rest() if after is None else client.watch(run_id, after=after))) as heard:
                async for batch in heard:
                    if time.monotonic() - checked_at >= RECHECK_SECONDS:
                        if not await caller.still_sees(run_id):
                            return  # The client asks again, and is told why not.
                        checked_at = time.monotonic()
                    sent = [encode_news(news) for news in batch]
                    after = max((news["seq"] for news in sent if "seq" in news), default=after)
                    yield line({"news": sent} if sent else {})
            if caller.service.is_stopping():
                return
            if not await _has_gone_on(caller, run_id):
                break
        yield line({"end": encode(await client.result(run_id))})
    except WorkbenchError as error:
        yield line({"error": str(error).replace(f"{client.folder}/", "")})


async def _has_gone_on(caller: Caller, run_id: str) -> bool:
    """Tell whether there is more to follow. A server that has just started is about to resume what was interrupted."""
    deadline = time.monotonic() + _RESUMER_SECONDS
    was_interrupted = False
    while (await caller.client.summary(run_id)).status == Status.INTERRUPTED:
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(_LOOK_SECONDS)
        was_interrupted = True
    return was_interrupted
