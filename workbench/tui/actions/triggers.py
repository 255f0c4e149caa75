"""The action that shows the triggers, and retries their events."""

from functools import partial

from workbench.display.formatting import SHORT
from workbench.display.text import one_line
from workbench.records.triggers import TriggerEvent
from workbench.tui.actions.asking import Choice, offer
from workbench.tui.actions.reports import open_report
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.state import reports
from workbench.tui.text import DIM, Part

_TITLE_CELLS = 60


async def show(screen: ActionScreen) -> None:
    """Show how each trigger is doing, with its latest events."""
    await open_report(screen, "Triggers", reports.triggers)


def failures(screen: ActionScreen) -> list[TriggerEvent]:
    """Return the newest events that have failed."""
    return [event for status in screen.session.triggers for event in status["failures"]]


async def retry(screen: ActionScreen) -> None:
    """Let the user pick an event that has failed, try it again, and show what came of that."""

    async def take(id: str) -> None:
        await screen.operations.client.retry_event(id)
        await show(screen)

    choices = [
        Choice(
            [Part(one_line(event["title"], _TITLE_CELLS))],
            [Part(f"{event['trigger']} {event['id'][:SHORT]}", DIM)],
            partial(take, event["id"]),
        )
        for event in failures(screen)
    ]
    await offer(screen, "Retry an event", "Which one? `serve` or `triggers --poll` then runs it.", choices)
