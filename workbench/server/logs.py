"""The server's log: one line for each request, and one for each run as it ends or pauses."""

import time
from collections.abc import Callable
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workbench.records.events import now, timestamp
from workbench.records.results import Result
from workbench.values import compact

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
            log(_line("request", fields))

    return logged


def run_line(result: Result) -> str:
    """Describe a run that has ended, paused or been interrupted. Its input and output are left out."""
    fields = {
        "id": result.run_id,
        "agent": result.agent,
        "status": result.status.value,
        "error": result.error.kind.value if result.error else None,
        "person": result.person,
        "duration_ms": result.duration_ms,
        "cost_micros": result.cost_micros,
    }
    return _line("run", fields)


def _line(kind: str, fields: dict[str, str | int | None]) -> str:
    pairs = [f"{key}={_word(str(value))}" for key, value in fields.items() if value is not None]
    return " ".join([timestamp(now()), kind, *pairs])


def _word(text: str) -> str:
    """Quote a value that could otherwise pass for several fields or lines."""
    if text.isprintable() and not set(text) & set(' "='):
        return text
    return compact(text).encode("ascii", "backslashreplace").decode()
