"""An MCP server over stdio, whose one tool gives the image that its argument names."""

import sys

from mcp.server.mcpserver import Image, MCPServer

server = MCPServer("camera", log_level="ERROR")


@server.tool(structured_output=False)
def picture() -> Image:
    return Image(path=sys.argv[1])


server.run()
