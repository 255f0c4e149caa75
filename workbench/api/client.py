"""What a front end may ask of workbench. The CLI, the TUI and the server use this and the records, and nothing below.

`Client` has only plain methods whose arguments and results can be written as JSON, so that it can stand for a workbench
on another machine. A new one needs a rule in `server/access.py`, and `HttpClient` then has it too.
`LocalClient` adds what needs this machine's files.

Wherever a run or a question is named, a unique prefix of its id will do. A request that is refused raises
WorkbenchError and changes nothing.
"""

from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, Self

from workbench.definitions.problems import Problem
from workbench.definitions.script import Script
from workbench.records.answers import UNCHANGED, AnsweredQuestion
from workbench.records.attachments import Attachment
from workbench.records.autonomy import Autonomy
from workbench.records.events import Event
from workbench.records.listings import (
    BearerToken,
    ClusterStatus,
    ConversationSummary,
    ConversationView,
    Load,
    NoteView,
    PruneReport,
    RunQuery,
    RunSummary,
    Spending,
    Verification,
    Viewer,
)
from workbench.records.messages import Prompt
from workbench.records.news import News
from workbench.records.notices import ChannelStatus
from workbench.records.past import PastCall
from workbench.records.payloads import RunHeader
from workbench.records.periods import Period
from workbench.records.plan import Plan
from workbench.records.results import OutputT, Question, Result
from workbench.records.run_files import RunFile
from workbench.records.state import RunState
from workbench.records.traces import SentTrace
from workbench.records.triggers import Challenge, EventState, TriggerEvent, TriggerStatus
from workbench.records.views import EventView, Listener, StepView
from workbench.records.workspace import WorkspaceSnapshot

if TYPE_CHECKING:
    from workbench.definitions.catalog import Catalog


class _NoOutput(Enum):
    RUN_AGAIN = "run again"


RUN_AGAIN = _NoOutput.RUN_AGAIN
"""The `output` of a fork whose step is to run again. None would not do, as null is an output."""


