"""The commands that look back at recorded runs: `show`, `events`, `replay`, `verify` and `prune`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.api.connect import Server
from workbench.cli import completion, launch, output
from workbench.cli.options import command, json_option
from workbench.cli.session import Invocation, with_client
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, count, duration, fork_point, local_time
from workbench.display.text import one_line
from workbench.errors import StoreError, Unavailable
from workbench.records.enums import Status

if TYPE_CHECKING:
    from workbench.api.client import Client
    from workbench.records.results import Result
    from workbench.records.state import RunState
    from workbench.records.views import StepView

_LAST_COLUMN = 400
"""The most that is kept of a long value. The table cuts it further, to fit."""


@command("show")
@click.argument("run", shell_complete=completion.runs)
@click.option("--prompt", metavar="PATH", help="Print, as JSON, exactly what the model call at this path was sent.")
@click.option("--search", metavar="TEXT", help="List the steps whose input, output or error has this, earliest first.")
@json_option
def show(invocation: Invocation, run: str, prompt: str | None, search: str | None, as_json: bool) -> int:
    """Show a run and the tree of its steps."""
    from workbench.api.families import finished_by
    from workbench.records.views import step_views

    if search is not None and (prompt is not None or not search.strip()):
        raise click.UsageError("--search takes a text to look for, and does not go with --prompt.")

    async def work(client: "Client") -> None:
        result = await client.result(run)
        state = await client.state(result.run_id)
        for verdict in await client.verify(result.run_id):
            if not verdict["ok"]:
                output.say(f"The record of this run is damaged, so do not trust it: {verdict['problem']}.", "red")
        if prompt is not None:
            output.data(await client.prompt(result.run_id, prompt))
            return
        if search is not None:
            _print_matches(state, search, as_json)
            return
        forks = await client.forks(result.run_id)
        finisher = await finished_by(client, result.run_id)
        if as_json:
            finished = {"finished_by": finisher} if finisher else {}
            output.data(result.to_dict() | {"forks": forks, **finished, "steps": step_views(state)})
        else:
            _print_run(result, state, forks, finisher)

    return with_client(invocation, work)


@command("events")
@click.argument("run", shell_complete=completion.runs)
@click.option("--after", type=int, default=0, metavar="SEQ", help="Only the events after this one.")
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def events(invocation: Invocation, run: str, after: int) -> int:
    """Print a run's journal, one JSON object a line."""

    async def work(client: "Client") -> None:
        for event in await client.events(run, after=after):
            output.data(event, one_line=True)

    return with_client(invocation, work)


@command("replay")
@click.argument("run", shell_complete=completion.runs)
@json_option
def replay(invocation: Invocation, run: str, as_json: bool) -> int:
    """Step through a run in the TUI. When piped, print its steps in order."""
    from workbench.records.past import run_and_item

    run, item = run_and_item(run)
    if launch.has_screen() and not as_json:
        import asyncio

        workspace, run_id = asyncio.run(_locate(invocation, run))
        launch.open_tui(workspace, invocation, replay=run_id + (item or ""))
        return 0

    async def work(client: "Client") -> None:
        if as_json:
            output.data(await client.steps(run))
        else:
            await _print_timeline(client, run)

    return with_client(invocation, work)


@command("verify")
@click.argument("run", required=False, shell_complete=completion.runs)
@json_option
def verify(invocation: Invocation, run: str | None, as_json: bool) -> int:
    """Check that no event was changed, lost, added or moved."""

    async def work(client: "Client") -> int:
        try:
            verdicts = await client.verify(run)
        except Unavailable:
            raise
        except StoreError as error:
            output.say(f"Error: {error}", "red")
            return 1
        damaged = sum(not verdict["ok"] for verdict in verdicts)
        if as_json:
            output.data(verdicts)
        else:
            for verdict in verdicts:
                if verdict["ok"]:
                    output.line(f"{verdict['run_id']}  ", ("ok", "green"), f"  head {verdict['head']}")
                else:
                    output.line(f"{verdict['run_id']}  ", ("DAMAGED", "red"), f"  {verdict['problem']}")
        output.say(f"{count(len(verdicts), 'run')} checked, {damaged or 'none'} damaged.")
        return 1 if damaged else 0

    return with_client(invocation, work)


