"""Steps and events as the JSON objects that `show`, `events` and the stream print, and that the Python API returns."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NotRequired, TypeAlias, cast

from typing_extensions import TypedDict

from workbench.definitions.graph.decisions import EdgeDecision
from workbench.records import events, payloads
from workbench.records.enums import ErrorKind, Status, StatusName, StepKindName, TextKind
from workbench.records.events import Event, timestamp
from workbench.records.payloads import ErrorData, RetryNote, UsageData
from workbench.records.results import error_data
from workbench.records.state import RunState
from workbench.records.steps import NO_USAGE, ROOT, Step
from workbench.values import Json, JsonObject

# The rest of a step's detail is the engine's own bookkeeping.
_PUBLIC_DETAIL = (
    "cached",
    "copied",
    "edges",
    "for_audit",
    "given",
    "incomplete",
    "items",
    "model",
    "partial",
    "retries",
    "warning",
)


class StepView(TypedDict):
    """A step, as `Workbench.steps` and `show --json` give it."""

    path: str
    parent: str | None
    kind: StepKindName
    node: str | None
    name: str
    status: StatusName
    attempt: int
    input: Json
    output: Json
    error: ErrorData | None
    usage: UsageData
    """A model step's also has every field that the provider reported."""
    cost_micros: int | None
    budget_micros: int | None
    started_at: str
    duration_ms: int
    cached: NotRequired[bool]
    copied: NotRequired[bool]
    edges: NotRequired[list[EdgeDecision]]
    edited_input: NotRequired[JsonObject]
    """The arguments that a call was made with, if a person changed them."""
    for_audit: NotRequired[bool]
    """A person is to label this classifier's message, and should not see its guess before that."""
    given: NotRequired[bool]
    incomplete: NotRequired[bool]
    items: NotRequired[int]
    model: NotRequired[str]
    partial: NotRequired[dict[TextKind, str] | None]
    retries: NotRequired[list[RetryNote]]
    waiting: NotRequired[str]
    warning: NotRequired[str]
    token: NotRequired[str]
    question: NotRequired[str]
    options: NotRequired[list[str]]
    draft: NotRequired[Json]
    answer: NotRequired[Json]
    value: NotRequired[Json]
    """The draft as the person left it, if they changed it."""
    feedback: NotRequired[str]
    answered_by: NotRequired[str]
    answered_at: NotRequired[str]


class ItemView(TypedDict):
    """How one item of a batch stands."""

    index: int
    status: StatusName
    output: Json
    error: ErrorData | None


class _Recorded(TypedDict):
    run_id: str
    seq: int
    at: str


class _RecordedAt(_Recorded):
    path: str


class StepEventView(_Recorded, StepView):
    """The start or the end of a step, with the whole step as it then stood."""

    type: Literal["step_started", "step_finished"]
    will_retry: NotRequired[bool]


class _RunStartedView(_RecordedAt, payloads.RunHeader):
    type: Literal["run_started"]


class _RunResumedView(_RecordedAt, payloads.ResumeData):
    type: Literal["run_resumed"]


class _RunLeftView(_RecordedAt, payloads.RestData):
    type: Literal["run_paused", "run_interrupted"]


class _RunFinishedView(_RecordedAt, payloads.RunEndData):
    type: Literal["run_finished"]


class _StepNotedView(_RecordedAt, payloads.StepDetail):
    type: Literal["step_noted"]


class _HaltedView(_RecordedAt, payloads.HaltData):
    type: Literal["halted"]


class _ChargedView(_RecordedAt, payloads.ChargeData):
    type: Literal["charged"]


class _RetryView(_RecordedAt, payloads.RetryData):
    type: Literal["retry"]


class _QuestionAskedView(_RecordedAt, payloads.QuestionData):
    type: Literal["question_asked"]


class _QuestionClosedView(_RecordedAt, payloads.ReplyData):
    type: Literal["question_closed"]


class TextDelta(TypedDict):
    """The next piece of what a model is writing. It is streamed, and is not part of the journal."""

    type: Literal["text", "reasoning"]
    run_id: str
    path: str
    delta: str


EventView: TypeAlias = (
    StepEventView
    | _RunStartedView
    | _RunResumedView
    | _RunLeftView
    | _RunFinishedView
    | _StepNotedView
    | _HaltedView
    | _ChargedView
    | _RetryView
    | _QuestionAskedView
    | _QuestionClosedView
)
"""An event of the journal. Testing its `type` tells a type checker which other keys it has."""
StreamEvent: TypeAlias = EventView | TextDelta
"""What `on_event` is called with."""
Listener: TypeAlias = Callable[[StreamEvent], object]


