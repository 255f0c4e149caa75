"""Keeps callers from using up the descriptors that runs need. Every caller who waits holds one."""

import contextlib
import resource
import sys

_WANTED = 10_240
"""The most that macOS grants."""
_FOR_THE_PROCESS = 48
_FOR_EACH_RUN = 2
_FEWEST_REQUESTS = 16


def raise_limit() -> None:
    """Ask for more descriptors, since a shell's usual limit is as low as 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED if hard == resource.RLIM_INFINITY else min(_WANTED, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def requests_allowed(max_runs: int) -> int:
    """Return how many requests may be open at once, beside this many runs."""
    limit, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY:
        return sys.maxsize
    return max(limit - _FOR_THE_PROCESS - _FOR_EACH_RUN * max_runs, limit // 4, _FEWEST_REQUESTS)
