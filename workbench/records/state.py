"""The fold: what a run's events add up to. The engine, the live view and replay all read this one state."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import NamedTuple

from workbench.records import events
from workbench.records.events import Event
from workbench.records.results import Error, Question, Result, Usage
from workbench.values import Json, JsonObject

ROOT = ""
HALTED = "halted"
"""The kind of error of a step that was ended because of something else."""
UNSUCCESSFUL = frozenset({"failed", "stopped", "cancelled"})
FINISHED = UNSUCCESSFUL | {"done", "skipped"}

_NO_USAGE = Usage()


class Attempt(NamedTuple):
    """A failed try of a step that was then retried."""

    number: int
    error: Error
    ended_at: int


class Ending(NamedTuple):
    status: str
    error: Error


class Step(NamedTuple):
    path: str
    parent: str | None
    kind: str
    node: str | None
    name: str
    input: Json
    started_at: int
    budget_micros: int | None
    detail: JsonObject
    """What only some kinds of step have. It is replaced, never changed in place."""
    status: str = "running"
    output: Json = None
    error: Error | None = None
    ended_at: int | None = None
    handled: bool = False
    """Its caller dealt with its failure, so a resume leaves it alone."""
    usage: Usage = _NO_USAGE
    cost_micros: int | None = 0
    attempt: int = 1
    earlier: tuple[Attempt, ...] = ()
    retried: int = 0
    """Retries used since the step was last opened."""

    @property
    def finished(self) -> bool:
        return self.status in FINISHED

    @property
    def is_breakpoint(self) -> bool:
        return (self.kind, self.name, self.node) == ("question", "breakpoint", None)


def holds(outer: str, path: str) -> bool:
    """Whether `path` is the step at `outer`, or one below it."""
    return outer in (ROOT, path) or path.startswith((f"{outer}/", f"{outer}["))


class RunState:
    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.seq = 0
        self.status = "running"
        self.header: JsonObject = {}
        """The data of `run_started`, with the budget as last raised."""
        self.started_at = 0
        self.updated_at = 0
        self.steps: dict[str, Step] = {}
        self.children: dict[str, list[str]] = {}
        self.questions: dict[str, Question] = {}
        """The open ones, by token."""
        self.halted: dict[str, Ending] = {}
        """Steps below which nothing new may start, and how each will end."""

    @classmethod
    def of(cls, run_id: str, history: Iterable[Event]) -> "RunState":
        state = cls(run_id)
        for event in history:
            state.apply(event)
        return state

    def apply(self, event: Event) -> None:
        if transition := _TRANSITIONS.get(event.type):
            try:
                transition(self, event)
            except (LookupError, TypeError) as error:
                raise events.damaged(self.run_id, f"event {event.seq} does not follow from those before it") from error
        self.seq, self.updated_at = event.seq, event.at

    def copy(self) -> "RunState":
        """An independent state: applying events to one leaves the other as it was."""
        twin = copy(self)
        twin.steps, twin.questions, twin.halted = self.steps.copy(), self.questions.copy(), self.halted.copy()
        twin.children = {path: below.copy() for path, below in self.children.items()}
        return twin

    def below(self, path: str) -> list[Step]:
        return [self.steps[child] for child in self.children.get(path, ())]

    def descendants(self, path: str) -> Iterator[Step]:
        """Each step before those below it."""
        for step in self.below(path):
            yield step
            yield from self.descendants(step.path)

    def status_of(self, step: Step) -> str:
        """An unfinished step is only as alive as its run."""
        if step.status != "running" or self.status == "running":
            return step.status
        return "paused" if self.status == "paused" else "interrupted"

    def result(self) -> Result:
        root = self.steps.get(ROOT)
        return Result(
            run_id=self.run_id,
            agent=self.header["agent"],
            status=self.status,
            output=root.output if root else None,
            error=root.error if root else None,
            pending=list(self.questions.values()),
            usage=root.usage if root else _NO_USAGE,
            cost_micros=root.cost_micros if root else 0,
            duration_ms=self.updated_at - self.started_at,
            started_at=events.timestamp(self.started_at),
            input=self.header["input"],
            person=self.header["person"],
            conversation_id=self.header["conversation_id"],
            scripted=self.header["scripted"],
            forked_from=self.header.get("forked_from", {}).get("run_id"),
        )


def _run_started(state: RunState, event: Event) -> None:
    state.header, state.started_at = event.data, event.at


def _run_resumed(state: RunState, event: Event) -> None:
    if state.status in UNSUCCESSFUL:
        _reopen(state, ROOT)
    state.status = "running"
    if (budget := event.data.get("budget_micros")) is not None:
        state.header = state.header | {"budget_micros": budget, "budget_given": True}
        if root := state.steps.get(ROOT):
            state.steps[ROOT] = root._replace(budget_micros=budget)


def _run_ended(state: RunState, event: Event) -> None:
    state.status = event.data["status"]


def _reopen(state: RunState, path: str) -> None:
    """Make a failure unfinished again, with the failures that caused it and the steps that it cut short."""
    step = state.steps[path]
    detail = {key: value for key, value in step.detail.items() if key not in ("active_ms", "edges")}
    state.steps[path] = step._replace(status="interrupted", error=None, ended_at=None, retried=0, detail=detail)
    # A step that is still halted was on its way to a failure of its own, which its caller will handle.
    if path not in state.halted:
        for child in state.below(path):
            if child.status in UNSUCCESSFUL and not child.handled:
                _reopen(state, child.path)


def _step_started(state: RunState, event: Event) -> None:
    data, path = event.data, event.path
    if known := state.steps.get(path):
        state.steps[path] = known._replace(status="running", attempt=data["attempt"])
        return
    parent = data["parent"]
    state.steps[path] = Step(
        path,
        parent,
        data["kind"],
        data.get("node"),
        data["name"],
        data.get("input"),
        event.at,
        data.get("budget_micros"),
        data.get("detail", {}),
    )
    if parent is not None:
        state.children.setdefault(parent, []).append(path)


def _step_noted(state: RunState, event: Event) -> None:
    _note(state, event.path, event.data)


def _note(state: RunState, path: str, detail: JsonObject) -> None:
    step = state.steps[path]
    state.steps[path] = step._replace(detail=step.detail | detail)


def _step_finished(state: RunState, event: Event) -> None:
    data, path = event.data, event.path
    if data["status"] == "skipped":
        _step_started(state, event)
    step = state.steps[path]
    error = Error(**data["error"]) if "error" in data else None
    detail = step.detail | data["detail"] if "detail" in data else step.detail
    ending = detail, data["status"], data.get("output"), error, event.at, data.get("handled", False)
    state.steps[path] = Step._make(step[:8] + ending + step[14:])  # `_replace` is slow for the commonest event
    if error is None or error.kind != HALTED:
        state.halted.pop(path, None)
    if error and data.get("will_retry"):
        _reopen(state, path)
        earlier = (*step.earlier, Attempt(step.attempt, error, event.at))
        state.steps[path] = state.steps[path]._replace(earlier=earlier, retried=step.retried + 1)


def _retry(state: RunState, event: Event) -> None:
    retry = {key: event.data[key] for key in ("message", "delay_ms")}
    _note(state, event.path, {"retries": [*state.steps[event.path].detail.get("retries", ()), retry]})


def _halted(state: RunState, event: Event) -> None:
    state.halted[event.path] = Ending(event.data["status"], Error(**event.data["error"]))


def _charged(state: RunState, event: Event) -> None:
    usage, cost = Usage(**event.data["usage"]), event.data["cost_micros"]
    _note(state, event.path, {"reserved": None, "provider_usage": event.data.get("provider_usage")})
    path: str | None = event.path
    while path is not None:
        step = state.steps[path]
        total = None if cost is None or step.cost_micros is None else step.cost_micros + cost
        state.steps[path] = step._replace(usage=step.usage + usage, cost_micros=total)
        path = step.parent


def _question_asked(state: RunState, event: Event) -> None:
    state.questions[event.data["token"]] = Question.asked(event.run_id, event.path, event.at, event.data)
    step = state.steps[event.path]
    state.steps[event.path] = step._replace(status="paused", detail=step.detail | {"asked": event.data, "reply": None})


def _question_closed(state: RunState, event: Event) -> None:
    state.questions.pop(event.data["token"], None)
    step = state.steps[event.path]
    if (step.detail.get("asked") or {}).get("token") == event.data["token"]:
        status = "running" if step.status == "paused" else step.status
        state.steps[event.path] = step._replace(status=status, detail=step.detail | {"reply": event.data})


_TRANSITIONS: dict[str, Callable[[RunState, Event], None]] = {
    events.RUN_STARTED: _run_started,
    events.RUN_RESUMED: _run_resumed,
    events.RUN_PAUSED: _run_ended,
    events.RUN_INTERRUPTED: _run_ended,
    events.RUN_FINISHED: _run_ended,
    events.STEP_STARTED: _step_started,
    events.STEP_NOTED: _step_noted,
    events.STEP_FINISHED: _step_finished,
    events.RETRY: _retry,
    events.HALTED: _halted,
    events.CHARGED: _charged,
    events.QUESTION_ASKED: _question_asked,
    events.QUESTION_CLOSED: _question_closed,
}
