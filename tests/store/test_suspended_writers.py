"""One process that is stopped must not freeze the others."""

import asyncio
import fcntl
import os
import signal
import subprocess
import sys

import pytest

from tests.support.workspace import probe, wait_for
from workbench import WorkbenchError

HOLDER = """
import pathlib, sys, threading
from workbench.store.sqlite.locks import WriteLock
with WriteLock(pathlib.Path(sys.argv[1]), threading.Event()):
    print("held", flush=True)
    sys.stdin.readline()
"""


@pytest.fixture
def holder(ws):
    """Stands for a process that was stopped in mid-write. A line on its input lets it go on."""
    ws.graph("job", None, probe("it"))
    ws.cli("run", "job")
    command = [sys.executable, "-c", HOLDER, ws.dir / ".workbench"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "held\n"
        yield process


async def test_readers_do_not_wait_and_a_writer_gives_up_with_the_holders_id(ws, holder, monkeypatch):
    monkeypatch.setattr("workbench.store.sqlite.locks._FIRST_WRITE_SECONDS", 0.1)
    async with ws.open() as bench:
        [run] = await bench.runs()
        assert await bench.pending() == [] and await bench.events(run.run_id)
        with pytest.raises(WorkbenchError, match=f"process {holder.pid} holds .*write.lock"):
            await bench.run("job")
        await asyncio.to_thread(holder.communicate, "\n")
        assert (await bench.run("job")).status == "done"


def test_a_waiting_writer_says_so_and_obeys_ctrl_c(ws, holder):
    waiting = ws.start("run", "job", stderr=subprocess.PIPE)
    assert f"Waiting for process {holder.pid}" in waiting.stderr.readline()
    waiting.send_signal(signal.SIGINT)
    assert "Traceback" not in waiting.communicate(timeout=60)[1]
    assert waiting.returncode == 130 and ws.marks() == ["it"]


def test_ctrl_z_lets_go_of_the_lock_first(ws):
    ws.write("data/items.txt", "x\n" * 20_000)
    # A group of its own, since the system ignores Ctrl-Z in one that has no parent to continue it.
    busy = ws.start("batch", "echo", ws.dir / "data/items.txt", stdout=subprocess.DEVNULL, process_group=0)
    lock = ws.dir / ".workbench" / "write.lock"
    wait_for(lambda: (ws.dir / ".workbench" / "owners").exists())
    for _ in range(15):
        written = ws.sql("SELECT count(*) FROM events")
        wait_for(lambda written=written: ws.sql("SELECT count(*) FROM events") > written)
        busy.send_signal(signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(busy.pid, os.WUNTRACED)[1])
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        busy.send_signal(signal.SIGCONT)