class Client(Protocol):
    """Starts runs, answers their questions, follows them and reads their history.

    A method that runs something returns when the run ends or pauses. With `wait=False` it returns once the run is
    recorded, and the run goes on. Its `on_event` is told what `watch` would give, as the objects of `--stream`.
    That and `output_type` (see `api/output_types.py`) are a client's own work, and never cross a network.
    """

    person: str
    """In whose name runs are started and questions answered."""

    # Acting on runs

    async def run(
        self,
        name: str,
        input: object = "",
        *,
        attach: Iterable[str | Path | Attachment] = (),
        budget: float | None = None,
        conversation: str | None = None,
        key: str | None = None,
        script: str | Path | Script | None = None,
        stub: bool = False,
        breaks: Iterable[str] = (),
        output_type: type[OutputT] | None = None,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result[OutputT]:
        """Run an agent, a graph or a tool. A `key` that was used before gives that earlier run."""

    async def batch(
        self,
        name: str,
        items: Iterable[object],
        *,
        attach: Iterable[str | Path | Attachment] = (),
        concurrency: int = 8,
        budget: float | None = None,
        key: str | None = None,
        script: str | Path | Script | None = None,
        stub: bool = False,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result:
        """Make one run over all the items. Its output is theirs in order, with `{"error": ...}` for a failure.

        `attach`, if given, has one file for each item.
        """

    async def fork(
        self,
        run: str,
        at: str | None = None,
        *,
        output: object = RUN_AGAIN,
        failed: bool = False,
        budget: float | None = None,
        script: str | Path | Script | None = None,
        breaks: Iterable[str] = (),
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result:
        """Start a new run on today's definitions, in which the step at `at` runs again or takes `output`.

        With `failed` in place of `at`, the failed items of a batch run again. What does not depend on the change is
        copied at no cost. A scripted run's fork is scripted too.
        """

    async def answer(
        self,
        token: str,
        answer: str | list[str],
        *,
        value: object = UNCHANGED,
        feedback: str | None = None,
        resume: bool = True,
        output_type: type[OutputT] | None = None,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result[OutputT]:
        """Answer a question and go on with its run.

        `value` is the question's draft as the person left it, and `feedback` says why they answered so.
        If another live process has the run, that one takes the answer up, and the result says `running`.
        """

    async def check_answer(
        self, token: str, answer: str | list[str], *, value: object = UNCHANGED, feedback: str | None = None
    ) -> None:
        """Refuse an answer as `answer` would, but record nothing.

        Beyond `validate_answer`, this finds a question that has closed, and edited arguments that leave their walls.
        """

    async def resume(
        self,
        run: str,
        *,
        budget: float | None = None,
        reopen: bool = True,
        output_type: type[OutputT] | None = None,
        on_event: Listener | None = None,
        wait: bool = True,
    ) -> Result[OutputT]:
        """Go on with a run that was interrupted, answered, failed or stopped. `budget` raises its top cap.

        With `reopen=False`, a run that has failed or stopped is refused, even if it did so a moment ago.
        """

    async def cancel(self, run: str) -> Result:
        """End a run for good, whichever process has it."""

    # Following a run

    def watch(self, run: str, *, after: int = 0) -> AsyncGenerator[list[News], None]:
        """Yield a run's events from number `after` on, and its models' text, until no process is running it.

        It costs only what is new, whichever process has the run, and the run never waits for its reader. Each list
        holds all that has come since the last. Close the generator (`contextlib.aclosing`) to stop early.
        """

    async def wait(self, run: str) -> Result:
        """Return once no process is running the run. To stop waiting leaves the run alone."""

    # Reading one run

    async def result(self, run: str, *, output_type: type[OutputT] | None = None) -> Result[OutputT]:
        """Return the run's result as it stands."""

    async def summary(self, run: str) -> RunSummary:
        """Return the run's line in the list of runs."""

    async def header(self, run: str) -> RunHeader:
        """Return what the run was started with."""

    async def journal(self, run: str, *, verified: bool = False) -> list[Event]:
        """Return all of the run's events. With `verified`, a record that was altered is refused."""

    async def state(self, run: str, *, outline: bool = False) -> RunState:
        """Return the fold of the run's `journal`. An outline may lack the steps below a batch's finished items."""

    async def steps(self, run: str) -> list[StepView]:
        """Describe the run's steps, in starting order."""

    async def events(self, run: str, *, after: int = 0) -> list[EventView]:
        """Describe the run's events that follow number `after`."""

    async def plan(self, run: str) -> Plan:
        """Return the definitions that the run started with."""

    async def prompt(self, run: str, path: str) -> Prompt:
        """Return what the model step at `path` was sent: `model`, `system`, `tools`, `output_schema` and `messages`."""

    async def files(self, run: str) -> list[RunFile]:
        """List the files that the run wrote, and then its attachments."""

    async def read_files(self, run: str, paths: Sequence[str]) -> list[bytes]:
        """Return the bytes of the files that `files` lists under these paths."""

    async def forks(self, run: str) -> list[str]:
        """Return the ids of the runs that were forked from this one."""

    async def verify(self, run: str | None = None) -> list[Verification]:
        """Check the hash chain of one run, or of all."""

    # Lists

    async def revision(self) -> str:
        """Return a text that changes whenever any list below may have. It is cheap enough to poll."""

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
        """Return the results of the newest runs. `since` and `until` bound their start, written as for `--since`."""

    async def summaries(self, query: RunQuery) -> list[RunSummary]:
        """Return a page of the list of runs, newest first."""

    async def spending(self, period: Period) -> list[Spending]:
        """Return what real runs spent in a period, for `analysis.costs` to add up."""

    async def pending(self, name: str | None = None) -> list[Question]:
        """Return the open questions of all runs, or of the runs of one agent, oldest first."""

    async def answered(self, *, by: str | None = None, limit: int = 50) -> list[AnsweredQuestion]:
        """Return the latest answers of one person or of all, newest first.

        To try another answer, `fork` the run at the question's path with `{"answer", "value"?, "feedback"?}`.
        """

    async def presence(self, token: str | None) -> dict[str, list[str]]:
        """Say which question this person has open, if any, and return who else has one open, by its token.

        A server forgets it within seconds, so say it again and again.
        """

    async def due(self) -> list[str]:
        """Return the paused runs that could go on: a question was answered, or is past its deadline."""

    async def conversations(self, name: str | None = None, *, limit: int = 50) -> list[ConversationSummary]:
        """List this person's conversations, the latest first."""

    async def conversation(self, id: str) -> ConversationView:
        """Return a turn for each message, with the reasoning, tool calls and results that followed it."""

    async def notes(self, query: str | None = None, *, scope: str | None = None, limit: int = 50) -> list[NoteView]:
        """Return what agents remembered, in one scope or all: the best matches for `query`, or else the latest."""

    async def forget(self, *ids: int) -> int:
        """Delete notes, and return how many. If any id is unknown, none is deleted."""

    async def prune(
        self,
        older_than: str | Literal[0] = "30d",
        *,
        statuses: Iterable[str] = ("done", "cancelled"),
        cache: bool = False,
        dry_run: bool = False,
    ) -> PruneReport:
        """Delete old runs, but none that a kept fork or conversation needs."""

    # Triggers

    async def triggers(self, name: str | None = None) -> list[TriggerStatus]:
        """Say how each trigger is doing, or only the one with this name."""

    async def trigger_events(
        self, name: str, *, state: EventState | None = None, limit: int | None = 50
    ) -> list[TriggerEvent]:
        """Return a trigger's events, newest first."""

    async def retry_event(self, id: str) -> TriggerEvent:
        """Judge a failed or ignored event again, by its trigger as it is now. Whatever runs the triggers starts it."""

    async def dismiss_event(self, id: str) -> TriggerEvent:
        """Give up an event that has failed or is waiting."""

    # Today's definitions

    async def check(self, name: str | None = None) -> list[Problem]:
        """Return every problem in the workspace, or in what a run of `name` would reach."""

    async def current_plan(self, name: str) -> Plan:
        """Return the definitions that a run of `name` would start with now."""

    async def autonomy(self, graph: str) -> dict[str, Autonomy]:
        """Return where each of a graph's nodes with `min_confidence: auto` stands, by its id."""

    async def workspace(self) -> WorkspaceSnapshot:
        """Return what the workspace defines, quickly: with its errors, but perhaps not yet its warnings."""

    def watch_workspace(self) -> AsyncGenerator[WorkspaceSnapshot, None]:
        """Yield the workspace with all that `check` finds: at once, and after each change to its files."""


class LocalClient(Client, Protocol):
    """A client on the machine that has the workspace and runs the runs."""

    @property
    def folder(self) -> Path:
        """The workspace."""

    @property
    def home(self) -> Path:
        """The state folder."""

    async def catalog(self) -> "Catalog":
        """Return the workspace's definitions. It is the same object for as long as no file has changed."""

    async def check_draft(self, path: Path, text: str) -> list[Problem]:
        """Return what `check` would say of this file, and newly of others, once it is saved with this text."""

    async def check_store(self) -> str:
        """Look through the whole store for damage, and say where it is. Raises StoreError if there is any."""

    async def active_runs(self) -> list[str]:
        """Return the ids of the runs that this process is running."""

    def interrupt(self) -> bool:
        """Stop the runs that this process is running, leaving them resumable. Returns whether there were any."""

    async def poll_triggers(self, name: str | None = None) -> list[str]:
        """Take what waits at every trigger or at one, and run it until it ends or pauses. Returns the runs' ids."""

    async def run_triggers(self, say: Callable[[str], None]) -> None:
        """Run the triggers until cancelled. `say` is told when one cannot work, and when it works again."""

    async def deliver(self, name: str, headers: Mapping[str, str], body: bytes) -> TriggerEvent | Challenge:
        """Take a delivery to a webhook, whose headers have lower-case names. Raises BadSignature."""

    async def send_notices(self) -> None:
        """Begin to send the notifications and reminders that are due, whichever process left them. Closing waits."""

    async def channel_status(self, url_env: str) -> ChannelStatus:
        """Say how sending to the URL in this variable is going."""

    async def export(self, run: str) -> SentTrace:
        """Send a run to the collector of `[telemetry]`. Raises WorkbenchError unless that takes all of it."""

    async def work(self, max_runs: int, say: Callable[[str], None]) -> None:
        """Be one of the cluster's workers until interrupted, and then hand back the runs. `say` is told of problems."""

    async def cluster_status(self) -> ClusterStatus | None:
        """Try Temporal and list the workers. Returns None if there is no cluster."""

    # For backtests

    async def past_call(self, state: RunState, path: str) -> PastCall:
        """Read what a backtest needs of the call at `path`. Raises Conflict if it cannot be repeated by itself."""

    async def backtest_run(self, past: PastCall, *, budget: float | None = None) -> RunState:
        """Run a past call's input on today's definitions, taking what it can from the record. Nothing acts."""

    # For the server, which acts for many people

    def acting_as(self, person: str, hops: int = 0) -> Self:
        """Return the same open client for another person, whose request came through `hops` remote calls."""

    async def limit_runs(self, max_runs: int, max_queued: int | None = None) -> None:
        """From now on let this many runs work at once, and queue the others. Past `max_queued`, raise QueueFull."""

    async def load(self) -> Load:
        """Say how many runs work in this process, and how many wait."""

    def report_runs(self, tell: Callable[[Result], object]) -> None:
        """From now on call `tell` for each run of this process as it ends, pauses or is interrupted."""

    async def resume_within(self, run: str, budget: float | None) -> Result:
        """Resume without waiting, like `resume`, except that `budget` may lower the cap."""

    async def runs_starting(self, prefix: str, viewer: Viewer | None) -> list[str]:
        """Return at most two run ids that start with the prefix, among the runs that a viewer sees, or among all."""

    async def questions_starting(self, prefix: str, addressees: Iterable[str]) -> list[Question]:
        """Return at most two questions, open or closed, among those that are `to` one of these names."""

    async def issue_token(self) -> tuple[str, BearerToken]:
        """Make a bearer token for this person. Returns its secret, which is not kept, and its record."""

    async def find_token(self, secret: str) -> BearerToken | None:
        """Return the token that has this secret."""

    async def tokens(self) -> list[BearerToken]:
        """Return every token, oldest first."""

    async def revoke_token(self, id: str) -> BearerToken:
        """Delete a token, named by a unique start of its id or by the secret itself."""
