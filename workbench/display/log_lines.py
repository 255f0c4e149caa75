"""The lines of a server's or a worker's log, as `key=value` pairs."""

from workbench.records.events import now, timestamp
from workbench.records.results import Result
from workbench.values import compact


def run_line(result: Result) -> str:
    """Describe a run that has ended, paused or been interrupted. Its input and output are left out."""
    fields = {
        "id": result.run_id,
        "agent": result.agent,
        "status": result.status.value,
        "error": result.error.kind.value if result.error else None,
        "person": result.person,
        "duration_ms": result.duration_ms,
        "cost_micros": result.cost_micros,
    }
    return log_line("run", fields)


def log_line(kind: str, fields: dict[str, str | int | None]) -> str:
    """Write the time, the kind of line, and each field that has a value."""
    pairs = [f"{key}={_word(str(value))}" for key, value in fields.items() if value is not None]
    return " ".join([timestamp(now()), kind, *pairs])


def _word(text: str) -> str:
    """Quote a value that could otherwise pass for several fields or lines."""
    if text.isprintable() and not set(text) & set(' "='):
        return text
    return compact(text).encode("ascii", "backslashreplace").decode()
