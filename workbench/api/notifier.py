"""Sends what waits in the store's outbox, through Apprise.

A notice enters the outbox in the transaction that records its cause, and leaves once a service has taken it. So none
is lost, and one is sent twice only if its process dies, or the service's reply is lost, in between.
"""

import asyncio
import contextlib
import logging
import os
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from workbench.api.resources import Resources
from workbench.display.notices import Item, Message, message_of
from workbench.errors import Conflict, NotFound, WorkbenchError, needs_extra
from workbench.records.events import now
from workbench.records.notices import Backlog, Delivery
from workbench.threads import in_thread

if TYPE_CHECKING:
    from apprise import Apprise

LOOK_SECONDS = 0.5
QUIET_MS = 2000
"""A burst has ended when no notice has come for this long."""
FIRST_RETRY_MS = 5000
_LONGEST_BURST_MS = 30_000
_LAST_RETRY_MS = 300_000
_SEND_SECONDS = 15

_log = logging.getLogger("workbench.notify")


class _Setback(NamedTuple):
    """A channel's last failure in this process."""

    at: int
    wait_ms: int


class Notifier:
    """Works through the outbox in the background. Whatever goes wrong is logged, and reaches no run."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._setbacks: dict[str, _Setback] = {}
        self._stopping = asyncio.Event()
        self._task = asyncio.create_task(self._work())

    async def close(self) -> None:
        """Try once more to send all that is due, without waiting for a burst to end."""
        self._stopping.set()
        await self._task

    async def _work(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), LOOK_SECONDS)
            is_last = self._stopping.is_set()
            # While the store or the settings cannot be read, notices wait. Whatever else uses those says why.
            with contextlib.suppress(WorkbenchError):
                backlogs = await (await self._resources.store()).outbox.backlogs()
                sends = [self._send(each.channel) for each in backlogs if is_last or self._is_ready(each)]
                await asyncio.gather(*sends, return_exceptions=True)
            if is_last:
                return

    def _is_ready(self, backlog: Backlog) -> bool:
        if setback := self._setbacks.get(backlog.channel):
            return now() - setback.at >= setback.wait_ms
        return now() - backlog.newest_at >= QUIET_MS or now() - backlog.oldest_at >= _LONGEST_BURST_MS

    async def _send(self, channel: str) -> None:
        outbox = (await self._resources.store()).outbox
        catalog = (await self._resources.environment()).catalog
        catalog.require_settings()
        deliveries = await outbox.take(channel)
        try:
            is_wanted = any(rule.url_env == channel for rule in catalog.settings.notify)
            items = {number: await self._item(each) for number, each in deliveries.items() if is_wanted}
            if stale := [number for number in deliveries if items.get(number) is None]:
                await outbox.drop(stale)
            if current := [item for item in items.values() if item]:
                await in_thread(_deliver, channel, message_of(current))
                await outbox.mark_sent(channel)
        except Exception as error:
            # The text of another exception might quote the URL, which is a secret.
            reason = str(error) if isinstance(error, WorkbenchError) else f"It raised {type(error).__name__}."
            self._note_setback(channel, reason)
            await outbox.put_back(channel, reason)
        else:
            self._setbacks.pop(channel, None)

    def _note_setback(self, channel: str, reason: str) -> None:
        last = self._setbacks.get(channel)
        if last is None:
            _log.warning("A notification was not sent, and is kept for another try. %s", reason)
        self._setbacks[channel] = _Setback(now(), min(2 * last.wait_ms, _LAST_RETRY_MS) if last else FIRST_RETRY_MS)

    async def _item(self, delivery: Delivery) -> Item | None:
        """Return what there is to say now, which is nothing if the notice's question has closed."""
        notice = delivery.notice
        if notice.token is None:
            return Item(notice)
        try:
            question = await (await self._resources.store()).inbox.question(notice.token)
        except (Conflict, NotFound):
            return None
        return Item(notice, question, is_reminder=delivery.times_sent > 0)


def services_in(variable: str) -> "Apprise":
    """Load the URLs that an environment variable holds. Raises WorkbenchError if they cannot be used."""
    if find_spec("apprise") is None:
        raise WorkbenchError(needs_extra("Notifying", "notify"))
    from apprise import Apprise

    if not variable.isidentifier():  # It may be the URL itself, which is not to be repeated.
        raise WorkbenchError("`url_env` is not the name of an environment variable. See `workbench check`.")
    urls = os.environ.get(variable)
    if not urls:
        raise WorkbenchError(f"The environment variable {variable} is not set. Set it to an Apprise URL.")
    services = Apprise()
    if not services.add(urls):
        raise WorkbenchError(f"{variable} holds no URL that Apprise knows, such as slack://... or mailtos://...")
    return services


def _deliver(variable: str, message: Message) -> None:
    services = services_in(variable)
    from apprise import NotifyFormat, OverflowMode

    for service in services:
        # A service might refuse a message that is too long for it, at every try.
        if service.overflow_mode == OverflowMode.UPSTREAM:
            service.overflow_mode = OverflowMode.TRUNCATE
    # Told that this is text, Apprise escapes it for services that take Markdown or HTML.
    if not services.notify(message.body, message.title, body_format=NotifyFormat.TEXT, timeout=_SEND_SECONDS):
        advice = f'To see why: apprise -vv -b test "${variable}"'
        raise WorkbenchError(f"The service in {variable} could not be reached, or refused the message. {advice}")
