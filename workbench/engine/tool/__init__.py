"""Runs a tool: rights, approval, and the built-ins that need the run itself."""
