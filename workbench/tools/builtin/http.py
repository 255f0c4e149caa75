"""Makes the one request of an `http` tool. It is loaded only when such a tool is called."""

import asyncio
from contextlib import suppress
from functools import partial
from urllib.parse import quote, urlencode

import httpx2

from workbench.definitions.builtins import HttpConfig
from workbench.definitions.http import PLACEHOLDER, host_fault
from workbench.errors import OutcomeUnknown, ToolError, ToolTimeout
from workbench.proxies import http_client
from workbench.threads import in_thread
from workbench.tools.connections import Connection
from workbench.values import Json, JsonObject, clean_text, parse_json

MAX_BODY_BYTES = 1_000_000
_MAX_REDIRECTS = 10
_FORM = "application/x-www-form-urlencoded"


async def request(config: HttpConfig, connection: Connection, arguments: JsonObject, key: str) -> JsonObject:
    """Send the request, and return the tool's result. Raises OutcomeUnknown if it left and no whole reply came."""
    url = _address(connection, arguments)
    headers = httpx2.Headers(connection.headers)
    if config.acts:
        headers.setdefault("Idempotency-Key", key)
    sent = False

    async def trace(event: str, _details: object) -> None:
        nonlocal sent
        sent = sent or event.endswith("send_request_headers.started")

    client = await in_thread(http_client, str(url), partial(httpx2.AsyncClient, timeout=None))
    try:
        async with client, asyncio.timeout(config.timeout):
            body = _encoded(arguments.get("body"), headers)
            first = client.build_request(config.method, url, headers=headers, extensions={"trace": trace}, **body)
            return await _exchange(client, first, connection)
    except TimeoutError:
        if sent:
            raise ToolTimeout(f"There was no whole reply within {config.timeout:g} s.") from None
        raise ToolError(f"No connection was made within {config.timeout:g} s, so nothing was sent.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        reason = connection.redacted(str(error)).removesuffix(".") or type(error).__name__
        if sent:
            raise OutcomeUnknown(f"The request was sent, but no whole reply came: {reason}.") from None
        raise ToolError(f"The server could not be reached, so nothing was sent: {reason}.") from None


def _address(connection: Connection, arguments: JsonObject) -> httpx2.URL:
    if fault := host_fault(connection.url):
        raise ToolError(fault)
    try:
        url = httpx2.URL(PLACEHOLDER.sub(lambda found: _argument(found[1], arguments), connection.url))
        query = arguments.get("query")
        if not query:
            return url
        if fixed := sorted(query.keys() & url.params.keys()):
            raise ToolError(f"The parameter {fixed[0]!r} is fixed by this tool's url. Leave it out of the query.")
        added = str(httpx2.QueryParams(query)).encode()
        return url.copy_with(query=url.query + b"&" + added if url.query else added)
    except httpx2.InvalidURL as error:
        raise ToolError(f"These arguments give no valid address: {connection.redacted(str(error))}") from None


def _argument(name: str, arguments: JsonObject) -> str:
    if name not in arguments:
        raise ToolError(f"Its url has gained {{{name}}} since this run started. Fork the run to use today's tool.")
    value = str(arguments[name])
    # No encoding helps with these: a server reads them as the folder itself or the one above.
    if value in ("", ".", ".."):
        raise ToolError(f"{name} cannot be {value!r}, as that would call another address.")
    return quote(value, safe="")


def _encoded(body: Json, headers: httpx2.Headers) -> JsonObject:
    """Return the arguments of `build_request` that carry the body."""
    if body is None:
        return {}
    if isinstance(body, str):
        headers.setdefault("Content-Type", "text/plain; charset=utf-8")
        return {"content": body}
    if isinstance(body, dict) and headers.get("Content-Type", "").startswith(_FORM):
        return {"content": urlencode(httpx2.QueryParams(body).multi_items())}
    return {"json": body}


async def _exchange(client: httpx2.AsyncClient, request: httpx2.Request, connection: Connection) -> JsonObject:
    response = await client.send(request, stream=True)
    for _ in range(_MAX_REDIRECTS):
        onward = response.next_request
        if onward is None or not _is_same_server(response.url, onward.url):
            break
        await response.aclose()
        response = await client.send(onward, stream=True)
    return {
        "status": response.status_code,
        "body": await _body(response, connection),
        "route": "pass" if response.is_success else "fail",
    }


def _is_same_server(url: httpx2.URL, onward: httpx2.URL) -> bool:
    """The port counts too. Only the step up from http to https, on their usual ports, may change it."""
    return onward.netloc == url.netloc and onward.scheme in (url.scheme, "https")


async def _body(response: httpx2.Response, connection: Connection) -> Json:
    received = bytearray()
    async for chunk in response.aiter_bytes():
        received += chunk
        if len(received) > MAX_BODY_BYTES:
            break
    is_whole = len(received) <= MAX_BODY_BYTES
    del received[MAX_BODY_BYTES:]
    text = clean_text(received.decode(response.encoding or "utf-8", errors="replace")).removeprefix("\ufeff")
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if "\0" in text:
        return f"[The body is not text{f' but {media_type}' if media_type else ''}.]"
    # Some servers send JSON under another type. But a plain text of "42" should stay text.
    if is_whole and (media_type.endswith("json") or text.lstrip().startswith(("{", "["))):
        with suppress(ValueError):
            return connection.without_secrets(parse_json(text))
    text = connection.without_secrets(text)
    return text if is_whole else f"{text}\n[Cut after {MAX_BODY_BYTES:,} bytes.]"
