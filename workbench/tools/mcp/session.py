"""One connection to an MCP server. Importing this module loads the SDK."""

import asyncio
import logging
import math
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeAlias, TypeVar

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import PARSE_ERROR
from pydantic import ValidationError

from workbench.definitions.servers import AS_TASK
from workbench.errors import ToolError, ToolTimeout, UnusableResult
from workbench.proxies import http_client
from workbench.tools.connections import Connection
from workbench.tools.library_logs import loggers_of, silenced
from workbench.tools.mcp.log import StderrLog
from workbench.tools.mcp.results import McpResult, read_result
from workbench.tools.mcp.tasks import admit_tasks, call_as_task, requires_a_task, takes_tasks
from workbench.values import JsonObject, to_json

T = TypeVar("T")
_Extend: TypeAlias = Callable[[], Awaitable[None]]
"""Starts a request's time-out again."""

_STDERR_BYTES_KEPT = 65_536
_QUOTED_CHARACTERS = 1_500
_MAX_TOOLS = 10_000
_MAX_INSTRUCTIONS = 20_000
_PING_SECONDS = 3.0

# The SDK logs tracebacks that quote what a server sent. They belong neither on a screen nor in a log.
# Its session module logs under the bare name "client".
_SDK_LOGGERS = (*loggers_of("mcp"), logging.getLogger("client"))


class SessionLost(ToolError):
    """The server has forgotten this connection, and so did not take the request."""


