"""The commands under "Run": `run`, `batch`, `pending`, `answer`, `resume` and `cancel`."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import (
    break_option,
    budget_option,
    command,
    json_option,
    key_option,
    reporting_options,
    script_option,
    since_option,
    stub_option,
)
from workbench.cli.scripts import warn_of_unknown_names
from workbench.cli.session import Invocation, StopSignals, with_client
from workbench.display.formatting import count
from workbench.errors import Conflict, WorkbenchError
from workbench.records.enums import Status
from workbench.values import MAX_INPUT_BYTES, Json, parse_json

if TYPE_CHECKING:
    from workbench.api.client import Client, LocalClient


@command("run")
@click.argument("name", shell_complete=completion.agents)
@click.argument("input", required=False)
@click.option("--input-json", is_flag=True, help="Read the input as JSON.")
@click.option(
    "--attach",
    multiple=True,
    metavar="FILE",
    shell_complete=completion.files,
    help="Give the run an image, a PDF or another file. May be repeated.",
)
@budget_option
@click.option("--conversation", metavar="ID", help="Continue your conversation of this id, or start it.")
@key_option
@script_option
@stub_option
@break_option
@click.option("--detach", is_flag=True, help="On a server or cluster: print the result object at once, and leave.")
@reporting_options
def run(
    invocation: Invocation,
    name: str,
    input: str | None,
    input_json: bool,
    attach: tuple[str, ...],
    budget: float | None,
    conversation: str | None,
    key: str | None,
    script: str | None,
    stub: bool,
    breaks: tuple[str, ...],
    detach: bool,
    **reporting: bool,
) -> int:
    """Run an agent on INPUT, or on standard input."""
    from workbench.cli.report import Reporter, warning_of_a_repeat

    if detach and reporting["stream"]:
        raise click.UsageError("Give --detach or --stream, not both.")
    reporter = Reporter(invocation.signals, **reporting | ({"as_json": True} if detach else {}))
    if input is None and attach and os.isatty(0):
        input = ""  # The files are the input, so nobody is kept waiting to type one.
    text = _read_stdin() if input is None else input
    value = _parse_input(text) if input_json else text

    async def work(client: "LocalClient") -> int:
        await warn_of_unknown_names(client, script)
        start = partial(
            client.run,
            name,
            value,
            attach=attach,
            budget=budget,
            conversation=conversation,
            key=key,
            script=script,
            stub=stub,
            breaks=breaks,
        )
        if not detach:
            return await reporter.follow(client, warning_of_a_repeat(key, value, start))
        if not invocation.server:
            await _require_workers(client)
        detached = warning_of_a_repeat(key, value, partial(start, wait=False))
        return await reporter.finish(client, await detached(on_event=None))

    return with_client(invocation, work)


@command("batch")
@click.argument("name", shell_complete=completion.agents)
@click.argument("file", shell_complete=completion.files)
@click.option("--format", type=click.Choice(["jsonl", "json", "csv", "lines"]), help="Default: by the file's ending.")
@click.option("--encoding", metavar="NAME", help="The file's encoding, such as cp1251. Default: Unicode.")
@click.option("--input", "template", metavar="TEMPLATE", help="Make each input from its `row`, as in '{{row.text}}'.")
@click.option("--concurrency", type=click.IntRange(1), metavar="N", default=8, help="Items at a time. Default: 8.")
@budget_option
@key_option
@script_option
@stub_option
@reporting_options
def batch(
    invocation: Invocation,
    name: str,
    file: str,
    format: str | None,
    encoding: str | None,
    template: str | None,
    concurrency: int,
    budget: float | None,
    key: str | None,
    script: str | None,
    stub: bool,
    **reporting: bool,
) -> int:
    """Run an agent on each item of FILE (- for standard input), or on each file of a folder."""
    from workbench.cli.batch_folder import files_of
    from workbench.cli.report import Reporter, warning_of_a_repeat
    from workbench.definitions.datasets import inputs_from, read_items

    reporter = Reporter(invocation.signals, **reporting)
    files: list[Path] = []
    if file != "-" and os.path.isdir(folder := os.path.expanduser(file)):  # noqa: PTH111, PTH112 (these never raise)
        if format or encoding:
            raise click.UsageError(f"{file} is a folder, and --format and --encoding are for a file of items.")
        files = files_of(Path(folder))
        items: list[Json] = [each.name for each in files]
    else:
        items = read_items(file, format, encoding, warn=partial(output.say, colour="yellow"))
    if template is not None:
        items = inputs_from(_parse_template(template), items)

    async def work(client: "LocalClient") -> int:
        await warn_of_unknown_names(client, script)
        start = partial(
            client.batch,
            name,
            items,
            attach=files,
            concurrency=concurrency,
            budget=budget,
            key=key,
            script=script,
            stub=stub,
        )
        return await reporter.follow(client, warning_of_a_repeat(key, items, start))

    return with_client(invocation, work)


@command("pending")
@click.argument("name", required=False, shell_complete=completion.agents)
@click.option("--no-ask", is_flag=True, help="Only list them, even on a terminal.")
@json_option
def pending(invocation: Invocation, name: str | None, no_ask: bool, as_json: bool) -> int:
    """List open questions, and offer to answer them."""
    from workbench.cli.asking import list_questions

    async def work(client: "LocalClient") -> None:
        questions = await client.pending(name)
        if as_json:
            output.data([question.to_dict() for question in questions])
        elif not questions:
            where = f" in a run of {name!r}" if name else ""
            output.say(f"No question is waiting{where}.")
        else:
            list_questions(questions)
            if output.interactive() and output.on_terminal() and not no_ask:
                await _ask_each(client, name, invocation.signals)
        if due := await client.due():
            output.say(f"{count(len(due), 'paused run')} can go on without an answer: workbench resume --all")

    return with_client(invocation, work)


@command("answer")
@click.argument("token", shell_complete=completion.tokens)
@click.argument("values", nargs=-1, metavar="VALUE...")
@click.option("--none", is_flag=True, help="Choose none of the options of a `multiple` question.")
@click.option("--feedback", metavar="TEXT", help="Say why. It goes to whoever wrote the draft or made the call.")
@click.option("--value", metavar="TEXT", help="Use this text in place of the question's draft.")
@click.option("--value-json", metavar="JSON", help="Use this value in place of the draft, or fill in a form with it.")
@click.option("--edit", is_flag=True, help="Change the draft in $EDITOR first.")
@click.option("--no-resume", is_flag=True, help="Only record the answer, for a later `resume`.")
@reporting_options
def answer(
    invocation: Invocation,
    token: str,
    values: tuple[str, ...],
    none: bool,
    feedback: str | None,
    value: str | None,
    value_json: str | None,
    edit: bool,
    no_resume: bool,
    **reporting: bool,
) -> int:
    """Answer a question, and go on with its run.

    As a text answer, a value or feedback, - reads standard input.
    """
    from workbench.cli.answering import AnswerOptions
    from workbench.cli.drafts import kept_if_refused
    from workbench.cli.report import Reporter

    options = AnswerOptions(token, list(values), none, feedback, value, value_json, edit)
    reporter = Reporter(invocation.signals, **reporting)

    async def work(client: "LocalClient") -> int:
        typed: list[str] = []
        with kept_if_refused(typed):
            reply = await options.reply(client, _read_stdin, typed)
            if invocation.signals.received:  # Ctrl-C, while the text was being written
                raise WorkbenchError("Interrupted, so nothing was sent. The question is still open.")
            if not no_resume:
                return await reporter.follow(client, partial(reply.send, client, token))
            result = await reply.send(client, token, resume=False)
        if reporter.as_json or reporter.stream:
            await reporter.finish(client, result)
        else:
            output.say(f"Recorded. To go on: workbench resume {result.run_id}")
        return 0

    return with_client(invocation, work)


@command("resume")
@click.argument("run", required=False, shell_complete=completion.runs)
@click.option("--all", "every", is_flag=True, help="Every run that is interrupted, answered or timed out.")
@click.option("--failed", is_flag=True, help="Every failed run, but for those that a fork has finished.")
@since_option
@click.option("--dry-run", is_flag=True, help="With --failed: only list the runs.")
@click.option("--budget", type=float, metavar="DOLLARS", help="Raise the run's budget to this.")
@reporting_options
def resume(
    invocation: Invocation,
    run: str | None,
    every: bool,
    failed: bool,
    since: str | None,
    dry_run: bool,
    budget: float | None,
    **reporting: bool,
) -> int:
    """Go on with a run from its last finished call."""
    from workbench.cli.report import Reporter
    from workbench.records.periods import Period

    reporter = Reporter(invocation.signals, **reporting)
    if [run is not None, every, failed].count(True) != 1:
        raise click.UsageError("Name one run, or give --all or --failed. `workbench runs` lists the runs.")
    if (since or dry_run) and not failed:
        raise click.UsageError("--since and --dry-run go with --failed.")
    if run is None:
        if budget is not None:
            raise click.UsageError("--budget raises the cap of one run, so it does not go with --all or --failed.")
        if failed:
            period = Period.parse(since)
            return with_client(invocation, partial(reporter.resume_failed, period=period, dry_run=dry_run))
        return with_client(invocation, reporter.resume_all)

    async def work(client: "LocalClient") -> int:
        return await reporter.follow(client, partial(client.resume, run, budget=budget))

    return with_client(invocation, work)


@command("cancel")
@click.argument("run", shell_complete=completion.runs)
@json_option
def cancel(invocation: Invocation, run: str, as_json: bool) -> int:
    """End a run for good, whichever process has it, or dismiss one that failed."""

    async def work(client: "Client") -> int:
        result = await client.cancel(run)
        if as_json:
            output.data(result.to_dict())
        if result.status == Status.CANCELLED:
            output.say(f"Run {result.run_id} is cancelled.")
            return 0
        if result.status == Status.RUNNING:
            output.say(
                f"Run {result.run_id} is held by a process that does not respond. "
                "It is cancelled when that one does, or on resume."
            )
        else:
            output.say(f"Run {result.run_id} had just ended: {result.status}.")
        return 1

    return with_client(invocation, work)


async def _require_workers(client: "LocalClient") -> None:
    catalog = await client.catalog()
    catalog.require_settings()
    if not (catalog.settings.cluster and catalog.settings.cluster.temporal):
        raise WorkbenchError(
            "--detach needs something else to execute the run: give --server, or set up [cluster] and its workers. "
            "Here the run would stop with this command."
        )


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


def _parse_input(text: str) -> Json:
    try:
        return parse_json(text)
    except ValueError as error:
        raise WorkbenchError(f"The input is not valid JSON: {error}. Mend it, or leave out --input-json.") from None


def _parse_template(text: str) -> Json:
    """Read `--input`. A JSON object is a template for an object, so that a row's quotes cannot break it."""
    try:
        template = parse_json(text)
    except ValueError:
        return text
    return template if isinstance(template, dict) else text


async def _ask_each(client: "LocalClient", name: str | None, signals: StopSignals) -> None:
    """Ask the open questions one by one, and go on with each one's run, until none is left or the person stops."""
    from workbench.cli.inline import InlineQuestion
    from workbench.cli.report import Reporter

    reporter = Reporter(signals, no_ask=True)
    while not signals.received and (questions := await client.pending(name)):
        inline = InlineQuestion(client, questions[0])
        if not await inline.ask(len(questions)):
            return
        try:
            await reporter.follow(client, inline.send)
        except Conflict as conflict:
            output.say(str(conflict), "yellow")
