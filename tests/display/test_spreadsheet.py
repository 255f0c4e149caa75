import csv
import io

import pytest

from workbench.display.spreadsheet import csv_text


def cells(*values):
    _, row = csv.reader(io.StringIO(csv_text(["h"] * len(values), [values])))
    return row


@pytest.mark.parametrize("text", ["=1+1", "+49 30 1234", "-2+3", "@SUM(A1)", "\t=1+1", "  =1+1", "\r=1", "＝1+1"])
def test_text_that_a_spreadsheet_would_work_out_stays_text(text):
    assert cells(text) == [f"'{text}"]


def test_other_values_are_written_as_they_are():
    values = ('Größe, "big"\nsecond line', -5, None, {"a": 1}, True)
    assert cells(*values) == ['Größe, "big"\nsecond line', "-5", "", '{"a": 1}', "true"]
