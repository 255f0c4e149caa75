"""Options that several commands have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import click

from workbench.cli import completion
from workbench.cli.session import Invocation

F = TypeVar("F", bound=Callable[..., Any])

_ON_A_SERVER = {
    *("run", "batch", "pending", "answer", "resume", "cancel", "triggers", "list", "graph"),
    *("runs", "costs", "show", "files", "events", "replay", "verify", "prune"),
    *("fork", "diff", "whatif", "stats", "labels", "conversations", "memory"),
}
"""The commands that `--server` can point at a server. The others work on files."""
_WITHOUT_A_WORKSPACE = {"demo", "init", "schema"}


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        setattr(context.ensure_object(Invocation), str(option.name), value)


def shared_options(function: F) -> F:
    """Add `--dir`, `--as` and `--server`, which may be given before or after a command's name."""
    where = "The workspace. Default: $WORKBENCH_DIR, else the nearest agents/."
    who = "Act as this person. Default: your login name."
    server = "Work on this server, with $WORKBENCH_TOKEN. Default: $WORKBENCH_SERVER."
    function = click.option(
        "--server", "server_url", metavar="URL", help=server, expose_value=False, callback=_remember
    )(function)
    function = click.option("--as", "person", metavar="NAME", help=who, expose_value=False, callback=_remember)(
        function
    )
    return click.option(
        "--dir", metavar="DIR", help=where, expose_value=False, callback=_remember, shell_complete=completion.folders
    )(function)


def command(name: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a subcommand of a function that takes the `Invocation` first, and may return an exit code."""

    def make(function: Callable[..., Any]) -> click.Command:
        @wraps(function)
        def in_its_place(invocation: Invocation, /, **arguments: Any) -> Any:
            if name not in _WITHOUT_A_WORKSPACE:
                invocation.read_env_files()
            if name in _ON_A_SERVER:
                invocation.choose_server()
            else:
                invocation.require_no_server(name, needs_workspace=name not in _WITHOUT_A_WORKSPACE)
            return function(invocation, **arguments)

        made = click.command(name)(click.make_pass_decorator(Invocation, ensure=True)(in_its_place))
        return shared_options(made)

    return make


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
limit_option = click.option(
    "--limit", type=click.IntRange(0, 2**31), metavar="N", default=50, help="The most to list. Default: 50."
)
budget_option = click.option("--budget", type=float, metavar="DOLLARS", help="The most that the run may cost.")
key_option = click.option("--key", metavar="KEY", help="A repeat with the same key gives the same run, not a new one.")
script_option = click.option(
    "--script", metavar="FILE", shell_complete=completion.files, help="Take every model's replies from this script."
)
stub_option = click.option("--stub", is_flag=True, help="Give placeholders for every model and every tool that acts.")
break_option = click.option(
    "--break", "breaks", multiple=True, metavar="NODE", help="Pause before this node. May be repeated."
)


csv_option = click.option("--format", type=click.Choice(["csv"]), help="Print CSV that is safe in a spreadsheet.")
since_option = click.option(
    "--since", metavar="TIME", help="From this time on: 12h, 7d, today, or an ISO date or time."
)


def period_options(function: F) -> F:
    """Add `--since` and `--until`."""
    return since_option(click.option("--until", metavar="TIME", help="Up to this time.")(function))


def require_one_format(format: str | None, as_json: bool) -> None:
    """Refuse `--format` together with `--json`."""
    if format and as_json:
        raise click.UsageError("Give --json or --format, not both.")


def reporting_options(function: F) -> F:
    """Add the options of the commands that run something, which pass them on to a `Reporter`."""
    for option in (
        click.option("--no-ask", is_flag=True, help="Leave questions open instead of asking on the terminal."),
        click.option("--stream", is_flag=True, help="Print events and text as they come, one JSON object a line."),
        click.option("--json", "as_json", is_flag=True, help="Print the result object."),
    ):
        function = option(function)
    return function
