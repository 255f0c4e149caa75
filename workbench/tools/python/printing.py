"""Sends what tools print to stderr, and leaves the host program's prints alone.

While any tool is being imported or called, a proxy stands in for `sys.stdout`. When the last one ends, the host's
stream is put back. A process has one `sys.stdout`, so all its workbenches share one count of the tools at work.
"""

import sys
from contextvars import ContextVar
from threading import Lock
from typing import Any, TextIO

_in_tool = ContextVar("in_tool", default=False)


class _Proxy:
    """This stands in for `sys.stdout`, and picks the stream by the task or thread that is writing."""

    def __init__(self, host_stream: TextIO) -> None:
        self.host_stream = host_stream

    def __getattr__(self, name: str) -> Any:
        if _in_tool.get() and sys.stderr is not self:
            return getattr(sys.stderr, name)
        return getattr(self.host_stream, name)


class _ProxyInstaller:
    """This context manager keeps the proxy in place for as long as anyone is inside it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        # It is kept after use, because a `print` on another thread may be using it without holding a reference.
        self._proxy: _Proxy | None = None

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            # Look each time, as the host may have replaced the stream since.
            stream = sys.stdout
            if stream is None or type(stream) is _Proxy:
                return
            if self._proxy is None or self._proxy.host_stream is not stream:
                self._proxy = _Proxy(stream)
            sys.stdout = self._proxy

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0 and type(sys.stdout) is _Proxy:
                sys.stdout = sys.stdout.host_stream


stdout_proxy = _ProxyInstaller()
"""Hold this beyond a call to also divert the prints of tasks that a tool started and did not wait for."""


class PrintsToStderr:
    """Inside this context manager, what the current task or thread prints goes to stderr.

    It is a class because a generator would slow every tool call down.
    """

    def __enter__(self) -> None:
        stdout_proxy.__enter__()
        self._token = _in_tool.set(True)

    def __exit__(self, *_: object) -> None:
        stdout_proxy.__exit__()
        _in_tool.reset(self._token)
