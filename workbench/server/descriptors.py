"""Keeps callers from using up the descriptors that runs need. Every caller who waits holds one."""

import resource
import sys

_FOR_THE_PROCESS = 48
_FOR_EACH_RUN = 2
_FEWEST_REQUESTS = 16


def requests_allowed(max_runs: int) -> int:
    """Return how many requests may be open at once, beside this many runs."""
    limit, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY:
        return sys.maxsize
    return max(limit - _FOR_THE_PROCESS - _FOR_EACH_RUN * max_runs, limit // 4, _FEWEST_REQUESTS)
