"""`batch`."""

from functools import partial
from typing import TYPE_CHECKING

import click

from workbench.cli import completion
from workbench.cli.options import (
    Shared,
    budget_option,
    command,
    key_option,
    reporting_options,
    script_option,
    stub_option,
)
from workbench.cli.session import with_bench

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench


@command("batch")
@click.argument("name", shell_complete=completion.agents)
@click.argument("file", shell_complete=completion.files)
@click.option("--format", type=click.Choice(["jsonl", "json", "csv", "lines"]), help="Default: by the file's ending.")
@click.option("--concurrency", type=click.IntRange(1), metavar="N", default=8, help="Items at a time. Default: 8.")
@budget_option
@key_option
@script_option
@stub_option
@reporting_options
def batch(
    shared: Shared,
    name: str,
    file: str,
    format: str | None,
    concurrency: int,
    budget: float | None,
    key: str | None,
    script: str | None,
    stub: bool,
    **reporting: bool,
) -> int:
    """Run an agent on each item of FILE (- for standard input)."""
    from workbench.cli.batch_files import read_items
    from workbench.cli.report import Report, noting_a_repeat

    report, items = Report(**reporting), read_items(file, format)

    async def work(bench: "Workbench") -> int:
        start = partial(
            bench.batch, name, items, concurrency=concurrency, budget=budget, key=key, script=script, stub=stub
        )
        return await report.follow(bench, noting_a_repeat(key, items, lambda listener: start(on_event=listener)))

    return with_bench(shared, work)
