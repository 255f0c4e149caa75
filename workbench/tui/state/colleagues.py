"""Tells the server which question is open here, and learns which ones colleagues have open."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from workbench.api.client import Client
from workbench.errors import WorkbenchError
from workbench.tui.state.session import Session

_LOOK_SECONDS = 0.25
_REPEAT_SECONDS = 2


async def follow_colleagues(session: Session, client: Client, is_inbox_open: Callable[[], bool]) -> None:
    """Keep `Inbox.colleagues` up to date, until cancelled."""
    inbox = session.inbox
    told, told_at = None, 0.0
    while True:
        token = inbox.current.token if inbox.current and is_inbox_open() else None
        if token != told or (inbox.questions and time.monotonic() - told_at > _REPEAT_SECONDS):
            told, told_at = token, time.monotonic()
            with contextlib.suppress(WorkbenchError):  # The feed reports a server that does not answer.
                colleagues = await client.presence(token)
                if colleagues != inbox.colleagues:
                    inbox.colleagues = colleagues
                    session.on_change()
        await asyncio.sleep(_LOOK_SECONDS)
