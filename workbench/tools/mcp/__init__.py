"""The client side of MCP: starting servers and calling their tools."""
