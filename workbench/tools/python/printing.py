"""Sends what tools print to stderr, and leaves the host program's prints alone."""

import sys
from contextvars import ContextVar
from typing import Any, TextIO

_in_tool = ContextVar("in_tool", default=False)


class _Stdout:
    """Stands in for `sys.stdout`, and picks the stream by the task or thread that is writing."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        diverted = _in_tool.get() and sys.stderr is not self
        return getattr(sys.stderr if diverted else self._stream, name)


class PrintsToStderr:
    """A context manager. It is a class because a generator would slow every tool call down."""

    def __enter__(self) -> None:
        # Checked each time, as the host may have replaced the stream since.
        if type(sys.stdout) is not _Stdout and sys.stdout is not None:
            sys.stdout = _Stdout(sys.stdout)
        self._token = _in_tool.set(True)

    def __exit__(self, *_: object) -> None:
        _in_tool.reset(self._token)
