"""`diff`, `whatif` and `stats`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

import click

from workbench.cli import completion, output
from workbench.cli.options import Shared, command, json_option
from workbench.cli.session import with_bench
from workbench.values import JsonObject

if TYPE_CHECKING:
    from workbench.analysis import Line
    from workbench.api.workbench import Workbench


class _Report(Protocol):
    def to_dict(self) -> JsonObject: ...


R = TypeVar("R", bound=_Report)

_limit_option = click.option(
    "--limit", type=click.IntRange(1, 2**31), metavar="N", help="Read only the latest N runs. Default: 1000."
)


@command("diff")
@click.argument("a", shell_complete=completion.runs)
@click.argument("b", shell_complete=completion.runs)
@json_option
def diff(shared: Shared, a: str, b: str, as_json: bool) -> int:
    """Compare two runs side by side, from where their paths parted."""
    from workbench import analysis

    async def work(bench: "Workbench") -> None:
        print_report(await analysis.diff(bench, a, b), analysis.render_diff, as_json)

    return with_bench(shared, work)


@command("whatif")
@click.argument("name", shell_complete=completion.agents)
@_limit_option
@json_option
def whatif(shared: Shared, name: str, limit: int | None, as_json: bool) -> int:
    """Find the past runs that today's edges would send another way."""
    from workbench import analysis

    async def work(bench: "Workbench") -> None:
        report = await analysis.whatif(bench, name, limit=limit or analysis.DEFAULT_LIMIT)
        print_report(report, analysis.render_whatif, as_json)

    return with_bench(shared, work)


@command("stats")
@click.argument("name", shell_complete=completion.agents)
@_limit_option
@json_option
def stats(shared: Shared, name: str, limit: int | None, as_json: bool) -> int:
    """Chart each node's failures, time, cost, routes and confidence."""
    from workbench import analysis

    async def work(bench: "Workbench") -> None:
        report = await analysis.stats(bench, name, limit=limit or analysis.DEFAULT_LIMIT)
        print_report(report, analysis.render_stats, as_json)

    return with_bench(shared, work)


def print_report(report: R, render: "Callable[[R, int], list[Line]]", as_json: bool) -> None:
    if as_json:
        output.data(report.to_dict())
    else:
        for line in render(report, output.width()):
            output.line(*line)
