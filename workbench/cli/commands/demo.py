"""The command `demo`."""

import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import launch, output
from workbench.cli.options import command, reporting_options
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import count
from workbench.errors import NotFound, WorkbenchError, suggest

if TYPE_CHECKING:
    from workbench.api.client import LocalClient
    from workbench.records.results import Result
    from workbench.records.views import Listener

_AUTONOMY = "autonomy"


@command("demo")
@click.argument("name", required=False)
@reporting_options
def demo(invocation: Invocation, name: str | None, **reporting: bool) -> int:
    """Try the bundled examples, with scripted replies and no key."""
    from workbench.api.examples import STARTER, add_trigger, bundled_examples, demo_workspace, examples_in

    names = [*(example.name for example in bundled_examples()), _AUTONOMY]
    name = name or STARTER
    if name not in names:
        raise NotFound(f"There is no example {name!r}.{suggest(name, names)} The examples: {', '.join(names)}.")
    if name == _AUTONOMY:
        return _show_autonomy(invocation)
    workspace, remarks = demo_workspace()
    example = next(example for example in examples_in(workspace) if example.name == name)
    has_trigger = add_trigger(workspace, example)
    for remark in remarks:
        output.say(remark, "yellow")
    if launch.has_screen() and not any(reporting.values()):
        if has_trigger:
            _take_mail_before_the_tui(workspace, invocation)
        launch.open_tui(workspace, invocation, demo=True, agent=example.agent)
        output.say(f"The demo's files and runs are in {workspace}. `workbench init` starts a workspace of your own.")
        return 0

    from workbench.cli.report import Reporter

    output.say(f"This demo of {name} is scripted: its tools really run, but its model replies are written in advance.")
    output.say("To use a real model: `workbench init --examples`, set ANTHROPIC_API_KEY, then `workbench run`.")
    output.say(f"To look at this run afterwards: workbench --dir {shlex.quote(str(workspace))}")
    reporter = Reporter(invocation.signals, **reporting)

    async def work(client: "LocalClient") -> int:
        if has_trigger:
            return await reporter.follow(client, partial(_take_mail, client))
        start = partial(client.run, example.agent, example.inputs[0], script=example.script)
        return await reporter.follow(client, start)

    return with_client(replace(invocation, dir=str(workspace)), work)


async def _take_mail(client: "LocalClient", on_event: "Listener | None" = None) -> "Result":
    """Run all that waits in the example's folder, and return the first run. Its events are past by then."""
    output.say("Taking the mail that waits in the example's folder…")
    run_ids = await client.poll_triggers()
    if not run_ids:
        [trigger] = await client.triggers()
        raise WorkbenchError(f"The demo's trigger started no run. {trigger['error'] or ''}")
    output.say(f"It started {count(len(run_ids), 'run')}.")
    return await client.result(run_ids[0])


def _take_mail_before_the_tui(workspace: Path, invocation: Invocation) -> None:
    """Do without `with_client`, which takes stdout from the TUI."""
    import asyncio

    from workbench.api.connect import open_local

    async def work() -> None:
        async with open_local(workspace, person=invocation.person) as client:
            await _take_mail(client)

    asyncio.run(work())


def _show_autonomy(invocation: Invocation) -> int:
    from workbench.evals import autonomy_demo

    workspace = autonomy_demo.write_workspace()
    output.say("The messages are generated, and the person is simulated. The graph really runs.\n")

    async def work(client: "LocalClient") -> None:
        output.line((autonomy_demo.HEADING, "dim"))
        async for round in autonomy_demo.simulate(client):
            output.line(*autonomy_demo.render_round(round))
        output.say(f"\nFor the evidence: workbench --dir {shlex.quote(str(workspace))} stats {autonomy_demo.GRAPH}")

    return with_client(replace(invocation, dir=str(workspace), person=autonomy_demo.PERSON), work)
