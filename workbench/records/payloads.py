"""The JSON objects that the journal stores: a run's header, each event's data, and a step's details.

These are typed dictionaries because their keys, and the order of those, are the store's format (see docs/store.md).
"""

from typing import Literal, NotRequired, Required

# Before Python 3.12, pydantic can describe and validate only this TypedDict.
from typing_extensions import TypedDict

from workbench.definitions.graph.decisions import Draw, EdgeDecision
from workbench.records.attachments import StoredAttachment
from workbench.records.compaction import ContextNote
from workbench.records.enums import Cardinality, StatusName, StepKindName, TextKind
from workbench.values import Json, JsonObject


class ErrorData(TypedDict):
    """An `Error` as JSON."""

    kind: str
    message: str


class UsageData(TypedDict):
    """A `Usage` as JSON."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int


class BatchSettings(TypedDict):
    """How a batch works through its items."""

    concurrency: int


class ForkLink(TypedDict):
    """What a fork records of the run that it came from."""

    run_id: str
    length: int
    """How many events the original had. The fork sees none that came later."""
    path: str
    """The step that runs again, or takes `output`."""
    actions: list[list[str]]
    """The path, tool and digest of the arguments of each action that the original, or its own original, took."""
    output: NotRequired[Json]
    failed: NotRequired[bool]
    """All the failed items of a batch run again, and `path` is the first of them."""


class BacktestLink(TypedDict):
    """The past call that a backtest's run repeats. That run is in another store."""

    run_id: str
    path: str


class TriggerLink(TypedDict):
    """The trigger and the event that started a run."""

    name: str
    event: str
    daily_budget_micros: NotRequired[int]


class RunHeader(TypedDict):
    """What was asked for: the data of a run's first event."""

    agent: str
    input: Json
    person: str
    conversation_id: str | None
    key: str | None
    budget_micros: int | None
    scripted: bool
    plan: str
    """The SHA-256 of the definitions that the run started with."""
    shared_with: NotRequired[str]
    """The role whose holders may see the run on a server."""
    batch: NotRequired[BatchSettings]
    attachments: NotRequired[list[StoredAttachment]]
    """The caller's files. A batch has one for each item, in order."""
    budget_given: NotRequired[bool]
    """The budget came from the caller, and not from a definition."""
    stub: NotRequired[bool]
    hops: NotRequired[int]
    """How many `remote` calls led to this run."""
    breaks: NotRequired[list[str]]
    forked_from: NotRequired[ForkLink]
    trigger: NotRequired[TriggerLink]
    backtest_of: NotRequired[BacktestLink]
    queued: NotRequired[bool]
    """Its conversation was busy, so the run was recorded first and takes its turn later."""


class ResumeData(TypedDict):
    """What a resume changed."""

    budget_micros: NotRequired[int]


class RestData(TypedDict):
    """How a run was left, when it paused or was interrupted."""

    status: StatusName
    reason: NotRequired[str]
    """Why a cluster has stopped trying it."""


class RunEndData(TypedDict):
    """How a run ended."""

    status: StatusName
    output: Json
    error: ErrorData | None


class HaltData(TypedDict):
    """How a step will end, once the work below it has stopped."""

    status: StatusName
    error: ErrorData


class ChargeData(TypedDict):
    """What one try of a model call, or a remote run's progress, used and cost."""

    usage: UsageData
    cost_micros: int | None
    provider_usage: NotRequired[JsonObject | None]
    estimated: NotRequired[bool]
    """The provider gave no final count."""


class RetryNote(TypedDict):
    """Why a model call was tried again, and after how long."""

    message: str
    delay_ms: int


class RetryData(RetryNote):
    """A model call failed, and is about to be tried again."""

    attempt: int
    discard: bool
    """Always true: whoever shows the streamed text should drop what they have so far."""


class CallData(TypedDict):
    """The tool call that one of the engine's own questions is about."""

    purpose: Literal["approval", "recovery"]
    """An approval asks whether the call may be made. A recovery asks what to do if it may have been made already."""
    tool: str
    fixed: NotRequired[JsonObject]
    """The tool's settings that bear on the call. No answer can change them."""
    diff: NotRequired[str]
    """What the call would do to a file, as a whole unified diff."""


class AuditData(TypedDict):
    """What a classifier made of the message that a question asks a person to label."""

    evidence: str
    """The key of the evidence to which the answer adds."""
    confidence: float | None
    labels: list[str]


class QuestionData(TypedDict):
    """A question as it was put."""

    token: str
    question: str
    context: str | None
    options: list[str]
    cardinality: Cardinality
    via: list[str]
    to: str
    deadline: int | None
    draft: NotRequired[Json]
    schema: NotRequired[JsonObject]
    call: NotRequired[CallData]
    audit: NotRequired[AuditData]


class AnswerData(TypedDict):
    """What a person said to a question."""

    answer: Json
    value: NotRequired[Json]
    """The draft as the person left it. It is there only if they changed it."""
    feedback: NotRequired[str]


class ReplyData(TypedDict):
    """What became of a question. The optional keys are there if it was answered."""

    token: str
    outcome: Literal["answered", "expired", "withdrawn"]
    answer: NotRequired[Json]
    value: NotRequired[Json]
    feedback: NotRequired[str]
    by: NotRequired[str]
    answered_at: NotRequired[int]


class RemoteNote(TypedDict):
    """The run on another server that a `remote` step has started, or is about to."""

    run_id: str | None
    budget_micros: int | None
    usage_before: UsageData
    cost_before: int | None
    """With `usage_before`: what the step had been charged before this remote run."""
    ended: NotRequired[bool]
    """The step has reported this run's failure, so the next try resumes it."""


