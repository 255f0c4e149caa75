"""Amounts, times and statuses, written the same way everywhere."""

from workbench.values import MICROS_PER_DOLLAR, JsonObject

_STATUSES = {
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "stopped": ("■", "magenta"),
    "cancelled": ("⊗", "bright_black"),
    "paused": ("⏸", "yellow"),
    "interrupted": ("↯", "magenta"),
    "running": ("●", "cyan"),
    "skipped": ("⊘", "bright_black"),
    "pending": ("○", "bright_black"),
}
GLYPHS = {status: glyph for status, (glyph, _) in _STATUSES.items()}
COLOURS = {status: colour for status, (_, colour) in _STATUSES.items()}

SHORT = 8
"""How much of a run's id is shown."""

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400


def money(micros: int | None) -> str:
    """Dollars, with more decimals for smaller amounts, so that only nothing reads as nothing."""
    if micros is None:
        return "unpriced"
    decimals = 2 if abs(micros) >= MICROS_PER_DOLLAR else 4 if abs(micros) >= 100 else 6
    whole, fraction = f"{abs(micros) / MICROS_PER_DOLLAR:,.{decimals}f}".split(".")
    return f"{'-' * (micros < 0)}${whole}.{fraction.rstrip('0'):0<2}"


def duration(ms: int) -> str:
    """Such as 40ms, 3.0s, 2m 05s, 1h 30m or 2d 04h."""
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


def ago(ms: int) -> str:
    """Elapsed time in its largest whole unit; "now" within the first minute."""
    for unit, seconds in (("d", _DAY), ("h", _HOUR), ("m", _MINUTE)):
        if ms >= seconds * 1000:
            return f"{ms // (seconds * 1000)}{unit}"
    return "now"


def count(n: int, noun: str) -> str:
    if n == 1:
        return f"1 {noun}"
    if noun.endswith("y") and not noun.endswith(("ay", "ey", "oy")):
        return f"{n:,} {noun[:-1]}ies"
    return f"{n:,} {noun}{'es' if noun.endswith(('s', 'x', 'ch', 'sh')) else 's'}"


def fork_point(link: JsonObject) -> str:
    """Where a run was forked, from its `forked_from`."""
    return "for its failed items" if link.get("failed") else f"at {link['path'] or 'its root'}"
