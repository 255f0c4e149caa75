"""What a run gives its caller: the `Result`, with its open questions, usage and error."""

import re
from dataclasses import asdict, dataclass
from typing import Generic

from typing_extensions import TypeVar

from workbench.records.enums import Cardinality, ErrorKind, Status
from workbench.records.events import timestamp
from workbench.records.payloads import CallData, ErrorData, QuestionData, RunHeader, UsageData
from workbench.values import Json, JsonObject

OutputT = TypeVar("OutputT", default=Json, covariant=True)
"""The `output_type` that a caller asked for."""

# Recoveries, and the approvals that format 1 of the store holds, have no `call`, and are known by their wording.
_AUDIT_NOTICE = "The model's guess is hidden, because your own answer is what tests whether it can be trusted."
_FORMAT_1_APPROVAL = re.compile(r"Allow (\S+) with these arguments\?")
_RECOVERY = re.compile(r"(?:The (?:original run|related run \w+) already called )?([^\s:]+)")


@dataclass(frozen=True, slots=True)
class Usage:
    """Counts of tokens."""

    input_tokens: int = 0
    """Input that was neither read from the prompt cache nor written to it."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cache_read_tokens=self.cache_read_tokens + other.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
        )

    @property
    def total(self) -> int:
        """The tokens of all four kinds together."""
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens

    def to_dict(self) -> UsageData:
        """Return the counts as JSON."""
        return {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cache_read_tokens": self.cache_read_tokens,
            "cache_write_tokens": self.cache_write_tokens,
        }


@dataclass(frozen=True, slots=True)
class Error:
    """Why a run or a step has no output."""

    kind: ErrorKind
    message: str

    @classmethod
    def from_dict(cls, data: ErrorData) -> "Error":
        """Read an error as the journal stores it."""
        return cls(ErrorKind(data["kind"]), data["message"])

    def to_dict(self) -> ErrorData:
        """Return the error as JSON."""
        return {"kind": str(self.kind), "message": self.message}


def error_data(error: Error | None) -> ErrorData | None:
    """Return an error as JSON, or null if there is none."""
    return None if error is None else error.to_dict()


@dataclass(frozen=True, slots=True)
class Question:
    """A question that waits for a person."""

    token: str
    run_id: str
    path: str
    question: str
    context: str | None
    options: list[str]
    cardinality: Cardinality
    via: list[str]
    """The agents through which it comes, from the top down."""
    to: str
    asked_at: str
    deadline: str | None
    draft: Json = None
    """What the person may edit. An approval's draft is the call's arguments."""
    schema: JsonObject | None = None
    """The JSON Schema that the value must fit."""
    call: CallData | None = None
    """The call as it was recorded with the question. `about` knows it for older questions too."""
    notice: str | None = None
    """What the person should know about the question itself: that a model's guess is hidden, and why."""

    @property
    def takes_value(self) -> bool:
        """Whether an answer may come with a value."""
        return self.draft is not None or self.schema is not None

    @property
    def about(self) -> CallData | None:
        """The tool call that the question is about, if it is an approval or a recovery."""
        if self.call:
            return self.call
        step = self.path.rpartition("/")[2].partition("#")[0]
        if step == "approval" and (found := _FORMAT_1_APPROVAL.fullmatch(self.question)):
            return {"purpose": "approval", "tool": found[1]}
        is_recovery = step == "recovery" and self.options == ["retry", "skip", "fail"]
        if is_recovery and (found := _RECOVERY.match(self.question)):
            return {"purpose": "recovery", "tool": found[1]}
        return None

    @classmethod
    def asked(cls, run_id: str, path: str, at: int, data: QuestionData) -> "Question":
        """Build the question from the fields of its `question_asked` event."""
        return cls(
            token=data["token"],
            run_id=run_id,
            path=path,
            question=data["question"],
            context=data["context"],
            options=data["options"],
            cardinality=data["cardinality"],
            via=data["via"],
            to=data["to"],
            asked_at=timestamp(at),
            deadline=None if data["deadline"] is None else timestamp(data["deadline"]),
            draft=data.get("draft"),
            schema=data.get("schema"),
            call=data.get("call"),
            notice=_AUDIT_NOTICE if "audit" in data else None,
        )

    def to_dict(self) -> JsonObject:
        """Return the question object that `--json` prints."""
        shown = asdict(self)
        for key in ("draft", "schema", "call", "notice"):
            if shown[key] is None:
                del shown[key]
        return shown


@dataclass(frozen=True, slots=True)
class Result(Generic[OutputT]):
    """Where a run stands."""

    run_id: str
    agent: str
    status: Status
    output: OutputT
    """None until the run is done."""
    error: Error | None
    pending: list[Question]
    usage: Usage
    cost_micros: int | None
    """Millionths of a dollar, or None if a model without a price was called."""
    duration_ms: int
    started_at: str
    input: Json
    person: str
    conversation_id: str | None
    scripted: bool
    forked_from: str | None
    queued: bool = False
    """Whether it waits for a place to work in. Its status is then `running`."""
    held_up: str | None = None
    """Why a cluster is not going on with it."""

    @classmethod
    def of(
        cls,
        run_id: str,
        header: RunHeader,
        *,
        status: Status,
        output: Json,
        error: Error | None,
        pending: list[Question],
        usage: Usage,
        cost_micros: int | None,
        started_at: int,
        updated_at: int,
        now: int,
        queued: bool = False,
        held_up: str | None = None,
    ) -> "Result":
        """Build a result. A run that is running or paused has lasted until `now`, any other until its last event."""
        until = now if status in (Status.RUNNING, Status.PAUSED) else updated_at
        fork = header.get("forked_from")
        return cls(
            run_id=run_id,
            agent=header["agent"],
            status=status,
            output=output,
            error=error,
            pending=pending,
            usage=usage,
            cost_micros=cost_micros,
            duration_ms=until - started_at,
            started_at=timestamp(started_at),
            input=header["input"],
            person=header["person"],
            conversation_id=header["conversation_id"],
            scripted=header["scripted"],
            forked_from=fork["run_id"] if fork else None,
            queued=queued,
            held_up=held_up,
        )

    def to_dict(self) -> JsonObject:
        """Return the result object that `--json` prints."""
        shown: JsonObject = {
            "run_id": self.run_id,
            "agent": self.agent,
            "status": self.status.value,
            "output": self.output,
            "error": error_data(self.error),
            "pending": [question.to_dict() for question in self.pending],
            "usage": self.usage.to_dict(),
            "cost_micros": self.cost_micros,
            "duration_ms": self.duration_ms,
            "started_at": self.started_at,
            "input": self.input,
            "person": self.person,
            "conversation_id": self.conversation_id,
            "scripted": self.scripted,
            "forked_from": self.forked_from,
        }
        if self.queued:
            shown["queued"] = True
        if self.held_up:
            shown["held_up"] = self.held_up
        return shown
