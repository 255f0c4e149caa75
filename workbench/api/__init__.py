"""`Workbench`: the one object that programs, the command line and the TUI are written on."""

from workbench.api.workbench import Workbench

__all__ = ["Workbench"]
