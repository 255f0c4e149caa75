"""`run`, `resume` and `cancel`."""

import os
import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import (
    Shared,
    break_option,
    budget_option,
    command,
    json_option,
    key_option,
    reporting_options,
    script_option,
    stub_option,
)
from workbench.cli.session import with_bench
from workbench.errors import WorkbenchError
from workbench.values import MAX_INPUT_BYTES, Json, parse_json

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench


@command("run")
@click.argument("name", shell_complete=completion.agents)
@click.argument("input", required=False)
@click.option("--input-json", is_flag=True, help="Read the input as JSON.")
@budget_option
@click.option("--conversation", metavar="ID", help="Continue your conversation of this id, or start it.")
@key_option
@script_option
@stub_option
@break_option
@reporting_options
def run(
    shared: Shared,
    name: str,
    input: str | None,
    input_json: bool,
    budget: float | None,
    conversation: str | None,
    key: str | None,
    script: str | None,
    stub: bool,
    breaks: tuple[str, ...],
    **reporting: bool,
) -> int:
    """Run an agent on INPUT, or on standard input."""
    from workbench.cli.report import Report, noting_a_repeat

    report = Report(**reporting)
    text = _read_stdin() if input is None else input
    value = _parse(text) if input_json else text

    async def work(bench: "Workbench") -> int:
        start = partial(
            bench.run,
            name,
            value,
            budget=budget,
            conversation=conversation,
            key=key,
            script=script,
            stub=stub,
            breaks=breaks,
        )
        return await report.follow(bench, noting_a_repeat(key, value, lambda listener: start(on_event=listener)))

    return with_bench(shared, work)


@command("resume")
@click.argument("run", required=False, shell_complete=completion.runs)
@click.option("--all", "every", is_flag=True, help="Every run that is interrupted, answered or timed out.")
@click.option("--budget", type=float, metavar="DOLLARS", help="Raise the run's budget to this.")
@reporting_options
def resume(shared: Shared, run: str | None, every: bool, budget: float | None, **reporting: bool) -> int:
    """Go on with a run from its last finished call."""
    from workbench.cli.report import Report
    from workbench.cli.resume_all import resume_all

    report = Report(**reporting)
    if every == (run is not None):
        raise click.UsageError("Name one run, or give --all. `workbench runs` lists the runs.")
    if run is None:
        if budget is not None:
            raise click.UsageError("--budget raises the cap of one run, so it does not go with --all.")
        return with_bench(shared, lambda bench: resume_all(bench, report))
    return with_bench(
        shared, lambda bench: report.follow(bench, lambda listener: bench.resume(run, budget=budget, on_event=listener))
    )


@command("cancel")
@click.argument("run", shell_complete=completion.runs)
@json_option
def cancel(shared: Shared, run: str, as_json: bool) -> int:
    """End a run for good, whichever process has it."""

    async def work(bench: "Workbench") -> int:
        result = await bench.cancel(run)
        if as_json:
            output.data(result.to_dict())
        outcomes = {
            "cancelled": "is cancelled.",
            "running": "is held by a process that does not respond. It is cancelled when that one does, or on resume.",
        }
        output.say(f"Run {result.run_id} {outcomes.get(result.status, f'had just ended: {result.status}.')}")
        return 0 if result.status == "cancelled" else 1

    return with_bench(shared, work)


def _read_stdin() -> str:
    from workbench.definitions.parsing.decoding import decode_text

    if sys.stdin is None:
        return ""
    if os.isatty(0):
        output.say("Type the input, then Ctrl-D on a line of its own.", "dim")
    data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise WorkbenchError("The input is over the limit of 16 MB. Put it in a file for a tool to read.")
    try:
        return decode_text(data).removesuffix("\n")
    except ValueError as error:
        raise WorkbenchError(f"The input cannot be read: {error}") from None


def _parse(text: str) -> Json:
    try:
        return parse_json(text)
    except ValueError as error:
        raise WorkbenchError(f"The input is not valid JSON: {error}. Mend it, or leave out --input-json.") from None
