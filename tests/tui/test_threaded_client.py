"""The client that the TUI holds, used from another thread than the one it works on."""

import asyncio
from contextlib import aclosing
from functools import partial

import pytest

from workbench import Workbench
from workbench.api.client_thread import ClientThread
from workbench.api.connect import open_local
from workbench.errors import NotFound
from workbench.records.enums import Status
from workbench.records.news import StreamedText
from workbench.tui.state.threaded_client import ThreadedClient


@pytest.fixture
async def thread(folder):
    thread = ClientThread(partial(open_local, folder, person="ines"))
    thread.start()
    yield thread
    await thread.close()


async def first_text(client, run_id):
    async with aclosing(client.watch(run_id)) as watched:
        async for news in watched:
            if pieces := [each.text for each in news if isinstance(each, StreamedText) and each.path.startswith("fix")]:
                return "".join(pieces)
    return None


async def test_results_and_refusals_reach_the_caller(thread, folder):
    client = ThreadedClient(thread)
    result = await client.run("desk", "It crashes", script=folder / "desk/scripts/desk.yaml")
    assert (result.status, result.person, client.person) == (Status.DONE, "ines", "ines")
    watched = [event async for news in client.watch(result.run_id) for event in news]
    assert watched == await client.journal(result.run_id)
    assert (client.acting_as("omar").person, client.person) == ("omar", "ines")
    with pytest.raises(NotFound):
        await client.summary("ffff")


async def test_leaving_a_watch_leaves_the_run_alone_and_closing_interrupts_it(thread, folder):
    client = ThreadedClient(thread)
    run = await client.run("desk", "It is slow", script=folder / "desk/scripts/desk.yaml", wait=False)
    assert (await first_text(client, run.run_id)).startswith("O")
    assert await client.active_runs() == [run.run_id]
    await thread.close()
    async with Workbench.open(folder) as bench:
        assert (await bench.result(run.run_id)).status == Status.INTERRUPTED


async def test_cancelling_a_caller_cancels_its_work(thread, folder):
    client = ThreadedClient(thread)
    running = asyncio.create_task(client.run("desk", "It is slow", script=folder / "desk/scripts/desk.yaml"))
    while not (active := await client.active_runs()):
        await asyncio.sleep(0.01)
    running.cancel()
    assert (await client.wait(active[0])).status == Status.INTERRUPTED
