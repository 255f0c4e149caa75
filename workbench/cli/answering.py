"""`pending` and `answer`."""

from functools import partial
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import Shared, command, json_option, reporting_options
from workbench.cli.session import with_bench
from workbench.display.formatting import SHORT, count
from workbench.errors import Conflict

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench
    from workbench.records.results import Question, Result
    from workbench.records.views import Listener


@command("pending")
@click.argument("name", required=False, shell_complete=completion.agents)
@click.option("--no-ask", is_flag=True, help="Only list them, even on a terminal.")
@json_option
def pending(shared: Shared, name: str | None, no_ask: bool, as_json: bool) -> int:
    """List open questions, and offer to answer them."""

    async def work(bench: "Workbench") -> None:
        questions = await bench.pending(name)
        if as_json:
            output.data([question.to_dict() for question in questions])
        elif not questions:
            output.say(f"No question is waiting{f' in a run of {name!r}' if name else ''}.")
        else:
            _list(questions)
            if output.interactive() and output.on_terminal() and not no_ask:
                await _work_through(bench, name)
        if due := await bench.inspector.due():
            output.say(f"{count(len(due), 'paused run')} can go on without an answer: workbench resume --all")

    return with_bench(shared, work)


@command("answer")
@click.argument("token", shell_complete=completion.tokens)
@click.argument("values", nargs=-1, metavar="VALUE...")
@click.option("--none", is_flag=True, help="Choose none of the options of a `multiple` question.")
@click.option("--no-resume", is_flag=True, help="Only record the answer, for a later `resume`.")
@reporting_options
def answer(shared: Shared, token: str, values: tuple[str, ...], none: bool, no_resume: bool, **reporting: bool) -> int:
    """Answer a question, and go on with its run."""
    from workbench.cli.report import Report

    if bool(values) == none:
        raise click.UsageError("Give the answer, or else --none. `workbench pending` shows the options.")
    report = Report(**reporting)

    async def work(bench: "Workbench") -> int:
        if not no_resume:
            return await report.follow(bench, partial(_answer, bench, token, list(values)))
        result = await bench.answer(token, list(values), resume=False)
        if report.as_json or report.stream:
            await report.finish(bench, result)
        else:
            output.say(f"Recorded. To go on: workbench resume {result.run_id}")
        return 0

    return with_bench(shared, work)


async def _answer(bench: "Workbench", token: str, values: list[str], listener: "Listener | None") -> "Result":
    return await bench.answer(token, values, on_event=listener)


def _list(questions: "list[Question]") -> None:
    from workbench.display.text import one_line

    width = output.width() - 14
    for question in questions:
        output.line((question.token, "cyan"), "  ", (one_line(question.question, width), "bold"))
        options = f"{'any' if question.cardinality == 'multiple' else 'one'} of: {', '.join(question.options)}"
        where = " › ".join([*question.via, *filter(None, [question.path])])
        until = f" · until {question.deadline}" if question.deadline else ""
        for detail, colour in (
            (question.context, ""),
            (options if question.options else None, ""),
            (f"{where} · run {question.run_id[:SHORT]} · to {question.to}{until}", "dim"),
        ):
            if detail:
                output.line(" " * 14, (one_line(detail, width), colour))


async def _work_through(bench: "Workbench", name: str | None) -> None:
    from workbench.cli import session
    from workbench.cli.asking import ask_inline
    from workbench.cli.report import Report

    while not session.received and (questions := await bench.pending(name)):
        given = await ask_inline(questions[0], len(questions))
        if given is None:
            return
        try:
            await Report(no_ask=True).follow(bench, partial(_answer, bench, questions[0].token, given))
        except Conflict as conflict:
            output.say(str(conflict), "yellow")
