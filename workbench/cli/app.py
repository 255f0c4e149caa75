"""The command itself: its list of subcommands, and how errors become messages and exit codes."""

import click

from workbench.cli import launch, output
from workbench.cli.commands import (
    cluster,
    connecting,
    debugging,
    definitions,
    demo,
    files,
    history,
    measuring,
    memory,
    reports,
    running,
    serving,
    setup,
    triggers,
)
from workbench.cli.options import shared_options
from workbench.cli.session import Invocation
from workbench.errors import Aborted, WorkbenchError

_SECTIONS: dict[str, list[click.Command]] = {
    "Set up": [demo.demo, setup.init, setup.allow, setup.doctor],
    "Definitions": [definitions.list_, definitions.graph, definitions.check, definitions.schema],
    "Run": [
        running.run,
        running.batch,
        running.pending,
        running.answer,
        running.resume,
        running.cancel,
        triggers.triggers,
    ],
    "Look back": [
        reports.runs,
        reports.costs,
        history.show,
        files.files,
        history.events,
        history.replay,
        history.verify,
        history.prune,
    ],
    "Debug": [debugging.fork, debugging.diff, debugging.whatif, debugging.stats],
    "Measure": [measuring.exam, measuring.backtest, measuring.labels],
    "Kept between runs": [memory.conversations, memory.memory],
    "HTTP": [serving.serve, serving.token],
    "Other programs": [connecting.mcp, connecting.export],
    "Cluster": [cluster.worker, cluster.store],
}


class _SectionedGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:13}", command.get_short_help_str(70)) for command in commands])


@click.group(
    "workbench",
    cls=_SectionedGroup,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@shared_options
@click.version_option(package_name="agent-workbench", message="workbench %(version)s")
@click.pass_context
def cli(context: click.Context) -> None:
    """A terminal workbench for AI agents. With no command, it opens the TUI."""
    if context.invoked_subcommand is None:
        launch.open_workspace(context.ensure_object(Invocation))


def run_command() -> int:
    """Run the command that the arguments name, and return its exit code. Errors are printed, not raised."""
    try:
        code = cli.main(prog_name="workbench", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        code = 2
    except WorkbenchError as error:
        output.say(f"Error: {error}", "red")
        code = 1 if isinstance(error, Aborted) else 2
    except click.Abort:
        code = 130
    return int(code or 0)
