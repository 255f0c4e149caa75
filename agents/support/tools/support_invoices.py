import csv
from pathlib import Path

from workbench import tool

INVOICES = Path(__file__).parents[1] / "data" / "invoices.csv"


# A node calls this, and no model, so that a message cannot talk its way into another customer's invoices.
@tool
def support_invoices(customer: str) -> list[dict[str, str]]:
    """One customer's invoices."""
    with INVOICES.open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["customer"] == customer]
