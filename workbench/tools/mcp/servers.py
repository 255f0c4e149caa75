"""The MCP servers that a process has open. All its runs share them."""

import asyncio
from collections.abc import Collection
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.definitions.models import Tool
from workbench.definitions.servers import is_server
from workbench.errors import ToolError, needs_extra
from workbench.threads import in_thread
from workbench.tools.connections import Connection
from workbench.tools.mcp.log import StderrLog

if TYPE_CHECKING:
    from workbench.tools.mcp.session import Session


def sdk_problem(tool: Tool, _workspace: Path, _allowed: tuple[Path, ...]) -> str | None:
    """Say how to install the MCP SDK, if the tool is a server and the SDK is missing."""
    if is_server(tool) and find_spec("mcp") is None:
        return needs_extra(f"The tool {tool.name!r}", "mcp")
    return None


class McpServers:
    """This pool starts each server on first use, and knows which runs are using it."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._sessions: dict[Connection, Session] = {}
        self._users: dict[Connection, set[str]] = {}
        self._alive: set[asyncio.Task[None]] = set()

    async def session(self, connection: Connection, run_id: str, timeout: float) -> "Session":
        """Return a ready session, starting the server unless it is running. Raises ToolError."""
        if connection not in self._sessions:
            try:
                await in_thread(import_module, "workbench.tools.mcp.session")  # the SDK takes a second to load
            except ImportError as error:
                advice = "In your clone, run: pip install '.[mcp]'"
                raise ToolError(f"The MCP SDK cannot be loaded ({error}). {advice}") from None
        from workbench.tools.mcp.session import Session

        session = self._sessions.get(connection)
        if session is None or not session.usable:
            if session:
                session.stop()
            log = StderrLog(self._home, connection.name)
            session = self._sessions[connection] = Session(connection, timeout, log)
            self._alive.add(session.task)
            session.task.add_done_callback(self._alive.discard)
        self._users.setdefault(connection, set()).add(run_id)
        await session.ready()
        return session

    async def release(self, run_id: str, ending: Collection[str]) -> None:
        """Note that a run has left this process, and stop the servers named in `ending` that no run is using."""
        latest = {connection.name: connection for connection in self._sessions}
        stopped = []
        for connection, users in list(self._users.items()):
            users.discard(run_id)
            # One whose definition has changed will not be asked for again.
            if not users and (connection.name in ending or latest[connection.name] != connection):
                del self._users[connection]
                session = self._sessions.pop(connection)
                session.stop()
                stopped.append(session)
        if stopped and ending:
            await asyncio.wait([session.task for session in stopped])

    async def close(self) -> None:
        """Stop every server, and wait until all have ended."""
        for session in self._sessions.values():
            session.stop()
        if self._alive:
            await asyncio.wait(self._alive)
