"""What `export` reports."""

from typing_extensions import TypedDict


class SentTrace(TypedDict):
    """A run that a collector has taken."""

    run_id: str
    trace_id: str
    spans: int
