"""The half of `Workbench` that looks after what is kept: definitions, runs, conversations and notes."""

from collections.abc import Iterable
from typing import Literal

from workbench.api.pruning import prune
from workbench.api.resources import Resources
from workbench.definitions.problems import Problem
from workbench.engine.agent.conversations import whole_conversation
from workbench.engine.agent.transcript import rebuild
from workbench.errors import NotFound, WorkbenchError, suggest
from workbench.records.events import timestamp
from workbench.records.results import Question, Result
from workbench.records.views import event_views, step_views
from workbench.store.sqlite.history import STATUSES, RunSummary
from workbench.tools.checking import problems_of
from workbench.values import JsonObject


class Records:
    """Wherever a run is named, a unique prefix of its id will do."""

    _resources: Resources
    person: str

    async def check(self, name: str | None = None) -> list[Problem]:
        """Every problem in the workspace, or in what a run of `name` would reach."""
        catalog = (await self._resources.environment()).catalog
        return problems_of(catalog.folder, catalog, name)

    async def runs(
        self, name: str | None = None, *, status: str | None = None, limit: int = 50, person: str | None = None
    ) -> list[Result]:
        """Newest first."""
        if status is not None and status not in STATUSES:
            raise WorkbenchError(f"{status!r} is not a status.{suggest(status, STATUSES)} Use: {', '.join(STATUSES)}.")
        history = (await self._resources.store()).history
        found = await history.summaries(agent=name, status=status, person=person, limit=limit)
        return [await self._result(run) for run in found]

    async def result(self, run: str) -> Result:
        history = (await self._resources.store()).history
        return await self._result(await history.summary(await history.expand(run)))

    async def steps(self, run: str) -> list[JsonObject]:
        """In starting order."""
        history = (await self._resources.store()).history
        return step_views(await history.state(await history.expand(run)))

    async def events(self, run: str, *, after: int = 0) -> list[JsonObject]:
        history = (await self._resources.store()).history
        run_id = await history.expand(run)
        return [view for view in event_views(run_id, await history.events(run_id)) if view["seq"] > after]

    async def pending(self, name: str | None = None) -> list[Question]:
        """The open questions of all runs, or of the runs of one agent, oldest first."""
        return await (await self._resources.store()).inbox.pending(agent=name)

    async def verify(self, run: str | None = None) -> list[JsonObject]:
        """For one run or all: `run_id`, `ok`, `events`, `head` and `problem`."""
        history = (await self._resources.store()).history
        if run is None:
            await history.require_sound_file()
        run_ids = await history.recorded_ids() if run is None else [await history.expand(run)]
        return [(await history.verify(run_id)).to_dict() for run_id in run_ids]

    async def conversations(self, name: str | None = None, *, limit: int = 50) -> list[JsonObject]:
        """This person's conversations, the latest first."""
        found = await (await self._resources.store()).conversations.latest(self.person, name, limit)
        return [each._asdict() | {"updated_at": timestamp(each.updated_at)} for each in found]

    async def conversation(self, id: str) -> JsonObject:
        """The whole trail: a turn for each message, with the reasoning, tool calls and results that followed it."""
        store = await self._resources.store()
        stored = await store.conversations.turns(self.person, id)
        if not stored:
            raise NotFound(f"{self.person} has no conversation {id!r}.").advising(
                "`workbench conversations` lists them."
            )
        turns = []
        for state, path in await whole_conversation(store, stored):
            step = state.steps[path]
            turn = {"run_id": state.run_id, "path": path, "agent": step.name, "at": timestamp(step.started_at)}
            outcome = {"status": state.status_of(step), "error": step.error and step.error.to_dict()}
            turns.append(turn | outcome | {"cost_micros": step.cost_micros, "messages": rebuild(state, path)})
        return {"id": id, "person": self.person, "turns": turns}

    async def notes(self, query: str | None = None, *, scope: str | None = None, limit: int = 50) -> list[JsonObject]:
        """What agents remembered, in one scope or all: the best matches for `query`, or else the latest."""
        notes = (await self._resources.store()).notes
        found = await (notes.search(scope, query, limit) if query else notes.latest(scope, limit))
        return [note.to_dict() for note in found]

    async def forget(self, *ids: int) -> int:
        """Delete notes, and return how many. If any id is unknown, none is deleted."""
        return await (await self._resources.store()).notes.forget(list(ids))

    async def prune(
        self,
        older_than: str | Literal[0] = "30d",
        *,
        statuses: Iterable[str] = ("done", "cancelled"),
        cache: bool = False,
        dry_run: bool = False,
    ) -> JsonObject:
        """Delete old runs, but none that a kept fork or conversation needs."""
        return await prune(self._resources, older_than, statuses, cache, dry_run)

    async def _result(self, run: RunSummary) -> Result:
        store = await self._resources.store()
        pending = [] if run.status in ("done", "failed", "cancelled") else await store.inbox.pending(run_id=run.run_id)
        return await store.history.result(run, pending)
