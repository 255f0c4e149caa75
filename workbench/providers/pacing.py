"""Decides when the next call to a provider may start. It does no I/O, and is told the time.

Theory of operation
-------------------

Calls start an *interval* apart. At first that is tiny, and only lets a refusal come back before a whole crowd has
started. It grows each time a rate limit is met, and shrinks with each start, the faster the longer no call has been
refused. So the pace swings around the provider's limit, whatever that counts, and recovers once the limit is lifted.

A refusal also *pauses* all calls, for as long as the server asks or else for a time that doubles while the refusals go
on. After such a run of refusals, calls start with *gaps* that halve, so that a provider which is still down refuses one
call and not all that are waiting.

Calls that were already on their way when one was refused say nothing new by being refused too. Starts are numbered so
that those can be told apart.
"""

import math
from enum import Enum, auto
from random import Random

from workbench.providers.faults import Fault

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 20.0
# A server that asks for no delay, and refuses again, is not called in a tight loop.
_FIRST_NAMED_PAUSE = 0.05
_LONGEST_NAMED_PAUSE = 5.0
_MOST_DOUBLINGS = 10
_LONGEST_GAP = 2.0

_OPENING_INTERVAL = 0.01
_LEAST_SLOWED_INTERVAL = 0.02
_LONGEST_INTERVAL = 60.0
_LEAST_SLOWDOWN = 1.1
_MOST_SLOWDOWN = 3.0
_SPEEDUP_PER_CALL = 0.002
_MOST_SPEEDUP_PER_SECOND = 0.3
_IDLE_SECONDS = 60.0
"""Limits are by the minute, so after this long without a call the interval is out of date."""


class Hold(Enum):
    """What keeps a call from starting."""

    RATE_LIMIT = auto()
    OVERLOAD = auto()
    CONCURRENCY = auto()
    REQUESTS_PER_MINUTE = auto()
    CROWD = auto()


def pause_after(refusals: int, retry_after: float | None, random: Random) -> float:
    """Return the seconds to wait after so many refusals in a row. It is never less than the server asked for."""
    growth = 2.0 ** min(refusals - 1, _MOST_DOUBLINGS)
    if retry_after is None:
        return min(_FIRST_PAUSE * growth, _LONGEST_PAUSE) * random.uniform(0.75, 1)
    seconds = max(retry_after, min(_FIRST_NAMED_PAUSE * growth, _LONGEST_NAMED_PAUSE))
    return seconds + random.uniform(0, min(seconds / 10, 1))


class Pace:
    """Keeps the calls to one provider within the user's ceilings, and within what the provider will take."""

    def __init__(self, concurrency: int | None, requests_per_minute: float | None, random: Random) -> None:
        self._concurrency = concurrency or math.inf
        self._least_interval = 60 / requests_per_minute if requests_per_minute else 0.0
        self._random = random
        self._in_flight = 0
        self._started = 0
        self._started_before_refusal = 0
        self._refusals_in_a_row = 0
        self._refused_for = Hold.RATE_LIMIT
        self._paused_until = -math.inf
        self._next_start = -math.inf
        self._interval = 0.0
        self._slowed_at = -math.inf
        self._slowed_to = 0.0
        self._gap = 0.0

    def delay(self, now: float) -> float:
        """Return the seconds until a call may start. That is infinite while it must wait for another to finish."""
        if self._in_flight >= self._concurrency:
            return math.inf
        return max(0, self._paused_until - now, self._next_start - now)

    def is_paused(self, now: float) -> bool:
        """Tell whether calls are waiting out a refusal."""
        return now < self._paused_until

    def hold(self, now: float) -> Hold:
        """Return the reason why calls have to wait."""
        if self.is_paused(now) or self._gap > max(self._interval, self._least_interval):
            return self._refused_for
        if self._interval > max(self._least_interval, _OPENING_INTERVAL):
            return Hold.RATE_LIMIT
        if self._in_flight >= self._concurrency:
            return Hold.CONCURRENCY
        return Hold.REQUESTS_PER_MINUTE if self._least_interval else Hold.CROWD

    def start(self, now: float) -> int:
        """Count a call in, and return its number."""
        self._in_flight += 1
        self._started += 1
        if now - max(self._next_start, self._paused_until) > _IDLE_SECONDS:
            self._interval = _OPENING_INTERVAL
            self._slowed_to = 0
            self._gap = 0
        streak = self._started - self._started_before_refusal
        self._interval /= 1 + min(_SPEEDUP_PER_CALL * streak, _MOST_SPEEDUP_PER_SECOND * self._interval)
        self._next_start = now + max(self._least_interval, self._interval, self._gap)
        self._gap /= 2
        return self._started

    def finish(self) -> None:
        """Count a call out, however it ended."""
        self._in_flight -= 1

    def refused(self, now: float, number: int, fault: Fault, retry_after: float | None) -> None:
        """Take in that the provider turned away the call with this number."""
        self._refused_for = Hold.RATE_LIMIT if fault is Fault.RATE_LIMIT else Hold.OVERLOAD
        if number <= self._started_before_refusal:
            self._paused_until = max(self._paused_until, now + (retry_after or 0))
            return
        accepted = number - self._started_before_refusal - 1
        self._started_before_refusal = self._started
        if accepted:
            self._refusals_in_a_row = 0
        self._refusals_in_a_row += 1
        pause = pause_after(self._refusals_in_a_row, retry_after, self._random)
        self._paused_until = max(self._paused_until, now + pause)
        if fault is Fault.RATE_LIMIT and self._refusals_in_a_row == 1:
            # Only the first of a row slows the pace. The rest show that the provider is closed, not that we are fast.
            self._slow_down(now, accepted)
        else:
            self._gap = min(pause / 2, _LONGEST_GAP)

    def _slow_down(self, now: float, accepted: int) -> None:
        """Lengthen the interval, given how many calls the provider took since the refusal before this one."""
        # Between two refusals the provider takes just what its limit allows. But we may have asked for less, so that
        # measure is trusted only so far.
        measured = min((now - self._slowed_at) / max(accepted, 1), self._slowed_to * _MOST_SLOWDOWN)
        interval = max(self._interval * _LEAST_SLOWDOWN, self._least_interval * _LEAST_SLOWDOWN, measured)
        self._interval = min(max(interval, _LEAST_SLOWED_INTERVAL), _LONGEST_INTERVAL)
        self._slowed_at = now
        self._slowed_to = self._interval