@command("prune")
@click.option("--older-than", default="30d", metavar="AGE", help="Since a run last changed. Default: 30d; 0 for any.")
@click.option(
    "--status",
    "statuses",
    multiple=True,
    default=(Status.DONE.value, Status.CANCELLED.value),
    metavar="STATUS",
    help="Which runs to delete. May be repeated. Default: done and cancelled.",
)
@click.option("--cache", is_flag=True, help="Delete cached results of that age too.")
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@json_option
def prune(
    invocation: Invocation, older_than: str, statuses: tuple[str, ...], cache: bool, dry_run: bool, as_json: bool
) -> int:
    """Delete old runs and their output folders, and free the disk."""

    async def work(client: "Client") -> None:
        pruned = await client.prune(older_than, statuses=statuses, cache=cache, dry_run=dry_run)
        how_many = count(len(pruned["runs"]), "run")
        if as_json:
            output.data(pruned)
        elif dry_run:
            output.say(f"Would delete {how_many}.")
        elif pruned["runs"] or pruned["bytes_freed"]:
            output.say(f"Deleted {how_many}, and freed {pruned['bytes_freed'] / 1e6:,.1f} MB.")
        else:
            output.say(f"Nothing to delete that is {' or '.join(statuses)} and older than {older_than}.")
        if pruned["spared"] and not as_json:
            output.say(f"Kept {count(pruned['spared'], 'old run')} that a later fork or conversation needs.")
        for folder in pruned["left"]:
            output.say(f"Could not remove {folder}. Nothing needs it now, so delete it by hand.", "yellow")

    return with_client(invocation, work)


def _print_run(result: "Result", state: "RunState", forks: list[str], finisher: str | None) -> None:
    from workbench.cli.asking import material
    from workbench.cli.summaries import run_summary
    from workbench.records.failures import failed_items
    from workbench.records.views import latest_warning, step_views

    output.line((run_summary(result, state), COLOURS[result.status]))
    output.line((f"started {local_time(result.started_at)} by {result.person}", "dim"))
    if result.held_up:
        output.line((result.held_up, "yellow"))
    if fork := state.header.get("forked_from"):
        output.line((f"a fork of {fork['run_id']} {fork_point(fork)}", "dim"))
    if forks:
        output.line((f"forked as {', '.join(forks)}", "dim"))
    if finisher:
        advice = (
            ""
            if result.status == Status.CANCELLED
            else f" To dismiss this run: workbench cancel {result.run_id[:SHORT]}"
        )
        output.line((f"The fork {finisher[:SHORT]} has finished its work.{advice}", "green"))
    output.line(("input   ", "dim"), one_line(result.input, output.width() - 8))
    if files := state.header.get("attachments"):
        output.line(("files   ", "dim"), one_line(", ".join(file["name"] for file in files), output.width() - 8))
    steps = step_views(state)
    failed = failed_items(state)
    if rows := list(_tree_rows(steps, Counter(item.parent for item in failed))):
        output.line("")
        output.table([], rows)
    if failed:
        output.line((f"\n{count(len(failed), 'item')} failed", "red"))
        messages = [(item, item.error.message) for item in failed if item.error]
        output.table([], [[item.path, one_line(item.input, 40), one_line(why, _LAST_COLUMN)] for item, why in messages])
    if warning := latest_warning(state.steps.values()):
        output.line("\nwarning: ", (warning, "yellow"))
    if result.error:
        output.line(f"\n{result.error.kind}: ", (result.error.message, COLOURS[result.status]))
    _print_reviews(steps)
    for question in result.pending:
        output.line(f"\n{question.question}")
        for line in material(question):
            output.line(("  │ ", "dim"), line)
        output.line(f"  workbench answer {question.token} {'|'.join(question.options)}")


