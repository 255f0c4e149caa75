"""The commands under "Cluster": `worker`, `store init` and `store import`."""

from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import command, shared_options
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


@command("init")
def init(invocation: Invocation) -> None:
    """Make the store in the database that [cluster] names, or bring it up to date."""
    from workbench.api.cluster.setup import prepare_store
    from workbench.definitions.workspace import find_workspace

    prepared = prepare_store(find_workspace(invocation.dir))
    output.say(f"The store in {prepared.database} is {'ready' if prepared.changed else 'already up to date'}.")


@command("import")
@click.argument("folder", metavar="[DIR]", required=False, shell_complete=completion.folders)
def import_(invocation: Invocation, folder: str | None) -> None:
    """Copy the SQLite store in DIR (the state folder if left out) into the empty database."""
    import asyncio
    import gc

    from workbench.api.cluster.setup import import_store
    from workbench.definitions.workspace import find_workspace
    from workbench.display.formatting import count

    gc.enable()
    imported = asyncio.run(import_store(find_workspace(invocation.dir), folder))
    source = output.short_path(imported.source)
    output.say(f"Copied {count(imported.runs, 'run')} from {source} to {imported.database}.")
    output.say("`workbench verify` checks them. The file is no longer used, and can be kept as a backup.")


@click.group("store", commands=[init, import_])
@shared_options
def store() -> None:
    """Prepare a cluster's PostgreSQL database, or move runs into it."""
