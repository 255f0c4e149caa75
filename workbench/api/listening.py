"""Runs the triggers: for as long as a server is up, or once through."""

import asyncio
import contextlib
from collections.abc import Callable

from workbench.api.client import Client
from workbench.api.intake import Intake, trigger_of
from workbench.api.resources import Resources
from workbench.api.resumer import resumable_runs, try_resume
from workbench.api.runner import ActiveRun
from workbench.api.snapshots import possible_changes
from workbench.definitions.triggers import Trigger
from workbench.errors import WorkbenchError
from workbench.triggers.sources import poller_of

_LOOK_SECONDS = 2
"""How often waiting events are looked at, for a retry by another process, a mended error or a new day's budget."""
_WORKERS_SECONDS = 0.2
"""How often that is while they wait for runs on workers to end."""
_IDLE_SECONDS = 5


async def keep_listening(intake: Intake, resources: Resources, say: Callable[[str], None]) -> None:
    """Run every trigger until cancelled, following the changes to `workbench.toml`. `say` is given lines for a log."""
    running: dict[str, tuple[Trigger, asyncio.Task[None]]] = {}
    changes = possible_changes(resources.folder, resources.home, resources.closing)
    async with asyncio.TaskGroup() as group, contextlib.aclosing(changes):
        async for _ in changes:
            try:
                triggers = await intake.defined()
            except WorkbenchError:
                continue  # Those that are running say that the settings have errors.
            for name in [name for name, (trigger, _) in running.items() if triggers.get(name) != trigger]:
                _, task = running.pop(name)
                task.cancel()
            for name in triggers.keys() - running.keys():
                listener = _Listener(intake, resources, name, say)
                running[name] = triggers[name], group.create_task(listener.run())


class _Listener:
    """Reads one trigger's source and starts its runs. The two go on apart, so that neither waits for the other."""

    def __init__(self, intake: Intake, resources: Resources, name: str, say: Callable[[str], None]) -> None:
        self._intake = intake
        self._folder = resources.folder
        self._name = name
        self._say = say
        self._woken = asyncio.Event()
        self._last_said: str | None = None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_polling())
            group.create_task(self._keep_starting())

    async def _keep_polling(self) -> None:
        while True:
            try:
                # It is made before the poll, so that a schedule cannot sleep past a time that comes during the poll.
                poller = poller_of(await self._intake.sound(self._name), self._folder)
                while await self._intake.poll(self._name):
                    self._woken.set()
                self._woken.set()
                self._report((await self._intake.status(self._name))["error"])
                await (poller.pause() if poller else asyncio.sleep(_IDLE_SECONDS))
            except WorkbenchError as error:
                self._report(str(error))
                await asyncio.sleep(_IDLE_SECONDS)

    async def _keep_starting(self) -> None:
        while True:
            self._woken.clear()
            seconds: float = _LOOK_SECONDS
            try:
                await self._intake.start_waiting(self._name)
                if self._intake.has_workers and await self._intake.runs_under_way(self._name):
                    seconds = _WORKERS_SECONDS
            except WorkbenchError as error:
                self._report(str(error))
            woken = asyncio.create_task(self._woken.wait())
            runs = [active.task for active in self._intake.active_runs(self._name)]
            try:
                await asyncio.wait([woken, *runs], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                woken.cancel()

    def _report(self, error: str | None) -> None:
        if error == self._last_said:
            return
        self._last_said = error
        if error is None:
            self._say(f"Trigger {self._name} works again.")
        else:
            self._say(f"Trigger {self._name} cannot work, and keeps trying: {error}")


async def take_once(intake: Intake, client: Client, names: list[str]) -> list[str]:
    """Read the triggers' sources, and run their events until no more can start. Returns the ids of the runs.

    Their runs that an earlier process left unfinished go on too.
    """
    run_ids = []
    for run_id in await resumable_runs(client):
        with contextlib.suppress(WorkbenchError):  # It stays as it is, and `resume` says what it lacks.
            is_theirs = trigger_of(await client.header(run_id)) in names
            # One that a cluster has given up waits for a person, or it would kill workers at every poll.
            if is_theirs and not (await client.result(run_id)).held_up and await try_resume(client, run_id, wait=False):
                run_ids.append(run_id)
    for started in await asyncio.gather(*(_drain(intake, name) for name in names)):
        run_ids += started
    return run_ids


async def _drain(intake: Intake, name: str) -> list[str]:
    while await intake.poll(name):
        pass
    run_ids = []
    while True:
        # This comes first, as a run that ends while others are being started may make room for one more.
        going = intake.active_runs(name)
        on_workers = intake.has_workers and await intake.runs_under_way(name)
        started = await intake.start_waiting(name)
        run_ids += [run.run_id for run in started]
        tasks = [run.task for run in (*going, *started) if isinstance(run, ActiveRun)]
        if tasks:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        elif on_workers or (started and intake.has_workers):
            await asyncio.sleep(_WORKERS_SECONDS)
        else:
            return run_ids
