"""The two ways in which a step ends without an output."""

from workbench.records.enums import ErrorKind, Status
from workbench.records.results import Error
from workbench.records.steps import Ending
from workbench.values import JsonObject, clean_text

# Trying these again would overrule a person or a cap.
_NEVER_RETRIED = frozenset(
    {
        ErrorKind.BUDGET,
        ErrorKind.TOKENS,
        ErrorKind.CONVERSATION_STEPS,
        ErrorKind.CANCELLED,
        ErrorKind.DENIED,
        ErrorKind.FORBIDDEN,
        ErrorKind.ABANDONED,
    }
)


def error_value(error: Error) -> JsonObject:
    """Return the value that stands in for the output of a step whose failure is handled."""
    return {"error": error.to_dict()}


class Failure(Exception):
    """A step failed, was stopped by a cap, or was cancelled."""

    def __init__(
        self, kind: ErrorKind, message: str, *, status: Status = Status.FAILED, caught_at: str | None = None
    ) -> None:
        super().__init__(message)
        self.ending = Ending(status, Error(kind, clean_text(message)))
        self.caught_at = caught_at
        """The path of the error boundary that will catch it. None stands for the nearest, until that is known."""

    @classmethod
    def of(cls, ending: Ending, caught_at: str) -> "Failure":
        """Turn a recorded ending back into an exception."""
        return cls(ending.error.kind, ending.error.message, status=ending.status, caught_at=caught_at)

    @property
    def may_retry(self) -> bool:
        """Whether a node's `retries` apply to this failure."""
        return self.ending.error.kind not in _NEVER_RETRIED

    def as_value(self) -> JsonObject:
        """Return this failure's `error_value`."""
        return error_value(self.ending.error)


class Halted(Exception):
    """Work did not start or go on, because a step above it is already failing."""
