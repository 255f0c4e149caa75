"""Runs a command's work on an open workbench, and turns Ctrl-C and SIGTERM into a clean stop."""

import contextlib
import gc
import os
import signal
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from workbench.cli import output
from workbench.cli.options import Shared

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

received: list[int] = []
"""The signals that this process has been sent."""


def signal_code() -> int:
    return 128 + (received[0] if received else signal.SIGINT)


def with_bench(shared: Shared, work: "Callable[[Workbench], Awaitable[int | None]]") -> int:
    import asyncio

    from workbench.api.workbench import Workbench

    async def main() -> int:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        bench: Workbench | None = None

        def stop() -> None:
            # A run that is interrupted returns like any other, and so gets reported.
            if not (bench and bench.interrupt()):
                task.cancel()

        def on_signal(number: int, _frame: object) -> None:
            received.append(number)
            if len(received) > 1:  # the way out when a tool blocks the loop; the store survives it like any crash
                os._exit(signal_code())

        for number in _SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                loop.add_signal_handler(number, stop)
                signal.signal(number, on_signal)
        try:
            async with Workbench.open(shared.dir, person=shared.person) as bench:
                return await work(bench) or 0
        except asyncio.CancelledError:
            return signal_code()

    gc.freeze()
    gc.enable()
    output.guard_stdout()
    loop = asyncio.new_event_loop()
    finished = loop.create_task(main())
    while not finished.done():
        # asyncio lets these out of any task. From one that a tool started, they fail that tool and no more.
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_until_complete(finished)
    # The loop is not shut down, since that would wait for any thread that an abandoned tool has left on it.
    return finished.result()
