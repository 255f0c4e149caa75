"""Listening on a port, and stopping in good order."""

import asyncio
import contextlib
import errno
import socket
from collections.abc import Callable, Iterator

import uvicorn

from workbench.api.client import LocalClient
from workbench.api.resumer import AutoResumer, ResumeProblem
from workbench.errors import WorkbenchError
from workbench.server.app import make_app
from workbench.server.callers import Service

_GRACE_SECONDS = 1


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
    client: LocalClient, host: str, port: int, is_stopping: Callable[[], bool], say: Callable[[str], None]
) -> None:
    """Serve the workspace, run its triggers and resume its waiting runs, until `is_stopping` gives true.

    Whoever stops the server should also interrupt the client, so that callers who wait for a run get their replies.
    `say` is given each line of the log.
    """
    catalog = await client.catalog()
    catalog.require_settings()
    with _listen(host, port) as listener:
        has_tokens = bool(await client.tokens())
        resumer = AutoResumer(
            client, lambda problem: say(_log_line(problem)), interrupted_too=True, is_stopping=is_stopping
        )
        config = uvicorn.Config(
            make_app(Service(client, resumer.wake, is_stopping)),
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
        background = [asyncio.create_task(resumer.run()), asyncio.create_task(client.run_triggers(say))]
        try:
            await server.serve([listener])
        finally:
            for task in background:
                task.cancel()
            await asyncio.wait([*background, *server.server_state.tasks], timeout=_GRACE_SECONDS)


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
