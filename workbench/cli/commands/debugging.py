"""The commands under "Debug": `fork`, `diff`, `whatif`, `stats` and `exam`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

import click

from workbench.cli import completion, output
from workbench.cli.options import break_option, budget_option, command, json_option, reporting_options, script_option
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import COLOURS, GLYPHS
from workbench.errors import WorkbenchError
from workbench.records.enums import Status
from workbench.values import Json, JsonObject, parse_json

if TYPE_CHECKING:
    from workbench.api.client import Client, LocalClient
    from workbench.display.lines import Line
    from workbench.evals import Outcome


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

    async def work(client: "Client") -> None:
        _print_report(await analysis.diff(client, a, b), analysis.render_diff, as_json)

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
        _print_report(report, analysis.render_whatif, as_json)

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
        _print_report(report, analysis.render_stats, as_json)

    return with_client(invocation, work)


@command("exam")
@click.argument("name", required=False, shell_complete=completion.agents)
@click.option("--repeat", type=click.IntRange(1, 1000), metavar="N", help="Run each task N times. All must pass.")
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help="Also write the results as JUnit XML.",
)
@click.option(
    "--from",
    "run",
    metavar="RUN",
    shell_complete=completion.runs,
    help="Run nothing: write this past run as a task, with its script.",
)
@json_option
def exam(
    invocation: Invocation, name: str | None, repeat: int | None, junit: Path | None, run: str | None, as_json: bool
) -> int:
    """Run the exams: all, or those of one file, agent or task."""
    from workbench import evals

    if run is not None and (name or repeat or junit):
        raise click.UsageError("--from only writes a task, so it takes no NAME, --repeat or --junit.")

    async def work(client: "LocalClient") -> int:
        if run is not None:
            _print_report(await evals.record_exam(client, run), evals.render_recording, as_json)
            return 0
        watched = output.interactive()
        report = await evals.exam(client, name, repeat=repeat or 1, on_outcome=_print_mark if watched else None)
        if watched:
            output.say("")
        _print_report(report, evals.render_exam, as_json)
        if junit:
            _write_junit(junit, evals.junit(report))
        return 1 if report.failed else 0

    return with_client(invocation, work)


def _print_report(report: R, render: "Callable[[R, int], list[Line]]", as_json: bool) -> None:
    if as_json:
        output.data(report.to_dict())
    else:
        for line in render(report, output.width()):
            output.line(*line)


def _print_mark(outcome: "Outcome") -> None:
    status = Status.DONE if outcome.passed else Status.FAILED
    output.say(GLYPHS[status], COLOURS[status], end="")


def _write_junit(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    except OSError as error:
        raise WorkbenchError(f"Cannot write {file}: {error.strerror}. Give --junit another place.") from None


def _parse_output(text: str) -> Json:
    try:
        return parse_json(text)
    except ValueError as error:
        raise WorkbenchError(f"--output is not valid JSON: {error}. Text needs its quotes, as in '\"bug\"'.") from None
