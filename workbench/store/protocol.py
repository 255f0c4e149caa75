"""What the rest of workbench may ask of a store. Nothing here says how it is kept.

Any number of processes may share a store. A run has at most one owner, which alone appends to its journal. Everyone
else reaches the run through its inbox. Any method may raise StoreError.
"""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple, NotRequired, Protocol, TypeAlias

from typing_extensions import TypedDict

from workbench.errors import Conflict, StoreError
from workbench.records.answers import AnsweredQuestion
from workbench.records.attachments import StoredAttachment
from workbench.records.autonomy import Evidence, Subject
from workbench.records.enums import Status
from workbench.records.events import Event
from workbench.records.listings import (
    BearerToken,
    ConversationSummary,
    Note,
    RunQuery,
    RunSummary,
    Spending,
    Turn,
    Verification,
    Viewer,
)
from workbench.records.notices import Backlog, ChannelStatus, Delivery
from workbench.records.payloads import AnswerData, ReadNote, ReplyData, RunHeader
from workbench.records.periods import Period
from workbench.records.results import Question
from workbench.records.state import RunState
from workbench.records.triggers import Arrival, EventState, Judgement, TriggerEvent
from workbench.records.views import Listener
from workbench.store.log import LiveText, RunLog
from workbench.values import Json


class TakenOver(StoreError):
    """This process has lost a run, so nothing more that it writes for the run is kept."""

    def __init__(self, run_id: str) -> None:
        super().__init__(f"Run {run_id} was taken over or deleted while this process was running it.")


class KeyTaken(Conflict):
    """The person has already started a run with this key."""


class ConversationBusy(Conflict):
    """The step at `path` of that run is next ahead: at work, or waiting too. Wait for it, and try again."""

    def __init__(self, conversation: str, run_id: str, path: str) -> None:
        super().__init__(f"Conversation {conversation!r} is busy with run {run_id}.")
        self.run_id = run_id
        self.path = path


class ConversationStalled(Conflict):
    """The run that has the conversation was interrupted."""

    def __init__(self, conversation: str, run_id: str) -> None:
        super().__init__(f"Conversation {conversation!r} is waiting on run {run_id}, which is interrupted.")
        self.run_id = run_id


class EventTaken(Conflict):
    """The trigger's event no longer waits for a run."""


class DailyBudgetUsed(Conflict):
    """What is left of the trigger's budget for today does not cover one more run."""


MarkKind: TypeAlias = Literal["cursor", "poll", "start", "refusal"]
"""How far a trigger's source has been read, or the error of its last poll, start of a run or refused delivery."""


Wait: TypeAlias = Callable[[], Awaitable[None]]
"""Returns when it is worth reading again: as soon as something was written if the store can tell, or in a moment."""


class Mark(NamedTuple):
    """What was last noted of a trigger, and when."""

    value: Json
    at: int


class ReplyMessage(NamedTuple):
    """An answer or an expiry that waits in a run's inbox, for the question at `path`."""

    path: str
    reply: ReplyData


class CancelMessage(NamedTuple):
    """A request to cancel that waits in a run's inbox."""

    by: str


class Action(NamedTuple):
    """A call that acts and is not idempotent, which a step of a run is about to make."""

    run_id: str
    path: str
    tool: str
    arguments: list[str]
    """The digest of its arguments and, if a person edited them, of those that were first proposed."""


class EarlierAction(NamedTuple):
    """Another run of the family has called the same tool, with the same arguments or else at the same path."""

    run_id: str
    same_arguments: bool


class CacheEntry(TypedDict):
    """A result that may be reused, for as long as each of its reads still gives the same."""

    output: Json
    reads: list[ReadNote]
    produced: NotRequired[list[StoredAttachment]]
    """The files that the work's tools gave. The entry does not keep them from being pruned."""


class OutputFile(NamedTuple):
    """A file that a run wrote, by its path in the run's output folder. Its bytes are in `Blobs`."""

    path: str
    bytes: int
    sha256: str


class PrunedRuns(NamedTuple):
    """The runs that were deleted, and how many more were old enough but are needed by a kept fork or conversation."""

    run_ids: list[str]
    spared: int


