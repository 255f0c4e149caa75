"""From an event to its one run, with a folder as the source."""

import asyncio
import random
import subprocess
import time

import pytest

from tests.support.intake import drop, mail, set_triggers, trigger_settings
from tests.support.workspace import probe, rule, until, wait_for
from workbench.errors import Conflict
from workbench.records.listings import RunQuery

FOLDER = {"folder": {"path": "data/in"}}
BY_SUBJECT = FOLDER | {"input": "{{input.subject}}"}


async def states(bench, name="drop"):
    return {event["title"].partition(",")[0]: event["state"] for event in await bench.trigger_events(name)}


async def test_copies_and_prune_start_no_second_run(ws, bench):
    set_triggers(ws, drop=BY_SUBJECT | {"person": "desk-bot"})
    first = drop(ws, "a.eml", mail("one"))
    [run_id] = await bench.poll_triggers()
    assert (await bench.summary(run_id)).person == "desk-bot"
    assert (await bench.prune(0))["runs"] == [run_id]
    drop(ws, "copy.EML", mail("one", "The same Message-ID"))
    assert await bench.poll_triggers() == []
    assert ws.marks() == ["one"] and first.read_bytes() == mail("one")


async def test_a_file_is_known_by_its_name_and_content(ws, bench):
    set_triggers(ws, drop={"folder": {"path": "data/in", "glob": "**/*"}, "input": "{{input.name}}={{input.text}}"})
    for name, data in [("a.txt", b"1"), ("a.txt", b"1"), ("a.txt", b"2"), ("sub/b.bin", b"\0\xff\x01")]:
        drop(ws, name, data)
        await bench.poll_triggers()
    for name in (".hidden", "c.part", ".git/x"):
        drop(ws, name, b"no")
    (ws.dir / "data/in/link.txt").symlink_to(ws.dir / "workbench.toml")
    await bench.poll_triggers()
    assert ws.marks() == ["a.txt=1", "a.txt=2", "sub/b.bin="]


async def test_a_maildir_mail_runs_once_wherever_it_moves(ws, bench):
    set_triggers(ws, drop=BY_SUBJECT)
    drop(ws, "tmp/2", mail("unfinished"))
    drop(ws, "cur/0:2,S", mail("zero"))
    new = drop(ws, "new/1", mail("one"))
    await bench.poll_triggers()
    new.rename(new.parent.parent / "cur/1:2,S")
    await bench.poll_triggers()
    assert sorted(ws.marks()) == ["one", "zero"]


async def test_a_file_that_grows_or_is_open_waits(ws, bench, monkeypatch):
    set_triggers(ws, drop=FOLDER | {"input": "{{input.text}}"})
    path = drop(ws, "slow.txt", b"a")
    with path.open("ab"):
        assert await bench.poll_triggers() == []
    path.write_text("ab")
    with monkeypatch.context() as patched:
        patched.setattr("workbench.triggers.folder.time.sleep", lambda _seconds: path.write_text("abc"))
        assert await bench.poll_triggers() == []
    monkeypatch.setattr("workbench.triggers.folder.SETTLE_SECONDS", 0)
    await bench.poll_triggers()
    assert ws.marks() == ["abc"]


async def test_when_and_key_choose_the_events(ws, bench):
    set_triggers(ws, drop=BY_SUBJECT | {"when": "input.subject != 'spam'", "key": "{{input.text}}"})
    for subject, text in [("spam", "same"), ("first", "same"), ("second", "same"), ("third", "other")]:
        drop(ws, f"{subject}.eml", mail(subject, text))
        await bench.poll_triggers()
    assert await states(bench) == {"spam": "ignored", "first": "started", "third": "started"}


async def test_a_bad_event_is_kept_holds_up_no_other_and_can_be_retried(ws, bench):
    set_triggers(ws, drop=BY_SUBJECT)
    note = drop(ws, "note.txt", b"not a mail")
    drop(ws, "good.eml", mail("good"))
    await bench.poll_triggers()
    [status] = await bench.triggers()
    [failed] = status["failures"]
    assert (ws.marks(), status["error"], failed["title"]) == (["good"], None, "note.txt")
    assert "`input`" in failed["reason"] and "subject" in failed["reason"]
    assert (await bench.retry_event(failed["id"][:6]))["state"] == "failed"

    note.unlink()
    set_triggers(ws, drop=FOLDER | {"input": "{{input.text}}", "key": "{{input.text}}"})
    again = await bench.retry_event(failed["id"])
    assert await bench.poll_triggers() == [again["id"]]
    assert ws.marks() == ["good", "not a mail"] and (await bench.triggers())[0]["failed"] == 0
    assert (await bench.retry_event(failed["id"]))["run_id"] == again["id"]
    with pytest.raises(Conflict, match="already has its run"):
        await bench.retry_event(again["id"])


