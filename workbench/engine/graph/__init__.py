"""Runs a graph: which node starts when, what it is given, and fan-out."""
