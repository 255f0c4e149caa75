"""`fork`."""

from typing import TYPE_CHECKING

import click

from workbench.cli import completion
from workbench.cli.options import Shared, break_option, budget_option, command, reporting_options, script_option
from workbench.cli.session import with_bench
from workbench.errors import WorkbenchError
from workbench.values import Json, parse_json

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench


@command("fork")
@click.argument("run", shell_complete=completion.runs)
@click.option("--at", metavar="PATH", help="The step to run again, as `show` names it.")
@click.option("--output", metavar="JSON", help="Give the step this output, or a question this answer, instead.")
@click.option("--failed", is_flag=True, help="In place of --at: run the failed items of a batch again.")
@budget_option
@script_option
@break_option
@reporting_options
def fork(
    shared: Shared,
    run: str,
    at: str | None,
    output: str | None,
    failed: bool,
    budget: float | None,
    script: str | None,
    breaks: tuple[str, ...],
    **reporting: bool,
) -> int:
    """Start a new run from a step of an old one, on today's definitions."""
    from workbench.api.client import RUN_AGAIN
    from workbench.cli.report import Report

    if at is None and not failed:
        raise click.UsageError(
            "Say where to fork: --at PATH, or --failed for a batch. `workbench show` lists the paths."
        )
    report, given = Report(**reporting), RUN_AGAIN if output is None else _parse(output)

    async def work(bench: "Workbench") -> int:
        return await report.follow(
            bench,
            lambda listener: bench.fork(
                run, at, output=given, failed=failed, budget=budget, script=script, breaks=breaks, on_event=listener
            ),
        )

    return with_bench(shared, work)


def _parse(text: str) -> Json:
    try:
        return parse_json(text)
    except ValueError as error:
        raise WorkbenchError(f"--output is not valid JSON: {error}. Text needs its quotes, as in '\"bug\"'.") from None