async def test_files_are_attached_and_one_over_the_limit_fails_only_its_event(ws, bench, monkeypatch):
    monkeypatch.setattr("workbench.records.attachments.MAX_BYTES", 100)
    set_triggers(ws, drop=BY_SUBJECT)
    drop(ws, "a.eml", mail("large", files=[("huge.bin", bytes(101)), ("log.txt", b"small")]))
    drop(ws, "b.eml", mail("odd", files=[("../shot.png", b"no image")]))

    async def files_of_next_run():
        [run_id] = await bench.poll_triggers()
        return [(file["name"], file["mime_type"]) for file in (await bench.header(run_id))["attachments"]]

    assert await files_of_next_run() == [("../shot.png", "text/plain")]
    [failed] = await bench.trigger_events("drop", state="failed")
    assert "'huge.bin' is over the limit" in failed["reason"]
    await bench.retry_event(failed["id"])
    assert await files_of_next_run() == [("log.txt", "text/plain")]
    assert ws.sql("SELECT * FROM trigger_files") == []


async def test_an_input_that_the_agent_refuses_fails_only_its_event(ws, bench):
    set_triggers(ws, drop=BY_SUBJECT)
    ws.graph("job", None, {"id": "send"}, input_schema={"type": "string", "maxLength": 4})
    for subject in ("too long", "fits"):
        drop(ws, f"{subject}.eml", mail(subject))
    await bench.poll_triggers()
    assert await states(bench) == {"too long": "failed", "fits": "started"}

    [failed] = await bench.trigger_events("drop", state="failed")
    assert (await bench.dismiss_event(failed["id"]))["state"] == "ignored"
    await bench.prune(0)
    assert ws.sql("SELECT title, data FROM trigger_events") == [("", None), ("", None)]


async def test_events_wait_while_their_agent_cannot_run(ws, bench):
    ws.agent("job")
    ws.write("workbench.toml", trigger_settings(drop=BY_SUBJECT))
    assert "data/in cannot be read" in (await bench.triggers())[0]["error"]
    drop(ws, "a.eml", mail("one"))
    await bench.poll_triggers()
    [status] = await bench.triggers()
    assert "ANTHROPIC_API_KEY" in status["error"] and status["waiting"] == 1

    ws.serve(rule("job", "ok"), settings=trigger_settings(drop=BY_SUBJECT))
    assert len(await bench.poll_triggers()) == 1
    assert (await bench.triggers())[0]["error"] is None


async def test_a_missing_extra_is_named_and_holds_up_only_the_mail_that_needs_it(ws, bench, monkeypatch):
    set_triggers(ws, drop=BY_SUBJECT)
    drop(ws, "a.eml", b"Subject: html\nContent-Type: text/html\n\n<p>Hi</p>")
    drop(ws, "b.eml", mail("plain"))
    with monkeypatch.context() as patched:
        patched.setattr("workbench.triggers.base.find_spec", lambda _module: None)
        await bench.poll_triggers()
    assert "pip install '.[mail]'" in (await bench.triggers())[0]["error"]
    await bench.poll_triggers()
    assert ws.marks() == ["plain", "html"]


@pytest.mark.parametrize("budget", [{"budget": 0.01}, {}])
async def test_the_daily_budget_holds_across_processes_and_prune_until_the_next_day(ws, bench, budget):
    ws.agent("job")
    reply = {"text": "ok", "usage": {"input_tokens": 10, "output_tokens": 998}}
    ws.serve(rule("job", reply), settings=trigger_settings(drop=BY_SUBJECT | budget | {"daily_budget": 0.027}))
    for number in range(8):
        drop(ws, f"{number}.eml", mail(str(number)))
    async with ws.open() as other:
        await asyncio.gather(bench.poll_triggers(), other.poll_triggers())
    await bench.poll_triggers()
    await bench.prune(0)
    assert await bench.poll_triggers() == []
    [status] = await bench.triggers()
    assert 20_000 <= ws.billed() <= status["used_today_micros"] <= 27_000
    assert status["waiting"] == (4 if budget else 2)

    ws.sql("UPDATE trigger_events SET started_at = started_at - 26 * 3600 * 1000")
    assert len(await bench.poll_triggers()) == status["waiting"]


async def test_a_paused_run_keeps_its_reservation(ws, bench):
    set_triggers(ws, drop=BY_SUBJECT | {"budget": 1, "daily_budget": 1.5})
    ws.question("gate", "go")
    ws.graph("job", None, {"id": "gate"})
    for subject in ("one", "two"):
        drop(ws, f"{subject}.eml", mail(subject))
    assert len(await bench.poll_triggers()) == 1
    assert "keeps its whole budget reserved" in ws.cli("triggers").stdout
    [question] = await bench.pending()
    await bench.answer(question.token, "go")
    assert len(await bench.poll_triggers()) == 1


async def test_a_mails_run_is_listed_by_its_subject(ws, bench):
    set_triggers(ws, drop=FOLDER)
    ws.graph("job", None, {"id": "note", "value": "seen"})
    drop(ws, "one.eml", mail("Charged twice"))
    await bench.poll_triggers()
    [run] = await bench.summaries(RunQuery())
    assert run.preview.startswith('{"subject": "Charged twice"')
    assert '{"subject": "Charged twice"' in ws.cli("runs").stdout


