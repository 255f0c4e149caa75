"""Serves the tools on the process's standard input and output."""

import os
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import TextIO

import anyio
from mcp.server.lowlevel.server import Server
from mcp.server.stdio import stdio_server

from workbench.api.client import LocalClient
from workbench.display.formatting import count
from workbench.errors import WorkbenchError
from workbench.mcp_server.calls import Calls, RunOptions
from workbench.mcp_server.offers import Offers
from workbench.threads import in_thread

_STDIN = 0
_INSTRUCTIONS = (
    "Each tool runs an agent, and the run is recorded. A run that takes long, or that waits for a person, returns its "
    "id and says how to fetch the result. Calling the agent again would start a second run."
)


class _Requests(anyio.AsyncFile[str]):
    """Lines of input. Waiting for one can be cancelled, so that a signal ends the server."""

    async def readline(self) -> str:
        return await in_thread(self.wrapped.readline)


async def serve(
    client: LocalClient, names: Sequence[str], options: RunOptions, replies: TextIO, say: Callable[[str], None]
) -> None:
    """Serve these agents, or all that no other uses, until standard input ends. `say` is given each line of the log."""
    await _require_agents(client, names, say)
    calls = Calls(client, names, options)
    server: Server[object] = Server(
        "workbench",
        version=version("agent-workbench"),
        instructions=_INSTRUCTIONS,
        on_list_tools=calls.list_tools,
        on_call_tool=calls.call_tool,
    )
    try:
        async with stdio_server(_Requests(_take_stdin()), anyio.wrap_file(replies)) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        calls.close()


async def _require_agents(client: LocalClient, names: Sequence[str], say: Callable[[str], None]) -> None:
    catalog = await client.catalog()
    catalog.require_settings()
    for name in names:
        catalog.require(name)
        if name not in catalog.agents:
            raise WorkbenchError(f"{name!r} is a tool, and only agents are served. Make it the one node of a graph.")
    workspace = await client.workspace()
    offers = Offers(workspace, names)
    for name in sorted(offers.served - workspace.agents.keys()):
        say(f"{name} is left out, as it has errors. See `workbench check`.")
    if not offers.agents:
        raise WorkbenchError(f"{client.folder} has no agent to serve. See `workbench list`.")
    say(f"Serving {count(len(offers.agents), 'agent')} over MCP: {', '.join(offers.agents)}")


def _take_stdin() -> TextIO:
    """Keep standard input for requests, so that no tool or child process can read one away."""
    requests = os.fdopen(os.dup(_STDIN), encoding="utf-8", errors="replace", closefd=False)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, _STDIN)
    os.close(nothing)
    return requests
