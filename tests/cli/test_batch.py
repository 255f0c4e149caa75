import json

import pytest

from workbench import WorkbenchError
from workbench.definitions.datasets import read_items

ROWS = [{"name": "Zoë", "note": "late, again; sorry"}, {"name": "Bo", "note": "two\nlines"}]
BODY = 'name{0}note\nZoë{0}"late, again; sorry"\nBo{0}"two\nlines"\n'


def read(tmp_path, name, data, format=None):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_items(str(tmp_path / name), format, warn=print)


@pytest.mark.parametrize(
    "data",
    [
        *(BODY.format(delimiter) for delimiter in (",", ";", "\t", "|", ", ")),
        BODY.format(";").replace("\n", "\r\n").encode("utf-8-sig"),
        BODY.format("\t").encode("utf-16"),
        BODY.format(";").encode("cp1252"),
        "sep=;\n" + BODY.format(";"),
        "\n\n" + BODY.format(",").replace("\nBo", "\n,\n\nBo") + ",,\n",
        "Inbox export\n\n" + BODY.format(","),
        'name,note,\nZoë,"late, again; sorry",\nBo,"two\nlines",',
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(tmp_path, data):
    assert read(tmp_path, "in.CSV", data) == ROWS


def test_one_column_is_not_split_at_what_its_values_hold(tmp_path):
    assert read(tmp_path, "in.csv", 'message\n"Hi, there"\nbroken; sad\nok\n') == [
        {"message": text} for text in ("Hi, there", "broken; sad", "ok")
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-le", "cp1252"])
@pytest.mark.parametrize("item", ["é", "BMW", "Zoë pays €5"])
def test_a_short_file_is_read_in_every_encoding(tmp_path, item, encoding):
    assert read(tmp_path, "in.txt", f"{item}\n".encode(encoding)) == [item]


def test_lines_and_json(tmp_path):
    assert read(tmp_path, "in.txt", '\ufeffone\r\n\r\n{"a": 1}\u2028x\r\n') == ["one", '{"a": 1}\u2028x']
    assert read(tmp_path, "in.txt", '"one"\n\n{"a": 1}', "jsonl") == read(tmp_path, "in.json", '["one", {"a": 1}]')


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("in.jsonl", '{"a": 1}\n\n{"a": }', "in.jsonl:3"),
        ("in.jsonl", "NaN", "in.jsonl:1"),
        ("in.json", "{}", "JSON list"),
        ("in.csv", "a,b\n1,2\n1,2,3", "in.csv:3: column 3"),
        ("in.csv", "message\nHi, there\nBye, now", "in.csv:2: this row has more columns"),
        ("in.csv", "a,a\n1,2", "two columns"),
        ("in.csv", 'a,b\n1,"open\n2,3', "in.csv:2: a quote"),
        ("in.csv", "a,b\n", "no items"),
        ("in.xlsx", b"PK\x03\x04\x00", "Save it as CSV"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, name, data, words):
    with pytest.raises(WorkbenchError, match=words):
        read(tmp_path, name, data)


def test_batch_prints_a_line_for_each_item_and_exits_1_if_any_failed(ws):
    ws.question("gate", "a")
    ws.graph("job", "echo ?ask-> gate\necho ?fine-> END")
    done = ws.cli("batch", "job", "-", stdin="ask\nfine\nodd\n", code=1)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["index"], line["status"], line["output"]) for line in lines] == [
        (0, "paused", None),
        (1, "done", "fine"),
        (2, "failed", None),
    ]
    assert lines[2]["error"]["kind"] == "no_output" and "1 of 3 items failed" in done.stderr
    assert "[0] gate?" in done.stderr and "--failed" not in done.stderr
    assert "Let it end first" in ws.cli("fork", ws.sql("SELECT id FROM runs")[0][0], "--failed", code=2).stderr


def test_failed_items_run_again_by_the_command_that_is_named(ws):
    ws.graph("job", None, {"id": "fail", "input": {"name": "{{input}}", "times": 1}})
    advice = ws.cli("batch", "job", "-", "--key", "k", stdin="a\nb\n", code=1).stderr.partition("again: workbench ")[2]
    assert [json.loads(line)["output"] for line in ws.cli(*advice.split()).stdout.splitlines()] == ["a", "b"]
    assert "had another input" in ws.cli("batch", "job", "-", "--key", "k", stdin="c\n", code=1).stderr


def test_an_input_template_shapes_rows_read_in_a_named_encoding(ws):
    (ws.root / "rows.csv").write_bytes('text,kind\n"Где ""карта""?",card\n'.encode("cp1251"))
    ws.graph("job", None, {"id": "same", "value": "{{input}}"})
    batch = ["batch", "job", "rows.csv", "--encoding", "cp1251", "--input"]
    assert ws.json(*batch, '{"message": "{{row.text}}"}')["output"] == [{"message": 'Где "карта"?'}]
    assert "The columns are: text, kind" in ws.cli(*batch, "{{row.txt}}", code=2).stderr


@pytest.mark.parametrize(("encoding", "said"), [("klingon", "no encoding 'klingon'"), ("ascii", "rows:2: this is not")])
def test_a_wrong_encoding_is_refused(tmp_path, encoding, said):
    (tmp_path / "rows").write_text("one\ncafé\n", "utf-8")
    with pytest.raises(WorkbenchError, match=said):
        read_items(str(tmp_path / "rows"), None, encoding, warn=print)


def read_csv(tmp_path, text):
    (tmp_path / "in.csv").write_text(text)
    notices = []
    return read_items(str(tmp_path / "in.csv"), None, warn=notices.append), " ".join(notices)


@pytest.mark.parametrize(
    "title", ["Orders, March\n\n", "Orders\nMarch\nBy Ana\nDraft\n\n", "Orders,March,\n,,\n", "Orders\nAs of:,May\n\n"]
)
def test_a_title_above_a_blank_line_is_left_out_with_a_notice(tmp_path, title):
    items, notice = read_csv(tmp_path, f"{title}id,kind,text\n1,bug,Hi\n")
    assert items == [{"id": "1", "kind": "bug", "text": "Hi"}] and "what is above it is left out" in notice


@pytest.mark.parametrize(
    "text",
    ["Orders, March\nid,kind\n1,bug\n", "Tickets\n\nText\nHi\n", "Tickets\ntext\nHi\n", "May 2026,All\nA,B\n1,2\n"],
)
def test_a_header_that_may_be_a_title_gets_a_notice(tmp_path, text):
    assert "If that is a title" in read_csv(tmp_path, text)[1]


@pytest.mark.parametrize("text", ["Order ID,Price (EUR)\n1,2\n", "text\n\nHi\n", "Name,2025,2026\nAna,1,2\n"])
def test_an_ordinary_header_gets_none(tmp_path, text):
    assert read_csv(tmp_path, text)[1] == ""


@pytest.mark.parametrize(
    ("name", "text"),
    [("in.csv", "n\n1\n2\n3\n"), ("in.txt", "1\n2\n3"), ("in.jsonl", "1\n2\n3"), ("in.json", "[{}, {}, {}]")],
)
def test_too_many_items_are_refused_by_the_files_name(tmp_path, monkeypatch, name, text):
    monkeypatch.setattr("workbench.definitions.datasets.MAX_ITEMS", 2)
    (tmp_path / name).write_text(text)
    with pytest.raises(WorkbenchError, match=f"{name} has more than 2 items"):
        read_items(str(tmp_path / name), None, warn=print)


async def test_the_limit_on_an_input_is_for_each_item_of_a_batch(bench, monkeypatch):
    monkeypatch.setattr("workbench.api.requests.MAX_INPUT_BYTES", 10)
    assert (await bench.batch("echo", ["x" * 10] * 3)).status == "done"
    with pytest.raises(WorkbenchError, match="Item 2 is over the limit"):
        await bench.batch("echo", ["x", "x" * 11])
