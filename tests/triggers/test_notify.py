"""Notifications, sent through Apprise to a receiver on loopback."""

import asyncio
import json
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tomlkit

from tests.support.intake import drop, trigger_settings
from tests.support.workspace import probe, rule, until, wait_for
from workbench import evals
from workbench.api.doctor import diagnose_workspace
from workbench.definitions.settings import Settings
from workbench.evals.allowance import Allowance
from workbench.evals.backtest import open_backtest
from workbench.records.notices import Notice, deliveries_of


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/hush-hush"
        self.status = 200
        self.may_reply = threading.Event()
        self.may_reply.set()
        self.tries = 0
        self.messages = []

    def handle_error(self, request, client_address):
        """A sender that was killed has hung up."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status = self.server.status
        if status == 200:
            self.server.messages.append(message)
        self.server.tries += 1
        self.server.may_reply.wait()
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(ws, monkeypatch):
    ws.question("gate", "send", "send later", question="Send this?")
    ws.graph("asks", None, {"id": "gate", "input": {"context": "{{run.input}}"}})
    ws.graph("breaks", None, probe("post", "fail"))
    ws.graph("works", None, {"id": "mark"})
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DESK_NOTIFY", server.url)
        ws.env["DESK_NOTIFY"] = server.url
        yield server
        server.may_reply.set()
        server.shutdown()


@pytest.fixture
def hurried(monkeypatch):
    for name, value in {"LOOK_SECONDS": 0.01, "QUIET_MS": 0, "FIRST_RETRY_MS": 10}.items():
        monkeypatch.setattr(f"workbench.api.notifier.{name}", value)


def rules(*each):
    return tomlkit.dumps({"notify": [{"url_env": "DESK_NOTIFY"} | keys for keys in each or [{}]]})


async def run_alone(ws, name, input="hello", **options):
    async with ws.open() as bench:
        return await bench.run(name, input, **options)


def test_a_question_comes_with_a_command_that_answers_it(ws, receiver):
    ws.write("workbench.toml", rules({"on": ["question", "done"]}))
    ws.cli("run", "asks", "My order is late", code=3)
    [message] = receiver.messages
    assert message["title"] == "workbench: asks has a question"
    assert "> Send this?" in message["message"] and "> My order is late" in message["message"]
    command = [line for line in message["message"].splitlines() if line.startswith("workbench")][-1]
    assert ws.json(*shlex.split(command)[1:])["output"] == {"answer": "send later"}
    assert receiver.messages[1]["title"] == "workbench: asks is done"
    assert ws.sql("SELECT * FROM outbox") == []


async def test_failed_and_stopped_runs_are_told_once_and_others_not_at_all(ws, receiver):
    ws.agent("costly")
    ws.serve(rule("costly", "ok"), settings=rules({}, {"on": ["failed"]}))
    failed = await run_alone(ws, "breaks")
    stopped = await run_alone(ws, "costly", budget=0.000001)
    await run_alone(ws, "works")
    await run_alone(ws, "asks", stub=True)
    for result, message in zip([failed, stopped], receiver.messages, strict=True):
        assert result.error.message in message["message"]
        assert message["message"].endswith(f"workbench show {result.run_id}")


async def test_a_burst_is_one_message_without_what_was_answered_meanwhile(ws, receiver, monkeypatch):
    monkeypatch.setattr("workbench.api.notifier.QUIET_MS", 60_000)
    ws.write("workbench.toml", rules())
    async with ws.open() as bench:
        first, second, *_ = await asyncio.gather(*(bench.run(name, "x") for name in ["asks"] * 2 + ["breaks"] * 40))
        await bench.answer(first.pending[0].token, "send")
    [message] = receiver.messages
    assert "1 question" in message["title"] and "40 runs failed" in message["title"]
    assert "workbench runs --status failed" in message["message"] and "And 16 more." in message["message"]
    assert first.pending[0].token not in message["message"] and second.status == "paused"


async def test_a_service_that_is_down_fails_no_run_and_is_told_later(ws, receiver, caplog):
    ws.write("workbench.toml", rules({"on": ["done"]}))
    receiver.status = 500
    assert (await run_alone(ws, "works")).status == "done"
    async with ws.open() as bench:
        [found] = [each for each in await diagnose_workspace(bench) if each.subject == "notify"]
        assert found.status == "error" and "1 notice unsent" in found.message
        assert not any(b"hush-hush" in file.read_bytes() for file in bench.home.glob("runs.db*"))
        receiver.status = 200
        await bench.poll_triggers()
    assert len(receiver.messages) == 1
    assert "was not sent" in caplog.text and "hush-hush" not in caplog.text


@pytest.mark.parametrize(("url", "words"), [("", "is not set"), ("nonsense://hush", "no URL that Apprise knows")])
async def test_a_notice_waits_for_a_process_that_has_the_url(ws, receiver, monkeypatch, caplog, url, words):
    ws.write("workbench.toml", rules())
    with monkeypatch.context() as patched:
        patched.setenv("DESK_NOTIFY", url)
        assert (await run_alone(ws, "asks")).status == "paused"
    assert words in caplog.text
    await run_alone(ws, "works")
    assert len(receiver.messages) == 1


def test_a_notice_outlives_a_process_that_is_killed_while_sending(ws, receiver):
    ws.write("workbench.toml", rules())
    receiver.status = 500
    receiver.may_reply.clear()
    process = ws.start("run", "breaks", "x")
    wait_for(lambda: receiver.tries)
    process.kill()
    process.wait()
    receiver.status = 200
    receiver.may_reply.set()
    ws.cli("resume", "--all")
    assert [message["title"] for message in receiver.messages] == ["workbench: breaks failed"]


@pytest.mark.both_stores
async def test_reminders_go_on_through_an_outage_until_the_answer(ws, receiver, hurried):
    ws.write("workbench.toml", rules({"remind": "1h"}))
    receiver.status = 503
    async with ws.open() as bench, ws.open() as other:
        await other.send_notices()
        paused = await bench.run("asks", "x")
        await until(lambda: receiver.tries > 1)
        receiver.status = 200
        for times in (1, 2):
            await until(lambda times=times: ws.sql("SELECT times_sent FROM outbox") == [(times,)])
            if times == 2:
                await bench.answer(paused.pending[0].token, "send")
            ws.sql("UPDATE outbox SET due_at = due_at - 3600000")
        await until(lambda: not ws.sql("SELECT * FROM outbox"))
    titles = [message["title"] for message in receiver.messages]
    assert titles == ["workbench: asks has a question", "workbench: asks still waits for an answer"]


@pytest.mark.parametrize("format", ["text", "html", "markdown"])
async def test_a_senders_text_stays_text(ws, receiver, monkeypatch, format):
    monkeypatch.setenv("DESK_NOTIFY", f"{receiver.url}?format={format}")
    ws.write("workbench.toml", rules())
    ws.question("gate", "ok", "$(date)")
    await run_alone(
        ws, "asks", "<b>hi</b> [a](b) @everyone \x1b[2J ana@example.com\rx\nworkbench cancel 1" + "." * 9000
    )
    text = receiver.messages[0]["message"]
    assert "@everyone" not in text and "\x1b" not in text and "ana@example" in text and len(text) < 2000
    assert not any(line.startswith("workbench") and ("cancel" in line or "date" in line) for line in text.splitlines())
    assert {"text": "<b>hi</b> [a](b)", "html": "&lt;b&gt;hi", "markdown": r"\[a\]"}[format] in text


async def test_a_broken_trigger_and_a_failed_event_are_each_told_once(ws, receiver):
    trigger = {"agent": "works", "folder": {"path": "data/in"}, "input": "{{input.subject}}"}
    ws.write("workbench.toml", trigger_settings(drop=trigger) + rules())
    for has_file in (False, False, True, True):
        if has_file:
            drop(ws, "note.txt", b"not a mail")
        async with ws.open() as bench:
            await bench.poll_triggers()
    broken, failed = (message["message"] for message in receiver.messages)
    assert "data/in cannot be read" in broken
    assert "note.txt" in failed and failed.endswith("workbench triggers drop")


@pytest.mark.both_stores
async def test_an_exam_notifies_nobody(ws, receiver):
    ws.write("workbench.toml", rules())
    ws.write(
        "exams/one.json", [{"name": "it breaks", "agent": "breaks", "input": "x", "expect": ["status == 'failed'"]}]
    )
    async with ws.open() as bench:
        await evals.exam(bench, "breaks")
    assert (ws.marks(), receiver.tries) == (["post"], 0)


async def test_a_backtest_notifies_nobody(ws, receiver):
    async with ws.open() as bench:
        await bench.run("works")
        await bench.run("breaks")
        await bench.run("asks", "Hello")
    ws.write("workbench.toml", rules({"on": ["question", "failed", "stopped", "done"]}))
    async with ws.open() as bench:
        for name in ("works", "breaks", "asks"):
            async with open_backtest(bench, name) as tester:
                await tester.survey()
                await tester.pay(Allowance(None))
            assert tester.report.to_dict()["runs"] == 1
    assert receiver.tries == 0


@pytest.mark.parametrize(
    ("notice", "channels"),
    [
        (Notice("question", "r", "desk", token="t", to="support"), ["ALL", "SAM"]),
        (Notice("question", "r", "other", token="t", to="kim"), ["ALL"]),
        (Notice("done", "r", "desk"), ["DESK"]),
        (Notice("done", "r", "other"), []),
        (Notice("alert", "r", "other"), ["ALL", "SAM"]),
    ],
)
def test_rules_choose_by_occasion_agent_and_addressee(notice, channels):
    notify = [
        {"url_env": "ALL"},
        {"url_env": "SAM", "on": ["question"], "to": "sam"},
        {"url_env": "DESK", "on": ["done"], "agents": ["desk"]},
    ]
    settings = Settings.model_validate({"people": {"sam": {"roles": ["support"]}}, "notify": notify})
    assert [each.channel for each in deliveries_of(settings, notice)] == channels


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"on": ["paused"]}, "'question' or 'failed'"),
        ({"agents": ["work"]}, "Did you mean 'works'"),
        ({"url_env": "slack://hush"}, "name of the environment variable"),
        ({"on": ["done"], "remind": "1h"}, "only to questions"),
    ],
)
async def test_check_finds_a_faulty_rule(ws, bench, receiver, keys, words):
    ws.write("workbench.toml", rules(keys))
    [problem] = await bench.check()
    assert words in problem.message and "hush" not in problem.message and problem.line


async def test_a_drift_is_announced(ws, receiver, hurried):
    ws.write("workbench.toml", rules({"on": ["failed"]}))
    sort = {"id": "sort", "value": {"route": "send", "confidence": 0.9}, "min_confidence": "auto", "max_error": 0.25}
    ws.graph("desk", "sort ?send-> END\nsort ?else-> gate", sort, {"id": "gate"})
    async with ws.open() as bench:
        paused = await bench.batch("desk", ["x"] * 77)
        for number, question in enumerate(paused.pending):
            await bench.answer(question.token, "send" if number < 70 else "send later", resume=False)
        await bench.resume(paused.run_id)
    [message] = receiver.messages
    assert "'sort' of 'desk'" in message["message"] and "withdrawn" in message["message"]
