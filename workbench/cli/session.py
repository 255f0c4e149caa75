"""Runs a command's work on an open client, and turns Ctrl-C and SIGTERM into a clean stop."""

import contextlib
import gc
import os
import signal
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from workbench.cli import output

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
    """Holds what all commands share: the options `--dir` and `--as`, and the signals that the process has had."""

    dir: str | None = None
    person: str | None = None
    signals: StopSignals = field(default_factory=StopSignals)


def with_client(invocation: Invocation, work: "Callable[[LocalClient], Awaitable[int | None]]") -> int:
    """Open the workspace, do the work, and return the exit code that it gives, or 0 if it gives none."""
    import asyncio

    from workbench.api.connect import open_local

    # Making this loads the engine, which is quicker while the garbage collector is still off.
    opening = open_local(invocation.dir, person=invocation.person)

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

    gc.freeze()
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


def _stopping_signals() -> list[signal.Signals]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # `nohup` ignores it, and so must we
        numbers.append(signal.SIGHUP)
    return numbers
