"""The part of `Workbench` that starts nothing: it reads runs and definitions, and looks after notes and tokens."""

from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import Literal

from workbench.api import autonomy, run_files, snapshots
from workbench.api.output_types import OutputType
from workbench.api.pruning import prune
from workbench.api.resources import Resources
from workbench.api.watching import EventReader
from workbench.definitions.catalog import Catalog
from workbench.definitions.problems import Problem, in_order
from workbench.definitions.saving import problems_if_written
from workbench.errors import NotFound, WorkbenchError
from workbench.records import events
from workbench.records.answers import AnsweredQuestion
from workbench.records.autonomy import Autonomy, Evidence, Subject
from workbench.records.enums import FINISHED, Status
from workbench.records.events import Event
from workbench.records.listings import (
    BearerToken,
    ConversationSummary,
    ConversationView,
    NoteView,
    PruneReport,
    RunQuery,
    RunSummary,
    Spending,
    Verification,
    Viewer,
)
from workbench.records.messages import Prompt
from workbench.records.payloads import RunHeader
from workbench.records.periods import Period
from workbench.records.plan import Plan
from workbench.records.results import Error, OutputT, Question, Result
from workbench.records.run_files import RunFile
from workbench.records.state import RunState
from workbench.records.views import EventView, StepView, step_views
from workbench.records.workspace import WorkspaceSnapshot
from workbench.store.protocol import History
from workbench.threads import in_thread
from workbench.tools.checking import problems_of
from workbench.tools.python.loader import PythonTools


