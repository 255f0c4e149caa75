"""What people are told without having to look, and which of `[[notify]]` wants to hear it."""

from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from workbench.definitions.notify import NotifyRule, Occasion
from workbench.definitions.settings import Settings
from workbench.records import events
from workbench.records.state import RunState
from workbench.values import as_text

_KEPT_CHARACTERS = 1000


class Notice(NamedTuple):
    """Something that happened in a run, or to a trigger."""

    kind: Occasion | Literal["alert"]
    """An alert is anything else that someone must know. It goes to every rule for its agent, whatever `on` says."""
    run_id: str
    """Empty for the notice of a trigger."""
    agent: str
    text: str = ""
    """The error, the output or the alert. A question is read from the store when it is sent."""
    token: str | None = None
    to: str | None = None
    """Who is asked."""
    trigger: str | None = None


class Delivery(NamedTuple):
    """A notice on its way to one channel."""

    channel: str
    """The name of the environment variable that holds the URL."""
    notice: Notice
    remind_ms: int | None = None
    times_sent: int = 0


class Backlog(NamedTuple):
    """The deliveries that are due on one channel."""

    channel: str
    oldest_at: int
    newest_at: int


class ChannelStatus(TypedDict):
    """How sending to one URL is going."""

    url_env: str
    waiting: int
    error: str | None


def notice_of(state: RunState, event: events.Event) -> Notice | None:
    """Return the notice of a question, or of a run's end. Other events have none, and nor has a cancel."""
    agent = state.header["agent"]
    if isinstance(event, events.QuestionAsked):
        return Notice("question", state.run_id, agent, token=event.data["token"], to=event.data["to"])
    if isinstance(event, events.RunFinished):
        status, error = event.data["status"], event.data["error"]
        if status in ("done", "failed", "stopped"):
            text = error["message"] if error else as_text(event.data["output"])
            return Notice(status, state.run_id, agent, text[:_KEPT_CHARACTERS])
    return None


def deliveries_of(settings: Settings, notice: Notice) -> list[Delivery]:
    """Return one delivery for each channel that wants the notice, however many of its rules do."""
    rules = [rule for rule in settings.notify if _wants(rule, notice, settings)]
    deliveries = []
    for channel in dict.fromkeys(rule.url_env for rule in rules):
        reminders = [round(rule.remind * 1000) for rule in rules if rule.url_env == channel and rule.remind]
        deliveries.append(Delivery(channel, notice, min(reminders, default=None) if notice.token else None))
    return deliveries


def _wants(rule: NotifyRule, notice: Notice, settings: Settings) -> bool:
    if notice.kind != "alert" and notice.kind not in rule.on:
        return False
    if rule.agents is not None and notice.agent not in rule.agents:
        return False
    if notice.to is None or not rule.addressees:
        return True
    roles = [role for name in rule.addressees if name in settings.people for role in settings.people[name].roles]
    return notice.to in (*rule.addressees, *roles)
