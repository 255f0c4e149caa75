import csv
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Literal

from workbench import tool

RATES = Path(__file__).parents[1] / "data" / "rates.csv"
MINIMUM_CHARGE = Decimal(60)
RUSH_SURCHARGE = Decimal("1.5")
REVIEW_DAYS = 1

AMOUNT = re.compile(r"\$\s*(\d+(?:,\d{3})*(?:\.\d+)?)")
ROW = re.compile(rf"^\| *(.+?) *\| *(\d[\d,]*) *\| *(standard|rush) *\| *(\d+) *\| *{AMOUNT.pattern} *\|", re.MULTILINE)
TOTAL = re.compile(rf"^\W*Total\W*?{AMOUNT.pattern}", re.MULTILINE)


@dataclass
class Quote:
    language: str
    working_days: int
    price: float


@tool
def bureau_quote(language: str, words: int, service: Literal["standard", "rush"]) -> Quote:
    """The price in dollars, and the lead time, of translating so many words into one language."""
    with RATES.open(encoding="utf-8") as file:
        rates = {row["language"].casefold(): row for row in csv.DictReader(file)}
    if not (rate := rates.get(language.casefold())):
        raise ValueError(f"The rate card has no {language}. It has {', '.join(map(str.title, rates))}.")
    price = max(MINIMUM_CHARGE, words * Decimal(rate["dollars_per_word"]))
    days = math.ceil(words / int(rate["words_per_day"])) + REVIEW_DAYS
    if service == "rush":
        price, days = price * RUSH_SURCHARGE, math.ceil(days / 2)
    return Quote(rate["language"], days, float(round(price, 2)))


@tool
def bureau_check_prices(plan: str) -> str | None:
    """Works out each row of a plan again, and objects to any amount that is neither a row's price nor their sum."""
    faults, prices = [], []
    for language, words, service, days, price in ROW.findall(plan):
        try:
            quote = bureau_quote(language, int(_number(words)), service)
        except ValueError as unknown:
            faults.append(str(unknown))
            continue
        prices.append(Decimal(str(quote.price)))
        if (_number(price), int(days)) != (prices[-1], quote.working_days):
            faults.append(f"{language} costs ${quote.price:,.2f} and takes {quote.working_days} working days.")
    total = sum(prices)
    if prices and [_number(amount) for amount in TOTAL.findall(plan)] != [total]:
        faults.append(f"The plan needs one line that reads 'Total: ${total:,.2f}'.")
    faults += [
        f"${amount} is not from the rate card. Take it out."
        for amount in dict.fromkeys(AMOUNT.findall(plan))
        if _number(amount) not in (*prices, total)
    ]
    return "\n".join(faults) or None


def _number(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))
