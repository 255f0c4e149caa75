"""Errors that are shown to a person as they are, without a traceback."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Self


class WorkbenchError(Exception):
    """A request was refused. The message gives the cause and the way out."""

    terminal_advice = ""
    """The end of the message, where that is of use only to someone at a command line."""

    def advising(self, terminal_advice: str) -> Self:
        """Add advice for a command line to the message, and return this error. Servers leave such advice out."""
        self.terminal_advice = f" {terminal_advice}"
        self.args = (f"{self}{self.terminal_advice}",)
        return self


class NotFound(WorkbenchError):
    """No agent, run, step or question has that name."""


class Conflict(WorkbenchError):
    """The request is well formed, but the run or question is not in a state that allows it."""


class QueueFull(WorkbenchError):
    """As many runs wait for a place as may. Nothing was recorded, so the request can be made again later."""

    def __init__(self, message: str = "Too many runs are waiting. Nothing was started: try again later.") -> None:
        super().__init__(message)


class StoreError(WorkbenchError):
    """The store cannot be read or written."""


class Unavailable(StoreError):
    """The fault is around the store, not in it: a full disk, a folder that cannot be written, another program."""


class Shortage(Unavailable):
    """The process has run out of descriptors or memory for the moment. That says nothing of what it was reading."""


def raise_if_shortage(error: BaseException) -> None:
    """Raise Shortage if the error is one, so that it is not taken for a fault of a file."""
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise Shortage(f"The system is short of resources: {error.strerror}. Try again in a moment.") from error


class Aborted(StoreError):
    """A write failed after the work had begun, so this is no mere refusal. What was recorded is kept."""


class ToolError(Exception):
    """A tool failed or refused. A model that called it gets the message as the call's result."""


class OutcomeUnknown(ToolError):
    """A call was begun and gave no result, so it may or may not have acted."""


class ToolTimeout(OutcomeUnknown):
    """A tool was ended at its own time-out, so it may have done part of its work."""


class UnusableResult(ToolError):
    """A tool ran to its end, so it may have acted, but what it returned cannot be kept."""


def needs_extra(purpose: str, extra: str) -> str:
    """Write the message for something that cannot be done until an optional part of the package is installed."""
    return f"{purpose} needs the extra `{extra}`. In your clone of workbench: pip install '.[{extra}]'"


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the closest known name, or nothing if none is close."""
    close = get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
