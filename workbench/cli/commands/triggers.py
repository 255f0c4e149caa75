"""The command `triggers`."""

from typing import TYPE_CHECKING

import click

from workbench.cli import output
from workbench.cli.options import command, json_option
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, count
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.api.client import Client, LocalClient
    from workbench.records.triggers import TriggerEvent, TriggerStatus


@command("triggers")
@click.argument("name", required=False)
@click.option("--poll", is_flag=True, help="Take what is waiting once, run it and exit.")
@click.option("--retry", metavar="EVENT", multiple=True, help="Try an event again, or with `all`, each that failed.")
@click.option("--dismiss", metavar="EVENT", multiple=True, help="Give an event up, or with `all`, each that failed.")
@click.option("--limit", type=click.IntRange(1, 10**6), metavar="N", default=20, help="Events to list. Default: 20.")
@json_option
def triggers(
    invocation: Invocation,
    name: str | None,
    poll: bool,
    retry: tuple[str, ...],
    dismiss: tuple[str, ...],
    limit: int,
    as_json: bool,
) -> int:
    """List the triggers, or with NAME one of them and its latest events."""

    async def work(client: "LocalClient") -> int:
        for id in await _event_ids(client, name, dismiss):
            _tell(await client.dismiss_event(id))
        for id in await _event_ids(client, name, retry):
            _tell(await client.retry_event(id))
        if poll:
            await _poll(client, name)
        statuses = await client.triggers(name)
        events = [] if name is None else await client.trigger_events(name, limit=limit)
        if not as_json:
            _print(statuses, events)
        elif name is None:
            output.data(statuses)
        else:
            output.data({**statuses[0], "events": events})
        if invocation.signals.received:
            return invocation.signals.exit_code
        return 1 if poll and any(status["error"] for status in statuses) else 0

    if "all" in retry and "all" in dismiss:
        raise WorkbenchError("Give `all` to --retry or to --dismiss, not to both.")
    return with_client(invocation, work)


async def _event_ids(client: "Client", name: str | None, given: tuple[str, ...]) -> list[str]:
    ids = [id for id in given if id != "all"]
    if "all" in given:
        for status in await client.triggers(name):
            failed = await client.trigger_events(status["name"], state="failed", limit=None)
            ids += [event["id"] for event in reversed(failed)]
    return ids


def _tell(event: "TriggerEvent") -> None:
    outcomes = {
        "waiting": "waits for `serve` or `triggers --poll` to run it.",
        "started": "already has its run.",
        "ignored": f"is ignored. {event['reason']}",
        "failed": f"failed again. {event['reason']}",
    }
    output.say(f"Event {event['id'][:SHORT]} {outcomes[event['state']]}")


async def _poll(client: "LocalClient", name: str | None) -> None:
    run_ids = await client.poll_triggers(name)
    for run_id in run_ids:
        run = await client.summary(run_id)
        output.say(f"{GLYPHS[run.status]} {run_id[:SHORT]} {run.agent} {run.status}", COLOURS[run.status])
    output.say(f"{count(len(run_ids), 'run')}.", "dim")


def _print(statuses: "list[TriggerStatus]", events: "list[TriggerEvent]") -> None:
    from workbench.display.triggers import render_triggers

    for line in render_triggers(statuses, events, output.width()):
        output.line(*line)