class History(Protocol):
    """Reads runs. A run whose owner has died is reported as interrupted."""

    async def expand(self, prefix: str) -> str:
        """Return the one run id that starts with the prefix. Refuses if there is none, or several."""

    async def runs_starting(self, prefix: str, viewer: Viewer | None) -> list[str]:
        """Return at most two ids that start with the prefix, among the runs that a viewer sees, or among all."""

    async def keyed(self, person: str, key: str) -> str | None:
        """Return the id of the run that the person started with that key."""

    async def revision(self) -> str:
        """Return a text that differs whenever any process has written to the store, or a run's process has died."""

    async def summaries(self, query: RunQuery) -> list[RunSummary]:
        """List the runs that match, newest first."""

    async def summary(self, run_id: str) -> RunSummary:
        """Return one run's line of the list. Raises NotFound."""

    async def forks(self, run_id: str) -> list[str]:
        """Return the ids of the runs that were forked from this one."""

    async def header(self, run_id: str) -> RunHeader:
        """Return the data of a run's first event."""

    async def events(self, run_id: str, after: int = 0, limit: int | None = None) -> list[Event]:
        """Return the events that follow number `after`. It costs only as much as there are."""

    async def state(self, run_id: str, *, outline: bool = False) -> RunState:
        """Fold a run's events. An outline may lack the steps below a batch's items that are done."""

    async def states(self, run_ids: Collection[str]) -> dict[str, RunState]:
        """Fold many runs, cheaply if that was done before. The states are shared, so apply no event to them."""

    async def verified_events(self, run_id: str) -> list[Event]:
        """Return all of a run's events, or refuse if its chain does not verify."""

    async def plan(self, hash: str) -> str:
        """Return the JSON of the definitions with that hash; empty if there are none."""

    async def live(self, run_id: str) -> LiveText:
        """Return what the run's model calls in flight have streamed, as far as their process has shared it."""

    def following(self, run_id: str) -> AbstractContextManager[Wait]:
        """Give a way to wait for a run's next events or live text. Enter it before the first read."""

    async def recorded_ids(self) -> list[str]:
        """Return the id of every run of which anything is left, however damaged."""

    async def verify(self, run_id: str) -> Verification:
        """Check a run's hash chain, and the definitions that it started with."""


class Inbox(Protocol):
    """Holds open questions, and the answers, expiries and cancels that a run's owner has yet to record."""

    async def pending(self, *, run_id: str | None = None, agent: str | None = None) -> list[Question]:
        """Return the questions that can be answered now, oldest first."""

    async def question(self, prefix: str) -> Question:
        """Return the open question with that token. Raises Conflict, saying what became of it, if it is closed."""

    async def questions_starting(self, prefix: str, addressees: Iterable[str]) -> list[Question]:
        """Return at most two questions, open or closed, among those that are `to` one of these names."""

    async def answered(self, by: str | None, limit: int) -> list[AnsweredQuestion]:
        """Return the latest answers of one person or, for None, of all, newest first."""

    async def answer(self, token: str, given: AnswerData, person: str) -> None:
        """Close a question with an answer. Raises Conflict if it is already closed."""

    async def expire(self, token: str) -> None:
        """Close a question whose deadline has passed. Does nothing if an answer came first."""

    async def cancel(self, run_id: str, person: str) -> None:
        """Ask the run's owner to cancel it. Raises Conflict if it is done or cancelled."""

    async def messages(self, run_id: str) -> list[ReplyMessage | CancelMessage]:
        """Return what waits for a run, in order. A message leaves when the event that records it is written."""

    async def runs_with_messages(self) -> list[str]:
        """Return the ids of the runs for which anything waits."""

    def following(self) -> AbstractContextManager[Wait]:
        """Give a way to wait for the next message to any run. Enter it before the first read."""

    async def due(self) -> list[str]:
        """Return the paused runs that could go on: a question was answered, or is past its deadline."""


class RunQueue(Protocol):
    """Knows the runs that wait for a place. They have no owner, and are reported as running, with `queued`.

    A run enters by `Store.enqueue` or `RunLog.leave_in_queue`, and leaves by `Store.claim` with the status `running`.
    """

    async def first(self, limit: int | None) -> list[str]:
        """Return the ids of queued runs, in the order in which the runs were made."""

    async def holds(self, run_id: str) -> bool:
        """Tell whether a run is queued."""

    async def count(self, trigger: str | None = None) -> int:
        """Count the queued runs, or those of one trigger."""

    async def remove(self, run_id: str) -> None:
        """Leave a run interrupted, if it is queued."""


class Actions(Protocol):
    """Knows the side effects of each family, which is a run and all its forks, for as long as any member is kept."""

    async def claim(self, action: Action, despite: Collection[str]) -> list[EarlierAction]:
        """Return what other members, but for those in `despite`, have done like it. If none, record the action.

        Of members that claim at the same moment, exactly one finds none.
        """

    def release(self, run_id: str, path: str) -> None:
        """Forget a claim whose call did not act. This does not wait: to lose the write only costs a question."""


