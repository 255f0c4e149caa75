"""Runs a command's work on an open client, and turns Ctrl-C and SIGTERM into a clean stop."""

import contextlib
import gc
import os
import signal
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from workbench import suspension
from workbench.api.connect import Server, open_local, open_remote
from workbench.api.server_errors import NeedsWorkspace
from workbench.cli import output
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.api.client import LocalClient


class StopSignals:
    """Remembers whether the process has been asked to stop."""

    def __init__(self) -> None:
        self._first: int | None = None

    @property
    def received(self) -> bool:
        """Tell whether a signal has come."""
        return self._first is not None

    @property
    def exit_code(self) -> int:
        """Return the shell's code for a process that was stopped by that signal, or else by Ctrl-C."""
        return 128 + (self._first or signal.SIGINT)

    def handle(self, number: int, _frame: object) -> None:
        """Note the first signal, and exit at once on a second."""
        if self.received:
            # This is the way out when a tool blocks the event loop. The store survives it like any crash.
            os._exit(self.exit_code)
        self._first = number


@dataclass
class Invocation:
    """Holds what all commands share: the options `--dir`, `--as` and `--server`, and the signals so far."""

    dir: str | None = None
    person: str | None = None
    signals: StopSignals = field(default_factory=StopSignals)
    server_url: str | None = None
    """As given with `--server`."""
    server: Server | None = None
    """The server that the command is to work on, once `choose_server` has found one."""

    def read_env_files(self) -> None:
        """Take the variables that are not set from `.env`. If there is no workspace, the command says so later."""
        from workbench.definitions.env_file import load_env_files
        from workbench.definitions.workspace import find_workspace

        try:
            workspace = find_workspace(self.dir)
        except WorkbenchError:
            return
        load_env_files(workspace, lambda message: output.say(f"Warning: {message}", "yellow"))

    def choose_server(self) -> None:
        """Point the command at the server that `--server` or else the environment names, unless `--dir` is given."""
        if self.server_url is not None and self.dir is not None:
            raise WorkbenchError("Give --server or --dir, not both.")
        url = self.server_url if self.server_url is not None else self._server_in_environment()
        if url is None:
            return
        if self.person is not None:
            raise WorkbenchError(f"On {url} the token says who you are, so --as does not apply. Leave it out.")
        token = os.environ.get("WORKBENCH_TOKEN", "").strip()
        if not token:
            raise WorkbenchError(f"Set $WORKBENCH_TOKEN to your token for {url}. `workbench token` there makes one.")
        self.server = Server(url, token)

    def require_no_server(self, command: str, *, needs_workspace: bool) -> None:
        """Refuse a command that works on files, if it was meant for a server and there is no workspace here."""
        if self.server_url is not None:
            raise NeedsWorkspace(f"`workbench {command}`", self.server_url)
        if needs_workspace and (url := self._server_in_environment()):
            from workbench.definitions.workspace import find_workspace

            try:
                find_workspace(None)
            except WorkbenchError:
                raise NeedsWorkspace(f"`workbench {command}`", url) from None

    def _server_in_environment(self) -> str | None:
        return None if self.dir is not None else os.environ.get("WORKBENCH_SERVER") or None

    def open(self) -> "AbstractAsyncContextManager[LocalClient]":
        """Open the server's client, or else the workspace."""
        if self.server:
            return open_remote(self.server, _tell_of_connection)
        return open_local(self.dir, person=self.person)


def with_client(invocation: Invocation, work: "Callable[[LocalClient], Awaitable[int | None]]") -> int:
    """Open the workspace, do the work, and return the exit code that it gives, or 0 if it gives none."""
    import asyncio

    # Making this loads the engine, which is quicker while the garbage collector is still off.
    opening = invocation.open()

    async def main() -> int:
        client: LocalClient | None = None

        def stop() -> None:
            # A run that is interrupted returns like any other, and so gets reported. Other work is cancelled.
            if client is None or not client.interrupt():
                task.cancel()

        for number in _stopping_signals():
            # The loop calls `stop` when it next has its turn. `handle` is called at once, even if the loop is blocked.
            loop.add_signal_handler(number, stop)
            signal.signal(number, invocation.signals.handle)
        try:
            async with opening as client:
                return await work(client) or 0
        except asyncio.CancelledError:
            return invocation.signals.exit_code

    suspension.obey_guards()
    gc.freeze()
    # A long journal is many small objects and no garbage. By default, reading one would set off search after search.
    gc.set_threshold(50_000)
    gc.enable()
    output.guard_stdout()
    loop = asyncio.new_event_loop()
    task = loop.create_task(main())
    while not task.done():
        # asyncio lets these out of any task. From one that a tool started, they fail that tool and no more.
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_until_complete(task)
    # The loop is not shut down, since that would wait for any thread that an abandoned tool has left on it.
    return task.result()


def _tell_of_connection(fault: WorkbenchError | None) -> None:
    if fault:
        output.say(str(fault).removesuffix(fault.terminal_advice), "yellow")
    else:
        output.say("Connected again.", "dim")


def _stopping_signals() -> list[signal.Signals]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # `nohup` ignores it, and so must we
        numbers.append(signal.SIGHUP)
    return numbers