def waiting_reason(state: RunState, step: Step) -> str | None:
    """Return why a model call is being held back, if it now is."""
    reason = step.detail.get("waiting")
    return reason if reason and state.status_of(step) == Status.RUNNING else None


def latest_warning(steps: Iterable[Step]) -> str | None:
    """Return the last warning among these steps. Calls on one server tend to repeat each other's."""
    warnings = [step.detail["warning"] for step in steps if "warning" in step.detail]
    return warnings[-1] if warnings else None


def step_view(state: RunState, step: Step) -> StepView:
    """Describe one step of a run."""
    detail = step.detail
    view: StepView = {
        "path": step.path,
        "parent": step.parent,
        "kind": step.kind.value,
        "node": step.node,
        "name": step.name,
        "status": state.status_of(step).value,
        "attempt": step.attempt,
        "input": step.input,
        "output": step.output,
        "error": error_data(step.error),
        "usage": cast(UsageData, {**(detail.get("provider_usage") or {}), **step.usage.to_dict()}),
        "cost_micros": step.cost_micros,
        "budget_micros": step.budget_micros,
        "started_at": timestamp(step.started_at),
        "duration_ms": (step.ended_at or state.updated_at) - step.started_at,
    }
    view.update(cast(StepView, {key: detail.get(key) for key in _PUBLIC_DETAIL if key in detail}))
    if reason := waiting_reason(state, step):
        view["waiting"] = reason
    if asked := detail.get("asked"):
        view["token"] = asked["token"]
        view["question"] = asked["question"]
        view["options"] = asked["options"]
        if "draft" in asked:
            view["draft"] = asked["draft"]
    if (edited := detail.get("edited_input")) is not None:
        view["edited_input"] = edited
    reply = detail.get("reply")
    if reply and reply["outcome"] == "answered":
        view["answer"] = reply["answer"]
        if "value" in reply:
            view["value"] = reply["value"]
        if "feedback" in reply:
            view["feedback"] = reply["feedback"]
        view["answered_by"] = reply["by"]
        view["answered_at"] = timestamp(reply["answered_at"])
    return view


def step_views(state: RunState) -> list[StepView]:
    """Describe every step in starting order. A retried step has a row for each try; its last holds the whole cost."""
    views = []
    for step in state.steps.values():
        for attempt in step.earlier:
            failed_try = step._replace(
                detail={},
                status=Status.FAILED,
                output=None,
                error=attempt.error,
                ended_at=attempt.ended_at,
                usage=NO_USAGE,
                cost_micros=0,
                attempt=attempt.number,
            )
            views.append(step_view(state, failed_try))
        views.append(step_view(state, step))
    return views


def item_views(state: RunState) -> list[ItemView]:
    """Describe each item of a batch. One that has not started, or was cut short, stands as its run does."""
    root = state.steps.get(ROOT)
    views: list[ItemView] = []
    for index in range(len(state.header["input"])):
        step = state.steps.get(f"[{index}]")
        if step is None or (step.error and step.error.kind == ErrorKind.HALTED):
            status, output, error = state.status, None, root.error if root else None
        else:
            status, output, error = state.status_of(step), step.output, step.error
        views.append({"index": index, "status": status.value, "output": output, "error": error_data(error)})
    return views


def needs_state(event: Event) -> bool:
    """Tell whether an event's view shows its whole step, and so depends on the events before it."""
    return isinstance(event, events.StepStarted | events.StepFinished)


def event_view(state: RunState, event: Event) -> EventView:
    """Describe an event. `state` is the run just after it, and is read only if `needs_state(event)`."""
    view: JsonObject = {
        "type": event.type,
        "run_id": event.run_id,
        "path": event.path,
        "seq": event.seq,
        "at": timestamp(event.at),
    }
    if needs_state(event):
        view.update(step_view(state, state.steps[event.path]))
    else:
        view.update(event.data)
    if isinstance(event, events.StepFinished) and event.data.get("will_retry"):
        # The state has already reopened the step for its next try.
        view.update(status=event.data["status"], error=event.data["error"], will_retry=True)
    return cast(EventView, view)


def event_views(state: RunState, history: Iterable[Event]) -> Iterator[EventView]:
    """Apply each event to the state, and describe it."""
    for event in history:
        state.apply(event)
        yield event_view(state, event)
