"""The command on a real pseudo-terminal."""

import os
import pty
import select
import signal

import pytest

from tests.support.workspace import rule, wait_for


class Terminal:
    def __init__(self, ws, *args):
        self.ours, theirs = pty.openpty()
        ws.stack.callback(os.close, self.ours)
        env = ws.env | {"TERM": "xterm", "COLUMNS": "100"}
        self.process = ws.start(*args, stdin=theirs, stdout=theirs, stderr=theirs, env=env)
        ws.stack.callback(os.close, theirs)
        self.theirs = theirs
        self.screen = b""

    def shows(self, text):
        while select.select([self.ours], [], [], 0)[0]:
            self.screen += os.read(self.ours, 65536)
        return text.encode() in self.screen

    def expect(self, text):
        wait_for(lambda: self.shows(text))

    def type(self, line):
        os.write(self.ours, line.encode() + b"\n")


@pytest.fixture
def desk(ws):
    ws.question("which", "bug", "question")
    ws.agent("writer", tools=["mark"])
    ws.graph("desk", "which ?bug-> writer\nwhich ?question-> echo")
    look = {
        "reasoning": "Pondering this at some length",
        "duration": 1,
        "calls": [{"tool": "mark", "input": {"name": "doc"}}],
    }
    ws.script(writer=[look, {"text": "Ticket \x1b]0;title\x07 [/x]", "usage": {"input_tokens": 1000}}])
    return ws


def test_run_shows_progress_and_asks_inline(desk):
    terminal = Terminal(desk, "run", "desk", "It looks \x1b[5modd", "--script", "agents/scripts/script.json")
    terminal.expect("Type a number")
    terminal.type("7")
    terminal.expect("not one of the options")
    terminal.type("1")
    terminal.expect("1,000 tokens")
    assert terminal.process.wait(60) == 0
    for part in ("scripted replies", "It looks", "Pondering", "writer/mark", "skipped", "$0.002", "[/x]"):
        assert terminal.shows(part), part
    assert not terminal.shows("\x1b]0;") and not terminal.shows("\x1b[5m")


def test_ctrl_c_at_a_question_leaves_the_run_paused_for_pending_to_offer(desk):
    terminal = Terminal(desk, "run", "desk", "odd", "--script", "agents/scripts/script.json")
    terminal.expect("Type a number")
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.process.wait(60) == 3

    terminal = Terminal(desk, "pending")
    terminal.expect("Type a number")
    terminal.type("question")
    terminal.expect("done")
    assert terminal.process.wait(60) == 0 and desk.json("runs")[0]["output"] == {"answer": "question"}


MAIL = "Olá Ana 👋\n\n\tit ships today.\necho spilt"


@pytest.mark.parametrize("marked", [True, False])
def test_a_paste_arrives_whole_and_none_of_it_is_left_for_the_shell(ws, marked):
    ws.question("note")
    terminal = Terminal(ws, "run", "note", "x")
    terminal.expect("\x1b[?2004h")
    pasted = MAIL.replace("\n", "\r")
    terminal.type(f"\x1b[200~{pasted}\x1b[201~" if marked else pasted)
    assert terminal.process.wait(60) == 0 and ws.json("runs")[0]["output"] == {"answer": MAIL}
    assert not select.select([terminal.theirs], [], [], 0)[0]


def test_a_form_is_filled_in_mended_and_sent_with_feedback(ws):
    fields = {"amount": {"type": "number", "maximum": 50}, "why": {"type": "string"}}
    ws.question("form", schema={"type": "object", "properties": fields, "required": ["amount"]})
    terminal = Terminal(ws, "run", "form", "x")
    for prompt, line in [
        ("amount:", "90"),
        ("why:", "12"),
        ("Type a number", "1"),
        ("does not fit the form", "e"),
        ("amount:", "\x1540"),
        ("why:", ""),
        ("+amount: 40", "m"),
        ("Your feedback", "Half."),
        ("Type a number", "submit"),
    ]:
        terminal.expect(prompt)
        terminal.screen = b""
        terminal.type(line)
    assert terminal.process.wait(60) == 0
    value = {"amount": 40, "why": "12"}
    assert ws.json("runs")[0]["output"] == {"answer": "submit", "value": value, "edited": True, "feedback": "Half."}


def test_what_was_typed_is_kept_if_someone_else_answers_first(ws):
    ws.question("note")
    terminal = Terminal(ws, "run", "note", "x")
    terminal.expect("\x1b[?2004h")
    ws.cli("answer", ws.json("pending")[0]["token"], "theirs")
    terminal.type("mine")
    terminal.expect("already answered")
    assert [file.read_text() for file in ws.root.glob("workbench-answer-*")] == ["mine"]


def test_a_batch_shows_a_bar(ws):
    ws.graph("job", None, {"id": "mark", "input": {"name": "{{input}}", "until": "{{input}}"}})
    (ws.root / "items.txt").write_text("agents\n" * 29 + "go\n")
    terminal = Terminal(ws, "batch", "job", "items.txt")
    terminal.expect("29/30")
    ws.release("go")
    terminal.expect('"index": 29')
    assert terminal.process.wait(60) == 0


def test_the_tui_takes_early_keys_and_puts_the_terminal_back_on_sigterm(desk):
    desk.cli("run", "desk", "odd", "--stub", code=3)
    terminal = Terminal(desk)
    wait_for(lambda: terminal.type("2") or terminal.shows("which?"))
    terminal.process.terminate()
    terminal.expect("\x1b[?1049l")
    assert terminal.process.wait(60) == 143 and not terminal.shows("Traceback")


def test_a_paused_batch_is_counted_and_not_listed(ws):
    ws.question("which", "bug", "question")
    terminal = Terminal(ws, "batch", "which", ws.write("data/items.txt", "a\nb\nc\n"), "--no-ask")
    terminal.expect("waiting for 3 answers")
    assert terminal.shows("Items: 3 paused") and not terminal.shows('"index"')


def test_an_audit_hides_the_guess_and_says_so(ws):
    ws.serve(rule("sorter", {"thinking": "Surely a fault", "json": {"kind": "bug", "confidence": 0.93}}))
    ws.agent("sorter", output_schema={"type": "object"})
    ws.question("which", "bug", "query")
    sort = {"id": "sort", "ref": "sorter", "route_on": "kind", "min_confidence": "auto"}
    ws.graph("desk", "sort ?bug-> echo\nsort ?else-> which", sort)
    terminal = Terminal(ws, "run", "desk", "It looks odd")
    terminal.expect("Type a number")
    assert terminal.shows("guess is hidden") and terminal.shows("It looks odd")
    assert not terminal.shows("0.93") and not terminal.shows("Surely")
