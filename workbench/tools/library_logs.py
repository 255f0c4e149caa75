"""Drops what a library logs while it works for a tool. The host's own use of the same loggers is not affected."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock

_silenced = ContextVar("silenced", default=False)
_lock = Lock()


def loggers_of(package: str) -> tuple[logging.Logger, ...]:
    """Return the logger of each loaded module of a package. A filter on the package's logger would miss them."""
    return tuple(logging.getLogger(name) for name in list(sys.modules) if name.partition(".")[0] == package)


@contextmanager
def silenced(loggers: Sequence[logging.Logger]) -> Iterator[None]:
    """Drop what the current task or thread, and the tasks that it starts, send to these loggers."""

    def is_from_host(_record: logging.LogRecord) -> bool:
        return not _silenced.get()

    # The lists are replaced and not changed, as another thread may be going through them.
    with _lock:
        for logger in loggers:
            logger.filters = [*logger.filters, is_from_host]
    token = _silenced.set(True)
    try:
        yield
    finally:
        with _lock:
            for logger in loggers:
                logger.filters = [other for other in logger.filters if other is not is_from_host]
        _silenced.reset(token)
