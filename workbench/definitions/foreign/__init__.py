"""Reads files that were written for other programs: subagents, skills and lists of MCP servers."""
