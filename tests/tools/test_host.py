"""A program that uses the library finds its streams and loggers as it left them."""

import asyncio
import logging
import sys
import threading

from tests.support.workspace import until
from tests.tools.test_mcp import SERVER
from workbench.tools.library_logs import silenced

TALKER = """
    import time
    from pathlib import Path
    from workbench import tool

    print("loading")

    @tool
    def talk(name: str) -> str:
        folder = Path(__file__).parents[2]
        (folder / f"{name}.started").touch()
        while not (folder / f"{name}.go").exists():
            time.sleep(0.01)
        print(name)
        return name
"""


def define_talker(ws):
    ws.write("tools/talker.py", TALKER)
    ws.graph("job", "START -> talk")


async def test_stdout_is_put_back_when_the_last_of_two_workbenches_is_done(ws, capsys):
    define_talker(ws)
    stdout = sys.stdout
    async with ws.open() as outer:
        slow = asyncio.create_task(outer.run("job", "slow"))
        await until((ws.root / "slow.started").exists)
        async with ws.open() as inner:
            (ws.root / "quick.go").touch()
            await inner.run("job", "quick")
        print("host")
        (ws.root / "slow.go").touch()
        await slow
    assert sys.stdout is stdout
    out, err = capsys.readouterr()
    assert out == "host\n"
    assert err.split() == ["loading", "loading", "quick", "slow"]


async def test_a_tool_that_outlives_the_block_still_prints_to_stderr(ws, capsys):
    define_talker(ws)
    stdout = sys.stdout
    async with ws.open() as bench:
        await bench.run("job", "late", wait=False)
        await until((ws.root / "late.started").exists)
    print("host")
    (ws.root / "late.go").touch()
    await until(lambda: sys.stdout is stdout)
    assert capsys.readouterr() == ("host\n", "loading\nlate\n")


async def test_the_hosts_loggers_work_during_and_after_calls_of_mcp_and_pdf_tools(ws, caplog):
    ws.define("shop", implementation="mcp", config={"command": SERVER}, acts=False)
    ws.graph("count", "START -> shop.stock")
    ws.graph("read", "START -> read_pdf")
    ws.write("broken.pdf", "%PDF-1.4 and no more")
    caplog.set_level(logging.DEBUG)
    names = ["client", "mcp.client.stdio", "pypdf._reader"]
    async with ws.open() as bench:
        assert (await bench.run("count", "pen")).status == "done"
        assert "damaged" in (await bench.run("read", "broken.pdf")).error.message
        for name in names:
            logging.getLogger(name).warning("during")
    for name in names:
        logging.getLogger(name).warning("after")
        assert logging.getLogger(name).filters == []
    logged = [(r.name, r.getMessage()) for r in caplog.records if r.name.startswith(("client", "mcp", "pypdf"))]
    assert logged == [(name, message) for message in ("during", "after") for name in names]


def test_only_the_thread_that_asked_is_silenced(caplog):
    logger = logging.getLogger("client")
    with silenced([logger]):
        logger.warning("library")
        host = threading.Thread(target=logger.warning, args=["host"])
        host.start()
        host.join()
    assert caplog.messages == ["host"]