class Reader:
    """Reads a workspace and its store. Wherever a run is named, a unique prefix of its id will do."""

    def __init__(self, resources: Resources, person: str) -> None:
        self.person = person
        self.folder = resources.folder
        self.home = resources.home
        self._resources = resources
        self._event_reader = EventReader()
        self._last_checked: tuple[Catalog, WorkspaceSnapshot] | None = None

    # One run

    async def result(self, run: str, *, output_type: type[OutputT] | None = None) -> Result[OutputT]:
        """Return the run's result as it stands."""
        return OutputType(output_type).convert(await self._result(await self.summary(run)))

    async def summary(self, run: str) -> RunSummary:
        """Return the run's line in the list of runs."""
        history, run_id = await self._find(run)
        return await history.summary(run_id)

    async def header(self, run: str) -> RunHeader:
        """Return what the run was started with."""
        history, run_id = await self._find(run)
        return await history.header(run_id)

    async def journal(self, run: str, *, verified: bool = False) -> list[Event]:
        """Return all of the run's events. With `verified`, a record that was altered is refused."""
        history, run_id = await self._find(run)
        if verified:
            return await history.verified_events(run_id)
        return await history.events(run_id)

    async def state(self, run: str, *, outline: bool = False) -> RunState:
        """Return the fold of the run's events. An outline lacks the steps below a batch's finished items."""
        history, run_id = await self._find(run)
        return await history.state(run_id, outline=outline)

    async def steps(self, run: str) -> list[StepView]:
        """Describe the run's steps, in starting order."""
        return step_views(await self.state(run))

    async def events(self, run: str, *, after: int = 0) -> list[EventView]:
        """Describe the run's events that follow number `after`."""
        history, run_id = await self._find(run)
        return await self._event_reader.read(history, run_id, max(after, 0))

    async def plan(self, run: str) -> Plan:
        """Return the definitions that the run started with."""
        return await self._resources.stored_plan((await self.header(run))["plan"])

    async def prompt(self, run: str, path: str) -> Prompt:
        """Return exactly what the model step at `path` was sent."""
        from workbench.engine.agent.inspection import prompt_of  # with most of the engine

        state = await self.state(run)
        return await prompt_of(await self._resources.store(), await self.plan(state.run_id), state, path)

    async def files(self, run: str) -> list[RunFile]:
        """List the files that the run wrote, and then its attachments."""
        state = await self.state(run)
        return await run_files.list_files(state, self.home / "output" / state.run_id)

    async def read_files(self, run: str, paths: Sequence[str]) -> list[bytes]:
        """Return the bytes of the files that `files` lists under these paths."""
        if isinstance(paths, str):
            raise WorkbenchError(f"paths is a list. For one file, write [{paths!r:.60}].")
        store = await self._resources.store()
        return await run_files.read_files(store.blobs, await self.files(run), paths)

    async def forks(self, run: str) -> list[str]:
        """Return the ids of the runs that were forked from this one."""
        history, run_id = await self._find(run)
        return await history.forks(run_id)

    async def verify(self, run: str | None = None) -> list[Verification]:
        """Check the hash chain of one run, or of all."""
        history = await self._history()
        if run is not None:
            return [await history.verify(await history.expand(run))]
        await self.check_store()
        return [await history.verify(run_id) for run_id in await history.recorded_ids()]

    # Lists

    async def revision(self) -> str:
        """Return a text that changes whenever the store has."""
        return await (await self._history()).revision()

    async def runs(
        self,
        name: str | None = None,
        *,
        status: str | None = None,
        limit: int | None = 50,
        person: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> list[Result]:
        """Return the results of the newest runs, of one agent or of all."""
        query = RunQuery.checked(name, status=status, limit=limit, person=person, since=since, until=until)
        found = await self.summaries(query)
        return [await self._result(run) for run in found]

    async def summaries(self, query: RunQuery) -> list[RunSummary]:
        """Return a page of the list of runs, newest first."""
        return await (await self._history()).summaries(query)

    async def spending(self, period: Period) -> list[Spending]:
        """Return what real runs spent in a period."""
        return await (await self._resources.store()).spending(period)

    async def runs_starting(self, prefix: str, viewer: Viewer | None) -> list[str]:
        """Return at most two run ids that start with the prefix."""
        return await (await self._history()).runs_starting(prefix, viewer)

    async def pending(self, name: str | None = None) -> list[Question]:
        """Return the open questions of all runs, or of the runs of one agent, oldest first."""
        store = await self._resources.store()
        return await store.inbox.pending(agent=name)

    async def answered(self, *, by: str | None = None, limit: int = 50) -> list[AnsweredQuestion]:
        """Return the latest answers of one person or of all, newest first."""
        store = await self._resources.store()
        return await store.inbox.answered(by, limit)

    async def presence(self, token: str | None) -> dict[str, list[str]]:
        """Return nobody: only a server knows who has a question open."""
        return {}

    async def questions_starting(self, prefix: str, addressees: Iterable[str]) -> list[Question]:
        """Return at most two questions whose tokens start with the prefix."""
        store = await self._resources.store()
        return await store.inbox.questions_starting(prefix, addressees)

    async def due(self) -> list[str]:
        """Return the paused runs that could go on."""
        store = await self._resources.store()
        return await store.inbox.due()

    # Conversations, notes and tokens

    async def conversations(self, name: str | None = None, *, limit: int = 50) -> list[ConversationSummary]:
        """List this person's conversations, the latest first."""
        store = await self._resources.store()
        return await store.conversations.latest(self.person, name, limit)

    async def conversation(self, id: str) -> ConversationView:
        """Return a turn for each message, with the reasoning, tool calls and results that followed it."""
        from workbench.engine.agent.inspection import describe_turns  # with most of the engine

        store = await self._resources.store()
        turns = await store.conversations.turns(self.person, id)
        if not turns:
            unknown = NotFound(f"{self.person} has no conversation {id!r}.")
            raise unknown.advising("`workbench conversations` lists them.")
        return {"id": id, "person": self.person, "turns": await describe_turns(store, turns)}

    async def notes(self, query: str | None = None, *, scope: str | None = None, limit: int = 50) -> list[NoteView]:
        """Return what agents remembered, in one scope or all: the best matches for `query`, or else the latest."""
        store = await self._resources.store()
        if query:
            found = await store.notes.search(scope, query, limit)
        else:
            found = await store.notes.latest(scope, limit)
        return [note.to_dict() for note in found]

    async def forget(self, *ids: int) -> int:
        """Delete notes, and return how many. If any id is unknown, none is deleted."""
        store = await self._resources.store()
        return await store.notes.forget(list(ids))

    async def issue_token(self) -> tuple[str, BearerToken]:
        """Make a bearer token for this person."""
        store, catalog = await self._resources.store(), await self.catalog()
        return await store.tokens.issue(self.person, listed=bool(catalog.settings.people))

    async def find_token(self, secret: str) -> BearerToken | None:
        """Return the token that has this secret."""
        store = await self._resources.store()
        return await store.tokens.find(secret)

    async def tokens(self) -> list[BearerToken]:
        """Return every token, oldest first."""
        store = await self._resources.store()
        return await store.tokens.all()

    async def revoke_token(self, id: str) -> BearerToken:
        """Delete a token."""
        store = await self._resources.store()
        return await store.tokens.revoke(id)

    # The store as a whole

    async def prune(
        self,
        older_than: str | Literal[0] = "30d",
        *,
        statuses: Iterable[str] = ("done", "cancelled"),
        cache: bool = False,
        dry_run: bool = False,
    ) -> PruneReport:
        """Delete old runs, but none that a kept fork or conversation needs."""
        return await prune(self._resources, older_than, statuses, cache=cache, dry_run=dry_run)

    async def check_store(self) -> str:
        """Look through the whole store for damage, and say where it is."""
        store = await self._resources.store()
        await store.require_sound()
        return store.location

    # Today's definitions

    async def catalog(self) -> Catalog:
        """Return the workspace's definitions as its files are now."""
        return (await self._resources.environment()).catalog

    async def check(self, name: str | None = None) -> list[Problem]:
        """Return every problem in the workspace, or in what a run of `name` would reach."""
        catalog = await self.catalog()
        return _problems(catalog.folder, await self._latest_evidence(catalog), catalog, name)

    async def check_draft(self, path: Path, text: str) -> list[Problem]:
        """Return what `check` would say once this file is saved with this text."""
        catalog = await self.catalog()
        check = partial(_problems, catalog.folder, await self._latest_evidence(catalog))
        return await in_thread(problems_if_written, catalog.folder, path, text, PythonTools().import_file, check)

    async def current_plan(self, name: str) -> Plan:
        """Return the definitions that a run of `name` would start with now."""
        return self._resources.plan_for(await self._resources.environment(), name, script=None, stub=False)

    async def autonomy(self, graph: str) -> dict[str, Autonomy]:
        """Return where each of a graph's nodes with `min_confidence: auto` stands."""
        return await autonomy.standings(await self.catalog(), (await self._resources.store()).evidence, graph)

    async def workspace(self) -> WorkspaceSnapshot:
        """List what the workspace defines, with its errors."""
        catalog = await self.catalog()
        if self._last_checked and self._last_checked[0] is catalog:
            return self._last_checked[1]
        return await snapshots.quick_snapshot(catalog)

    async def watch_workspace(self) -> AsyncGenerator[WorkspaceSnapshot, None]:
        """Yield the workspace with all that `check` finds: at once, and after each change to its files."""
        known = None
        async with aclosing(snapshots.possible_changes(self.folder, self.home, self._resources.closing)) as changes:
            async for _ in changes:
                catalog = await self.catalog()
                if catalog is not known:
                    known = catalog
                    snapshot = await snapshots.checked_snapshot(catalog)
                    self._last_checked = catalog, snapshot
                    yield snapshot

    async def _latest_evidence(self, catalog: Catalog) -> dict[Subject, Evidence]:
        """A check needs the store for nothing else, so it opens one only if there can be evidence."""
        if not (any(autonomy.auto_nodes(catalog)) and (self.home.exists() or self._resources.cluster)):
            return {}
        try:
            return await (await self._resources.store()).evidence.latest()
        except WorkbenchError:  # Evidence gives only a warning, and a laptop or CI has no way to a cluster's database.
            return {}

    async def _history(self) -> History:
        return (await self._resources.store()).history

    async def _find(self, run: str) -> tuple[History, str]:
        """Return the store's history, and the whole id of the run."""
        history = await self._history()
        return history, await history.expand(run)

    async def _result(self, run: RunSummary) -> Result:
        """Build a result from the run's first and last events alone, so that a long run costs no more than a short."""
        store = await self._resources.store()
        output, error = None, None
        if run.status in FINISHED:
            last = await store.history.events(run.run_id, after=run.length - 1, limit=1)
            if not last or not isinstance(last[0], events.RunFinished):
                raise events.damaged(run.run_id, f"event {run.length} is missing")
            output = last[0].data["output"]
            if error_data := last[0].data["error"]:
                error = Error.from_dict(error_data)
        # A run that was stopped by a cap keeps its questions open.
        is_over = run.status in (Status.DONE, Status.FAILED, Status.CANCELLED)
        return Result.of(
            run.run_id,
            await store.history.header(run.run_id),
            status=run.status,
            output=output,
            error=error,
            pending=[] if is_over else await store.inbox.pending(run_id=run.run_id),
            usage=run.usage,
            cost_micros=run.cost_micros,
            started_at=run.started_at,
            updated_at=run.updated_at,
            now=events.now(),
            queued=run.queued,
            held_up=await self._hindrance(run),
        )

    async def _hindrance(self, run: RunSummary) -> str | None:
        if run.status == Status.RUNNING and (dispatch := self._resources.dispatch):
            return await dispatch.hindrance(run.run_id)
        if run.status == Status.INTERRUPTED and self._resources.dispatch:
            for last in await (await self._history()).events(run.run_id, after=run.length - 1, limit=1):
                if isinstance(last, events.RunInterrupted):
                    return last.data.get("reason")
        return None


def _problems(
    folder: Path, latest: dict[Subject, Evidence], catalog: Catalog, name: str | None = None
) -> list[Problem]:
    problems = problems_of(folder, catalog, name)
    return in_order([*problems, *autonomy.fresh_starts(catalog, latest, name)]) if latest else problems
