"""Normalises, validates and patches the records of one PDF."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from extraction_units import iso_date, kilograms
from pydantic import BaseModel, Field, ValidationError

from workbench import ToolError, tool

LEAST_CONFIDENCE = 0.8


class Record(BaseModel):
    supplier: str
    date: str
    item: str
    weight: str
    page: int = Field(ge=1)
    confidence: float = Field(ge=0, le=1)
    delivered: str | None = None
    weight_kg: float | None = None


class Problem(BaseModel):
    row: int
    field: str
    reason: str
    record: Record


class Checked(BaseModel):
    route: Literal["pass", "fail"]
    records: list[Record]
    problems: list[Problem]


class Fix(BaseModel):
    row: int
    field: str
    value: str | int | float


@tool
def extraction_require_scan(reason: str) -> str:
    """Passes on the failure of a PDF that could not be read, unless that was only because it is a scan."""
    if "It may be a scan" not in reason:
        raise ToolError(reason)
    return reason


@tool
def extraction_normalise(records: list[Record]) -> list[Record]:
    """Adds each record's ISO date and its weight in kilograms, or null where the printed value does not tell."""
    for record in records:
        record.delivered, record.weight_kg = iso_date(record.date), kilograms(record.weight)
    return records


@tool
def extraction_validate(records: list[Record], text: str) -> Checked:
    """Names each field that the text of the PDF does not bear out."""
    _, *parts = re.split(r"^\[page (\d+)\]$", text, flags=re.MULTILINE)
    pages = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
    problems = [
        Problem(row=row, field=field, reason=reason, record=record)
        for row, record in enumerate(records)
        for field, reason in _faults(record, pages)
    ]
    return Checked(route="fail" if problems else "pass", records=records, problems=problems)


@tool
def extraction_patch(checked: Checked, fixes: list[Fix]) -> dict[str, list[Record]]:
    """Applies the fixes to the fields that failed, and to no others."""
    records, failed = checked.records, {(problem.row, problem.field) for problem in checked.problems}
    for fix in fixes:
        if (fix.row, fix.field) in failed:
            # A fix of the wrong type changes nothing, so the field fails again.
            with suppress(ValidationError):
                records[fix.row] = Record.model_validate(records[fix.row].model_dump() | {fix.field: fix.value})
    return {"records": records}


def _faults(record: Record, pages: dict[int, str]) -> Iterator[tuple[str, str]]:
    homes = [number for number, text in pages.items() if _printed(record.item, text)]
    if record.page not in pages:
        yield "page", f"there is no page {record.page}"
    elif homes and record.page not in homes:
        yield "page", f"the item is not on page {record.page}"
    # The supplier and the date may be printed only once, but the weight stands with its item.
    whole = "\n".join(pages.values())
    beside = pages[record.page] if record.page in homes else whole
    for field, text in (("supplier", whole), ("date", whole), ("item", whole), ("weight", beside)):
        value = getattr(record, field)
        if not _printed(value, text):
            yield field, f"{value!r} is not printed there" if value.strip() else "it is missing"
        elif field == "date" and record.delivered is None:
            yield field, f"{value!r} cannot be read as one certain date"
        elif field == "weight" and record.weight_kg is None:
            yield field, f"{value!r} is not an amount in g, kg, t, oz or lb"
    if record.confidence < LEAST_CONFIDENCE:
        yield "confidence", f"{record.confidence} is below {LEAST_CONFIDENCE}"


def _printed(value: str, text: str) -> bool:
    """Whole words and numbers only: "5 kg" is neither in "25 kg" nor in "2.5 kg"."""
    words = r"\s*".join(map(re.escape, value.split()))
    return bool(words and re.search(rf"(?<!\w)(?<!\d[.,]){words}(?!\w|[.,]\d)", text, re.IGNORECASE))
