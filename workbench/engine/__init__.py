"""Runs agents, graphs and tools, recording every step."""