class Conversations(Protocol):
    """Knows which agent steps make up each conversation. The messages themselves are in those steps."""

    async def join(self, person: str, conversation: str, run_id: str, path: str, agent: str) -> None:
        """Make a step the conversation's one writer until it finishes.

        Raises ConversationBusy, ConversationStalled, or a Conflict if the run ahead of it is paused.
        """

    async def is_ahead(self, run_id: str, path: str) -> bool:
        """Tell whether the step that `ConversationBusy` named is still to be waited for. This writes nothing."""

    async def turns(self, person: str, conversation: str) -> list[Turn]:
        """Return a conversation's turns, in order."""

    async def latest(self, person: str, agent: str | None, limit: int) -> list[ConversationSummary]:
        """List a person's conversations, the latest first."""


class Notes(Protocol):
    """Keeps the dated notes of agents, each in one scope. A scope of None means every scope."""

    async def add(self, scope: str, text: str, run_id: str, path: str) -> Note:
        """Save a step's note. A step that is repeated after a crash finds its own note, and adds no second one."""

    async def latest(self, scope: str | None, limit: int) -> list[Note]:
        """Return the newest notes first."""

    async def search(self, scope: str | None, query: str, limit: int) -> list[Note]:
        """Return the notes that share a word with the query, best first. The query is only words, never syntax."""

    async def forget(self, ids: list[int]) -> int:
        """Delete notes and return how many. If any id is unknown, raises NotFound and deletes none."""


class Cache(Protocol):
    """Keeps results that a later step may reuse. Each entry is whole, so it outlives the run that made it."""

    async def get(self, key: str) -> CacheEntry | None:
        """Return the entry under a key."""

    def put(self, key: str, entry: CacheEntry) -> None:
        """Save an entry without waiting for the write: to lose one only costs a miss."""


class Blobs(Protocol):
    """Keeps the bytes of attachments, once for each SHA-256, for as long as any run holds them.

    It checks nobody's rights. So ask only for a hash that a run's own journal names, never for one that was sent in.
    """

    async def put(self, run_id: str, blobs: Mapping[str, bytes]) -> None:
        """Store bytes under their hashes, held by a run. That run may be one that is just about to be created."""

    async def hold(self, run_id: str, hashes: Collection[str]) -> bool:
        """Let one more run hold what is already stored. Returns False, and changes nothing, if any of it is gone."""

    async def get(self, sha256: str) -> bytes | None:
        """Return the bytes that have this hash, or None if they are gone or were changed."""


class Outputs(Protocol):
    """Keeps a copy of each run's output folder, where the machines that share a store do not share a disk.

    A claim brings the folder on its machine up to date, and a new fork gets the files of its original.
    """

    async def save(self, run_id: str) -> None:
        """Bring the copy up to date with the folder of a run that this process owns."""

    async def files(self, run_id: str) -> list[OutputFile]:
        """List the files of the copy."""


class TriggerEvents(Protocol):
    """Keeps the events of triggers. `Store.create` marks one as started, in the transaction that makes its run."""

    async def add(
        self, trigger: str, arrival: Arrival, judgement: Judgement, *, revive: bool, tell: Sequence[Delivery] = ()
    ) -> TriggerEvent:
        """Keep an event, or return the earlier one with its key. `revive` replaces one that failed or was ignored.

        `tell` goes into the outbox if the event is a new one.
        """

    async def find(self, prefix: str) -> TriggerEvent:
        """Return the one event whose id starts with the prefix. Refuses if there is none, or several."""

    async def arrival(self, id: str) -> Arrival | None:
        """Return an event's content, or None once its run has taken that over or it was pruned."""

    async def set_aside(self, id: str, state: Literal["ignored", "failed"], reason: str) -> None:
        """Say why an event gets no run. Does nothing if it has one."""

    async def latest(self, trigger: str, state: EventState | None, limit: int | None) -> list[TriggerEvent]:
        """Return a trigger's events, newest first."""

    async def next_waiting(self, trigger: str) -> str | None:
        """Return the id of the event that has waited longest."""

    async def count(self, trigger: str, state: EventState) -> int:
        """Count a trigger's events that are in this state."""

    async def used_today(self, trigger: str) -> int:
        """Return the micros that the runs started since local midnight have spent, or hold in reserve."""

    async def mark(self, trigger: str, kind: MarkKind, value: Json) -> None:
        """Note something of a trigger, in place of the last note of that kind."""

    async def marked(self, trigger: str, kind: MarkKind) -> Mark | None:
        """Return the last note of that kind."""


