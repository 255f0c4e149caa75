"""The fold: what a run's events add up to.

`RunState.apply` takes one event and updates the state. Nothing else ever changes a state, so the engine (which applies
events as it writes them), `show` (which applies them all) and replay (which stops part of the way) see the same run.
"""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import assert_never

from workbench.records import events
from workbench.records.enums import UNSUCCESSFUL, ErrorKind, Status, StepKind
from workbench.records.events import Event
from workbench.records.payloads import RetryNote, RunHeader, StepDetail, StepStartData
from workbench.records.results import Error, Question, Result, Usage
from workbench.records.steps import NO_USAGE, ROOT, Attempt, Ending, Step

# Calling an enum to find a member costs as much as the rest of a step's event.
_STATUSES = {status.value: status for status in Status}
_STEP_KINDS = {kind.value: kind for kind in StepKind}


class RunState:
    """A run as it stands after some number of its events."""

    header: RunHeader
    """The data of the first event, with the budget as last raised."""

    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.seq = 0
        """The number of the last event that was applied."""
        self.status = Status.RUNNING
        self.started_at = 0
        self.updated_at = 0
        self.steps: dict[str, Step] = {}
        """Every step by its path, in the order in which they started."""
        self.children: dict[str, list[str]] = {}
        self.questions: dict[str, Question] = {}
        """The open questions, by token."""
        self.halted: dict[str, Ending] = {}
        """Steps below which nothing new may start, and how each will end."""

    @classmethod
    def of(cls, run_id: str, history: Iterable[Event]) -> "RunState":
        """Fold a run's events, from its first."""
        state = cls(run_id)
        for event in history:
            state.apply(event)
        return state

    def apply(self, event: Event) -> None:
        """Take in the next event. Raises StoreError if it cannot follow from those before it."""
        if self.seq == 0 and not isinstance(event, events.RunStarted):
            raise events.damaged(self.run_id, "its first event is missing")
        try:
            self._transition(event)
        except (LookupError, TypeError, ValueError) as error:
            raise events.damaged(self.run_id, f"event {event.seq} does not follow from those before it") from error
        self.seq = event.seq
        self.updated_at = event.at

    def copy(self) -> "RunState":
        """Return an independent state: applying events to one leaves the other as it was."""
        twin = copy(self)
        twin.steps = self.steps.copy()
        twin.children = {path: below.copy() for path, below in self.children.items()}
        twin.questions = self.questions.copy()
        twin.halted = self.halted.copy()
        return twin

    def below(self, path: str) -> list[Step]:
        """Return the steps directly below one, in starting order."""
        return [self.steps[child] for child in self.children.get(path, ())]

    def descendants(self, path: str) -> Iterator[Step]:
        """Yield the steps at any depth below one, each before its own children."""
        for step in self.below(path):
            yield step
            yield from self.descendants(step.path)

    def status_of(self, step: Step) -> Status:
        """Return a step's status for showing. An unfinished step is running only while its run is."""
        if step.status != Status.RUNNING or self.status == Status.RUNNING:
            return step.status
        if self.status == Status.PAUSED:
            return Status.PAUSED
        return Status.INTERRUPTED

    def result(self, now: int | None = None) -> Result:
        """Return the run's result at the time `now`, by default that of the last event."""
        root = self.steps.get(ROOT)
        return Result.of(
            self.run_id,
            self.header,
            status=self.status,
            output=root.output if root else None,
            error=root.error if root else None,
            pending=list(self.questions.values()),
            usage=root.usage if root else NO_USAGE,
            cost_micros=root.cost_micros if root else 0,
            started_at=self.started_at,
            updated_at=self.updated_at,
            now=now or self.updated_at,
        )

    def _transition(self, event: Event) -> None:
        match event:
            case events.StepStarted():
                self._start_step(event.path, event.at, event.data)
            case events.StepFinished():
                self._finish_step(event)
            case events.StepNoted():
                self._note(event.path, event.data)
            case events.Charged():
                self._charge(event)
            case events.Retried():
                retry: RetryNote = {"message": event.data["message"], "delay_ms": event.data["delay_ms"]}
                self._note(event.path, {"retries": [*self.steps[event.path].detail.get("retries", ()), retry]})
            case events.StepHalted():
                self.halted[event.path] = Ending(_STATUSES[event.data["status"]], Error.from_dict(event.data["error"]))
            case events.QuestionAsked():
                self._ask(event)
            case events.QuestionClosed():
                self._close_question(event)
            case events.RunStarted():
                self.header = event.data
                self.started_at = event.at
            case events.RunResumed():
                self._resume(event.data.get("budget_micros"))
            case events.RunPaused() | events.RunInterrupted() | events.RunFinished():
                self.status = _STATUSES[event.data["status"]]
            case _:
                assert_never(event)

    def _resume(self, new_budget: int | None) -> None:
        if self.status in UNSUCCESSFUL:
            self._reopen(ROOT)
        self.status = Status.RUNNING
        if new_budget is not None:
            self.header = {**self.header, "budget_micros": new_budget, "budget_given": True}
            if root := self.steps.get(ROOT):
                self.steps[ROOT] = root._replace(budget_micros=new_budget)

    def _reopen(self, path: str) -> None:
        """Make a failure unfinished again, with the failures that caused it and the steps that it cut short."""
        step = self.steps[path]
        detail = step.detail.copy()
        detail.pop("active_ms", None)
        detail.pop("edges", None)
        self.steps[path] = step._replace(status=Status.INTERRUPTED, error=None, ended_at=None, retried=0, detail=detail)
        # A step that is still halted was on its way to a failure of its own, which its caller will handle.
        if path not in self.halted:
            for child in self.below(path):
                if child.status in UNSUCCESSFUL and not child.handled:
                    self._reopen(child.path)

    def _start_step(self, path: str, at: int, data: StepStartData) -> None:
        if known := self.steps.get(path):
            self.steps[path] = known._replace(status=Status.RUNNING, attempt=data["attempt"])
            return
        parent = data["parent"]
        self.steps[path] = Step(
            path=path,
            parent=parent,
            kind=_STEP_KINDS[data["kind"]],
            node=data.get("node"),
            name=data["name"],
            input=data.get("input"),
            started_at=at,
            budget_micros=data.get("budget_micros"),
            detail=data.get("detail", {}),
        )
        if parent is not None:
            self.children.setdefault(parent, []).append(path)

    def _finish_step(self, event: events.StepFinished) -> None:
        data, path = event.data, event.path
        if data["status"] == "skipped":
            heading: StepStartData = {"parent": data["parent"], "kind": data["kind"], "name": data["name"]}
            self._start_step(path, event.at, {**heading, "node": data.get("node")})
        step = self.steps[path]
        error = Error.from_dict(data["error"]) if "error" in data else None
        self.steps[path] = step._replace(
            detail=step.detail | data["detail"] if "detail" in data else step.detail,
            status=_STATUSES[data["status"]],
            output=data.get("output"),
            error=error,
            ended_at=event.at,
            handled=data.get("handled", False),
        )
        if error is None or error.kind != ErrorKind.HALTED:
            self.halted.pop(path, None)
        if error and data.get("will_retry"):
            self._reopen(path)
            earlier = (*step.earlier, Attempt(step.attempt, error, event.at))
            self.steps[path] = self.steps[path]._replace(earlier=earlier, retried=step.retried + 1)

    def _note(self, path: str, detail: StepDetail) -> None:
        step = self.steps[path]
        self.steps[path] = step._replace(detail=step.detail | detail)

    def _charge(self, event: events.Charged) -> None:
        """Add the charge to its step and to every step above it."""
        usage, cost = Usage(**event.data["usage"]), event.data["cost_micros"]
        self._note(event.path, {"reserved": None, "provider_usage": event.data.get("provider_usage")})
        path: str | None = event.path
        while path is not None:
            step = self.steps[path]
            total = None if cost is None or step.cost_micros is None else step.cost_micros + cost
            self.steps[path] = step._replace(usage=step.usage + usage, cost_micros=total)
            path = step.parent

    def _ask(self, event: events.QuestionAsked) -> None:
        self.questions[event.data["token"]] = Question.asked(event.run_id, event.path, event.at, event.data)
        self._note(event.path, {"asked": event.data, "reply": None})
        self.steps[event.path] = self.steps[event.path]._replace(status=Status.PAUSED)

    def _close_question(self, event: events.QuestionClosed) -> None:
        self.questions.pop(event.data["token"], None)
        step = self.steps[event.path]
        asked = step.detail.get("asked")
        if asked is None or asked["token"] != event.data["token"]:
            return  # The step has asked again since, and this is about its earlier question.
        status = Status.RUNNING if step.status == Status.PAUSED else step.status
        self.steps[event.path] = step._replace(status=status, detail=step.detail | {"reply": event.data})