def _print_reviews(steps: "list[StepView]") -> None:
    """Print each edit and each piece of feedback whole, which a row of the table has no room for."""
    from workbench.cli.summaries import review_lines

    for step in steps:
        if lines := review_lines(step):
            output.line((f"\n{step['path'] or step['name']}", "bold"), (f"  by {step['answered_by']}", "dim"))
            for line in lines:
                output.line("  ", line)


def _print_matches(state: "RunState", text: str, as_json: bool) -> None:
    from workbench.records.search import search_steps

    matches = search_steps(state, text)
    if as_json:
        output.data([{"path": match.path, "in": match.place.value, "excerpt": match.excerpt} for match in matches])
    elif matches:
        output.table([], [[match.path or "(the run)", (match.place.value, "dim"), match.excerpt] for match in matches])
    else:
        output.say(f"No step's input, output or error has {text!r}.")


def _tree_rows(steps: "list[StepView]", failures: Counter[str | None]) -> Iterator[output.Row]:
    from workbench.cli.summaries import edge_decisions, outcome, time_and_cost

    children: defaultdict[str | None, list[StepView]] = defaultdict(list)
    for step in steps:
        children[step["parent"]].append(step)
    # A retried step has a row for each try, and its children are shown under the last.
    last_tries = {step["path"]: step for step in steps}

    def walk(parent: str | None, depth: int) -> Iterator[output.Row]:
        for step in children[parent]:
            title = f"{'  ' * depth}{GLYPHS[step['status']]} {step['path'] or step['name']}"
            if step["attempt"] > 1:
                title += f" (attempt {step['attempt']})"
            colour = COLOURS[step["status"]]
            came_of_it = outcome(step, _LAST_COLUMN)
            if failed := failures[step["path"]]:
                came_of_it = f"{failed:,} of {count(step.get('items', failed), 'item')} failed · {came_of_it}"
            yield [(title, colour), (step["kind"], "dim"), time_and_cost(step), came_of_it]
            for decision in edge_decisions(step):
                yield ["", "", "", (decision, "dim")]
            if last_tries[step["path"]] is step:
                yield from walk(step["path"], depth + 1)

    return walk(None, 0)


async def _locate(invocation: Invocation, run: str) -> tuple[Path | Server, str]:
    """Return where the run is, and its whole id. It does without `with_client`, which takes stdout from the TUI."""
    async with invocation.open() as client:
        result = await client.result(run)
        return invocation.server or client.folder, result.run_id


async def _print_timeline(client: "Client", run: str) -> None:
    from workbench.cli.summaries import edge_decisions, outcome, run_summary, time_and_cost

    result = await client.result(run)
    rows: list[output.Row] = []
    for event in await client.events(run):
        elapsed = datetime.fromisoformat(event["at"]) - datetime.fromisoformat(result.started_at)
        when = f"+{duration(round(elapsed.total_seconds() * 1000))}"
        where = event["path"] or result.agent
        if event["type"] == "step_started":
            rows.append([when, f"{GLYPHS[Status.RUNNING]} {where}", "", one_line(event["input"] or "", _LAST_COLUMN)])
        elif event["type"] == "step_finished":
            title = f"{GLYPHS[event['status']]} {where}"
            rows.append([when, title, time_and_cost(event), outcome(event, _LAST_COLUMN)])
            rows += [["", "", "", decision] for decision in edge_decisions(event)]
        elif event["type"] == "question_asked":
            rows.append([when, f"{GLYPHS[Status.PAUSED]} {where}", "", event["question"]])
        elif event["type"] == "retry":
            rows.append([when, f"↻ {where}", "", event["message"]])
    if rows:
        output.table([], rows)
    _print_reviews(await client.steps(run))
    output.line((run_summary(result, await client.state(run)), COLOURS[result.status]))
