"""Sends finished runs to the collector of `[telemetry]`, in the background.

Nothing here is durable, and need not be: a trace is made from the journal, so `export` can make it again.
"""

import asyncio
import logging
from importlib import import_module

from workbench.api.resources import Resources
from workbench.errors import WorkbenchError
from workbench.telemetry import require_extra
from workbench.threads import in_thread

_MOST_WAITING = 1_000

_log = logging.getLogger("workbench.telemetry")


class Exporter:
    """Sends the runs that it is given. Whatever goes wrong is logged, and reaches no run."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._waiting: list[str] = []
        self._task: asyncio.Task[None] | None = None

    def add(self, run_id: str) -> None:
        """Send a finished run soon."""
        if len(self._waiting) >= _MOST_WAITING:
            _report_lost([run_id], "Too many runs are waiting for the collector.")
            return
        self._waiting.append(run_id)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())

    async def close(self) -> None:
        """Send what is left, for as long as the collector answers promptly."""
        if self._task:
            await self._task

    async def _work(self) -> None:
        while self._waiting:
            run_ids, self._waiting = self._waiting, []
            try:
                await self._send(run_ids)
            except Exception as error:
                if self._resources.closing.is_set():  # Another try would hold the process up again.
                    run_ids, self._waiting = [*run_ids, *self._waiting], []
                # The text of another exception might quote the address, which may hold a secret.
                reason = str(error) if isinstance(error, WorkbenchError) else f"It raised {type(error).__name__}."
                _report_lost(run_ids, reason)

    async def _send(self, run_ids: list[str]) -> None:
        catalog = (await self._resources.environment()).catalog
        catalog.require_settings()
        if not catalog.settings.telemetry.otlp_url:
            return
        require_extra()
        await in_thread(import_module, "workbench.api.tracing")  # so that no run waits while its libraries load
        from workbench.api.tracing import export_patiently

        history = (await self._resources.store()).history
        states = [await history.state(run_id) for run_id in run_ids]
        await export_patiently(self._resources, catalog.settings.telemetry, states)


def _report_lost(run_ids: list[str], reason: str) -> None:
    _log.warning("A trace was not sent. %s To send it later: workbench export %s", reason, " ".join(run_ids))
