"""Converts printed weights and dates, and refuses to guess."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

KILOGRAMS = {
    "g|grams?": "0.001",
    "kgs?|kilos?|kilograms?": "1",
    "t|tonnes?": "1000",
    "oz|ounces?": "0.028349523125",
    "lbs?|pounds?": "0.45359237",
}
DATE_FORMATS = ("%Y-%m-%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y")


def kilograms(printed: str) -> float | None:
    """To the nearest gram."""
    for units, factor in KILOGRAMS.items():
        if found := re.fullmatch(rf"([\d.,]+)\s*(?:{units})\.?", printed.strip(), re.IGNORECASE):
            amount = _number(found[1])
            return round(float(amount * Decimal(factor)), 3) if amount else None
    return None


def iso_date(printed: str) -> str | None:
    """None unless there is exactly one way to read it."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", printed.replace(",", " ")).strip()
    readings = set()
    for pattern in DATE_FORMATS:
        with suppress(ValueError):
            readings.add(datetime.strptime(text, pattern).date().isoformat())
    return readings.pop() if len(readings) == 1 else None


def _number(text: str) -> Decimal | None:
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):  # a thousands mark in one country, a decimal mark in the next
        return None
    if re.fullmatch(r"([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d+)?", text):
        return Decimal(text.replace(",", ""))
    if re.fullmatch(r"([1-9]\d{0,2}(\.\d{3})+|\d+),\d+", text):
        return Decimal(text.replace(".", "").replace(",", "."))
    return None
