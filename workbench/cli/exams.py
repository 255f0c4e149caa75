"""`exam`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.commands.debugging import print_report
from workbench.cli.options import Shared, command, json_option
from workbench.cli.session import with_bench
from workbench.display.formatting import COLOURS, GLYPHS
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.analysis import Outcome
    from workbench.api.workbench import Workbench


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
    shared: Shared, name: str | None, repeat: int | None, junit: Path | None, run: str | None, as_json: bool
) -> int:
    """Run the exams: all, or those of one file, agent or task."""
    from workbench import analysis

    if run is not None and (name or repeat or junit):
        raise click.UsageError("--from only writes a task, so it takes no NAME, --repeat or --junit.")

    async def work(bench: "Workbench") -> int:
        if run is not None:
            print_report(await analysis.record_exam(bench, run), analysis.render_recording, as_json)
            return 0
        watched = output.interactive()
        report = await analysis.exam(bench, name, repeat=repeat or 1, on_outcome=_tick if watched else None)
        if watched:
            output.say("")
        print_report(report, analysis.render_exam, as_json)
        if junit:
            _write(junit, analysis.junit(report))
        return 1 if report.failed else 0

    return with_bench(shared, work)


def _tick(outcome: "Outcome") -> None:
    status = "done" if outcome.passed else "failed"
    output.say(GLYPHS[status], COLOURS[status], end="")


def _write(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    except OSError as error:
        raise WorkbenchError(f"Cannot write {file}: {error.strerror}. Give --junit another place.") from None