class Outbox(Protocol):
    """Keeps notices until they are sent. Those of a run enter with its events, through `RunLog.notify`."""

    async def add(self, deliveries: Sequence[Delivery]) -> None:
        """Add notices that are of no run."""

    async def backlogs(self) -> list[Backlog]:
        """Return the channels on which something is due."""

    async def take(self, channel: str) -> dict[int, Delivery]:
        """Hold what is due on a channel, unless another live process holds it, and return it by number."""

    async def drop(self, numbers: Collection[int]) -> None:
        """Delete deliveries that are no longer wanted."""

    async def mark_sent(self, channel: str) -> None:
        """Delete what this process holds of a channel. What has a reminder stays, and is due again then."""

    async def put_back(self, channel: str, error: str) -> None:
        """Let go of what this process holds of a channel, with the reason why it was not sent."""

    async def status(self, channel: str) -> ChannelStatus:
        """Say how much is due on a channel, and why it has not been sent."""


class Tokens(Protocol):
    """Keeps the hashes of the HTTP server's bearer tokens."""

    async def issue(self, person: str, *, listed: bool) -> tuple[str, BearerToken]:
        """Make a token. Returns its secret, which is not kept, and its record."""

    async def find(self, secret: str) -> BearerToken | None:
        """Return the token that has this secret."""

    async def all(self) -> list[BearerToken]:
        """Return every token, oldest first."""

    async def revoke(self, id: str) -> BearerToken:
        """Delete a token, named by a unique start of its id or by the secret itself."""


class EvidenceStore(Protocol):
    """Reads what `min_confidence: auto` nodes have learnt. It is written with the events of their runs."""

    async def of(self, subject: Subject) -> Evidence:
        """Return a node's running figures, which are empty if it has had no message yet."""

    async def held_back(self, subject: Subject) -> int:
        """Count the answers that wait behind a question which is still open."""

    async def latest(self) -> dict[Subject, Evidence]:
        """Return, for each node, the evidence to which its latest message added."""


class Store(Protocol):
    """Everything that workbench keeps between processes."""

    history: History
    inbox: Inbox
    queue: RunQueue
    actions: Actions
    conversations: Conversations
    notes: Notes
    cache: Cache
    blobs: Blobs
    tokens: Tokens
    evidence: EvidenceStore
    trigger_events: TriggerEvents
    outbox: Outbox
    outputs: Outputs | None
    """None if all who share the store are on one machine, and so have the folders themselves."""
    location: str
    """Where the store is, for a person to read."""

    async def create(self, run_id: str, header: RunHeader, plan: str, listener: Listener | None) -> RunLog:
        """Start a run that this process owns. Raises KeyTaken, or what `Conversations.join` raises.

        The run of a trigger's event may also raise EventTaken or DailyBudgetUsed.
        """

    async def enqueue(
        self, run_id: str, header: RunHeader, plan: str, listener: Listener | None, limit: int | None
    ) -> None:
        """Record a run as `create` does, but in the queue. Raises QueueFull if `limit` runs are there already."""

    async def claim(self, run_id: str, statuses: Collection[Status], *, rejoin: bool = False) -> RunLog | None:
        """Become a run's owner, if it has one of these statuses and no live process (this one included) has it.

        Only a queued run can be claimed as `running`. With `rejoin`, the run must also be able to take up its
        conversation again.
        """

    def now(self) -> int:
        """Return the time by which deadlines are set and pass, in milliseconds since 1970. It is the store's clock."""

    async def spending(self, period: Period) -> list[Spending]:
        """Return what real runs spent in a period. It costs only as much as that period holds."""

    async def prune(self, before: int, statuses: Collection[str], *, cache: bool, dry_run: bool) -> PrunedRuns:
        """Delete the runs with these statuses that were last changed before that time, but none that is needed."""

    async def require_sound(self) -> None:
        """Look through the whole store for damage. Other work meets damage only where it reads."""

    async def require_writable(self) -> None:
        """Make an empty write, so that a process which is to take work finds out now if it cannot record any."""

    def hurry(self) -> None:
        """This process is stopping, so from now on fail within seconds if the store is down, rather than wait."""

    async def close(self) -> None:
        """Finish pending writes and let go. Any run that is still owned then counts as interrupted."""
