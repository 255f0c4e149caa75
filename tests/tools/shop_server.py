"""An MCP server: over stdio, or over HTTP on the listening socket whose descriptor is its argument."""

import asyncio
import os
import socket
import sys
import time
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("shop", instructions="Count before you order.", log_level="ERROR")


class Stock(BaseModel):
    item: str
    left: int


@server.tool()
def stock(item: str) -> Stock:
    """How many are left."""
    return Stock(item=item, left=len(item))


@server.tool()
def spelled(text: str) -> str:
    return "pass" if text.istitle() else "Use a capital."


@server.tool()
def environment() -> dict[str, str]:
    return dict(os.environ)


@server.tool()
def refuse() -> str:
    raise ToolError(f"No entry with {os.environ.get('SHOP_KEY')}")


@server.tool()
def crash() -> str:
    print(f"last words: {os.environ['SHOP_KEY']}", file=sys.stderr, flush=True)
    os._exit(1)


@server.tool()
async def hang(mark: str) -> str:
    Path(mark).touch()
    if mark.endswith("frozen"):
        time.sleep(600)
    await asyncio.sleep(600)
    return "late"


@server.tool()
async def count_slowly(seconds: float, context: Context) -> str:
    for tick in range(int(seconds * 20)):
        await context.report_progress(tick)
        await asyncio.sleep(0.05)
    return "counted"


for name in ("a.b", "a_b", "long" * 20):
    server.add_tool(lambda name=name: name, name=name)


def guarded(app):
    async def guard(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", b"Bearer open-sesame") in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401, "headers": []})
        return await send({"type": "http.response.body", "body": b""})

    return guard


if len(sys.argv) > 1:
    import uvicorn

    config = uvicorn.Config(guarded(server.streamable_http_app()), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    with Path("pids").open("a") as pids:
        print(os.getpid(), file=pids)
    print("the shop is open", file=sys.stderr, flush=True)
    server.run()
