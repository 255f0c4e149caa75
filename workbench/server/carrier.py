"""Carries on the runs that were interrupted, answered or timed out."""

import asyncio
import contextlib
from collections.abc import Callable

from workbench.api.workbench import Workbench
from workbench.errors import Conflict, WorkbenchError

_LOOK_SECONDS = 0.5
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 5, 300


class Carrier:
    def __init__(self, bench: Workbench, stopping: Callable[[], bool], say: Callable[[str], None]) -> None:
        self._bench, self._stopping, self._say = bench, stopping, say
        self._woken = asyncio.Event()
        self._carried: set[str] = set()
        self._rests: dict[str, float] = {}
        """How long each troubled run was last left alone."""

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                self._woken.clear()
                for run_id in await self._waiting():
                    if run_id not in self._carried and not self._stopping():
                        self._carried.add(run_id)
                        group.create_task(self._carry(run_id))
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS):
                        await self._woken.wait()

    async def _waiting(self) -> list[str]:
        try:
            return await self._bench.inspector.resumable()
        except WorkbenchError as error:
            self._say(f"Cannot look for waiting runs: {error}")
            await asyncio.sleep(_FIRST_RETRY_SECONDS)
            return []

    async def _carry(self, run_id: str) -> None:
        rest = self._rests.pop(run_id, 0)
        try:
            with contextlib.suppress(Conflict):  # another process got there first
                await self._bench.resume(run_id, reopen=False, wait=False)
                if (await self._bench.wait(run_id)).status == "interrupted" and not self._stopping():
                    raise WorkbenchError("It was interrupted again.")
        except Exception as error:  # whatever is wrong with one run must not stop the others
            rest = self._rests[run_id] = min(2 * rest or _FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS)
            self._say(f"Run {run_id} cannot go on, and is tried again in {rest:g}s: {error}")
            await asyncio.sleep(rest)
        self._carried.remove(run_id)
