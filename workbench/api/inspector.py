"""What front ends used before `Client`. It goes when the last of them has moved."""

from types import SimpleNamespace
from typing import Any

from workbench.api.resumer import resumable_runs
from workbench.records.listings import RunQuery


class _History:
    def __init__(self, bench: Any, history: Any) -> None:
        self._history, self.version, self.require_sound_file = history, history.revision, bench.check_store
        self.sound_events = history.verified_events

    def __getattr__(self, name: str) -> Any:
        return getattr(self._history, name)

    async def summaries(self, **query: Any) -> Any:
        return await self._history.summaries(RunQuery(**query))

    async def verify(self, run_id: str) -> Any:
        return SimpleNamespace(**await self._history.verify(run_id))


class Inspector:
    def __init__(self, bench: Any) -> None:
        self._bench = bench

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_bench"), name)

    @property
    def held(self) -> Any:
        return list(self._bench._runner.active)

    async def history(self) -> Any:
        return _History(self._bench, await self._bench._history())

    async def inbox(self) -> Any:
        return (await self._bench._resources.store()).inbox

    async def tokens(self) -> Any:
        return (await self._bench._resources.store()).tokens

    async def plan(self, state: Any) -> Any:
        return await self._bench.plan(state.run_id)

    async def resumable(self) -> Any:
        return await resumable_runs(self._bench)

    async def prompt(self, state: Any, path: str) -> Any:
        return await self._bench.prompt(state.run_id, path)
