"""The part of `Workbench` that looks after what goes on around runs: the queue, triggers, notifications and traces."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING

from workbench.api.reading import Reader
from workbench.api.resources import Resources
from workbench.api.runner import Runner
from workbench.errors import WorkbenchError
from workbench.records.listings import ClusterStatus, Load
from workbench.records.notices import ChannelStatus
from workbench.records.results import Result
from workbench.records.traces import SentTrace
from workbench.records.triggers import Challenge, EventState, TriggerEvent, TriggerStatus
from workbench.telemetry import require_extra

if TYPE_CHECKING:
    from workbench.api.intake import Intake


class Services(Reader):
    """Holds this process's runner, with the services that feed it runs or tell others of them."""

    def __init__(self, resources: Resources, person: str) -> None:
        super().__init__(resources, person)
        self._runner = Runner(resources)
        self._intake = cache(partial(_load_intake, resources, self._runner, person))

    async def limit_runs(self, max_runs: int, max_queued: int | None = None) -> None:
        """From now on let this many runs work at once, and take runs from the store's queue as places come free.

        The others are queued, and with `max_runs` of 0 all are. Past `max_queued`, a new run raises QueueFull.
        """
        await self._runner.limit(max_runs, max_queued)

    async def work(self, max_runs: int, say: Callable[[str], None]) -> None:
        """Be one of the cluster's workers until interrupted, and then hand back the runs. `say` is told of problems."""
        cluster = self._resources.cluster
        if not (cluster and cluster.temporal):
            raise WorkbenchError(
                "A worker needs [cluster] in workbench.toml, with database_env and temporal. Without that, each "
                "command executes its own runs, and `workbench serve` those of a team."
            )
        await self._resources.store()
        assert self._resources.dispatch
        from workbench.api.cluster.worker import Worker

        await Worker(self._resources, self._runner, self._resources.dispatch, say).work(max_runs)

    async def cluster_status(self) -> ClusterStatus | None:
        """Try Temporal and list the workers. Returns None if there is no cluster."""
        await self._resources.store()
        dispatch = self._resources.dispatch
        return await dispatch.status() if dispatch else None

    async def load(self) -> Load:
        """Say how many runs work in this process, and how many wait."""
        places = self._runner.places
        queued = await (await self._resources.store()).queue.count()
        return {"working": len(places.holders), "waiting": len(places.aside), "queued": queued}

    def report_runs(self, tell: Callable[[Result], object]) -> None:
        """From now on call `tell` for each run of this process as it ends, pauses or is interrupted."""
        self._runner.on_result = tell

    async def triggers(self, name: str | None = None) -> list[TriggerStatus]:
        """Say how each trigger is doing, or only the one with this name."""
        intake = self._intake()
        return [await intake.status(each) for each in await intake.names(name)]

    async def trigger_events(
        self, name: str, *, state: EventState | None = None, limit: int | None = 50
    ) -> list[TriggerEvent]:
        """Return a trigger's events, newest first."""
        return await self._intake().latest(name, state, limit)

    async def retry_event(self, id: str) -> TriggerEvent:
        """Judge a failed or ignored event again, by its trigger as it is now. Whatever runs the triggers starts it."""
        return await self._intake().retry(id)

    async def dismiss_event(self, id: str) -> TriggerEvent:
        """Give up an event that has failed or is waiting."""
        return await self._intake().dismiss(id, self.person)

    async def run_triggers(self, say: Callable[[str], None]) -> None:
        """Run the triggers until cancelled. `say` is told when one cannot work, and when it works again."""
        from workbench.api.listening import keep_listening

        await self.send_notices()
        await keep_listening(self._intake(), self._resources, say)

    async def deliver(self, name: str, headers: Mapping[str, str], body: bytes) -> TriggerEvent | Challenge:
        """Take a delivery to a webhook, whose headers have lower-case names. Raises BadSignature."""
        return await self._intake().deliver(name, headers, body)

    async def send_notices(self) -> None:
        """Begin to send the notifications and reminders that are due, whichever process left them. Closing waits."""
        await self._runner.send_notices()

    async def channel_status(self, url_env: str) -> ChannelStatus:
        """Say how sending to the URL in this variable is going."""
        return await (await self._resources.store()).outbox.status(url_env)

    async def export(self, run: str) -> SentTrace:
        """Send a run to the collector of `[telemetry]`. Raises WorkbenchError unless that takes all of it."""
        catalog = await self.catalog()
        catalog.require_settings()
        if not catalog.settings.telemetry.otlp_url:
            raise WorkbenchError(
                'There is nowhere to send it. Add `otlp_url = "http://127.0.0.1:4318"`, with your collector\'s '
                "address, under [telemetry] in workbench.toml."
            )
        require_extra()
        from workbench.api.tracing import export

        return await export(self._resources, catalog.settings.telemetry, await self.state(run))


def _load_intake(resources: Resources, runner: Runner, person: str) -> "Intake":
    from workbench.api.intake import Intake  # Most commands have no use for it.

    return Intake(resources, runner, person)
