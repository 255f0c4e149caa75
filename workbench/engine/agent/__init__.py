"""Runs a plain agent: its prompt, its loop of model and tool calls, its evaluators and its memory."""