async def test_running_triggers_follow_the_settings_and_keep_to_their_concurrency(ws, bench):
    said = []
    listening = asyncio.create_task(bench.run_triggers(said.append))
    set_triggers(ws, drop=BY_SUBJECT | {"concurrency": 2}, lost={"folder": {"path": "data/lost"}})
    ws.graph("job", None, probe("a", until="go"))
    for number in range(5):
        drop(ws, f"{number}.eml", mail(str(number)))
    await until(lambda: len(ws.marks()) == 2 and any("Trigger lost cannot work" in line for line in said))
    assert len(await bench.runs()) == 2
    ws.release("go")
    await until(lambda: len(ws.marks()) == 5)

    ws.write("workbench.toml", trigger_settings(tick={"cron": {"at": "* * * * * *"}}))
    await until(lambda: len(ws.marks()) > 6)
    listening.cancel()
    await asyncio.wait([listening])
    assert list((await bench.runs())[0].input) == ["at"]


@pytest.mark.parametrize(
    ("keys", "field", "words"),
    [
        (FOLDER | {"agent": "jib"}, "agent", "Did you mean 'job'"),
        ({}, "", "exactly one of"),
        (FOLDER | {"when": "body.x"}, "when", "Unknown name 'body'"),
        (FOLDER | {"input": {"a": "{{input."}}, "input.a", ""),
        (FOLDER | {"key": "input.name"}, "key", "Write a template"),
        ({"folder": {"path": "in"}}, "folder.path", "read as a definition"),
        ({"folder": {"path": "data", "glob": "../*"}}, "folder.glob", "stays within"),
        ({"cron": {"at": "61 * * * *"}}, "cron.at", "bad minute"),
        ({"cron": {"at": "@daily", "zone": "Europe/Lisbo"}}, "cron.zone", "Europe/Lisbon"),
        ({"webhook": {"scheme": "github", "secret_env": "$S"}}, "webhook.secret_env", "without a '$'"),
    ],
)
async def test_check_finds_a_faulty_trigger_which_stops_nothing_else(ws, bench, keys, field, words):
    set_triggers(ws, bad=keys)
    [problem] = await bench.check()
    assert problem.field == f"triggers.bad.{field}".rstrip(".") and words in problem.message and problem.line
    assert (await bench.run("job", "still runs")).status == "done"


async def test_an_unknown_scheme_is_an_error_of_the_settings(ws, bench):
    set_triggers(ws, bad={"webhook": {"scheme": "gitlab", "secret_env": "S"}})
    [problem] = await bench.check()
    assert "'github' or 'stripe'" in problem.message


def test_the_command_shows_and_retries(ws):
    set_triggers(ws, drop=BY_SUBJECT, lost={"folder": {"path": "data/lost"}})
    drop(ws, "\x1b[2Jnote.txt", b"text")
    shown = ws.cli("triggers", "--poll", code=1).stdout
    assert "cannot work" in shown and "does not fit this event" in shown and "\x1b" not in shown
    health = {each["subject"]: each["status"] for each in ws.json("doctor", code=1)}
    assert (health["trigger drop"], health["trigger lost"]) == ("warning", "error")

    set_triggers(ws, drop=FOLDER | {"input": "{{input.text}}"})
    [event] = ws.json("triggers", "drop", "--retry", "all", "--poll")["events"]
    assert (event["state"], ws.marks()) == ("started", ["text"])


def test_200_mails_give_200_runs_while_servers_are_killed(ws):
    chance = random.Random(16)
    set_triggers(ws, drop=BY_SUBJECT)
    ws.graph("job", None, {"id": "mark"})
    drop(ws, "cur/.keep", b"")

    def deliver(numbers):
        for number in numbers:
            written = drop(ws, "tmp/next", mail(f"mail {number}"))
            (ws.dir / "data/in/new").mkdir(exist_ok=True)
            written.rename(ws.dir / f"data/in/new/{chance.getrandbits(64)}")

    def serve():
        return ws.start("serve", "--port", 0, stderr=subprocess.DEVNULL)

    for first in range(0, 200, 40):
        deliver([*range(first, first + 40), *chance.sample(range(first + 40), 5)])
        target = len(ws.marks()) + chance.randint(1, 30)
        servers = [serve() for _ in range(chance.randint(1, 2))]
        wait_for(lambda target=target: len(ws.marks()) >= target)
        for server in servers:
            server.kill()
            server.wait()
            time.sleep(chance.random() / 50)
    serve()
    wait_for(lambda: ws.sql("SELECT count(*) FROM runs WHERE status = 'done'")[0][0] >= 200)
    assert ws.sql("SELECT state, count(*) FROM trigger_events GROUP BY state") == [("started", 200)]
    assert sorted(ws.sql("SELECT preview, status FROM runs")) == sorted((f"mail {n}", "done") for n in range(200))
