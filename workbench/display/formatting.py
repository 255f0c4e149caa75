"""Amounts, times and statuses, written the same way everywhere."""

from datetime import datetime
from typing import TYPE_CHECKING

from workbench.records.enums import Status
from workbench.values import MICROS_PER_DOLLAR

if TYPE_CHECKING:
    from workbench.records.payloads import ForkLink

_GLYPH_AND_COLOUR: dict[str, tuple[str, str]] = {
    Status.DONE: ("✓", "green"),
    Status.FAILED: ("✗", "red"),
    Status.STOPPED: ("■", "magenta"),
    Status.CANCELLED: ("⊗", "bright_black"),
    Status.PAUSED: ("⏸", "yellow"),
    Status.INTERRUPTED: ("↯", "magenta"),
    Status.RUNNING: ("●", "cyan"),
    Status.SKIPPED: ("⊘", "bright_black"),
    "pending": ("○", "bright_black"),  # a node that the run has not reached, which has no step and so no status
}
GLYPHS = {status: glyph for status, (glyph, _) in _GLYPH_AND_COLOUR.items()}
COLOURS = {status: colour for status, (_, colour) in _GLYPH_AND_COLOUR.items()}

SHORT = 8
"""How much of a run's id is shown."""

_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR


def money(micros: int | None) -> str:
    """Write an amount in dollars. Smaller amounts get more decimals, so that only zero reads as $0.00."""
    if micros is None:
        return "unpriced"
    amount = abs(micros)
    if amount >= MICROS_PER_DOLLAR:
        decimals = 2
    elif amount >= 100:
        decimals = 4
    else:
        decimals = 6
    whole, fraction = f"{amount / MICROS_PER_DOLLAR:,.{decimals}f}".split(".")
    sign = "-" if micros < 0 else ""
    return f"{sign}${whole}.{fraction.rstrip('0').ljust(2, '0')}"


def duration(ms: int) -> str:
    """Write a length of time, such as 40ms, 3.0s, 2m 05s, 1h 30m or 2d 04h."""
    if ms < 1000:
        return f"{max(ms, 0)}ms"
    seconds = ms // 1000
    if seconds < _MINUTE:
        return f"{ms // 100 / 10}s"
    if seconds < _HOUR:
        return f"{seconds // _MINUTE}m {seconds % _MINUTE:02}s"
    if seconds < _DAY:
        return f"{seconds // _HOUR}h {seconds % _HOUR // _MINUTE:02}m"
    return f"{seconds // _DAY}d {seconds % _DAY // _HOUR:02}h"


def file_size(size: int) -> str:
    """Write a number of bytes as people read it, such as 12.3 KB."""
    if size < 1024:
        return f"{size} B"
    if size < 1024 * 1024:
        return f"{size / 1024:.1f} KB"
    return f"{size / (1024 * 1024):,.1f} MB"


def ago(ms: int) -> str:
    """Write elapsed time in its largest whole unit, or as "now" within the first minute."""
    for unit, seconds in (("d", _DAY), ("h", _HOUR), ("m", _MINUTE)):
        if ms >= seconds * 1000:
            return f"{ms // (seconds * 1000)}{unit}"
    return "now"


def local_time(timestamp: str) -> str:
    """Write an ISO 8601 time in this machine's time zone, to the minute."""
    return datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M")


def day_and_time(at: int, now: int) -> str:
    """Write a moment as briefly as its age allows: 14:02 today, Fri 14:02 within a week, and before that its date."""
    moment, today = datetime.fromtimestamp(at / 1000), datetime.fromtimestamp(now / 1000).date()
    days = (today - moment.date()).days
    if days == 0:
        return f"{moment:%H:%M}"
    if 0 < days < 7:
        return f"{moment:%a %H:%M}"
    return f"{moment.day} {moment:%b}" if moment.year == today.year else f"{moment:%Y-%m-%d}"


def exact_time(at: int, now: int) -> str:
    """Write a moment to the second, such as "yesterday 14:02:11"."""
    moment, today = datetime.fromtimestamp(at / 1000), datetime.fromtimestamp(now / 1000).date()
    day = {0: "today", 1: "yesterday"}.get((today - moment.date()).days, f"{moment:%a %Y-%m-%d}")
    return f"{day} {moment:%H:%M:%S}"


def count(n: int, noun: str) -> str:
    """Write a number with its noun, in the singular or the plural."""
    if n == 1:
        return f"1 {noun}"
    if noun.endswith("y") and not noun.endswith(("ay", "ey", "oy")):
        return f"{n:,} {noun[:-1]}ies"
    if noun.endswith(("s", "x", "ch", "sh")):
        return f"{n:,} {noun}es"
    return f"{n:,} {noun}s"


def fork_point(link: "ForkLink") -> str:
    """Say where a run was forked."""
    if link.get("failed"):
        return "for its failed items"
    return f"at {link['path'] or 'its root'}"
