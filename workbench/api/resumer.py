"""Goes on with runs that nobody is running: those that were answered elsewhere, timed out or were interrupted."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import NamedTuple

from workbench.api.client import Client
from workbench.api.families import finished_by
from workbench.errors import Conflict, WorkbenchError
from workbench.records.enums import Status
from workbench.records.listings import RunQuery
from workbench.records.periods import Period
from workbench.records.results import Result
from workbench.records.views import Listener

_LOOK_SECONDS = 0.5
_FIRST_RETRY_SECONDS = 5
_LAST_RETRY_SECONDS = 300
_TAKEN_AT_ONCE = 8
"""To take a run up is to read its whole journal, so a backlog is taken a few at a time."""


async def resumable_runs(client: Client) -> list[str]:
    """Return the interrupted runs, oldest first, and then the paused ones that could go on."""
    interrupted = await client.summaries(RunQuery(status=Status.INTERRUPTED, limit=None))
    return [run.run_id for run in reversed(interrupted)] + await client.due()


async def failed_runs(client: Client, period: Period) -> list[str]:
    """Return the runs that failed in a period, oldest first, without those whose work a fork has finished."""
    failed = await client.summaries(RunQuery(status=Status.FAILED, limit=None))
    recent = [run.run_id for run in reversed(failed) if period.holds(run.updated_at)]
    return [run_id for run_id in recent if not await finished_by(client, run_id)]


async def try_resume(
    client: Client, run_id: str, *, reopen: bool = False, on_event: Listener | None = None, wait: bool = True
) -> Result | None:
    """Resume a run that waits. Returns None if another process got there first.

    Without `reopen` that holds even if the run has failed since.
    """
    try:
        return await client.resume(run_id, reopen=reopen, on_event=on_event, wait=wait)
    except Conflict:
        return None


class ResumeProblem(NamedTuple):
    """Why a run cannot go on, or with no `run_id`, why waiting runs cannot be looked for."""

    run_id: str | None
    reason: str
    retry_seconds: float


class AutoResumer:
    """Keeps looking for runs that could go on, and resumes them. One that cannot is tried less and less often."""

    def __init__(
        self,
        client: Client,
        on_problem: Callable[[ResumeProblem], object],
        *,
        interrupted_too: bool,
        is_stopping: Callable[[], bool] = lambda: False,
    ) -> None:
        """Without `interrupted_too` it takes only paused runs, and leaves it to a person to resume the others."""
        self._client = client
        self._on_problem = on_problem
        self._interrupted_too = interrupted_too
        self._is_stopping = is_stopping
        self._woken = asyncio.Event()
        self._taking = asyncio.Semaphore(_TAKEN_AT_ONCE)
        self._in_hand: set[str] = set()
        self._delays: dict[str, float] = {}
        """How long each run that could not go on was last left alone."""

    def wake(self) -> None:
        """Look now, and not only at the next regular look."""
        self._woken.set()

    async def run(self) -> None:
        """Work until cancelled."""
        async with asyncio.TaskGroup() as group:
            while True:
                self._woken.clear()
                for run_id in await self._waiting_runs():
                    if run_id not in self._in_hand and not self._is_stopping():
                        self._in_hand.add(run_id)
                        group.create_task(self._resume(run_id))
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await self._woken.wait()

    async def _waiting_runs(self) -> list[str]:
        try:
            if self._interrupted_too:
                return await resumable_runs(self._client)
            return await self._client.due()
        except WorkbenchError as error:
            self._on_problem(ResumeProblem(None, str(error), _FIRST_RETRY_SECONDS))
            await asyncio.sleep(_FIRST_RETRY_SECONDS)
            return []

    async def _resume(self, run_id: str) -> None:
        last_delay = self._delays.pop(run_id, 0)
        try:
            # It is not awaited as this task's own work, so that cancelling the resumer leaves the run alone.
            async with self._taking:
                resumed = None if self._is_stopping() else await try_resume(self._client, run_id, wait=False)
            if resumed and self._interrupted_too:
                result = await self._client.wait(run_id)
                if result.status == Status.INTERRUPTED and not self._is_stopping():
                    raise WorkbenchError("It was interrupted again.")
        except Exception as error:  # Whatever is wrong with one run must not stop the others.
            delay = min(max(2 * last_delay, _FIRST_RETRY_SECONDS), _LAST_RETRY_SECONDS)
            self._delays[run_id] = delay
            self._on_problem(ResumeProblem(run_id, str(error), delay))
            await asyncio.sleep(delay)
        self._in_hand.remove(run_id)
