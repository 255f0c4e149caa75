"""The commands that set up a cluster's database: `store init` and `store import`."""

import click

from workbench.cli import completion, output
from workbench.cli.options import command, shared_options
from workbench.cli.session import Invocation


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
