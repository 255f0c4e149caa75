"""The stretch of time that `--since` and `--until` name."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple, Self

from workbench.errors import WorkbenchError
from workbench.records.events import now

_DAYS_BACK = {"today": 0, "yesterday": 1}
_LATEST = 2**62


class Period(NamedTuple):
    """From `since` up to but not including `until`, in milliseconds since 1970. By default it is all time."""

    since: int = 0
    until: int = _LATEST

    @classmethod
    def parse(cls, since: str | None = None, until: str | None = None) -> Self:
        """Read the two ends as people write them. Raises WorkbenchError."""
        period = cls(0 if since is None else moment_of(since), _LATEST if until is None else moment_of(until))
        if since is not None and until is not None and period.since >= period.until:
            raise WorkbenchError(f"No time lies between {since!r} and {until!r}. Give the earlier one as `since`.")
        return period

    def holds(self, moment: int) -> bool:
        """Say whether a time is within the period."""
        return self.since <= moment < self.until


ALL_TIME = Period()


def moment_of(text: str) -> int:
    """Read a duration before now, an ISO date or time, `today` or `yesterday`. A day stands for its start."""
    from workbench.definitions.fields import seconds_of  # with pydantic, which `run --server` does without

    if (days := _DAYS_BACK.get(text.lower())) is not None:
        return round(datetime.combine(date.today() - timedelta(days), time()).timestamp() * 1000)
    with suppress(ValueError, OverflowError):
        return round(datetime.fromisoformat(text.strip()).timestamp() * 1000)
    try:
        return now() - round(seconds_of(text) * 1000)
    except ValueError:
        raise WorkbenchError(
            f"{text!r} is not a time. Write how long ago (90m, 12h, 7d), today, yesterday, a date (2026-03-31) "
            "or a date and time (2026-03-31T14:00)."
        ) from None
