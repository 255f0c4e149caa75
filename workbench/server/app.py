"""The application: all but webhooks and the health check need a token, and every failure becomes JSON."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from workbench.definitions.problems import DefinitionError
from workbench.errors import Conflict, NotFound, QueueFull, StoreError, Unavailable, WorkbenchError, raise_if_shortage
from workbench.server.callers import Service, identify
from workbench.server.logs import PERSON
from workbench.server.routes import HEALTH_PATH, OPERATIONS, WEBHOOK_PATH, Operation
from workbench.server.triggers import receive as receive_delivery
from workbench.server.wire import HttpError, reply
from workbench.values import JsonObject

_Handler = Callable[[Request], Awaitable[Response]]

_STOPPING = "The server is stopping. Runs are kept, and go on when it is back."
_RETRY_SECONDS = 5
_HEALTH_SECONDS = 3
"""Other requests wait for a database that is down, but a monitor wants to be told."""


def make_app(service: Service) -> ASGIApp:
    """Build the ASGI application that serves every route."""
    by_path: defaultdict[str, dict[str, Operation]] = defaultdict(dict)
    for operation in OPERATIONS:
        by_path[operation.path][operation.method] = operation
    routes = [_route(service, path, operations) for path, operations in by_path.items()]
    routes += [_webhook_route(service), _health_route(service)]
    app = Starlette(
        routes=routes, exception_handlers={HTTPException: partial(_no_route, service), Exception: _unexpected_error}
    )
    app.router.redirect_slashes = False

    async def quiet_at_shutdown(scope: Scope, receive: Receive, send: Send) -> None:
        with contextlib.suppress(asyncio.CancelledError):  # a stream that outlasted the grace period
            await app(scope, receive, send)

    return quiet_at_shutdown


def limiting_requests(app: ASGIApp, most: int) -> ASGIApp:
    """Turn a request away, before anything is done for it, if this many are open."""
    places = asyncio.Semaphore(most)

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        if places.locked():
            refusal = _refusal({"error": "Too many requests are open. Nothing was started: try again later."}, 503)
            refusal.headers["connection"] = "close"
            await refusal(scope, receive, send)
        else:
            async with places:
                await app(scope, receive, send)

    return limited


def _route(service: Service, path: str, operations: dict[str, Operation]) -> Route:
    async def handle(request: Request) -> Response:
        operation = operations["GET" if request.method == "HEAD" else request.method]
        caller = await identify(service, request)
        request.scope[PERSON] = caller.client.person
        _require_running(service)
        return await operation.handler(caller, request)

    return Route(path, _endpoint(service, handle), methods=list(operations))


def _webhook_route(service: Service) -> Route:
    async def handle(request: Request) -> Response:
        _require_running(service)
        return await receive_delivery(service, request)

    return Route(WEBHOOK_PATH, _endpoint(service, handle), methods=["POST"])


def _health_route(service: Service) -> Route:
    async def handle(_request: Request) -> Response:
        _require_running(service)
        try:
            async with asyncio.timeout(_HEALTH_SECONDS):
                load = await service.client.load()
            (await service.client.catalog()).require_settings()
        except (StoreError, TimeoutError):  # The caller is not known, so the cause is not for them to read.
            raise HttpError(503, "The store or the workspace cannot be read.") from None
        except DefinitionError:
            raise HttpError(503, "workbench.toml has errors.") from None
        return reply({"status": "ok", **load})

    return Route(HEALTH_PATH, _endpoint(service, handle), methods=["GET"])


def _require_running(service: Service) -> None:
    if service.is_stopping():
        raise HttpError(503, _STOPPING)


def _endpoint(service: Service, handle: _Handler) -> _Handler:
    async def endpoint(request: Request) -> Response:
        try:
            with _knowing_shortages():
                return await handle(request)
        except WorkbenchError as error:
            return _error_reply(error, service.client.folder)
        except ClientDisconnect:
            return reply({"error": "The body was cut short."}, 400)
        except asyncio.CancelledError:
            return _refusal({"error": _STOPPING}, 503)

    return endpoint


@contextlib.contextmanager
def _knowing_shortages() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise_if_shortage(error)
        raise


def _error_reply(error: WorkbenchError, folder: Path) -> Response:
    if isinstance(error, HttpError):
        body: JsonObject = {"error": str(error)}
        if error.fields:
            body["fields"] = error.fields
        return _refusal(body, error.status)
    message = str(error).removesuffix(error.terminal_advice)
    if isinstance(error, DefinitionError):  # its messages may quote a definition that is not for callers to read
        files = ", ".join(dict.fromkeys(problem.file for problem in error.problems))
        message = f"There are errors in {files}. `workbench check` on the server lists them."
    return _refusal({"error": message.replace(f"{folder}/", "")}, _http_status(error))


def _refusal(body: JsonObject, status: int) -> Response:
    headers = {}
    if status == 401:
        headers["www-authenticate"] = "Bearer"
    elif status in (429, 503):
        headers["retry-after"] = str(_RETRY_SECONDS)
    return reply(body, status, headers)


def _http_status(error: WorkbenchError) -> int:
    if isinstance(error, NotFound):
        return 404
    if isinstance(error, Conflict | DefinitionError):
        return 409
    if isinstance(error, QueueFull):
        return 429
    if isinstance(error, Unavailable):
        return 503
    if isinstance(error, StoreError):
        return 500
    return 400


async def _no_route(service: Service, request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    try:
        with _knowing_shortages():
            await identify(service, request)
    except WorkbenchError as failure:
        return _error_reply(failure, service.client.folder)
    message = f"There is no route for this {request.method}. /api/openapi.json lists the routes."
    return reply({"error": message}, error.status_code, error.headers)


async def _unexpected_error(_request: Request, _error: Exception) -> Response:
    return reply({"error": "The server failed. Its log has the cause."}, 500)
