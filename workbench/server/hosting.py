"""Listening on a port, and stopping in good order."""

import asyncio
import contextlib
import errno
import socket
from collections.abc import Callable, Iterator

import uvicorn

from workbench.api.workbench import Workbench
from workbench.errors import WorkbenchError
from workbench.server.app import make_app
from workbench.server.callers import Service
from workbench.server.carrier import Carrier

_GRACE_SECONDS = 1


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stopping: Callable[[], bool]) -> None:
        super().__init__(config)
        self._stopping = stopping

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command handles signals."""
        yield

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._stopping()


async def serve(
    bench: Workbench, host: str, port: int, stopping: Callable[[], bool], say: Callable[[str], None]
) -> None:
    """Until `stopping` gives true. Whoever makes it so should interrupt the bench, so that waiting callers hear."""
    (await bench.inspector.catalog()).require_settings()
    with _listen(host, port) as listener:
        has_tokens = bool(await (await bench.inspector.tokens()).all())
        carrier = Carrier(bench, stopping, say)
        config = uvicorn.Config(
            make_app(Service(bench, carrier.wake, stopping)),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = _Server(config, stopping)
        address, port = listener.getsockname()[:2]
        say(f"Serving {bench.inspector.folder} on http://{f'[{address}]' if ':' in address else address}:{port}")
        if not has_tokens:
            say("Every request needs a token, and there is none yet. Make one: workbench token NAME")
        carrying = asyncio.create_task(carrier.run())
        try:
            await server.serve([listener])
        finally:
            carrying.cancel()
            await asyncio.wait([carrying, *server.server_state.tasks], timeout=_GRACE_SECONDS)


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
