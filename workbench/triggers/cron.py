"""Events from a schedule."""

import asyncio
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim

from workbench.definitions.triggers import Cron
from workbench.records.triggers import Arrival
from workbench.triggers.base import Poll, Poller
from workbench.values import Json

_LONGEST_PAUSE_SECONDS = 60
"""The clock may be set, or the machine may sleep, so no pause lasts all the way to a distant time."""


class Schedule(Poller):
    """Gives one event for the latest time that has come since the last look. Its cursor is the time of that look."""

    def __init__(self, settings: Cron, clock: Callable[[], float] = time.time) -> None:
        self._expression = settings.expression
        self._zone = ZoneInfo(settings.zone) if settings.zone else None
        self._clock = clock
        self._made_at = clock()

    def require_ready(self) -> None:
        """A schedule needs nothing."""

    def poll(self, cursor: Json) -> Poll:
        """The first look only notes the time, as a new trigger has missed nothing."""
        now = self._clock()
        last_look = cursor if isinstance(cursor, float | int) else now
        latest = max(takewhile(lambda at: at <= now, self._times_after(last_look)), default=None)
        if latest is None:
            return Poll([], now)
        at = datetime.fromtimestamp(latest).astimezone(self._zone).isoformat()
        return Poll([Arrival(identity=f"{latest:.0f}", title=at, data={"at": at})], now)

    async def pause(self) -> None:
        """Wait for the first scheduled time after this object was made."""
        due = next(self._times_after(self._made_at), float("inf"))
        await asyncio.sleep(min(due - self._clock(), _LONGEST_PAUSE_SECONDS))

    def _times_after(self, start: float) -> Iterator[float]:
        # In the hour that repeats when clocks go back, the next time on the wall may be one that has passed.
        times = (at.timestamp() for at in CronSim(self._expression, datetime.fromtimestamp(start, self._zone)))
        return (at for at in times if at > start)
