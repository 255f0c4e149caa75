"""The `workbench` command. Its modules load the engine only when a command runs, so that `--help` is quick."""

from workbench.cli.app import main

__all__ = ["main"]
