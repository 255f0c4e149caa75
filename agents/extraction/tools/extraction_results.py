"""Joins the records of all the files into one table, and sums up the run."""

import csv
import io
import math

from pydantic import BaseModel

from workbench import ToolContext, ToolError, tool

COLUMNS = ("file", "page", "supplier", "delivered", "item", "weight_kg", "confidence", "problems")
SAMPLE_SIZE = 3
BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel misreads accents.


class Table(BaseModel):
    csv: str
    rows: int
    sample: list[dict]
    warnings: list[str]


@tool
def extraction_table(files: list[str], results: list[dict]) -> Table:
    """The CSV text, the rows for the judge, and whatever a person should look at."""
    rows, warnings = [], []
    for file, result in zip(files, results, strict=True):
        if "error" in result:
            warnings.append(f"{file} was left out: {result['error']['message']}")
        elif not result["records"]:
            warnings.append(f"{file}: no goods were found.")
        for number, record in enumerate(result.get("records", [])):
            problems = [f"{each['field']}: {each['reason']}" for each in result["problems"] if each["row"] == number]
            row = record | {"file": file, "problems": "; ".join(problems)}
            rows.append({column: row[column] for column in COLUMNS})
            warnings += [f"{_place(row)}: {problem}" for problem in problems]
    if not rows:
        raise ToolError("\n".join(["No file gave any rows.", *warnings]))
    # Evenly spaced and not random, so that a second run finds the verdicts in the cache.
    passed = [row for row in rows if not row["problems"]]
    sample = passed[:: math.ceil(len(passed) / SAMPLE_SIZE) or 1]
    return Table(csv=_csv(rows), rows=len(rows), sample=sample, warnings=warnings)


@tool
def extraction_check_page_read(verdict: dict, context: ToolContext) -> str | None:
    """Objects to the judge's agreeing with a row whose page it has not read. A doubt is always worth reporting."""
    heading = f"[page {context.input['page']}]"
    if verdict["route"] == "pass" and not any(heading in call.output for call in context.calls("extraction-read-pdf")):
        return f"You have not read page {context.input['page']}. Read it, and then judge the row."
    return None


@tool
def extraction_report(table: Table, verdicts: list[dict], path: str) -> str:
    """Says what was written, and what a person should look at."""
    warnings = list(table.warnings)
    for row, verdict in zip(table.sample, verdicts, strict=True):
        if "error" in verdict:
            warnings.append(f"{_place(row)}: not judged: {verdict['error']['message']}")
        elif verdict["route"] == "fail":
            warnings.append(f"{_place(row)}: the judge disagrees: {verdict['feedback']}")
    agreed = sum(verdict.get("route") == "pass" for verdict in verdicts)
    lines = [f"Rows: {table.rows}. The judge agreed with {agreed} of the {len(verdicts)} sampled."]
    if warnings:
        lines += ["", "To look at:", *(f"- {warning}" for warning in warnings)]
    return "\n".join([*lines, "", f"Saved as {path}"])


def _place(row: dict) -> str:
    return f"{row['file']}, page {row['page']}, {row['item']}"


def _csv(rows: list[dict]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([COLUMNS, *([_inert(cell) for cell in row.values()] for row in rows)])
    return BYTE_ORDER_MARK + text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet runs text that starts with one of these signs, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return cell
    text = " ".join(cell.split())
    return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text
