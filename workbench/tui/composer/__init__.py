"""Screens that write definitions: forms for agents and tools, and an editor for graphs."""
