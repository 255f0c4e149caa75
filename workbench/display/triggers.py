"""Puts triggers and their events into words, for the command line and the TUI."""

from collections.abc import Sequence

from workbench.display.formatting import SHORT, count, local_time, money
from workbench.display.lines import Line, Segment, heading, paragraph, table
from workbench.records.triggers import TriggerEvent, TriggerStatus

_MAKING_ROOM = (
    "A paused or stopped run keeps its whole budget reserved. "
    "If the day has no room, answer or cancel such runs, or raise daily_budget."
)
_COLOURS = {"waiting": "yellow", "started": "green", "ignored": "dim", "failed": "red"}


def render_triggers(statuses: Sequence[TriggerStatus], events: Sequence[TriggerEvent], width: int) -> list[Line]:
    """Draw a table of the triggers, whatever someone should know of each, and then these events."""
    if not statuses:
        return paragraph("There are no triggers. Add one under [triggers.NAME] in workbench.toml.", width)
    titles = ["trigger", "source", "agent", "state", "last poll", "last event"]
    lines = table(titles, [_row(status) for status in statuses], width)
    for status in statuses:
        if details := _details(status, width):
            lines += [*heading(status["name"], width), *details]
    if any(status["failed"] for status in statuses):
        advice = "Mend the cause, then: workbench triggers --retry EVENT (or all). To give one up: --dismiss EVENT"
        lines += [[], *paragraph(advice, width, "dim")]
    for status in statuses:
        own = [event for event in events if event["trigger"] == status["name"] and event not in status["failures"]]
        if own:
            title = "Other events" if status["failures"] else "Latest events"
            lines += [*heading(f"{title} of {status['name']}", width), *_event_lines(own, width)]
    return lines


def _event_lines(events: Sequence[TriggerEvent], width: int) -> list[Line]:
    """Draw a line for each event, with its reason below it."""
    rows: list[list[str | Segment]] = [
        [event["id"][:SHORT], local_time(event["received_at"]), _state(event), event["title"]] for event in events
    ]
    lines = []
    for event, line in zip(events, table([], rows, width) if rows else [], strict=True):
        lines.append(line)
        if event["reason"]:
            lines += paragraph(event["reason"], width, indent=SHORT + 2)
    return lines


def _state(event: TriggerEvent) -> Segment:
    return event["state"], _COLOURS[event["state"]]


def _row(status: TriggerStatus) -> list[str | Segment]:
    state = ("ok", "green")
    if status["error"]:
        state = ("cannot work", "red")
    elif status["failed"]:
        state = (f"{status['failed']:,} failed", "red")
    elif status["waiting"]:
        state = (f"{status['waiting']:,} waiting", "yellow")
    last_poll = local_time(status["last_poll"]) if status["last_poll"] else "-"
    last_event = "-"
    if event := status["last_event"]:
        last_event = f"{local_time(event['received_at'])} {event['state']} {event['title']}"
    return [status["name"], status["source"], status["agent"], state, last_poll, last_event]


def _details(status: TriggerStatus, width: int) -> list[Line]:
    lines = []
    if status["error"]:
        lines += paragraph(status["error"], width, "red")
    if refused := status["last_refused"]:
        lines += paragraph(f"A delivery was refused at {local_time(refused['at'])}. {refused['reason']}", width)
    if status["daily_budget_micros"] is not None:
        used = money(status["used_today_micros"])
        lines += paragraph(f"{used} of today's {money(status['daily_budget_micros'])} is spent or reserved.", width)
    if status["waiting"]:
        lines += paragraph(f"Waiting for a run: {count(status['waiting'], 'event')}.", width, "yellow")
    if status["waiting"] and status["daily_budget_micros"] is not None and not status["error"]:
        lines += paragraph(_MAKING_ROOM, width)
    lines += _event_lines(status["failures"], width)
    if unlisted := status["failed"] - len(status["failures"]):
        lines += paragraph(f"And {unlisted:,} more that failed.", width, "dim")
    return lines