class RepeatNote(TypedDict):
    """Why a call would repeat what other runs of its family have done."""

    question: str
    runs: list[str]


class WallsNote(TypedDict):
    """What narrowed a tool call, so that any process can check arguments that a person edits."""

    files: Json
    """The `files` of each node above it, with the folder of that node's graph."""
    subfolder: str


class ReadNote(TypedDict, total=False):
    """One thing that cached work read: either `notes`, or a file `tool` with its `arguments` and allowed `files`."""

    notes: JsonObject
    tool: str
    arguments: JsonObject
    files: Json
    digest: Required[str]
    """The digest of what the read gave. The cached result holds while the same read gives the same."""


class StepDetail(TypedDict, total=False):
    """What only some steps record. Most of it is what a resume must read back, so as to decide the same way again.

    The root step also has a key `tools_of:SERVER` for each MCP server that the run has asked for its tools.
    """

    # Any step
    active_ms: dict[str, int]
    """The working time used so far under each time limit, `agent` or `node`."""
    copied: bool
    """A fork took this step's result from the original run."""
    given: bool
    """A person gave the output, and the step did not run."""
    cached: bool
    cache_key: str
    reads: list[ReadNote]
    attached: list[StoredAttachment]
    """The files that came with the step's input."""
    produced: list[StoredAttachment]
    """The files that a tool gave with its result, or that the tools of cached work had given."""

    # The root
    stepping: bool
    """A person chose `step` at a breakpoint, so the run pauses before the next node too."""

    # Graphs and their nodes
    start_edges: list[EdgeDecision]
    edges: list[EdgeDecision]
    draw: Draw
    for_audit: bool
    """A person is to label this classifier's message, and should not see its guess before that."""
    audited: bool
    """A person has been asked to label the message that was drawn here."""
    items: int
    items_ended: int
    """How many items of a fan-out had ended when it was last started or resumed."""

    # Agents
    conversation: str
    branch_of: str | None
    """In a fork: the original's conversation, of which this one is a branch."""
    continues: str
    """The path of the node's previous visit, whose messages this visit goes on from."""
    prompt: str
    """A fingerprint of the system prompt and tools. Recorded reasoning is valid only beside the same ones."""
    notes: str | None
    """The memory that was put before the first message."""
    without_old_refusals: bool
    """The refusals that an earlier version recorded are left out of this step's prompts, like newer ones."""
    alone: bool
    """The agent was at the limit of delegation, and so was not offered its delegates."""
    steps_spent: int
    rejections_spent: int
    """With `steps_spent`: what had been used at the last failure. A resume grants as many again."""

    # Evaluators
    sampled: bool
    speaker: str
    """The key of a judge's model settings in the plan."""

    # Model calls
    model: str
    reserved: ChargeData | None
    """The worst case of the call in flight. A resume charges it if the process died before the call was settled."""
    provider_usage: JsonObject | None
    retries: list[RetryNote]
    waiting: str | None
    """Why the call is being held back. It means nothing once the step has stopped running."""
    warning: str
    """Why the reply may not be sound, though the call went through."""
    incomplete: bool
    partial: dict[TextKind, str] | None
    """What had been streamed when the call was cut short."""

    context: ContextNote
    refused: bool
    """The model refused, so this exchange is left out of the conversation's later prompts."""

    # Compactions, which also have the keys of a model call
    shown_characters: int
    """How much of the old turns the model was shown when it was asked for the summary."""
    excerpted: bool
    """The model gave no summary, so excerpts of the turns stand in for one."""

    # Questions
    asked: QuestionData | None
    reply: ReplyData | None

    # Tools
    denials: int
    """How many approvals were denied, or were given and then had to be asked for again."""
    walls: WallsNote
    edited_input: JsonObject | None
    """The arguments as a person changed them. The step's input stays what its caller gave."""
    approved: bool
    """An approval with an edit, a remark or a diff is settled, whatever becomes of the file."""
    approval_remarks: str
    """What the model that made the call is told of its approval, before the result."""
    repeat: RepeatNote | None
    """The calls of related runs about which a person is being asked."""
    repeats_allowed: list[str]
    """The related runs whose calls a person has chosen to repeat."""
    tries: int
    script_cases: list[int]
    """A script stood in for the tool: the case that each try took a turn from."""
    text_for_model: str
    """What the model that called an MCP tool is told, where that differs from the step's output."""
    in_flight: bool
    """The call acts, and has begun. If a resume finds this set, the call may or may not have happened."""
    remote: RemoteNote | None
    remote_number: int
    """Part of the idempotency key. It goes up when a remote run that was cancelled, or is gone, is replaced."""
    remote_lost: str | None
    """Why the remote run cannot go on, for the person who decides whether to start another."""


class StepHeading(TypedDict, total=False):
    """Where a step stands in the tree, and what it calls."""

    parent: str | None
    kind: StepKindName
    name: str
    node: str | None


class StepStartData(StepHeading, total=False):
    """A step's first start has its heading and input. A later try has only `attempt`."""

    input: Json
    budget_micros: int
    detail: StepDetail
    attempt: int


class StepEndData(StepHeading, total=False):
    """How a step ended. A skipped step never started, so its end has its heading too."""

    status: Required[StatusName]
    output: Json
    error: ErrorData
    handled: bool
    will_retry: bool
    detail: StepDetail
