import csv
from pathlib import Path
from typing import Any, Literal

from workbench import tool

WEEK = Path(__file__).parents[1] / "data" / "week.csv"
DAY_STARTS, DAY_ENDS = "09:00", "17:00"


@tool
def assistant_schedule(day: Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]) -> dict[str, Any]:
    """The meetings on one day of this week, and the working hours that are free between them."""
    with WEEK.open(encoding="utf-8") as file:
        meetings = sorted((row["start"], row["end"], row["title"]) for row in csv.DictReader(file) if row["day"] == day)
    free, busy_until = [], DAY_STARTS
    for start, end, _ in [*meetings, (DAY_ENDS, DAY_ENDS, "")]:
        if busy_until < (gap_ends := min(start, DAY_ENDS)):
            free.append(f"{busy_until}-{gap_ends}")
        busy_until = max(busy_until, end)
    return {"meetings": [f"{start}-{end} {title}" for start, end, title in meetings], "free": free}
