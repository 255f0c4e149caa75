"""Gives the server's log one line for each request."""

import time
from collections.abc import Callable
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workbench.display.log_lines import log_line

PERSON = "workbench.person"
"""The key under which a request's scope holds who made it, once that is known."""

_PATH_CHARACTERS = 300


def logging_requests(app: ASGIApp, log: Callable[[str], None]) -> ASGIApp:
    """Log each request when its reply has ended. Its query, headers and body may be private, and are left out."""

    async def logged(scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()
        status = None

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await app(scope, receive, send_and_note)
        finally:
            fields = {
                "method": scope["method"],
                "path": quote(scope["path"], errors="replace")[:_PATH_CHARACTERS],
                "status": status,
                "person": scope.get(PERSON),
                "duration_ms": round((time.monotonic() - began) * 1000),
            }
            log(log_line("request", fields))

    return logged
