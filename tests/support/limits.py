"""Providers that limit their callers as the hosted ones do. Each is told the time, and answers whether it refuses."""

import math
from typing import NamedTuple


class Refusal(NamedTuple):
    status: int
    retry_after: float | None = None


class Bucket:
    """Anthropic's kind of limit: a bucket that holds a minute's worth, and fills all the time."""

    def __init__(self, per_minute, *, names_delay=True):
        self.size = per_minute
        self.level = per_minute
        self.per_second = per_minute / 60
        self.names_delay = names_delay
        self.filled_at = 0

    def refusal(self, now):
        self.level = min(self.size, self.level + (now - self.filled_at) * self.per_second)
        self.filled_at = now
        if self.level >= 1:
            self.level -= 1
            return None
        return Refusal(429, math.ceil((1 - self.level) / self.per_second) if self.names_delay else None)

    def last_start(self, calls):
        """The earliest time at which the last of so many calls could be accepted."""
        return max(0, calls - self.size) / self.per_second


class Window:
    """A gateway's kind of limit: so many calls in each minute of the clock."""

    def __init__(self, per_minute):
        self.size = per_minute
        self.minute = 0
        self.used = 0

    def refusal(self, now):
        if now // 60 > self.minute:
            self.minute = now // 60
            self.used = 0
        if self.used < self.size:
            self.used += 1
            return None
        return Refusal(429, math.ceil(60 - now % 60))

    def last_start(self, calls):
        return (calls - 1) // self.size * 60


class Outage:
    """Refuses every call for a time."""

    def __init__(self, begins, seconds, status=529, retry_after=None):
        self.begins = begins
        self.ends = begins + seconds
        self.answer = Refusal(status, retry_after)

    def refusal(self, now):
        return self.answer if self.begins <= now < self.ends else None
