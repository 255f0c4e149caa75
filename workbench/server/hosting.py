"""Listening on a port, and stopping in good order."""

import asyncio
import contextlib
import errno
import socket
import time
from collections.abc import Callable, Iterator
from typing import Any

import uvicorn

from workbench.api.client import LocalClient
from workbench.api.resumer import AutoResumer, ResumeProblem
from workbench.api.warming import warm_up
from workbench.display.log_lines import run_line
from workbench.errors import Shortage, WorkbenchError, raise_if_shortage
from workbench.server import descriptors
from workbench.server.app import limiting_requests, make_app
from workbench.server.callers import Service
from workbench.server.logs import logging_requests

_GRACE_SECONDS = 1
_QUIET_SECONDS = 10


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, is_stopping: Callable[[], bool]) -> None:
        super().__init__(config)
        self._is_stopping = is_stopping

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the command, which handles them."""
        yield

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._is_stopping()


async def serve(
    client: LocalClient,
    host: str,
    port: int,
    is_stopping: Callable[[], bool],
    say: Callable[[str], None],
    *,
    log: Callable[[str], None] = lambda _line: None,
    max_runs: int = 64,
    max_queued: int = 10_000,
) -> None:
    """Serve the workspace, run its triggers and resume its waiting runs, until `is_stopping` gives true.

    Whoever stops the server should also interrupt the client, so that callers who wait for a run get their replies.
    `say` is told where the server listens and what goes wrong. `log` is given a line for each request and run.
    """
    catalog = await client.catalog()
    catalog.require_settings()
    with _listen(host, port) as listener, _brief_about_shortages(say):
        has_tokens = bool(await client.tokens())
        client.report_runs(lambda result: log(run_line(result)))
        await client.limit_runs(max_runs, max_queued)
        # Workers carry on what a worker loses, and leave a run interrupted only so that it kills no more of them.
        has_workers = bool(catalog.settings.cluster and catalog.settings.cluster.temporal)
        resumer = AutoResumer(
            client, lambda problem: say(_log_line(problem)), interrupted_too=not has_workers, is_stopping=is_stopping
        )
        app = make_app(Service(client, resumer.wake, is_stopping))
        config = uvicorn.Config(
            logging_requests(limiting_requests(app, descriptors.requests_allowed(max_runs)), log),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = _Server(config, is_stopping)
        address, port = listener.getsockname()[:2]
        if ":" in address:
            address = f"[{address}]"
        say(f"Serving {client.folder} on http://{address}:{port}")
        if not has_tokens:
            say("Every request needs a token, and there is none yet. Make one: workbench token NAME")
        background = [asyncio.create_task(work) for work in (resumer.run(), client.run_triggers(say), warm_up(client))]
        try:
            await server.serve([listener])
        finally:
            for task in background:
                task.cancel()
            await asyncio.wait([*background, *server.server_state.tasks], timeout=_GRACE_SECONDS)


@contextlib.contextmanager
def _brief_about_shortages(say: Callable[[str], None]) -> Iterator[None]:
    """The event loop would print a traceback for each connection that it cannot accept, thousands a second."""
    loop = asyncio.get_running_loop()
    earlier = loop.get_exception_handler()
    quiet_until = 0.0

    def handle(_loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        nonlocal quiet_until
        try:
            raise_if_shortage(context.get("exception") or Exception())
        except Shortage as shortage:
            if time.monotonic() >= quiet_until:
                quiet_until = time.monotonic() + _QUIET_SECONDS
                say(f"New connections have to wait. {shortage}")
        else:
            loop.default_exception_handler(context)

    loop.set_exception_handler(handle)
    try:
        yield
    finally:
        loop.set_exception_handler(earlier)


def _log_line(problem: ResumeProblem) -> str:
    if problem.run_id is None:
        return f"Cannot look for waiting runs: {problem.reason}"
    return f"Run {problem.run_id} cannot go on, and is tried again in {problem.retry_seconds:g}s: {problem.reason}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise WorkbenchError(
                f"Port {port} on {host} is in use. Stop what has it, or give another --port."
            ) from None
        raise WorkbenchError(f"Cannot listen on {host!r}, port {port}: {error}. Check --host and --port.") from None
    # Connections inherit this. Without it, a reply's body waits for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
