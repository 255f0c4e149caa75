"""What the store lists besides a run's own events: summaries of runs, conversations, notes and tokens."""

from typing import NamedTuple

from typing_extensions import TypedDict

from workbench.errors import WorkbenchError, suggest
from workbench.records.enums import RUN_STATUSES, Status, StatusName
from workbench.records.events import timestamp
from workbench.records.messages import Message
from workbench.records.payloads import ErrorData
from workbench.records.periods import ALL_TIME, Period
from workbench.records.results import Usage
from workbench.values import Json, JsonObject

TOKEN_ID_CHARACTERS = 12


class Viewer(NamedTuple):
    """Someone who may see their own runs, and those that are shared with one of their roles."""

    person: str
    roles: tuple[str, ...] = ()


class RunQuery(NamedTuple):
    """Which runs to list. Every condition that is given must hold."""

    run_id: str | None = None
    agent: str | None = None
    status: str | None = None
    person: str | None = None
    words: str = ""
    """Each of these must start a word of the run's id, agent or input."""
    before: int | None = None
    """The `number` of the last run on the previous page."""
    limit: int | None = 50
    started: Period = ALL_TIME
    viewer: Viewer | None = None

    @classmethod
    def checked(
        cls,
        name: str | None = None,
        *,
        status: str | None = None,
        limit: int | None = 50,
        person: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> "RunQuery":
        """Make the query from the arguments of `Client.runs`. Raises WorkbenchError."""
        if status is not None and status not in RUN_STATUSES:
            advice = f"{suggest(status, RUN_STATUSES)} Use: {', '.join(RUN_STATUSES)}."
            raise WorkbenchError(f"{status!r} is not a status.{advice}")
        return cls(agent=name, status=status, person=person, limit=limit, started=Period.parse(since, until))


def subject_first(input: Json) -> Json:
    """Order a run's input for a list, which shows only its start. One mail is told from another by its subject."""
    if isinstance(input, dict) and input.get("subject"):
        return {"subject": input["subject"]} | input
    return input


class RunSummary(NamedTuple):
    """A line in a list of runs. It is read without touching the run's events."""

    number: int
    """Counts the store's runs in the order in which they started."""
    run_id: str
    agent: str
    person: str
    scripted: bool
    preview: str
    """The start of its input."""
    status: Status
    started_at: int
    updated_at: int
    length: int
    """How many events it has."""
    cost_micros: int | None
    forked_from: str | None
    usage: Usage
    queued: bool = False
    """Whether it waits for a place to work in. Its status is then `running`."""


class Load(TypedDict):
    """How busy a server is."""

    working: int
    """The runs that hold a place."""
    waiting: int
    """The runs that have begun, and now wait for another run without a place."""
    queued: int


class Spending(NamedTuple):
    """What one run spent on one model within a quarter of an hour. The start of a run is an empty entry."""

    run_id: str
    agent: str
    person: str
    model: str | None
    """None for what a remote agent spent."""
    at: int
    calls: int
    usage: Usage
    cost_micros: int
    unpriced_calls: int
    """How many of the calls have no price, and so are missing from the cost."""

    @property
    def is_empty(self) -> bool:
        """Whether it only says that the run started."""
        return not (self.calls or self.usage.total or self.cost_micros)


class Verification(TypedDict):
    """What came of checking one run's hash chain."""

    run_id: str
    ok: bool
    events: int
    head: str
    problem: str | None


class Turn(NamedTuple):
    """Where one message of a conversation was answered: an agent's step, in some run."""

    run_id: str
    path: str
    agent: str
    at: int


class ConversationSummary(TypedDict):
    """A line in a list of conversations."""

    id: str
    person: str
    agent: str
    messages: int
    updated_at: str


class TurnView(TypedDict):
    """One message to an agent, with the reasoning, tool calls and results that followed it."""

    run_id: str
    path: str
    agent: str
    at: str
    status: StatusName
    error: ErrorData | None
    cost_micros: int | None
    messages: list[Message]


class ConversationView(TypedDict):
    """A whole conversation."""

    id: str
    person: str
    turns: list[TurnView]


class NoteView(TypedDict):
    """A `Note` as JSON."""

    id: int
    scope: str
    text: str
    at: str
    run_id: str


class Note(NamedTuple):
    """Something that an agent chose to remember."""

    id: int
    scope: str
    text: str
    at: int
    run_id: str

    def to_dict(self) -> NoteView:
        """Return the note as `memory --json` prints it."""
        return {"id": self.id, "scope": self.scope, "text": self.text, "at": timestamp(self.at), "run_id": self.run_id}


class BearerToken(NamedTuple):
    """What is kept of a token for the HTTP server. Its secret is not."""

    hash: str
    person: str
    listed: bool
    """Whether the person was under [people] when the token was made."""
    created_at: int

    def to_dict(self) -> JsonObject:
        """Return the token as `token --list --json` prints it."""
        return {"id": self.hash[:TOKEN_ID_CHARACTERS], "person": self.person, "created_at": timestamp(self.created_at)}


class PruneReport(TypedDict):
    """What `prune` deleted, or would delete."""

    runs: list[str]
    spared: int
    """How many runs were old enough, but are needed by a fork or a conversation that is kept."""
    left: list[str]
    """Folders that could not be removed."""
    bytes_freed: int
    dry_run: bool


class Worker(NamedTuple):
    """A `workbench worker` that is connected to the database."""

    name: str
    runs: int
    max_runs: int
    started_at: int


class ClusterStatus(NamedTuple):
    """What `doctor` says of a cluster, beside its store."""

    temporal: str
    temporal_fault: str | None
    workers: list[Worker]
    queued: int
    problems: dict[str, int]
    """How many runs the workers have turned down, for each reason."""
