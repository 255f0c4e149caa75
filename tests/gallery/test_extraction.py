import csv
import shutil
from pathlib import Path

import pytest

from tests.support.gallery import example

TEXT = "[page 1]\nAcme\nDelivered 3 March 2026\nFlour 125 kg\n\n[page 2]\nSalt 2.5 kg"
FLOUR = {"supplier": "Acme", "date": "3 March 2026", "item": "Flour", "weight": "125 kg", "page": 1, "confidence": 0.9}


@pytest.fixture
async def extraction(tmp_path):
    async with example(tmp_path, "extraction") as opened:
        yield opened


def rows_of(result):
    with Path(result.output.rpartition("Saved as ")[2]).open(encoding="utf-8-sig", newline="") as file:
        return {row["item"]: row for row in csv.DictReader(file)}


async def validated(extraction, **changes):
    records = await extraction.tool("extraction_normalise", records=[FLOUR | changes])
    return await extraction.tool("extraction_validate", records=records, text=TEXT)


async def test_failing_fields_are_repaired_and_every_row_has_its_page(extraction):
    result = await extraction.run("march")
    steps = await extraction.steps(result)
    problems = steps["read[1]/repair"]["input"]["problems"]
    assert [(problem["row"], problem["field"]) for problem in problems] == [(1, "weight"), (2, "page")]
    assert steps["read[0]/repair"]["status"] == "skipped"
    assert [(row["delivered"], row["weight_kg"], row["page"], row["problems"]) for row in rows_of(result).values()] == [
        ("2026-03-17", "62.5", "1", ""),
        ("2026-03-03", "1200.0", "1", ""),
        ("2026-03-03", "250.0", "1", ""),
        ("2026-03-03", "175.0", "2", ""),
        ("2026-03-09", "22.68", "1", ""),
        ("2026-03-09", "2.268", "1", ""),
    ]
    assert "agreed with 3 of the 3" in result.output


async def test_a_second_run_pays_only_for_a_pdf_that_changed(extraction):
    first, second = await extraction.run("march"), await extraction.run("march")
    assert (first.cost_micros > 0, second.cost_micros) == (True, 0)
    assert rows_of(second) == rows_of(first)
    pdfs = extraction.folder / "data" / "pdfs"
    shutil.copyfile(pdfs / "april" / "spices.pdf", pdfs / "march" / "orchard.pdf")
    third = await extraction.run("march")
    steps = await extraction.steps(third)
    assert [steps[f"read[{index}]"]["cost_micros"] > 0 for index in range(3)] == [False, False, True]
    assert "Walnut halves" not in rows_of(third)


async def test_a_reader_is_refused_another_file_and_an_unsure_date_is_left_to_a_person(extraction):
    result = await extraction.run("april")
    steps = (await extraction.steps(result)).values()
    [reach] = [step for step in steps if step["input"] == {"path": "march/mill.pdf"}]
    assert reach["output"] is None
    assert "refused" in reach["error"]["message"]
    rows = rows_of(result)
    assert rows["Fine sea salt"]["delivered"] == ""
    assert "04/05/2026" in rows["Fine sea salt"]["problems"]
    assert "april/salt.pdf, page 1, Fine sea salt" in result.output
    assert "'=1+1 Offer: caraway" in rows


async def test_no_cell_can_run_as_a_formula(extraction):
    texts = ["=SUM(A1:A9)", "+1", "-1", "@SUM(1)", " \t\r=1", 'a",=1']
    records = await extraction.tool("extraction_normalise", records=[FLOUR | {"item": text} for text in texts])
    table = await extraction.tool("extraction_table", files=["=a.pdf"], results=[{"records": records, "problems": []}])
    rows = list(csv.reader(table["csv"].splitlines()))[1:]
    assert [row[4] for row in rows] == ["'=SUM(A1:A9)", "'+1", "'-1", "'@SUM(1)", "'=1", 'a",=1']
    assert {row[0] for row in rows} == {"'=a.pdf"}


async def test_the_check_names_the_one_field_that_is_wrong(extraction):
    assert (await validated(extraction))["route"] == "pass"
    for field, value in [
        ("page", 2),
        ("page", 9),
        ("weight", "25 kg"),
        ("weight", "2.5 kg"),
        ("weight", "125"),
        ("item", "Caviar"),
        ("supplier", ""),
        ("date", "4 March 2026"),
        ("confidence", 0.5),
    ]:
        problems = (await validated(extraction, **{field: value}))["problems"]
        assert [problem["field"] for problem in problems] == [field], value


async def test_units_and_dates_are_converted_but_never_guessed(extraction):
    weights = {"1,250 kg": None, "1.250,5kg": 1250.5, "0,750 t": 750, "2 lbs.": 0.907, "3 tons": None, "-1 g": None}
    dates = {"Mar 3rd, 2026": "2026-03-03", "13/04/2026": "2026-04-13", "03/04/2026": None, "31.02.2026": None}
    for field, result, cases in (("weight", "weight_kg", weights), ("date", "delivered", dates)):
        records = await extraction.tool("extraction_normalise", records=[FLOUR | {field: text} for text in cases])
        assert {record[field]: record[result] for record in records} == cases


async def test_a_repair_cannot_touch_a_field_that_passed(extraction):
    fixes = [(0, "weight", "125 kg"), (0, "item", "Salt"), (0, "page", "first"), (7, "weight", "1 kg")]
    patched = await extraction.tool(
        "extraction_patch",
        checked=await validated(extraction, weight="25 kg", page=2),
        fixes=[{"row": row, "field": field, "value": value} for row, field, value in fixes],
    )
    [record] = patched["records"]
    assert (record["weight"], record["item"], record["page"]) == ("125 kg", "Flour", 2)


async def test_a_damaged_pdf_an_unknown_one_and_a_judges_doubt_are_all_reported(extraction):
    march = extraction.folder / "data" / "pdfs" / "march"
    (march / "torn.pdf").write_text("not a PDF")
    shutil.copyfile(march / "dairy.pdf", march / "NEW.PDF")
    extraction.say("extraction-judge", {"output": {"feedback": "That is the gross weight.", "route": "fail"}})
    result = await extraction.run("march")
    assert len(rows_of(result)) == 6
    assert "march/torn.pdf was left out" in result.output
    assert "march/NEW.PDF was left out: extraction-reader: the script knows only" in result.output
    assert "Walnut halves: the judge disagrees: That is the gross weight." in result.output


async def test_a_folder_without_pdfs_says_so(extraction):
    (extraction.folder / "data" / "pdfs" / "may").mkdir()
    assert (await extraction.run("may")).output == "There are no PDFs in may."


async def test_a_judge_cannot_agree_without_reading_the_page(extraction):
    extraction.say("extraction-judge", *[{"output": {"feedback": "It looks right.", "route": "pass"}}] * 3)
    result = await extraction.run("march")
    assert "agreed with 0 of the 3" in result.output and "You have not read page 1" in result.output


async def test_a_scan_is_shown_to_the_models_and_its_rows_are_checked_against_a_transcript(extraction):
    result = await extraction.run("scans")
    steps = await extraction.steps(result)
    assert [(row["weight_kg"], row["problems"]) for row in rows_of(result).values()] == [("18.0", ""), ("0.5", "")]
    assert steps["read[0]/validate"]["input"]["text"] == steps["read[0]/transcribe"]["output"]
    prompt = await extraction.bench.prompt(result.run_id, "read[0]/extract/model#2")
    assert prompt["messages"][-1]["content"][0]["files"][-1]["type"] == "document"
