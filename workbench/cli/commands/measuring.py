"""The commands under "Measure": `exam`, `backtest` and `labels`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.commands.debugging import print_report
from workbench.cli.options import command, csv_option, json_option, require_one_format, since_option
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import COLOURS, GLYPHS, SHORT
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.enums import Status

if TYPE_CHECKING:
    from workbench.api.client import Client, LocalClient
    from workbench.evals import Outcome, RowsEnded

_FILE_TO_WRITE = click.Path(dir_okay=False, writable=True, path_type=Path)
_BAR_CELLS = 20
_TITLE_CELLS = 30


@command("exam")
@click.argument("name", required=False, shell_complete=completion.agents)
@click.option("--repeat", type=click.IntRange(1, 1000), metavar="N", help="Run each task N times. All must pass.")
@click.option("--tier", metavar="NAME", help="Run every agent on this tier.")
@click.option("--budget", type=float, metavar="DOLLARS", help="The most that the whole exam may cost.")
@click.option("--save", type=_FILE_TO_WRITE, metavar="FILE", help="Keep the results of the datasets' rows.")
@click.option(
    "--against",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Compare with saved results, and fail if clearly worse.",
)
@click.option("--junit", type=_FILE_TO_WRITE, metavar="FILE", help="Also write the results as JUnit XML.")
@click.option(
    "--from",
    "run",
    metavar="RUN",
    shell_complete=completion.runs,
    help="Run nothing: write this past run as a task, with its script.",
)
@json_option
def exam(
    invocation: Invocation,
    name: str | None,
    repeat: int | None,
    tier: str | None,
    budget: float | None,
    save: Path | None,
    against: Path | None,
    junit: Path | None,
    run: str | None,
    as_json: bool,
) -> int:
    """Run the exams: all, or those of one file, agent or task."""
    from workbench import evals

    if run is not None and any(given is not None for given in (name, repeat, tier, budget, save, against, junit)):
        raise click.UsageError("--from only writes a task, so it takes no NAME and no option but --json.")

    async def work(client: "LocalClient") -> int:
        if run is not None:
            print_report(await evals.record_exam(client, run), evals.render_recording, as_json)
            return 0
        progress = _ProgressLine()
        try:
            report = await evals.exam(
                client,
                name,
                repeat=repeat or 1,
                tier=tier,
                budget=budget,
                save=save,
                against=against,
                on_outcome=progress.mark,
                on_rows=progress.rows if progress.is_watched else None,
                on_warning=progress.warn,
            )
        finally:
            progress.clear()
            if invocation.signals.received and progress.has_rows:
                output.say("The rows that ended are kept. Run the same exam again, and it goes on from them.")
        print_report(report, evals.render_exam, as_json)
        if junit:
            _write_junit(junit, evals.junit(report))
        return 1 if report.failed else 0

    return with_client(invocation, work)


@command("backtest")
@click.argument("name", shell_complete=completion.agents)
@since_option
@click.option(
    "--limit",
    type=click.IntRange(1, 2**31),
    metavar="N",
    help="Only the latest N inputs. Default: 200, or all since a time.",
)
@click.option("--budget", type=float, metavar="DOLLARS", help="The most that the new model calls may cost.")
@click.option("--dry-run", is_flag=True, help="Pay nothing: only say what it may cost, and what is known without.")
@click.option("--no-ask", is_flag=True, help="Do not ask before paying, even on a terminal.")
@json_option
def backtest(
    invocation: Invocation,
    name: str,
    since: str | None,
    limit: int | None,
    budget: float | None,
    dry_run: bool,
    no_ask: bool,
    as_json: bool,
) -> int:
    """Run past inputs on today's definitions, without acting."""
    from workbench import evals
    from workbench.evals.allowance import Allowance

    allowance = Allowance(budget)

    async def work(client: "LocalClient") -> None:
        progress = _ProgressLine()
        try:
            async with evals.open_backtest(client, name) as tester:
                estimate = await tester.survey(since=since, limit=limit, on_progress=partial(progress.bar, "reading"))
                if estimate.paying:
                    progress.warn(str(estimate))
                    agreed = no_ask or budget is not None or not output.interactive()
                    if not dry_run and (agreed or await _agrees_to_pay()):
                        await tester.pay(allowance, partial(progress.bar, "running"))
        finally:
            progress.clear()
        print_report(tester.report, evals.render_backtest, as_json)
        worth_a_look = [each for each in tester.report.reruns if each.why and each.new_run_id]
        if worth_a_look and not as_json:
            first = min(worth_a_look, key=lambda each: each.verdict != "changed")
            output.line("")
            output.line((f"Compare a pair: workbench diff {first.run_id[:SHORT]} {first.new_run_id:.{SHORT}}", "dim"))

    return with_client(invocation, work)


@command("labels")
@click.argument("name", shell_complete=completion.agents)
@csv_option
@json_option
def labels(invocation: Invocation, name: str, format: str | None, as_json: bool) -> int:
    """Print people's answers to a classifier's doubts, as a dataset."""
    from workbench.analysis.labels import COLUMNS, labels

    require_one_format(format, as_json)

    async def work(client: "Client") -> None:
        found = await labels(client, name)
        rows = [label.to_dict() for label in found]
        if as_json:
            output.data(rows)
        elif format:
            output.csv(COLUMNS, (label.to_cells() for label in found))
        else:
            for row in rows:
                output.data(row, one_line=True)
        if not rows:
            output.say(f"Nobody has settled a doubt of {name} yet. Scripted runs, forks and defaults do not count.")

    return with_client(invocation, work)


class _ProgressLine:
    """One line on a terminal's stderr, which is drawn again as the work goes on."""

    def __init__(self) -> None:
        self.is_watched = sys.stderr.isatty()
        self.has_rows = False
        self._cells = 0

    def mark(self, outcome: "Outcome") -> None:
        """Add a sign for a task that has ended."""
        if self.is_watched and not self.has_rows:
            status = Status.DONE if outcome.passed else Status.FAILED
            output.say(GLYPHS[status], COLOURS[status], end="")
            self._cells += 1

    def rows(self, progress: "RowsEnded") -> None:
        """Show how far a dataset has got."""
        self.has_rows = True
        self.bar(progress.task, progress.ended, progress.rows)

    def bar(self, title: str, ended: int, total: int) -> None:
        """Show a bar in place of whatever the line has."""
        if self.is_watched:
            self.clear()
            filled = _BAR_CELLS * ended // total
            text = f"{one_line(title, _TITLE_CELLS)} {'━' * filled}{'╌' * (_BAR_CELLS - filled)} {ended:,}/{total:,}"
            output.say(text, COLOURS[Status.RUNNING], end="")
            self._cells = len(text)

    def warn(self, message: str) -> None:
        """Print a message that stays."""
        self.clear()
        output.say(message, "yellow")

    def clear(self) -> None:
        """Blank the line."""
        if self._cells:
            click.echo("\r\x1b[K", nl=False, err=True)
            self._cells = 0


async def _agrees_to_pay() -> bool:
    from workbench.threads import in_thread

    output.say("Go on? [y/N] ", end="")
    return (await in_thread(sys.stdin.readline)).strip().lower() in ("y", "yes")


def _write_junit(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    except OSError as error:
        raise WorkbenchError(f"Cannot write {file}: {error.strerror}. Give --junit another place.") from None
