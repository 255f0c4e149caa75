"""The commands that report on many runs: `runs` and `costs`."""

from typing import TYPE_CHECKING

import click

from workbench.cli import completion, output
from workbench.cli.options import command, csv_option, json_option, period_options, require_one_format
from workbench.cli.session import Invocation, with_client
from workbench.cli.summaries import status_text
from workbench.display.formatting import COLOURS, SHORT, duration, local_time, money
from workbench.display.text import one_line
from workbench.values import Json, as_text

if TYPE_CHECKING:
    from workbench.api.client import Client
    from workbench.records.results import Result

_PAGE = 50
_LAST_COLUMN = 400
"""The most that is kept of a run's input. The table cuts it further, to fit."""
_CELL_CHARACTERS = 32_000
"""Excel spills a cell of more than 32,767 characters into the rows below, where its rest could pass for a formula."""
_RUN_COLUMNS = (
    *("run_id", "agent", "person", "status", "started_at", "duration_ms"),
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_micros"),
    *("scripted", "input", "output", "error"),
)


@command("runs")
@click.argument("name", required=False, shell_complete=completion.agents)
@click.option("--status", metavar="STATUS", help="done, failed, stopped, cancelled, paused, interrupted or running.")
@period_options
@click.option(
    "--limit",
    type=click.IntRange(0, 2**31),
    metavar="N",
    help=f"The most to list. Default: {_PAGE}, or all of a period or for CSV.",
)
@csv_option
@json_option
def runs(
    invocation: Invocation,
    name: str | None,
    status: str | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    format: str | None,
    as_json: bool,
) -> int:
    """List runs, newest first."""
    require_one_format(format, as_json)
    if limit is None and not (since or until or format):
        limit = _PAGE

    async def work(client: "Client") -> None:
        found = await client.runs(name, status=status, limit=limit, since=since, until=until)
        if as_json:
            output.data([result.to_dict() for result in found])
        elif format:
            output.csv(_RUN_COLUMNS, map(_csv_row, found))
        elif found:
            rows = [_table_row(result) for result in found]
            output.table(["run", "status", "agent", "started", "time", "cost", "input"], rows)
        elif name or status or since or until:
            output.say("No run matches.")
        else:
            output.say("No runs yet. Start one: workbench run NAME INPUT")

    return with_client(invocation, work)


@command("costs")
@click.option("--by", default="day", metavar="KEYS", help="Any of day, agent, model and person. Default: day.")
@period_options
@csv_option
@json_option
def costs(
    invocation: Invocation, by: str, since: str | None, until: str | None, format: str | None, as_json: bool
) -> int:
    """Add up what runs have spent."""
    from workbench.analysis.costs import add_up, cost_keys, render_costs
    from workbench.records.periods import Period

    require_one_format(format, as_json)
    keys, period = cost_keys(by), Period.parse(since, until)

    async def work(client: "Client") -> None:
        report = add_up(await client.spending(period), keys)
        if as_json:
            output.data(report.rows())
        elif format:
            output.csv(report.columns, (list(row.values()) for row in report.rows()))
        else:
            for line in render_costs(report, output.width()):
                output.line(*line)

    return with_client(invocation, work)


def _table_row(result: "Result") -> output.Row:
    from workbench.records.listings import subject_first

    return [
        result.run_id[:SHORT],
        (status_text(result), COLOURS[result.status]),
        f"{result.agent} (scripted)" if result.scripted else result.agent,
        local_time(result.started_at),
        duration(result.duration_ms),
        money(result.cost_micros),
        one_line(subject_first(result.input), _LAST_COLUMN),
    ]


def _csv_row(result: "Result") -> list[Json]:
    fields: dict[str, Json] = {**result.to_dict(), **result.usage.to_dict()}
    fields["error"] = result.error and result.error.message
    return [_cut(fields[column]) for column in _RUN_COLUMNS]


def _cut(value: Json) -> Json:
    text = as_text(value)
    return value if len(text) <= _CELL_CHARACTERS else f"{text[:_CELL_CHARACTERS]}…"
