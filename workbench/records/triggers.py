"""What is known of triggers: the events that they received, and how each trigger is doing."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from typing_extensions import TypedDict

from workbench.errors import WorkbenchError
from workbench.records.attachments import Attachment
from workbench.values import JsonObject

EventState: TypeAlias = Literal["waiting", "started", "ignored", "failed"]
"""`failed` says that no run could be made of the event. How a run went is the run's own status."""


class Arrival(NamedTuple):
    """One event as its source gave it."""

    identity: str
    """What a repeat of it would have too, such as its Message-ID."""
    title: str
    data: JsonObject
    """What `when`, `input` and `key` read as `input`."""
    files: Sequence[Attachment] = ()
    fault: str | None = None
    """Why it should not run as it is. A retry runs what there is of it."""
    passed_over: str | None = None
    """Why it needs no run, whatever the trigger's `when` says."""


class Judgement(NamedTuple):
    """What is to become of an event."""

    key: str
    """An event with the same key is a repeat."""
    state: EventState
    reason: str | None = None


class TriggerEvent(TypedDict):
    """An event that a trigger received, and what became of it."""

    id: str
    """Its run gets the same id."""
    trigger: str
    title: str
    received_at: str
    state: EventState
    reason: str | None
    """Why it was ignored or has failed."""
    run_id: str | None


class RefusedDelivery(TypedDict):
    """A delivery to a webhook that was turned away for its signature."""

    at: str
    reason: str


class TriggerStatus(TypedDict):
    """A line in the list of triggers."""

    name: str
    source: str
    agent: str
    error: str | None
    """Why the trigger cannot work at present."""
    last_poll: str | None
    last_event: TriggerEvent | None
    last_refused: RefusedDelivery | None
    waiting: int
    failed: int
    failures: list[TriggerEvent]
    """The newest of the events that have failed."""
    daily_budget_micros: int | None
    used_today_micros: int | None
    """What today's runs have spent or hold in reserve, if there is a daily budget."""


class Challenge(NamedTuple):
    """A sender's test of a webhook's address, which is answered by sending the text back."""

    text: str


class BadSignature(WorkbenchError):
    """A delivery to a webhook is not signed with the trigger's secret, or was signed too long ago."""