class Session:
    """This is an open connection to a server. The SDK must be entered and left by one task, so each has its own."""

    def __init__(self, connection: Connection, timeout: float, log: StderrLog) -> None:
        self._connection = connection
        self._log = log
        self._client: Client | None = None
        self._incoming: object = None
        self._fault = "It was stopped."
        self._stderr = b""
        """What the server wrote before the handshake. It may be quoted, as the server had seen no one's data yet."""
        self._error_status: int | None = None
        self._settled = asyncio.Event()
        # Unlike a task's cancel, this lets the SDK finish ending the process.
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._keep_open(timeout))

    @property
    def usable(self) -> bool:
        """Say whether the connection is open or still opening."""
        incoming = self._incoming
        died = isinstance(incoming, MemoryObjectReceiveStream) and not incoming.statistics().open_send_streams
        return not (died or self._scope.cancel_called or self.task.done())

    def stop(self) -> None:
        """Begin to close the connection. Wait for `task` to know that it has closed."""
        self._scope.cancel()

    async def ready(self) -> None:
        """Wait for the handshake, and raise `ToolError` if it fails."""
        await self._settled.wait()
        if self._client is None:
            how = "started" if self._connection.command else "reached"
            message = self._connection.redacted(f"The MCP server could not be {how}. {self._fault}")
            tail = self._connection.redacted_log(self._stderr.decode(errors="replace")).strip()[-_QUOTED_CHARACTERS:]
            if tail:
                message += f"\nThe end of its stderr:\n{tail}"
            raise ToolError(message)

    @property
    def instructions(self) -> str:
        """What the server says about using its tools, without any secret in it."""
        assert self._client
        text: str = self._connection.without_secrets(to_json(self._client.instructions or ""))
        return text.strip()[:_MAX_INSTRUCTIONS]

    async def list_tools(self, timeout: float) -> list[JsonObject]:
        """Return the name, description and input schema of each of the server's tools that can be called."""

        async def pages(client: Client, _extend: _Extend) -> list[JsonObject]:
            tools: dict[str, JsonObject] = {}
            cursor = None
            while True:
                page = await client.list_tools(cursor=cursor)
                for tool in page.tools:
                    if requires_a_task(tool) and not takes_tasks(client):
                        continue
                    tools[tool.name] = {
                        "name": tool.name,
                        "description": tool.description or tool.title or tool.name,
                        "input_schema": tool.input_schema | {"type": "object"},
                    }
                    if requires_a_task(tool):
                        tools[tool.name][AS_TASK] = True
                if len(tools) > _MAX_TOOLS:
                    raise ValueError(f"it lists more than {_MAX_TOOLS:,} tools")
                if not (cursor := page.next_cursor):
                    return list(self._connection.without_secrets(to_json(list(tools.values()))))

        return await self._request(pages, timeout)

    async def call(self, name: str, arguments: JsonObject, timeout: float, *, as_task: bool = False) -> McpResult:
        """Call one of the server's tools, and return its result without any secret in it.

        The time-out starts again whenever the server reports progress.
        """

        async def call(client: Client, extend: _Extend) -> McpResult:
            async def on_progress(progress: float, total: float | None, message: str | None) -> None:
                await extend()

            if as_task:
                reply = await call_as_task(client, name, arguments, extend)
            else:
                reply = await client.call_tool(name, arguments, progress_callback=on_progress)
            result = read_result(reply)
            if reply.is_error:
                raise ToolError(self._connection.redacted(result.text or "The tool failed, and gave no reason."))
            hide = self._connection.without_secrets
            return result._replace(value=hide(to_json(result.value)), text=hide(to_json(result.text)))

        return await self._request(call, timeout)

    async def _request(self, send: Callable[[Client, _Extend], Awaitable[T]], timeout: float) -> T:
        assert self._client
        self._error_status = None
        deadline = asyncio.timeout(timeout)

        async def extend() -> None:
            with suppress(RuntimeError):  # The report has come after the request ended.
                deadline.reschedule(asyncio.get_running_loop().time() + timeout)

        try:
            with silenced(_SDK_LOGGERS):
                async with deadline:
                    return await send(self._client, extend)
        except ToolError:
            raise
        except TimeoutError:
            message = f"The MCP server gave no answer within {timeout:g}s."
            if not await self._answers_a_ping():
                self.stop()
                message += " It ignored a ping too, so the next call starts afresh."
            raise ToolTimeout(self._for_user(message)) from None
        except SessionNotFoundError:
            self.stop()
            raise SessionLost("The MCP server has forgotten this connection.") from None
        except ConnectionClosedError as error:
            if isinstance(error.__cause__, httpx2.ConnectError):
                raise ToolError(self._for_user(f"The MCP server could not be reached. {self._reason(error)}")) from None
            if self._connection.command:
                self.stop()
                await asyncio.wait([self.task])  # so that the end of its stderr reaches the log
            raise UnusableResult(self._for_user("The MCP server went away before it answered.")) from None
        except MCPError as error:
            # A gateway's error, or a reply that cannot be parsed, says nothing about what the tool did.
            unclear = (self._error_status or 0) >= httpx2.codes.INTERNAL_SERVER_ERROR or error.code == PARSE_ERROR
            message = self._for_user(self._reason(error))
            if unclear:
                raise UnusableResult(message) from None
            raise ToolError(message) from None
        except Exception as error:  # the SDK lets out whatever a strange reply causes
            raise UnusableResult(self._for_user(f"The MCP server's reply is unusable. {self._reason(error)}")) from None

    async def _answers_a_ping(self) -> bool:
        assert self._client
        try:
            with silenced(_SDK_LOGGERS):
                async with asyncio.timeout(_PING_SECONDS):
                    await self._client.session.send_ping()
        except (ConnectionClosedError, SessionNotFoundError):
            return False
        except Exception as error:  # newer servers have no ping, and to say so is an answer
            return isinstance(error, MCPError)
        return True

    async def _keep_open(self, timeout: float) -> None:
        transport = self._process() if self._connection.command else self._http()
        self._scope.deadline = anyio.current_time() + timeout
        try:
            with silenced(_SDK_LOGGERS), self._scope:
                async with Client(transport, cache=None, middleware=[admit_tasks]) as client:
                    self._scope.deadline = math.inf
                    self._client = client
                    self._settled.set()
                    await anyio.sleep_forever()
            if anyio.current_time() >= self._scope.deadline:
                self._fault = f"It did not answer as an MCP server within {timeout:g}s."
        except Exception as error:
            self._fault = self._reason(error)
        finally:
            self._settled.set()

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[Any]:
        connection = self._connection
        loop = asyncio.get_running_loop()
        program, *args = connection.command
        parameters = StdioServerParameters(command=program, args=args, env=dict(connection.env), cwd=connection.folder)
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        loop.add_reader(reading, self._read_stderr, reading)
        try:
            # Cancelled while it starts, the server would lose its first process and keep that one's children.
            with os.fdopen(writing, "w") as stderr, anyio.CancelScope(shield=True) as starting:
                async with stdio_client(parameters, errlog=stderr) as streams:
                    starting.shield = False
                    self._incoming = streams[0]
                    yield streams
        finally:
            loop.remove_reader(reading)
            self._read_stderr(reading)
            os.close(reading)

    def _read_stderr(self, pipe: int) -> None:
        with suppress(BlockingIOError):
            if data := os.read(pipe, _STDERR_BYTES_KEPT):
                self._log.add(self._connection.redacted_log(data.decode(errors="replace")))
                if self._client is None:
                    self._stderr = (self._stderr + data)[-_STDERR_BYTES_KEPT:]

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._error_status = None if response.is_success else response.status_code

        connection = self._connection
        hooks = {"response": [note_status]}
        make = partial(httpx2.AsyncClient, headers=connection.headers, timeout=None, event_hooks=hooks)
        async with (
            http_client(connection.url, make) as http,
            streamable_http_client(connection.url, http_client=http, keep_open_on_network_error=True) as streams,
        ):
            yield streams

    def _reason(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self._error_status in (httpx2.codes.UNAUTHORIZED, httpx2.codes.FORBIDDEN):
            return f"It refused the request (HTTP {self._error_status}). Check `token_env` or `headers`."
        if isinstance(error, ConnectionClosedError):
            cause = error.__cause__
            if cause is None:
                return "It ended at once."
            return f"Check that it runs at `url`: {cause}."
        if isinstance(error, OSError) and self._connection.command:
            return f"{self._connection.command[0]!r}: {error.strerror}. Install it, or correct `command`."
        if isinstance(error, ValidationError):  # its own text quotes cut values, in which a secret would not be found
            return f"It does not follow the protocol: {error.errors()[0]['msg']}."
        reason = self._connection.redacted(str(error))[:_QUOTED_CHARACTERS] or type(error).__name__
        if self._error_status:
            reason += f" (HTTP {self._error_status})"
        return reason

    def _for_user(self, message: str) -> str:
        message = self._connection.redacted(message)
        if self._connection.command:
            message += f" Its stderr is in {self._log.name}, in the state folder."
        return message
