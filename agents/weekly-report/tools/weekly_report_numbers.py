"""All the arithmetic of the report, so that no model has to do any."""

import csv
from datetime import date, timedelta
from decimal import Decimal, InvalidOperation
from pathlib import Path

from workbench import ToolError, tool

METRICS = Path(__file__).parents[1] / "data" / "metrics.csv"


@tool
def weekly_report_gather(week: str) -> dict:
    """The numbers of an ISO week such as 2026-W11, by section, each set against the week before."""
    week = week.strip().upper()
    with METRICS.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    weeks = sorted({row["week"] for row in rows})
    if week not in weeks:
        raise ToolError(f"{METRICS.name} has no week {week!r}. Its latest are: {', '.join(weeks[-5:])}.")
    previous = f"{date.fromisoformat(week) - timedelta(weeks=1):%G-W%V}"
    earlier = {(row["section"], row["metric"]): _value(row) for row in rows if row["week"] == previous}
    sections: dict[str, list[dict]] = {}
    for row in rows:
        if row["week"] == week:
            sections.setdefault(row["section"], []).append(_metric(row, earlier.get((row["section"], row["metric"]))))
    return {
        "week": week,
        "sections": [{"section": name, "week": week, "data": data} for name, data in sections.items()],
        "tag": _tag(week),
        "previous_tag": _tag(previous),
    }


def _tag(week: str) -> str:
    """One word, because `recall` finds the notes that share any word with its query."""
    return f"report{week.replace('-', '')}"


def _metric(row: dict[str, str], before: Decimal | None) -> dict[str, str]:
    now, unit = _value(row), row["unit"]
    metric = {"metric": row["metric"], "this_week": _shown(now, unit)}
    if before is not None:
        sign = "-" if now < before else "+"
        metric["last_week"] = _shown(before, unit)
        metric["change"] = sign + _shown(abs(now - before), "points" if unit == "%" else unit)
        if unit != "%" and before > 0:
            metric["relative_change"] = f"{(now - before) / before:+.1%}"
    return (metric | {"note": row["note"]}) if row["note"] else metric


def _value(row: dict[str, str]) -> Decimal:
    try:
        return Decimal(row["value"])
    except InvalidOperation:
        place = f"{row['metric']} for {row['week']} in {METRICS.name}"
        raise ToolError(f"{place} is {row['value']!r}. Write a plain number, such as 1234.5.") from None


def _shown(value: Decimal, unit: str) -> str:
    if unit in ("$", "€", "£"):
        return f"{unit}{value:,}"
    return f"{value:,}%" if unit == "%" else f"{value:,} {unit}".strip()
