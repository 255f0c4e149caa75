"""A terminal workbench for AI agents. The names in `__all__` are the whole public Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.api.blocking import SyncWorkbench
    from workbench.api.workbench import Workbench
    from workbench.errors import Aborted, Conflict, NotFound, ToolError, WorkbenchError
    from workbench.records.attachments import Attachment
    from workbench.records.enums import ErrorKind, Status
    from workbench.records.results import Question, Result
    from workbench.records.views import StepView, StreamEvent
    from workbench.tools.python.decorator import ToolContext, tool

__all__ = [
    "Aborted",
    "Attachment",
    "Conflict",
    "ErrorKind",
    "NotFound",
    "Question",
    "Result",
    "Status",
    "StepView",
    "StreamEvent",
    "SyncWorkbench",
    "ToolContext",
    "ToolError",
    "Workbench",
    "WorkbenchError",
    "tool",
]

# Loaded on first use, so that `workbench --help` does not pay for the engine.
_HOMES = {
    "Aborted": "workbench.errors",
    "Attachment": "workbench.records.attachments",
    "Conflict": "workbench.errors",
    "ErrorKind": "workbench.records.enums",
    "NotFound": "workbench.errors",
    "Question": "workbench.records.results",
    "Result": "workbench.records.results",
    "Status": "workbench.records.enums",
    "StepView": "workbench.records.views",
    "StreamEvent": "workbench.records.views",
    "SyncWorkbench": "workbench.api.blocking",
    "ToolContext": "workbench.tools.python.decorator",
    "ToolError": "workbench.errors",
    "Workbench": "workbench.api.workbench",
    "WorkbenchError": "workbench.errors",
    "tool": "workbench.tools.python.decorator",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
