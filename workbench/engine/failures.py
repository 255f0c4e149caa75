"""The two ways in which a step ends without an output."""

from workbench.records.enums import ErrorKind, Status
from workbench.records.results import Error
from workbench.records.steps import Ending
from workbench.values import JsonObject, clean_text

# Trying these again would overrule a person or a cap.
_FINAL_KINDS = {"budget", "tokens", "conversation_steps", "cancelled", "denied", "forbidden", "abandoned"}


class Failure(Exception):
    """A step failed, was stopped by a cap, or was cancelled."""

    def __init__(self, kind: str, message: str, *, status: str = "failed", caught_at: str | None = None) -> None:
        super().__init__(message)
        self.ending = Ending(Status(status), Error(ErrorKind(kind), clean_text(message)))
        self.caught_at = caught_at
        """The step where it stops rising. None until it is known, which means the nearest one that catches."""

    @classmethod
    def of(cls, ending: Ending, caught_at: str) -> "Failure":
        return cls(ending.error.kind, ending.error.message, status=ending.status, caught_at=caught_at)

    @property
    def may_retry(self) -> bool:
        return self.ending.error.kind not in _FINAL_KINDS

    def as_value(self) -> JsonObject:
        return {"error": self.ending.error.to_dict()}


class Halted(Exception):
    """Work that did not start or go on, because a step above it is already failing."""
