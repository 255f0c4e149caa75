"""Following a run: every event once and in order, its text as it streams, and no cost for what was already seen."""

import json
from contextlib import aclosing

import pytest

from tests.support.workspace import probe, until
from workbench import ErrorKind, Status
from workbench.records import events
from workbench.records.news import Lagged, StreamedText
from workbench.store import chain

POEM = "one two three four five six"


async def everything(client, run_id, **options):
    return [news async for batch in client.watch(run_id, **options) for news in batch]


def numbers(news):
    return [each.seq for each in news if isinstance(each, events.BaseEvent)]


def text(news):
    return "".join(each.text for each in news if isinstance(each, StreamedText))


@pytest.fixture
def rows_read(monkeypatch):
    read, parse = [], chain.parse
    monkeypatch.setattr(chain, "parse", lambda row: read.append(row.seq) or parse(row))
    return read


@pytest.mark.parametrize("duration", [{}, {"duration": 0.1}], ids=["at once", "slowly"])
async def test_a_run_of_this_process_gives_all_its_events_and_text_in_order(ws, bench, duration):
    ws.agent("poet")
    started = await bench.run("poet", "go", script=ws.script(poet=[{"text": POEM, **duration}]), wait=False)
    news = await everything(bench, started.run_id)
    assert [each for each in news if isinstance(each, events.BaseEvent)] == await bench.journal(started.run_id)
    assert text(news) == POEM
    about_the_call = [type(each) for each in news if each.path == "model"]
    assert (about_the_call[0], about_the_call[-1]) == (events.StepStarted, events.StepFinished)


async def test_a_run_of_another_process_is_followed_through_the_store(ws, bench):
    ws.agent("poet")
    script = ws.script(poet=[{"text": "word " * 600, "duration": 600}])
    async with ws.open() as other:
        started = await other.run("poet", "go", script=script, wait=False)
        news = []
        async for batch in bench.watch(started.run_id[:6]):
            news += batch
            if text(news):
                other.interrupt()
    assert numbers(news) == list(range(1, (await bench.summary(started.run_id)).length + 1))
    assert isinstance(news[-1], events.RunInterrupted) and ("word " * 600).startswith(text(news))


async def test_a_slow_reader_loses_no_event_and_holds_up_nothing(ws, bench, monkeypatch):
    monkeypatch.setattr("workbench.api.watching.MAX_BACKLOG", 5)
    ws.graph("job", None, probe("first", until="go"), {"id": "each", "ref": "echo", "over": "run.input"})
    started = await bench.run("job", list(range(20)), wait=False)
    async with aclosing(bench.watch(started.run_id)) as watching:
        news = await anext(watching)
        ws.release("go")
        assert (await bench.wait(started.run_id)).status == "done"
        news += [each async for batch in watching for each in batch]
    assert Lagged() in news and numbers(news) == [event.seq for event in await bench.journal(started.run_id)]


async def test_watching_reads_only_what_is_new(ws, bench, rows_read):
    run = await bench.batch("echo", range(200))
    length = (await bench.summary(run.run_id)).length
    rows_read.clear()
    assert numbers(await everything(bench, run.run_id, after=length - 1)) == [length]
    assert len(rows_read) <= 2  # the event, and the one whose output it repeats


async def test_polling_for_events_reads_each_only_once(ws, bench, rows_read):
    each = {"id": "each", "ref": "echo", "over": "run.input"}
    ws.graph("job", None, each, probe("wait", until="go"), probe("last"))
    started = await bench.run("job", list(range(100)), wait=False)
    await until(ws.marks)
    seen = await bench.events(started.run_id)
    ws.release("go")
    await bench.wait(started.run_id)
    rows_read.clear()
    seen += await bench.events(started.run_id, after=seen[-1]["seq"])
    assert len(rows_read) < 10
    async with ws.open() as fresh:
        assert seen == await fresh.events(started.run_id)
        assert await fresh.events(started.run_id, after=150) == seen[150:]


async def test_typed_results_still_read_as_plain_text(ws, bench):
    ws.graph("job", None, probe("a", "fail"))
    heard = []
    result = await bench.run("job", on_event=heard.append)
    assert (result.status, result.error.kind) == (Status.FAILED, ErrorKind.TOOL) == ("failed", "tool")
    assert f"{result.status} {[result.error.kind]}" == "failed ['tool']"

    def types_in(value):
        inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return {type(value)}.union(*map(types_in, inner))

    plain = [result.to_dict(), heard, await bench.steps(result.run_id)]
    assert types_in(plain) == types_in(json.loads(json.dumps(plain)))
