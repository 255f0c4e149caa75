"""The public summaries of a run."""

from dataclasses import asdict, dataclass, fields

from workbench.records.events import timestamp
from workbench.values import Json, JsonObject


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    """Input that was neither read from the prompt cache nor written to it."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
        )

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens


@dataclass(frozen=True, slots=True)
class Error:
    kind: str
    message: str

    def to_dict(self) -> JsonObject:
        return {"kind": self.kind, "message": self.message}


@dataclass(frozen=True, slots=True)
class Question:
    """A question that waits for a person."""

    token: str
    run_id: str
    path: str
    question: str
    context: str | None
    options: list[str]
    cardinality: str
    via: list[str]
    """The agents through which it comes, from the top down."""
    to: str
    asked_at: str
    deadline: str | None

    @classmethod
    def asked(cls, run_id: str, path: str, at: int, data: JsonObject) -> "Question":
        """From a `question_asked` event."""
        wording = {key: data[key] for key in ("token", "question", "context", "options", "cardinality", "via", "to")}
        deadline = None if data["deadline"] is None else timestamp(data["deadline"])
        return cls(run_id=run_id, path=path, asked_at=timestamp(at), deadline=deadline, **wording)

    def to_dict(self) -> JsonObject:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Result:
    """Where a run stands."""

    run_id: str
    agent: str
    status: str
    output: Json
    error: Error | None
    pending: list[Question]
    usage: Usage
    cost_micros: int | None
    """None if a model without a price was called."""
    duration_ms: int
    started_at: str
    input: Json
    person: str
    conversation_id: str | None
    scripted: bool
    forked_from: str | None

    def to_dict(self) -> JsonObject:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "error": self.error and self.error.to_dict(),
            "pending": [question.to_dict() for question in self.pending],
            "usage": asdict(self.usage),
        }
