"""`workbench mcp`: agents as the tools of an MCP server. It needs the extra `mcp`."""

from workbench.mcp_server.calls import RunOptions
from workbench.mcp_server.hosting import serve

__all__ = ["RunOptions", "serve"]
