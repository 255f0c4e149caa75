"""The commands under "Debug": `fork`, `diff`, `whatif` and `stats`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeVar

import click

from workbench.cli import completion, output
from workbench.cli.options import break_option, budget_option, command, json_option, reporting_options, script_option
from workbench.cli.scripts import warn_of_unknown_names
from workbench.cli.session import Invocation, with_client
from workbench.errors import NotFound, WorkbenchError
from workbench.values import Json, JsonObject, parse_json

if TYPE_CHECKING:
    from workbench.api.client import Client, LocalClient
    from workbench.display.lines import Line


class _Report(Protocol):
    def to_dict(self) -> JsonObject: ...


R = TypeVar("R", bound=_Report)

_runs_read_option = click.option(
    "--limit", type=click.IntRange(1, 2**31), metavar="N", help="Read only the latest N runs. Default: 1000."
)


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
    invocation: Invocation,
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
    from workbench.cli.report import Reporter

    if at is None and not failed:
        raise click.UsageError(
            "Say where to fork: --at PATH, or --failed for a batch. `workbench show` lists the paths."
        )
    reporter = Reporter(invocation.signals, **reporting)
    given = RUN_AGAIN if output is None else _parse_output(output)

    async def work(client: "LocalClient") -> int:
        await warn_of_unknown_names(client, script)
        start = partial(client.fork, run, at, output=given, failed=failed, budget=budget, script=script, breaks=breaks)
        return await reporter.follow(client, start)

    return with_client(invocation, work)


@command("diff")
@click.argument("a", shell_complete=completion.runs)
@click.argument("b", shell_complete=completion.runs)
@json_option
def diff(invocation: Invocation, a: str, b: str, as_json: bool) -> int:
    """Compare two runs side by side, from where their paths parted."""
    from workbench import analysis

    async def work(client: "LocalClient") -> None:
        found: analysis.Diff | None
        try:
            found = await analysis.diff(client, a, b)
        except NotFound:
            if invocation.server:  # Backtests are kept in a workspace.
                raise
            from workbench.evals import backtest_diff

            if (found := await backtest_diff(client, a, b)) is None:
                raise
        print_report(found, analysis.render_diff, as_json)

    return with_client(invocation, work)


@command("whatif")
@click.argument("name", shell_complete=completion.agents)
@_runs_read_option
@json_option
def whatif(invocation: Invocation, name: str, limit: int | None, as_json: bool) -> int:
    """Find the past runs that today's edges would send another way."""
    from workbench import analysis

    async def work(client: "Client") -> None:
        report = await analysis.whatif(client, name, limit=limit or analysis.DEFAULT_LIMIT)
        print_report(report, analysis.render_whatif, as_json)

    return with_client(invocation, work)


@command("stats")
@click.argument("name", shell_complete=completion.agents)
@_runs_read_option
@json_option
def stats(invocation: Invocation, name: str, limit: int | None, as_json: bool) -> int:
    """Chart each node's failures, time, cost, routes and confidence."""
    from workbench import analysis

    async def work(client: "Client") -> None:
        report = await analysis.stats(client, name, limit=limit or analysis.DEFAULT_LIMIT)
        print_report(report, analysis.render_stats, as_json)

    return with_client(invocation, work)


def print_report(report: R, render: "Callable[[R, int], list[Line]]", as_json: bool) -> None:
    """Print a report as JSON, or drawn for the terminal."""
    if as_json:
        output.data(report.to_dict())
    else:
        for line in render(report, output.width()):
            output.line(*line)


def _parse_output(text: str) -> Json:
    try:
        return parse_json(text)
    except ValueError as error:
        raise WorkbenchError(f"--output is not valid JSON: {error}. Text needs its quotes, as in '\"bug\"'.") from None
