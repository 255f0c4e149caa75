"""`runs`, `show`, `events` and `verify`."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import Shared, command, json_option, limit_option
from workbench.cli.session import with_bench
from workbench.display.formatting import COLOURS, GLYPHS, SHORT, count, duration, fork_point, money
from workbench.display.text import one_line
from workbench.errors import StoreError, Unavailable
from workbench.values import JsonObject

if TYPE_CHECKING:
    from workbench.api.workbench import Workbench


@command("runs")
@click.argument("name", required=False, shell_complete=completion.agents)
@click.option("--status", metavar="STATUS", help="done, failed, stopped, cancelled, paused, interrupted or running.")
@limit_option
@json_option
def runs(shared: Shared, name: str | None, status: str | None, limit: int, as_json: bool) -> int:
    """List runs, newest first."""

    async def work(bench: "Workbench") -> None:
        found = await bench.runs(name, status=status, limit=limit)
        if as_json:
            output.data([result.to_dict() for result in found])
        elif not found:
            output.say("No run matches." if name or status else "No runs yet. Start one: workbench run NAME INPUT")
        else:
            rows: list[list[str | tuple[str, str]]] = [
                [
                    result.run_id[:SHORT],
                    (f"{GLYPHS[result.status]} {result.status}", COLOURS[result.status]),
                    result.agent + " (scripted)" * result.scripted,
                    local_time(result.started_at),
                    duration(result.duration_ms),
                    money(result.cost_micros),
                    one_line(result.input, 400),
                ]
                for result in found
            ]
            output.table(["run", "status", "agent", "started", "time", "cost", "input"], rows)

    return with_bench(shared, work)


@command("show")
@click.argument("run", shell_complete=completion.runs)
@click.option("--prompt", metavar="PATH", help="Print, as JSON, exactly what the model call at this path was sent.")
@json_option
def show(shared: Shared, run: str, prompt: str | None, as_json: bool) -> int:
    """Show a run and the tree of its steps."""
    from workbench.cli.summaries import summary
    from workbench.records.views import step_views

    async def work(bench: "Workbench") -> None:
        result = await bench.result(run)
        state = await bench.inspector.state(result.run_id)
        for verdict in await bench.verify(result.run_id):
            if not verdict["ok"]:
                output.say(f"The record of this run is damaged, so do not trust it: {verdict['problem']}.", "red")
        if prompt is not None:
            output.data(await bench.inspector.prompt(state, prompt))
            return
        forks = await (await bench.inspector.history()).forks(result.run_id)
        if as_json:
            output.data(result.to_dict() | {"forks": forks, "steps": step_views(state)})
            return
        output.line((summary(result, state), COLOURS[result.status]))
        output.line((f"started {local_time(result.started_at)} by {result.person}", "dim"))
        if fork := state.header.get("forked_from"):
            output.line((f"a fork of {fork['run_id']} {fork_point(fork)}", "dim"))
        if forks:
            output.line((f"forked as {', '.join(forks)}", "dim"))
        output.line(("input   ", "dim"), one_line(result.input, output.width() - 8))
        if rows := list(_tree(step_views(state))):
            output.line("")
            output.table([], rows)
        if result.error:
            output.line(f"\n{result.error.kind}: ", (result.error.message, COLOURS[result.status]))
        for question in result.pending:
            output.line(f"\n{question.question}\n  workbench answer {question.token} {'|'.join(question.options)}")

    return with_bench(shared, work)


@command("events")
@click.argument("run", shell_complete=completion.runs)
@click.option("--after", type=int, default=0, metavar="SEQ", help="Only the events after this one.")
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def events(shared: Shared, run: str, after: int) -> int:
    """Print a run's journal, one JSON object a line."""

    async def work(bench: "Workbench") -> None:
        for event in await bench.events(run, after=after):
            output.data(event, one_line=True)

    return with_bench(shared, work)


@command("verify")
@click.argument("run", required=False, shell_complete=completion.runs)
@json_option
def verify(shared: Shared, run: str | None, as_json: bool) -> int:
    """Check that no event was changed, lost, added or moved."""

    async def work(bench: "Workbench") -> int:
        try:
            verdicts = await bench.verify(run)
        except Unavailable:
            raise
        except StoreError as error:
            output.say(f"Error: {error}", "red")
            return 1
        damaged = sum(not verdict["ok"] for verdict in verdicts)
        if as_json:
            output.data(verdicts)
        for verdict in () if as_json else verdicts:
            if verdict["ok"]:
                output.line(f"{verdict['run_id']}  ", ("ok", "green"), f"  head {verdict['head']}")
            else:
                output.line(f"{verdict['run_id']}  ", ("DAMAGED", "red"), f"  {verdict['problem']}")
        output.say(f"{count(len(verdicts), 'run')} checked, {damaged or 'none'} damaged.")
        return 1 if damaged else 0

    return with_bench(shared, work)


def local_time(timestamp: str) -> str:
    return datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M")


def _tree(steps: list[JsonObject]) -> Iterator[list[str | tuple[str, str]]]:
    from workbench.cli.summaries import decisions, figures, outcome

    below: defaultdict[str | None, list[JsonObject]] = defaultdict(list)
    for step in steps:
        below[step["parent"]].append(step)
    latest = {step["path"]: step for step in steps}

    def walk(parent: str | None, depth: int) -> Iterator[list[str | tuple[str, str]]]:
        for step in below[parent]:
            title = f"{'  ' * depth}{GLYPHS[step['status']]} {step['path'] or step['name']}"
            title += f" (attempt {step['attempt']})" if step["attempt"] > 1 else ""
            yield [(title, COLOURS[step["status"]]), (step["kind"], "dim"), figures(step), outcome(step, 400)]
            for decision in decisions(step):
                yield ["", "", "", (decision, "dim")]
            if latest[step["path"]] is step:
                yield from walk(step["path"], depth + 1)

    return walk(None, 0)
