"""`prune`."""

from typing import TYPE_CHECKING

import click

from workbench.cli import output
from workbench.cli.options import Shared, command, json_option
from workbench.cli.session import with_bench
from workbench.display.formatting import count

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench


@command("prune")
@click.option("--older-than", default="30d", metavar="AGE", help="Since a run last changed. Default: 30d; 0 for any.")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    default=("done", "cancelled"),
    metavar="STATUS",
    help="Which runs to delete. May be repeated. Default: done and cancelled.",
)
@click.option("--cache", is_flag=True, help="Delete cached results of that age too.")
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@json_option
def prune(shared: Shared, older_than: str, statuses: tuple[str, ...], cache: bool, dry_run: bool, as_json: bool) -> int:
    """Delete old runs and their output folders, and free the disk."""

    async def work(bench: "Workbench") -> None:
        pruned = await bench.prune(older_than, statuses=statuses, cache=cache, dry_run=dry_run)
        runs = count(len(pruned["runs"]), "run")
        if as_json:
            output.data(pruned)
        elif dry_run:
            output.say(f"Would delete {runs}.")
        elif pruned["runs"] or pruned["bytes_freed"]:
            output.say(f"Deleted {runs}, and freed {pruned['bytes_freed'] / 1e6:,.1f} MB.")
        else:
            output.say(f"Nothing to delete that is {' or '.join(statuses)} and older than {older_than}.")
        if pruned["spared"] and not as_json:
            output.say(f"Kept {count(pruned['spared'], 'old run')} that a later fork or conversation needs.")
        for folder in pruned["left"]:
            output.say(f"Could not remove {folder}. Nothing needs it now, so delete it by hand.", "yellow")

    return with_bench(shared, work)
