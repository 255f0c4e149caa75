"""`workbench answer` with a draft, and what `show` and `replay` say of it."""

import sys

import pytest


@pytest.fixture
def question(ws):
    asking = {"question": "Send?", "options": ["send", "redo"], "draft": "{{input}}"}
    ws.graph("job", None, {"id": "review", "ref": "ask_human", "input": asking})
    return ws.json("run", "job", "Hello,\nit is late.", code=3)["pending"][0]


def editor(ws, code):
    script = ws.root / "editor.py"
    script.write_text(
        "import sys, pathlib\nfile = pathlib.Path(sys.argv[1])\n"
        f"file.write_text(file.read_text().replace('late', 'sent') + '\\n')\nsys.exit({code})"
    )
    ws.env |= {"VISUAL": f"{sys.executable} {script}"}


def test_a_failed_editor_sends_nothing_and_loses_nothing_and_an_edit_shows_as_a_diff(ws, question):
    editor(ws, 1)
    refusal = ws.cli("answer", question["token"], "send", "--edit", code=2).stderr
    [kept] = ws.root.glob("workbench-answer-*")
    assert "code 1" in refusal and str(kept) in refusal and kept.read_text() == "Hello,\nit is sent."

    editor(ws, 0)
    done = ws.cli("answer", question["token"], "send", "--edit", "--feedback", "-", "--json", stdin="Be exact.\n")
    assert '"value": "Hello,\\nit is sent."' in done.stdout
    for command in ("show", "replay"):
        assert "  feedback: Be exact.\n" in (shown := ws.cli(command, question["run_id"]).stdout)
        assert "  -it is late.\n  +it is sent.\n" in shown


def test_a_value_that_cannot_be_read_is_refused(ws, question):
    for arguments, reason in [
        (["--value", "-"], "Standard input was empty"),
        (["--value-json", "{"], "not valid JSON"),
        (["--value", "-", "--feedback", "-"], "Only one"),
    ]:
        assert reason in ws.cli("answer", question["token"], "send", *arguments, code=2).stderr


def test_text_for_a_form_is_refused_with_the_way_to_fill_it_in(ws):
    ws.question("refund", schema={"type": "object", "properties": {"amount": {"type": "number"}}})
    token = ws.json("run", "refund", "x", code=3)["pending"][0]["token"]
    assert "Use --value-json" in ws.cli("answer", token, "submit", "--value", '{"amount": 30}', code=2).stderr


def test_a_dash_as_a_text_answer_reads_standard_input(ws):
    ws.question("note")
    token = ws.json("run", "note", "x", code=3)["pending"][0]["token"]
    assert '"answer": "one\\n\\ntwo"' in ws.cli("answer", token, "-", stdin="one\n\ntwo\n").stdout


def test_a_long_approval_says_that_it_is_cut_and_show_has_it_all(ws):
    ws.graph("job", None, {"id": "send"}, approval="acts")
    paused = ws.cli("run", "job", "word " * 200 + "END", code=3).stderr
    assert "cut short by" in paused and "END" not in paused
    assert "word END" in ws.cli("show", ws.json("runs")[0]["run_id"]).stdout
