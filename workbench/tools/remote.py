"""A client for the runs of another `workbench serve`. It is loaded only when a `remote` tool is called."""

import asyncio
from functools import partial
from typing import Annotated
from urllib.parse import urlsplit

import httpx2
from pydantic import BaseModel, Field, ValidationError

from workbench.definitions.servers import HOPS_HEADER
from workbench.errors import ToolError
from workbench.proxies import http_client
from workbench.records.enums import Status
from workbench.tools.connections import Connection
from workbench.values import MICROS_PER_DOLLAR, Json, JsonObject, parse_json

_MAX_REPLY_BYTES = 256 * 1024 * 1024
_QUOTED_CHARACTERS = 1_500

_Amount = Annotated[int, Field(ge=0, lt=2**53)]
_Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,128}$")]


class RemoteFault(ToolError):
    """The request may or may not have been carried out, and may work if it is made again."""


class Unreachable(RemoteFault):
    """The request was never sent."""


class RequestRejected(ToolError):
    """The server turned the request down."""


class NotOnServer(RequestRejected):
    """The server has no such agent or run."""


class _Usage(BaseModel):
    input_tokens: _Amount
    output_tokens: _Amount
    cache_read_tokens: _Amount = 0
    cache_write_tokens: _Amount = 0


class _Error(BaseModel):
    kind: str
    message: str


class _Question(BaseModel):
    token: _Id
    question: str
    options: list[str] = []


class _Step(BaseModel):
    budget_micros: int | None = None


class RemoteRun(BaseModel):
    """This is the part of another server's result object that a caller needs."""

    run_id: _Id
    status: Status
    output: Json = None
    error: _Error | None = None
    pending: list[_Question] = []
    usage: _Usage
    cost_micros: _Amount | None
    steps: list[_Step] = []

    @property
    def ended(self) -> bool:
        """Say whether the run has come to an end, good or bad."""
        return self.status not in (Status.RUNNING, Status.PAUSED, Status.INTERRUPTED)

    @property
    def resumable(self) -> bool:
        """Say whether the run ended in a way that a resume can mend."""
        return self.status in (Status.FAILED, Status.STOPPED)


def _run_options(budget_micros: int | None) -> JsonObject:
    options: JsonObject = {"wait": False}
    if budget_micros is not None:
        options["budget"] = budget_micros / MICROS_PER_DOLLAR
    return options


class Remote:
    """This client starts, follows, resumes and cancels runs on one server."""

    def __init__(self, connection: Connection, request_timeout: float) -> None:
        """Blocks while it loads certificates. `request_timeout` is the seconds that one request may take."""
        url = connection.url.rstrip("/")
        self.url = url.removesuffix("/api") if urlsplit(url).path else url
        self.request_timeout = request_timeout
        self._connection = connection
        make = partial(httpx2.AsyncClient, headers=connection.headers, timeout=None, follow_redirects=False)
        self._http = http_client(url, make)

    async def start(self, agent: str, input: Json, key: str, budget_micros: int | None, hops: int) -> RemoteRun:
        """Start a run without waiting for it. The same key always gives the same run."""
        body = {"agent": agent, "input": input} | _run_options(budget_micros)
        return await self._request("POST", "", body, {"Idempotency-Key": key, HOPS_HEADER: str(hops)})

    async def resume(self, run_id: str, budget_micros: int | None) -> None:
        """Resume a run that failed or was stopped."""
        try:
            await self._request("POST", f"/{run_id}/resume", _run_options(budget_micros))
        except RequestRejected:  # it may be going already
            if (await self.look(run_id)).resumable:
                raise

    async def look(self, run_id: str) -> RemoteRun:
        """Return a run as it is now."""
        return await self._request("GET", f"/{run_id}")

    async def cancel(self, run_id: str) -> RemoteRun:
        """Cancel a run, and return it as it is then."""
        try:
            return await self._request("POST", f"/{run_id}/cancel")
        except RequestRejected:  # it may have just ended
            return await self.look(run_id)

    async def aclose(self) -> None:
        """Close the HTTP connections."""
        await self._http.aclose()

    async def _request(
        self, method: str, path: str, body: JsonObject | None = None, headers: dict[str, str] | None = None
    ) -> RemoteRun:
        content = bytearray()
        try:
            async with (
                asyncio.timeout(self.request_timeout),
                self._http.stream(method, f"{self.url}/api/runs{path}", json=body, headers=headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > _MAX_REPLY_BYTES:
                        raise RemoteFault("The server's reply is over the limit of 256 MB.")
        except TimeoutError:
            raise RemoteFault(f"The server gave no answer within {self.request_timeout:g}s.") from None
        except (httpx2.ConnectError, httpx2.InvalidURL) as error:
            reason = self._quoted(str(error))
            raise Unreachable(f"The server cannot be reached ({reason}). Check that it runs at `url`.") from None
        except httpx2.HTTPError as error:
            reason = self._quoted(str(error) or type(error).__name__)
            raise RemoteFault(f"The connection to the server broke ({reason}).") from None
        return self._read(response, content.decode(errors="replace"))

    def _read(self, response: httpx2.Response, text: str) -> RemoteRun:
        try:
            reply = self._connection.without_secrets(parse_json(text))
        except ValueError:
            reply = None
        status = response.status_code
        if response.is_success:
            try:
                return RemoteRun.model_validate(reply)
            except ValidationError:
                raise RemoteFault("The reply is not a run. Check that `url` is that of a `workbench serve`.") from None
        explained = isinstance(reply, dict) and isinstance(reply.get("error"), str)
        message = f"The server answered HTTP {status}."
        if explained:
            message = f"The server answered HTTP {status}: {self._quoted(reply['error'])}"
        if response.is_server_error or status in (httpx2.codes.REQUEST_TIMEOUT, httpx2.codes.TOO_MANY_REQUESTS):
            raise RemoteFault(message)
        if status < httpx2.codes.BAD_REQUEST:
            raise RequestRejected(
                f"{message} A redirect is never followed with the token. Put the final address in `url`."
            )
        if status == httpx2.codes.UNAUTHORIZED:
            raise RequestRejected(f"{message} Check the token that `token_env` names.")
        if status == httpx2.codes.NOT_FOUND and explained:  # A proxy's bare 404 says nothing about the run.
            raise NotOnServer(message)
        raise RequestRejected(message)

    def _quoted(self, text: str) -> str:
        return self._connection.redacted(text)[:_QUOTED_CHARACTERS]
