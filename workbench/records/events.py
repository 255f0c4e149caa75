"""The events that make up a run's journal: one class for each type, and `Event`, the union of them all."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import ClassVar, Generic, TypeAlias, TypeVar, get_args

from workbench.errors import StoreError
from workbench.records.payloads import (
    ChargeData,
    HaltData,
    QuestionData,
    ReplyData,
    RestData,
    ResumeData,
    RetryData,
    RunEndData,
    RunHeader,
    StepDetail,
    StepEndData,
    StepStartData,
)
from workbench.values import Json

DataT = TypeVar("DataT", covariant=True)


@dataclass(slots=True)  # An event is never changed, but to freeze it would make it three times as slow to build.
class BaseEvent(Generic[DataT]):
    """What every event has. `type` is the name under which it is stored, and it decides the keys of `data`."""

    type: ClassVar[str]
    run_id: str
    seq: int
    """Its place in the run's journal, counting from 1."""
    path: str
    """The step that it is about. The root step, and the run itself, have the empty path."""
    at: int
    """Milliseconds since the epoch."""
    data: DataT


class RunStarted(BaseEvent[RunHeader]):
    """The first event of every run."""

    type = "run_started"


class RunResumed(BaseEvent[ResumeData]):
    """A process took the run up again. After a failure, this reopens the steps that nothing handled."""

    type = "run_resumed"


class RunPaused(BaseEvent[RestData]):
    """All that is left to do waits for a person."""

    type = "run_paused"


class RunInterrupted(BaseEvent[RestData]):
    """The run's process was asked to stop. A process that is killed leaves no such event."""

    type = "run_interrupted"


class RunFinished(BaseEvent[RunEndData]):
    """The root step has ended."""

    type = "run_finished"


class StepStarted(BaseEvent[StepStartData]):
    """A step began, or began another try."""

    type = "step_started"


class StepNoted(BaseEvent[StepDetail]):
    """A step recorded something that a resume must read back."""

    type = "step_noted"


class StepFinished(BaseEvent[StepEndData]):
    """A step ended, or was skipped."""

    type = "step_finished"


class StepHalted(BaseEvent[HaltData]):
    """A failure is on its way to this step, so nothing new may start below it."""

    type = "halted"


class Charged(BaseEvent[ChargeData]):
    """Tokens and money were spent at this step."""

    type = "charged"


class Retried(BaseEvent[RetryData]):
    """A model call is tried again."""

    type = "retry"


class QuestionAsked(BaseEvent[QuestionData]):
    """A step put a question to a person."""

    type = "question_asked"


class QuestionClosed(BaseEvent[ReplyData]):
    """A question was answered, expired or was withdrawn."""

    type = "question_closed"


Event: TypeAlias = (
    RunStarted
    | RunResumed
    | RunPaused
    | RunInterrupted
    | RunFinished
    | StepStarted
    | StepNoted
    | StepFinished
    | StepHalted
    | Charged
    | Retried
    | QuestionAsked
    | QuestionClosed
)
LastEvent: TypeAlias = RunPaused | RunInterrupted | RunFinished
"""With one of these a process gives a run up."""

_CLASSES: dict[str, type[Event]] = {event_class.type: event_class for event_class in get_args(Event)}


def make_event(run_id: str, seq: int, type: str, path: str, at: int, data: Json) -> Event:
    """Build an event from its stored fields. Raises StoreError if there is no such type."""
    if type not in _CLASSES:
        raise damaged(run_id, f"event {seq} has the unknown type {type!r}")
    return _CLASSES[type](run_id, seq, path, at, data)


def now() -> int:
    """Return the time as events record it, in milliseconds since the epoch."""
    return time.time_ns() // 1_000_000


def timestamp(at: int) -> str:
    """Write such a time in ISO 8601, in UTC."""
    return datetime.fromtimestamp(at // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%S") + f".{at % 1000:03}Z"


def damaged(run_id: str, reason: str) -> StoreError:
    """Make the error for a journal that cannot be read as it stands."""
    return StoreError(f"The record of run {run_id} is damaged: {reason}. See `workbench verify {run_id}`.")
