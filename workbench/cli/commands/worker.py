"""The command `worker`."""

from typing import TYPE_CHECKING

import click

from workbench.cli import output
from workbench.cli.options import command
from workbench.cli.session import Invocation, with_client

if TYPE_CHECKING:
    from workbench.api.client import LocalClient


@command("worker")
@click.option(
    "--max-runs", type=click.IntRange(1), metavar="N", default=64, help="How many runs work at once. Default: 64."
)
def worker(invocation: Invocation, max_runs: int) -> int:
    """Execute the cluster's runs. When stopped, hand them back."""
    import asyncio

    from workbench.api.warming import warm_up
    from workbench.cli.log_writer import writing_log
    from workbench.display.log_lines import run_line

    async def work(client: "LocalClient") -> int:
        with writing_log(output.stream().fileno()) as log:
            client.report_runs(lambda result: log(run_line(result)))
            warming = asyncio.create_task(warm_up(client))
            try:
                await client.work(max_runs, output.say)
            finally:
                warming.cancel()
        return invocation.signals.exit_code

    return with_client(invocation, work)
