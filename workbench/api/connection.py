"""Requests to a `workbench serve`: its refusals become our errors, and it is known whether it can be reached."""

import contextlib
import json
from collections.abc import AsyncGenerator, Callable, Iterator
from functools import partial
from typing import TypeAlias

import httpx2

from workbench.api.server_errors import Disconnected, NotAllowed
from workbench.errors import Conflict, NotFound, QueueFull, StoreError, WorkbenchError
from workbench.proxies import http_client
from workbench.values import Json, JsonObject

OnConnection: TypeAlias = Callable[[Disconnected | None], object]
"""Is told the cause when the server can no longer be reached, and None when it is back."""

_CONNECT_SECONDS = 5
_REPLY_SECONDS = 120
_SILENCE_SECONDS = 25
"""A stream has a line at least every 10 seconds, so one that is silent for this long is dead."""
_IDLE_SECONDS = 3
"""An idle connection is given up before the server would close it, perhaps under a request."""
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_REFUSALS: dict[int, type[WorkbenchError]] = {
    403: NotAllowed,
    404: NotFound,
    409: Conflict,
    429: QueueFull,
    500: StoreError,
}


class Connection:
    """The way to one server, for one token."""

    def __init__(self, url: str, token: str, on_connection: OnConnection) -> None:
        """Raises WorkbenchError if the address or the token cannot be one."""
        self.url = _checked_url(url)
        if not (token.isascii() and token.isprintable() and token.strip()):
            raise WorkbenchError("That is not a token. `workbench token NAME`, on the server, makes one.")
        self._on_connection = on_connection
        self._is_up: bool | None = None
        """None until the server has first replied."""
        make = partial(
            httpx2.AsyncClient,
            base_url=self.url,
            headers={"authorization": f"Bearer {token.strip()}", "content-type": "application/json"},
            timeout=httpx2.Timeout(_REPLY_SECONDS, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(keepalive_expiry=_IDLE_SECONDS),
        )
        try:
            self._http = http_client(self.url, make)
        except OSError as error:
            raise WorkbenchError(f"The certificates in $SSL_CERT_FILE cannot be used: {error}") from None

    async def close(self) -> None:
        """Close every connection."""
        await self._http.aclose()

    async def call(self, method: str, arguments: JsonObject) -> Json:
        """Call a method of the server's client, and return its result."""
        with self._noting_faults():
            response = await self._http.post(f"/api/client/{method}", content=json.dumps(arguments))
            self._require_success(response)
            return self._parse(response.content)

    async def stream(self, method: str, arguments: JsonObject) -> AsyncGenerator[JsonObject, None]:
        """Call a method whose reply is lines, and yield them up to the one with `end`. Raises Disconnected."""
        with self._noting_faults():
            async with self._http.stream(
                "POST",
                f"/api/client/{method}",
                content=json.dumps(arguments),
                headers={"accept": "application/x-ndjson"},
                timeout=httpx2.Timeout(_REPLY_SECONDS, connect=_CONNECT_SECONDS, read=_SILENCE_SECONDS),
            ) as response:
                if not response.is_success:
                    await response.aread()
                self._require_success(response)
                async for text in response.aiter_lines():
                    line = self._parse(text)
                    if "error" in line:
                        raise StoreError(line["error"])
                    yield line
                    if "end" in line:
                        return
            raise Disconnected(f"{self.url} closed the connection.", maybe_received=True)

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            try:
                yield
            except _NEVER_SENT as error:
                raise Disconnected(f"Cannot reach {self.url}: {_reason(error)}.", maybe_received=False) from None
            except httpx2.RequestError as error:
                lost = f"The connection to {self.url} was lost: {_reason(error)}."
                raise Disconnected(lost, maybe_received=True) from None
        except Disconnected as error:
            if self._is_up:
                self._is_up = False
                self._on_connection(error)
            raise

    def _require_success(self, response: httpx2.Response) -> None:
        status = response.status_code
        message = None if response.is_success else _message_in(response)
        if status in (502, 503, 504):
            raise Disconnected(f"{self.url} is not serving: {message or f'HTTP {status}.'}", maybe_received=True)
        if self._is_up is False:
            self._on_connection(None)
        self._is_up = True
        if response.is_success:
            return
        if status == 401:
            raise WorkbenchError(f"{self.url} does not accept this token. `workbench token NAME` there makes one.")
        if response.is_redirect:  # It is not followed, so that the token goes only where it was meant to.
            raise WorkbenchError(f"{self.url} redirects to {response.headers.get('location')}. Give the final address.")
        if message is None:
            raise WorkbenchError(f"{self.url} replied with HTTP {status}, and not as `workbench serve` would.")
        raise _REFUSALS.get(status, WorkbenchError)(message)

    def _parse(self, text: str | bytes) -> Json:
        try:
            return json.loads(text)
        except ValueError:
            raise WorkbenchError(f"{self.url} did not reply as `workbench serve` would. Check the address.") from None


def _checked_url(url: str) -> str:
    with contextlib.suppress(httpx2.InvalidURL):
        parsed = httpx2.URL(url)
        if parsed.userinfo:
            raise WorkbenchError("A server's address holds no name or password. The token is given by itself.")
        is_whole = parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16
        if is_whole and not (parsed.query or parsed.fragment):
            return url.rstrip("/")
    raise WorkbenchError(f"{url!r} is not a server's address. Write it as in https://desk.example.com.")


def _message_in(response: httpx2.Response) -> str | None:
    """Return the reason for a refusal, unless something other than workbench replied."""
    try:
        message = response.json()["error"]
    except (ValueError, LookupError, TypeError):
        return None
    return message if isinstance(message, str) else None


def _reason(error: Exception) -> str:
    return str(error).rstrip(".") or "no reply"
