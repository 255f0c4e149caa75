"""The commands under "Other programs": `mcp` and `export`."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import command, json_option, script_option, stub_option
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import count
from workbench.errors import WorkbenchError, needs_extra

if TYPE_CHECKING:
    from workbench.api.client import LocalClient

_SIGNAL_SECONDS = 0.2


@command("mcp")
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=completion.agents)
@click.option(
    "--wait",
    type=click.FloatRange(0, 86_400),
    metavar="SECONDS",
    default=45,
    help="How long a call waits for its run before it returns the run's id. Default: 45.",
)
@click.option("--budget", type=float, metavar="DOLLARS", help="The most that each run may cost.")
@script_option
@stub_option
def mcp(
    invocation: Invocation, names: tuple[str, ...], wait: float, budget: float | None, script: str | None, stub: bool
) -> int:
    """Serve agents as MCP tools, on standard input and output."""
    if not find_spec("mcp"):
        raise WorkbenchError(needs_extra("Serving MCP", "mcp"))
    import asyncio

    from workbench import mcp_server
    from workbench.definitions.parsing.script_file import read_script
    from workbench.definitions.workspace import resolve_path

    replies = None if script is None else read_script(resolve_path(Path(), script))
    options = mcp_server.RunOptions(wait, budget, replies, stub)

    async def work(client: "LocalClient") -> int:
        serving = asyncio.create_task(mcp_server.serve(client, names, options, output.stream(), output.say))
        try:
            # While runs are going a signal only interrupts them, so it has to be looked for.
            while not invocation.signals.received:
                await asyncio.wait([serving], timeout=_SIGNAL_SECONDS)
                if serving.done():
                    serving.result()
                    return 0
            return invocation.signals.exit_code
        finally:
            serving.cancel()
            await asyncio.wait([serving])

    return with_client(invocation, work)


@command("export")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...", shell_complete=completion.runs)
@json_option
def export(invocation: Invocation, runs: tuple[str, ...], as_json: bool) -> int:
    """Send past runs to the OpenTelemetry collector, as traces."""

    async def work(client: "LocalClient") -> None:
        traces = []
        for run_id in [(await client.summary(run)).run_id for run in runs]:
            traces.append(trace := await client.export(run_id))
            if not as_json:
                output.text(f"Sent run {run_id} as trace {trace['trace_id']}, with {count(trace['spans'], 'span')}.")
        if as_json:
            output.data(traces)

    return with_client(invocation, work)
